//! `bc`. Unlike GNU's, it stops at its first error, and its exit status says so.

mod number;
mod syntax;

use std::collections::HashMap;
use std::rc::Rc;

use self::number::{MAX_DIGITS, Number};
use self::syntax::{Function, Node, Parser};
use super::call::{Call, Outcome};
use crate::escape;

const MAX_DEPTH: usize = 1000;

/// Why a statement did not run to its end.
enum Jump {
    Break,
    Continue,
    Return(Number),
    Quit,
    Error(String),
}

impl From<String> for Jump {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

/// A variable's name, and an index if it is an array.
type Place<'a> = (&'a str, Option<i32>);

#[derive(Default)]
struct Machine<'a> {
    variables: HashMap<Place<'a>, Number>,
    functions: HashMap<&'a str, Rc<Function<'a>>>,
    output: String,
    column: usize,
    /// Lines of output are broken before this length, unless it is 0.
    line_length: usize,
    depth: usize,
}

pub fn bc(call: &mut Call) -> Outcome {
    let mut source = String::from(if call.has("l") { include_str!("library.bc") } else { "" });
    for name in call.args.operands.clone().iter().map(String::as_str).chain(["-"]) {
        source += &(escape::encode(&call.read(name)?) + "\n");
    }
    let line_length = call.env.get("BC_LINE_LENGTH").and_then(|it| it.parse().ok()).unwrap_or(70);
    let (mut machine, mut parser) =
        (Machine { line_length, ..Machine::default() }, Parser::new(&source));
    machine.variables.extend(["ibase", "obase"].map(|name| ((name, None), 10.into())));
    let mut outcome = Ok(());
    while !parser.rest.is_empty() {
        match parser.line().map_err(Jump::Error).and_then(|node| machine.run(&node)) {
            Ok(_) => continue,
            Err(Jump::Quit) => {}
            Err(Jump::Error(message)) => outcome = Err(message.into()),
            Err(_) => outcome = Err("break, continue or return out of place".into()),
        }
        break;
    }
    call.print(&escape::decode(machine.output.as_bytes()));
    outcome
}

impl<'a> Machine<'a> {
    fn get(&self, place: Place<'a>) -> Number {
        self.variables.get(&place).cloned().unwrap_or_default()
    }

    fn setting(&self, name: &'a str) -> u32 {
        self.get((name, None)).whole().unwrap_or(0) as u32
    }

    fn write(&mut self, text: &str) {
        for c in text.chars() {
            if c != '\n' && self.line_length > 2 && self.column + 2 >= self.line_length {
                self.output.push_str("\\\n");
                self.column = 0;
            }
            self.output.push(c);
            self.column = if c == '\n' { 0 } else { self.column + 1 };
        }
    }

    fn print(&mut self, value: Number) {
        self.write(&value.show(self.setting("obase")));
        self.variables.insert(("last", None), value);
    }

    fn place(&mut self, node: &Node<'a>) -> Result<Place<'a>, Jump> {
        match node {
            Node::Place(name, None) => Ok((name, None)),
            Node::Place(name, Some(index)) => {
                Ok((name, self.run(index)?.whole().or(Some(i32::MAX))))
            }
            _ => Err(Jump::Error("syntax error: not a variable".into())),
        }
    }

    /// Applies the operator that `form` starts with, and gives the old value and the new.
    fn assign(
        &mut self,
        form: &str,
        node: &Node<'a>,
        mut value: Number,
    ) -> Result<[Number; 2], Jump> {
        let place = self.place(node)?;
        let old = self.get(place);
        if form != "=" {
            value = old.apply(&form[..1], &value, self.setting("scale"))?;
        }
        let allowed = match place {
            ("scale", None) => Some(0..=MAX_DIGITS as i32),
            ("ibase" | "obase", None) => Some(2..=16),
            _ => None,
        };
        if allowed.is_some_and(|range| !value.whole().is_some_and(|it| range.contains(&it))) {
            return Err(
                format!("{}={} is not supported by this shell", place.0, value.show(10)).into()
            );
        }
        self.variables.insert(place, value.clone());
        Ok([old, value])
    }

    fn run(&mut self, node: &Node<'a>) -> Result<Number, Jump> {
        if self.depth == MAX_DEPTH {
            return Err(Jump::Error("recursion this deep is not supported by this shell".into()));
        }
        self.depth += 1;
        let value = match node {
            Node::Number(text) => Ok(Number::parse(text, self.setting("ibase"))),
            Node::Text(_) => Err(Jump::Error("syntax error: a string is no number".into())),
            Node::Place(..) => self.place(node).map(|place| self.get(place)),
            Node::Call(name, arguments) => self.call(name, arguments),
            Node::Form(form, parts) => self.form(form, parts),
            Node::Define(name, function) => {
                self.functions.insert(name, function.clone());
                Ok(Number::default())
            }
        };
        self.depth -= 1;
        value
    }

    fn call(&mut self, name: &str, arguments: &[Node<'a>]) -> Result<Number, Jump> {
        let mut values =
            arguments.iter().map(|node| self.run(node)).collect::<Result<Vec<_>, _>>()?;
        let function = match (name, values.as_slice(), self.functions.get(name)) {
            ("sqrt", [value], _) => return Ok(value.sqrt(self.setting("scale"))?),
            ("length", [value], _) => return Ok(value.length().into()),
            ("scale", [value], _) => return Ok(value.scale.into()),
            (_, _, Some(function)) if function.parameters == values.len() => function.clone(),
            _ => {
                return Err(
                    format!("Function {name} not defined for {} arguments", values.len()).into()
                );
            }
        };
        values.resize(function.locals.len(), Number::default());
        self.swap(&function.locals, &mut values);
        let result = self.run(&function.body);
        self.swap(&function.locals, &mut values);
        if let Err(Jump::Return(value)) = result { Ok(value) } else { result }
    }

    fn swap(&mut self, names: &[&'a str], values: &mut [Number]) {
        for (name, value) in names.iter().zip(values) {
            std::mem::swap(self.variables.entry((name, None)).or_default(), value);
        }
    }

    fn repeat(
        &mut self,
        test: &Node<'a>,
        body: &Node<'a>,
        step: Option<&Node<'a>>,
    ) -> Result<(), Jump> {
        while matches!(test, Node::Form("{", _)) || !self.run(test)?.is_zero() {
            match self.run(body) {
                Err(Jump::Break) => break,
                Ok(_) | Err(Jump::Continue) => _ = step.map(|step| self.run(step)).transpose()?,
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    fn form(&mut self, form: &str, parts: &[Node<'a>]) -> Result<Number, Jump> {
        match (form, parts) {
            ("chain", [first, steps @ ..]) => {
                let mut value = self.run(first)?;
                for step in steps {
                    let Node::Form(operator, right) = step else { continue };
                    value = match (*operator, value.is_zero()) {
                        ("&&", true) => 0.into(),
                        ("||", false) => 1.into(),
                        ("&&" | "||", _) => u32::from(!self.run(&right[0])?.is_zero()).into(),
                        _ => value.apply(operator, &self.run(&right[0])?, self.setting("scale"))?,
                    };
                }
                return Ok(value);
            }
            ("(", [inner]) => return self.run(inner),
            ("-", [inner]) => return Ok(Number::default().apply("-", &self.run(inner)?, 0)?),
            ("!", [inner]) => return Ok(u32::from(self.run(inner)?.is_zero()).into()),
            ("++" | "--" | "+after" | "-after", [place]) => {
                return self
                    .assign(form, place, 1.into())
                    .map(|[old, new]| if form.len() == 2 { new } else { old });
            }
            (_, [place, value]) if form.ends_with('=') => {
                let value = self.run(value)?;
                return self.assign(form, place, value).map(|[_, new]| new);
            }
            ("show", [Node::Text(text)]) => self.write(text),
            ("show", [silent @ Node::Form(inner, _)]) if *inner == "{" || inner.ends_with('=') => {
                _ = self.run(silent)?
            }
            ("show", [node]) => {
                let value = self.run(node)?;
                self.print(value);
                self.write("\n");
            }
            ("print", _) => {
                for part in parts {
                    match part {
                        Node::Text(text) => self.write(
                            &text.replace("\\n", "\n").replace("\\t", "\t").replace("\\q", "\""),
                        ),
                        node => self.run(node).map(|value| self.print(value))?,
                    }
                }
            }
            ("if", [test, branches @ ..]) => {
                if let Some(branch) = branches.get(usize::from(self.run(test)?.is_zero())) {
                    self.run(branch)?;
                }
            }
            ("while", [test, body]) => self.repeat(test, body, None)?,
            ("for", [start, test, step, body]) => {
                self.run(start).and_then(|_| self.repeat(test, body, Some(step)))?
            }
            ("return", [value]) => return Err(Jump::Return(self.run(value)?)),
            ("break", _) => return Err(Jump::Break),
            ("continue", _) => return Err(Jump::Continue),
            ("quit" | "halt", _) => return Err(Jump::Quit),
            _ => parts.iter().try_for_each(|part| self.run(part).map(drop))?,
        }
        Ok(Number::default())
    }
}
