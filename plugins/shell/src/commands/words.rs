//! `expr`, and the commands that read the environment.

use num_bigint::BigInt;

use super::call::{Call, Demand, Outcome, Stop, unsupported};
use crate::disk::View;
use crate::escape;

/// The operators of `expr`, from the loosest to the tightest.
const LEVELS: [&str; 5] = ["|", "&", "< <= = == != >= >", "+ -", "* / %"];
const MAX_WORDS: usize = 1000;

pub fn expr(call: &mut Call) -> Outcome {
    let words = call.operands()?;
    call.at_most(MAX_WORDS)?;
    // bashkit's command is right about one operation on text, but knows no precedence.
    match (words[0].as_str(), &words[1..]) {
        ("length", [_]) | ("index" | "match", [_, _]) | ("substr", [_, _, _]) => {
            return Err(Stop::HandsOver(words, View::Text));
        }
        (_, [colon, _]) if colon == ":" => return Err(Stop::HandsOver(words, View::Text)),
        _ => {}
    }
    let mut rest = words.as_slice();
    let value = evaluate(&mut rest, 0)?;
    match rest.first() {
        Some(_)
            if words
                .iter()
                .any(|word| matches!(&**word, ":" | "length" | "index" | "match" | "substr")) =>
        {
            return Err(unsupported("an operation on text within a longer expression"));
        }
        Some(word) => return Err(format!("syntax error: unexpected argument '{word}'").into()),
        None => call.say(&value),
    }
    call.status = is_null(&value).into();
    Ok(())
}

fn integer(text: &str) -> Option<BigInt> {
    text.parse().ok().filter(|_| !text.contains(['+', '_']))
}

fn is_null(value: &str) -> bool {
    value.is_empty() || integer(value) == Some(BigInt::ZERO)
}

fn evaluate(rest: &mut &[String], level: usize) -> Outcome<String> {
    let Some(operators) = LEVELS.get(level) else {
        let word = rest.split_off_first().ok_or("syntax error: missing argument")?;
        if word != "(" {
            return Ok(word.clone());
        }
        let inner = evaluate(rest, 0)?;
        return Ok(rest
            .split_off_first()
            .filter(|it| *it == ")")
            .map(|_| inner)
            .ok_or("syntax error: expecting ')'")?);
    };
    let mut left = evaluate(rest, level + 1)?;
    while let Some(operator) =
        operators.split(' ').find(|it| rest.first().is_some_and(|word| word == it))
    {
        *rest = &rest[1..];
        let right = evaluate(rest, level + 1)?;
        left = match (operator, integer(&left).zip(integer(&right))) {
            ("|", _) => [left, right].into_iter().find(|it| !is_null(it)).unwrap_or("0".into()),
            ("&", _) => {
                if is_null(&left) || is_null(&right) {
                    "0".into()
                } else {
                    left
                }
            }
            (_, numbers) if level == 2 => {
                let order = numbers.map_or(left.cmp(&right), |(a, b)| a.cmp(&b));
                let holds = operator.contains(['<', '=', '>'][(order as isize + 1) as usize])
                    != (operator == "!=");
                u8::from(holds).to_string()
            }
            (_, None) => return Err("non-integer argument".into()),
            ("/" | "%", _) if is_null(&right) => return Err("division by zero".into()),
            ("+", Some((a, b))) => (a + b).to_string(),
            ("-", Some((a, b))) => (a - b).to_string(),
            ("*", Some((a, b))) => (a * b).to_string(),
            ("/", Some((a, b))) => (a / b).to_string(),
            (_, Some((a, b))) => (a % b).to_string(),
        };
    }
    Ok(left)
}

/// Puts what `value` gives in the place of each `$NAME` and `${NAME}`.
fn substitute(text: &str, value: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let mut parts = text.split('$');
    let mut done = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let inner = part.strip_prefix('{').unwrap_or(part);
        let (name, rest) = inner.split_at(
            inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inner.len()),
        );
        let rest = if part.starts_with('{') { rest.strip_prefix('}') } else { Some(rest) };
        let rest = rest.filter(|_| name.starts_with(|c: char| !c.is_ascii_digit()));
        done +=
            &rest.and_then(|rest| Some(value(name)? + rest)).unwrap_or_else(|| format!("${part}"));
    }
    done
}

pub fn envsubst(call: &mut Call) -> Outcome {
    call.at_most(1)?;
    let mut named = Vec::new();
    substitute(&call.args.operands.concat(), &mut |name| {
        named.push(name.to_owned());
        None
    });
    if call.has("v") {
        named.iter().for_each(|name| call.say(name));
        return Ok(());
    }
    let text = substitute(&escape::encode(&call.stdin(Demand::All)?), &mut |name| {
        let is_wanted = call.args.operands.is_empty() || named.iter().any(|it| it == name);
        is_wanted.then(|| call.env.get(name).cloned().unwrap_or_default())
    });
    call.print(&escape::decode(text.as_bytes()));
    Ok(())
}

pub fn printenv(call: &mut Call) -> Outcome {
    let mut values: Vec<_> =
        call.args.operands.iter().filter_map(|name| call.env.get(name).cloned()).collect();
    call.status = (values.len() < call.args.operands.len()).into();
    if call.args.operands.is_empty() {
        values.extend(call.env.iter().map(|(name, value)| format!("{name}={value}")));
        values.sort();
    }
    let end = if call.has("0") { 0 } else { b'\n' };
    values.iter().for_each(|value| call.record(&escape::decode(value.as_bytes()), end));
    Ok(())
}
