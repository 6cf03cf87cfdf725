//! Commands that bashkit carries out, after a look at what they are given.

use super::call::{Call, Doing, Input, Outcome, Stop, lines, unsupported};
use crate::disk::View;

pub fn on_bytes(call: &mut Call) -> Outcome {
    call.hand_over(View::Bytes)
}

/// Without `-C`, a short last row is filled with spaces.
pub fn hexdump(call: &mut Call) -> Outcome {
    call.finish = Some(|call| {
        for row in lines(&std::mem::take(&mut call.out), b'\n') {
            let offset = row.iter().position(|byte| *byte == b' ').filter(|_| !call.has("C"));
            let width = offset.map_or(0, |offset| offset + 40);
            call.say(&format!("{:width$}", String::from_utf8_lossy(row)));
        }
    });
    on_bytes(call)
}

/// With `-a` alone, the time of change stays. No command here shows the time of access.
pub fn touch(call: &mut Call) -> Outcome {
    if call.has("a") && !call.has("m") {
        if !call.last_of("d r t").is_empty() {
            return Err(unsupported("-a with a given time"));
        }
        return call.each(&call.operands()?, &mut |call, name| match call.stat(name, true) {
            Ok(_) => call.files.set_accessed(&call.path(name, true)).doing("cannot touch", name),
            Err(_) if call.has("c") => Ok(()),
            Err(_) => call.write(name, b""),
        });
    }
    call.args.flags.retain(|flag| flag.0 != "a" && flag.0 != "m");
    on_bytes(call)
}

/// Lays checksums out as `-b`, `-z` and `--tag` ask.
fn restyle_sums(call: &mut Call) {
    let kind = call.name.trim_end_matches("sum").to_uppercase().replace("B2", "BLAKE2b");
    for line in lines(&std::mem::take(&mut call.out), b'\n') {
        let line = String::from_utf8_lossy(line);
        let (sum, name) = line.split_once("  ").unwrap_or((&line, ""));
        let line = match call.last_of("b t") {
            _ if call.has("tag") => format!("{kind} ({name}) = {sum}"),
            "b" => format!("{sum} *{name}"),
            _ => format!("{sum}  {name}"),
        };
        call.record(line.as_bytes(), call.line_end());
    }
}

/// Goes on after a file that is missing, as bashkit's checksums do not.
pub fn sums(call: &mut Call) -> Outcome {
    let names = std::mem::take(&mut call.args.operands);
    call.each(&names, &mut |call, name| {
        if name != "-"
            && name != "/dev/stdin"
            && call.stat(name, true).doing("", name)?.file_type.is_dir()
        {
            return Err(format!("{name}: Is a directory").into());
        }
        call.args.operands.push(name.into());
        Ok(())
    })?;
    if call.args.operands.is_empty() && !names.is_empty() {
        return Ok(());
    }
    if call.last_of("b z tag").is_empty() {
        return on_bytes(call);
    }
    if call.has("c") {
        return Err("-b, -z and --tag are meaningless when verifying checksums".into());
    }
    call.finish = Some(restyle_sums);
    Err(Stop::HandsOver([&["--".into()], &call.args.operands[..]].concat(), View::Bytes))
}

pub fn unchecked(call: &mut Call) -> Outcome {
    Err(Stop::HandsOver(call.args.operands.clone(), View::Bytes))
}

/// bashkit's `yq` keeps only a document's data, so it may not rewrite one that has more.
pub fn yq(call: &mut Call) -> Outcome {
    if call.args.operands.first().is_some_and(|word| word == "e" || word == "eval") {
        call.args.operands.remove(0);
    }
    let (files, others): (Vec<_>, Vec<_>) =
        call.args.operands.iter().cloned().partition(|it| it != "." && call.exists(it));
    let filter = call.value("expression").or(others.first().map(String::as_str)).unwrap_or(".");
    let assigns = ["==", "!=", "<=", ">="]
        .iter()
        .fold(filter.to_owned(), |all, it| all.replace(it, ""))
        .contains('=');
    let rewrites = (assigns || filter.starts_with("del("))
        && !call.value("o").is_some_and(|it| it.starts_with('j'));
    if call.has("i") || rewrites {
        let mut documents =
            files.iter().map(|name| call.read(name)).collect::<Outcome<Vec<_>>>()?;
        if let (Input::Here(piped), true) = (&call.input, files.is_empty()) {
            documents.push(piped.clone());
        }
        if let Some(extra) = documents.iter().find_map(|document| beyond_data(document)) {
            return Err(unsupported(&format!(
                "keeping {extra} in a rewritten document (use edit_file or sed)"
            )));
        }
    }
    call.hand_over(View::Text)
}

fn beyond_data(document: &[u8]) -> Option<&'static str> {
    let is_respelled = |word: &str| match word.parse::<f64>() {
        Ok(number) if word.contains('.') => format!("{number:?}") != word,
        _ => {
            word.starts_with("0x")
                || word.starts_with("0o")
                || word.len() > 1 && word.starts_with('0') && word.parse::<u64>().is_ok()
        }
    };
    let text = String::from_utf8_lossy(document);
    if text
        .split(['\n', ',', '[', ']', '{', '}'])
        .any(|part| is_respelled(part.rsplit(": ").next().unwrap_or(part).trim_matches([' ', '-'])))
    {
        return Some("the spelling of numbers such as 1.10 and 010");
    }
    let (mut quote, mut previous, mut last_mark) = (None, b'\n', b'\n');
    for &byte in document {
        let starts_value = b"\n:-[{,".contains(&last_mark);
        match (quote, byte) {
            (_, b'\r') => return Some("CRLF line ends"),
            (_, b'\n') => quote = None,
            (Some(open), _) if byte == open && previous != b'\\' => quote = None,
            (None, b'"' | b'\'') if starts_value => quote = Some(byte),
            (None, b'#') if previous.is_ascii_whitespace() => return Some("comments"),
            (None, b'&' | b'!') if starts_value && previous.is_ascii_whitespace() => {
                return Some("anchors and tags");
            }
            _ => {}
        }
        previous = byte;
        if byte != b' ' {
            last_mark = byte;
        }
    }
    None
}
