//! How much of its standard input a command uses up, judged by its words.

use super::call::size;
use super::flags::Arguments;
use super::{OFFERS, spelling};

#[derive(Clone, Copy, PartialEq)]
pub enum Appetite {
    Nothing,
    /// What `read` takes, which the interpreter keeps track of.
    Record,
    Lines(usize),
    All,
    /// It depends on the input, or is a count of bytes, which `read` cannot skip.
    Unknown,
}

/// These read standard input unless they are given files.
const FILTERS: &str = "base64 cat cksum column cut expand fmt fold head hexdump md5sum nl od paste rev \
    sha1sum sha256sum sha512sum sort strings tac tail unexpand uniq wc xxd";

pub fn appetite(name: &str, words: &[String]) -> Appetite {
    let (list, has_program) = match name {
        "read" => return Appetite::Record,
        "tee" | "tr" | "xargs" | "envsubst" | "mapfile" | "readarray" => return Appetite::All,
        "awk" => ("F= f= v=", true),
        "grep" | "egrep" | "fgrep" => ("a A= B= c C= e= E f= F h i m= n o P q s v w x", true),
        "jq" => ("c e j r R s S", true),
        "sed" => ("e= E f= n r u z", true),
        _ if FILTERS.split(' ').any(|it| it == name) => {
            let offer = OFFERS.iter().find(|offer| offer.names.split(' ').any(|it| it == name));
            (offer.map_or("", |offer| offer.flags), false)
        }
        _ => return Appetite::Nothing,
    };
    let Ok(Arguments { flags, mut operands }) =
        Arguments::parse(list, &spelling::modernise(name, words))
    else {
        return Appetite::Nothing;
    };
    let value = |key| flags.iter().rev().find(|flag| flag.0 == key).map(|flag| flag.1.as_str());
    let given = value("f").or(value("e").filter(|_| name != "jq"));
    let program = match given {
        None if has_program && !operands.is_empty() => operands.remove(0),
        _ => given.unwrap_or_default().into(),
    };
    if !operands.is_empty() && !operands.iter().any(|it| it == "-") {
        return Appetite::Nothing;
    }
    let counted = |text: &str, kind: fn(usize) -> Appetite| match text.starts_with('-') {
        true => Appetite::All,
        false => size(text).map_or(Appetite::Unknown, kind),
    };
    match name {
        "head" => match value("c") {
            Some(count) => counted(count, |_| Appetite::Unknown),
            None => counted(value("n").unwrap_or("10"), Appetite::Lines),
        },
        "sed" if program == "q" => Appetite::Lines(1),
        "sed" if program.trim_end_matches([';', '}', ' ']).ends_with('q') => {
            counted(&program[..program.len() - 1], Appetite::Lines)
        }
        "grep" | "egrep" | "fgrep" if value("m").is_some() => Appetite::Unknown,
        "awk" if program.trim_start().starts_with("BEGIN") && program.matches('{').count() == 1 => {
            Appetite::Nothing
        }
        // The program may be such a one.
        "awk" if program.starts_with('?') => Appetite::Nothing,
        _ => Appetite::All,
    }
}
