//! `grep --color=always`. bashkit's command finds the lines and the matches, and this paints them.

use std::collections::BTreeMap;

use super::call::{Call, Outcome, Stop, lines};
use crate::disk::View;
use crate::escape;

pub const FLAGS: &str = "a|text A|after-context= b|byte-offset B|before-context= c|count C|context= e|regexp= \
    E|extended-regexp f|file= F|fixed-strings G h|no-filename H|with-filename i|ignore-case I \
    l|files-with-matches L|files-without-match m|max-count= n|line-number o|only-matching P|perl-regexp \
    q|quiet r|recursive R s|no-messages v|invert-match w|word-regexp x|line-regexp color|colour? \
    exclude= exclude-dir= include= line-buffered";

pub fn grep(call: &mut Call) -> Outcome {
    let files = &call.args.operands
        [usize::from(call.last_of("e f").is_empty()).min(call.args.operands.len())..];
    let shows_names = match (call.last_of("h H"), files) {
        ("", []) => !call.last_of("r R").is_empty(),
        ("", [only]) => !call.last_of("r R").is_empty() && call.is_dir(only),
        (choice, _) => choice != "h",
    };
    call.args.flags.retain(|flag| !matches!(flag.0, "h" | "H" | "color"));
    let mut flags = call.args.flags.clone();
    call.args.flags.retain(|flag| !matches!(flag.0, "A" | "B" | "C" | "v" | "m"));
    call.probe = Some([vec!["-HZnbo".into()], call.words()].concat());
    std::mem::swap(&mut call.args.flags, &mut flags);
    let words = [vec!["-HZnb".into()], call.words()].concat();
    call.args.flags.extend(shows_names.then(|| ("H", String::new())));
    call.finish = Some(finish);
    Err(Stop::HandsOver(words, View::Text))
}

/// A line of `grep -HZnb`.
struct Found<'a> {
    name: &'a [u8],
    number: &'a [u8],
    offset: usize,
    mark: u8,
    text: &'a [u8],
}

fn parse(line: &[u8]) -> Option<Found<'_>> {
    let (name, rest) = line.split_at(line.iter().position(|byte| *byte == 0)?);
    let mark = *rest[1..].iter().find(|byte| !byte.is_ascii_digit())?;
    let mut fields = rest[1..].splitn(3, |byte| *byte == mark);
    let (number, offset) = (fields.next()?, str::from_utf8(fields.next()?).ok()?.parse().ok()?);
    Some(Found { name, number, offset, mark, text: fields.next()? })
}

fn paint(call: &mut Call, colour: &str, text: &[u8]) {
    call.print(&[format!("\x1b[{colour}m\x1b[K").as_bytes(), text, b"\x1b[m\x1b[K"].concat());
}

fn field(call: &mut Call, flag: &str, colour: &str, text: &[u8], mark: u8) {
    if call.has(flag) {
        paint(call, colour, text);
        paint(call, "36", &[mark]);
    }
}

fn finish(call: &mut Call) {
    let (out, probed) = (std::mem::take(&mut call.out), std::mem::take(&mut call.probed));
    if !call.last_of("l L").is_empty() {
        for name in lines(&out, 0) {
            paint(call, "35", name);
            call.say("");
        }
        return;
    }
    let mut matches = BTreeMap::<_, Vec<_>>::new();
    for found in lines(&probed, b'\n').into_iter().filter_map(parse) {
        matches.entry((found.name, found.number)).or_default().push(found);
    }
    for line in lines(&out, b'\n') {
        match (parse(line), line.iter().position(|byte| *byte == 0)) {
            (Some(found), _) => {
                field(call, "H", "35", found.name, found.mark);
                field(call, "n", "32", found.number, found.mark);
                field(call, "b", "32", found.offset.to_string().as_bytes(), found.mark);
                // Offsets count the bytes of the text as the interpreter holds it.
                let (text, mut done) = (escape::encode(found.text).into_bytes(), 0);
                for it in matches.get(&(found.name, found.number)).into_iter().flatten() {
                    let start = it.offset.checked_sub(found.offset).filter(|at| *at < text.len());
                    if let Some(before) = start.and_then(|start| text.get(done..start)) {
                        call.print(&escape::decode(before));
                        paint(call, "01;31", it.text);
                        done += before.len() + escape::encode(it.text).len();
                    }
                }
                call.print(&escape::decode(text.get(done..).unwrap_or_default()));
            }
            (None, Some(end)) => {
                field(call, "H", "35", &line[..end], b':');
                call.print(&line[end + 1..]);
            }
            (None, None) if line == b"--" => paint(call, "36", line),
            (None, None) => call.print(line),
        }
        call.say("");
    }
}
