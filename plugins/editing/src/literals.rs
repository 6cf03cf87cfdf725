//! Strings of which every match of a pattern holds one, so that the host can pass over other files.

use std::cmp::Reverse;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

/// The most spellings of one stretch of the pattern, and the most strings in all. The host is
/// fastest with up to 64 strings, and takes no more than 256.
const BUDGETS: [(usize, usize); 4] = [(64, 64), (32, 64), (16, 256), (4, 256)];

/// A longer string is hardly any rarer.
const LONG_ENOUGH: usize = 12;

/// A file's line endings are changed before it is matched.
const LINE_ENDINGS: [char; 2] = ['\r', '\n'];

/// Empty if there are none, or if the pattern is wrong.
pub fn of(pattern: &str, ignore_case: bool) -> Vec<String> {
    let mut parser = ParserBuilder::new().utf8(false).case_insensitive(ignore_case).build();
    let Ok(hir) = parser.parse(pattern) else { return Vec::new() };
    let within = |(most, in_all)| required(&hir, most).filter(|found| found.len() <= in_all);
    BUDGETS.into_iter().find_map(within).unwrap_or_default()
}

fn required(hir: &Hir, most: usize) -> Option<Vec<String>> {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let texts = literal.0.utf8_chunks().map(|chunk| chunk.valid());
            let lines = texts.flat_map(|text| text.split(LINE_ENDINGS));
            rarest(lines.map(|line| vec![line.to_owned()]).collect())
        }
        HirKind::Capture(group) => required(&group.sub, most),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub, most),
        HirKind::Alternation(branches) => {
            let mut all = Vec::new();
            for branch in branches {
                all.append(&mut required(branch, most)?);
            }
            Some(all)
        }
        HirKind::Concat(parts) => rarest(stretches(parts, most)),
        _ => rarest(vec![spellings(hir, most)?]),
    }
}

/// For each stretch of `parts`, strings of which it holds one.
fn stretches(parts: &[Hir], most: usize) -> Vec<Vec<String>> {
    let (mut found, mut open) = (Vec::new(), vec![String::new()]);
    for part in parts {
        match spellings(part, most) {
            Some(ends) if open.len() * ends.len() <= most => {
                let joined = |start| ends.iter().map(move |end| format!("{start}{end}"));
                open = open.iter().flat_map(joined).collect();
            }
            Some(starts) => found.push(std::mem::replace(&mut open, starts)),
            None => {
                found.push(std::mem::replace(&mut open, vec![String::new()]));
                found.extend(required(part, most));
            }
        }
    }
    found.push(open);
    found
}

/// All that a literal, a small class or an anchor can match.
fn spellings(hir: &Hir, most: usize) -> Option<Vec<String>> {
    let letters = |class: &regex_syntax::hir::ClassUnicode| {
        let letters = class.iter().flat_map(|range| range.start()..=range.end());
        letters.take(most + 1).map(String::from).collect()
    };
    let all: Vec<String> = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![str::from_utf8(&literal.0).ok()?.to_owned()],
        HirKind::Class(Class::Unicode(class)) => letters(class),
        HirKind::Class(Class::Bytes(class)) => letters(&class.to_unicode_class()?),
        _ => return None,
    };
    (all.len() <= most && !all.iter().any(|it| it.contains(LINE_ENDINGS))).then_some(all)
}

/// Longer strings are taken to be rarer, and then fewer.
fn rarest(choices: Vec<Vec<String>>) -> Option<Vec<String>> {
    let shortest = |strings: &[String]| strings.iter().map(String::len).min().unwrap_or(0);
    let usable = choices.into_iter().filter(|strings| shortest(strings) > 0);
    usable.max_by_key(|strings| (shortest(strings).min(LONG_ENOUGH), Reverse(strings.len())))
}
