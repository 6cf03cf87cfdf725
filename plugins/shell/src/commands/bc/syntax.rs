//! Reads bc's language into a tree.

use std::rc::Rc;

const MAX_NESTING: usize = 200;

/// The operators between two values, from the loosest to the tightest.
const LEVELS: [&str; 6] = ["||", "&&", "< <= > >= == !=", "+ -", "* / %", "^"];

pub enum Node<'a> {
    Number(&'a str),
    Text(&'a str),
    /// A variable, or an array's element.
    Place(&'a str, Option<Box<Node<'a>>>),
    Call(&'a str, Vec<Node<'a>>),
    /// An operator or keyword, and its parts.
    Form(&'a str, Vec<Node<'a>>),
    Define(&'a str, Rc<Function<'a>>),
}

pub struct Function<'a> {
    pub parameters: usize,
    /// The parameters, then the `auto` variables.
    pub locals: Vec<&'a str>,
    pub body: Node<'a>,
}

type Parsed<'a> = Result<Node<'a>, String>;

pub struct Parser<'a> {
    pub rest: &'a str,
    depth: usize,
    autos: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(rest: &'a str) -> Self {
        Self { rest, depth: 0, autos: Vec::new() }
    }

    fn peek(&mut self) -> &'a str {
        loop {
            let text = self.rest.trim_start_matches([' ', '\t']);
            let run = |is_part: fn(char) -> bool| text.find(|c| !is_part(c)).unwrap_or(text.len());
            let (length, is_token) = match text.as_bytes() {
                [b'\\', b'\n', ..] => (2, false),
                [b'#', ..] => (run(|c| c != '\n'), false),
                [b'/', b'*', ..] => (text.find("*/").map_or(text.len(), |at| at + 2), false),
                [b'"', ..] => (text[1..].find('"').map_or(1, |at| at + 2), true),
                [b'a'..=b'z', ..] => (run(|c| matches!(c, 'a'..='z' | '0'..='9' | '_')), true),
                [b'0'..=b'9' | b'A'..=b'F' | b'.', ..] => {
                    (run(|c| matches!(c, '0'..='9' | 'A'..='F' | '.')), true)
                }
                [first, b'=', ..] if b"+-*/%^<>=!".contains(first) => (2, true),
                [first, second, ..] if first == second && b"+-&|".contains(first) => (2, true),
                _ => (text.chars().next().map_or(0, char::len_utf8), true),
            };
            self.rest = if is_token { text } else { &text[length..] };
            if is_token {
                return &text[..length];
            }
        }
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("syntax error at {:?}", self.peek())) }
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        self.depth += 1;
        let node =
            if self.depth > MAX_NESTING { Err("nested too deeply".into()) } else { read(self) };
        self.depth -= 1;
        node
    }

    /// A statement, and what ends it.
    pub fn line(&mut self) -> Parsed<'a> {
        let node = self.nested(Self::statement)?;
        if !(matches!(node, Node::Define(..))
            || self.depth > 0 && self.peek() == "}"
            || self.eat(";")
            || self.peek().is_empty())
        {
            self.expect("\n")?;
        }
        Ok(node)
    }

    fn body(&mut self) -> Parsed<'a> {
        self.expect(")")?;
        while self.eat("\n") {}
        self.nested(Self::statement)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while self.peek() != ")" && (items.is_empty() || self.eat(",")) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn optional(&mut self) -> Parsed<'a> {
        if matches!(self.peek(), ";" | ")" | "\n" | "}" | "") {
            Ok(Node::Form("{", Vec::new()))
        } else {
            self.expression(0)
        }
    }

    fn statement(&mut self) -> Parsed<'a> {
        let (before, keyword, mut parts) = (self.rest, self.next(), Vec::new());
        match keyword {
            "{" => {
                while !self.eat("}") {
                    if self.peek().is_empty() {
                        self.expect("}")?;
                    }
                    parts.push(self.line()?);
                }
            }
            "if" | "while" | "for" => {
                self.expect("(")?;
                parts.push(self.optional()?);
                while keyword == "for" && parts.len() < 3 {
                    self.expect(";")?;
                    parts.push(self.optional()?);
                }
                parts.push(self.body()?);
                if keyword == "if" && self.eat("else") {
                    while self.eat("\n") {}
                    parts.push(self.nested(Self::statement)?);
                }
            }
            "define" => {
                let name = self.next();
                self.expect("(")?;
                self.autos = self.list(|parser| Ok(parser.next()))?;
                let (parameters, body) = (self.autos.len(), self.body()?);
                return Ok(Node::Define(
                    name,
                    Rc::new(Function { parameters, body, locals: std::mem::take(&mut self.autos) }),
                ));
            }
            "auto" => {
                let names = self.list(|parser| Ok(parser.next()))?;
                self.autos.extend(names);
            }
            "print" => parts = self.list(|parser| parser.expression(0))?,
            "return" => parts.push(self.optional()?),
            "break" | "continue" | "quit" | "halt" => {}
            _ => {
                self.rest = before;
                return Ok(Node::Form("show", vec![self.optional()?]));
            }
        }
        Ok(Node::Form(keyword, parts))
    }

    fn expression(&mut self, level: usize) -> Parsed<'a> {
        let Some(operators) = LEVELS.get(level) else { return self.nested(Self::operand) };
        let mut left = self.expression(level + 1)?;
        while operators.split(' ').any(|operator| operator == self.peek()) {
            let operator = self.next();
            let right =
                self.nested(|parser| parser.expression(level + usize::from(operator != "^")))?;
            // A long sum is one node, so that its depth does not grow with its length.
            left = match left {
                Node::Form("chain", mut steps) => {
                    steps.push(Node::Form(operator, vec![right]));
                    Node::Form("chain", steps)
                }
                first => Node::Form("chain", vec![first, Node::Form(operator, vec![right])]),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<'a> {
        let token = self.next();
        Ok(match token.as_bytes() {
            b"-" | b"++" | b"--" => Node::Form(token, vec![self.nested(Self::operand)?]),
            b"!" => Node::Form(token, vec![self.expression(2)?]),
            b"(" => {
                let inner = self.expression(0)?;
                self.expect(")")?;
                Node::Form("(", vec![inner])
            }
            b"." => Node::Place("last", None),
            [b'"', .., b'"'] => Node::Text(&token[1..token.len() - 1]),
            [b'0'..=b'9' | b'A'..=b'F' | b'.', ..] if token.matches('.').count() < 2 => {
                Node::Number(token)
            }
            [b'a'..=b'z', ..] if self.eat("(") => {
                let arguments = self.list(|parser| parser.expression(0))?;
                self.expect(")")?;
                Node::Call(token, arguments)
            }
            [b'a'..=b'z', ..] => {
                let mut index = None;
                if self.eat("[") {
                    index = Some(Box::new(self.expression(0)?));
                    self.expect("]")?;
                }
                let place = Node::Place(token, index);
                match self.peek() {
                    "++" | "--" => Node::Form(
                        if self.next() == "++" { "+after" } else { "-after" },
                        vec![place],
                    ),
                    "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=" => {
                        Node::Form(self.next(), vec![place, self.expression(3)?])
                    }
                    _ => place,
                }
            }
            _ => return Err(format!("syntax error at {token:?}")),
        })
    }
}
