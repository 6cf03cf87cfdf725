//! Matches text but for what a reader cannot see: look-alike characters, and white space at the
//! ends of lines.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memmem::Finder;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use toolyard_text::plain_name;

use crate::diff::Replacement;
use crate::output::line_feeds;

/// A loose search holds a second copy of the text, so a larger one is only matched exactly.
pub const LARGEST_TEXT: usize = 32 << 20;

pub enum LooseEdit {
    None,
    /// What to replace. Look-alikes that the edit does not touch stay as they are.
    One(Vec<Replacement<String>>),
    /// The lines of the first two places.
    Several([usize; 2]),
}

/// `text` as someone would type it. Two texts match loosely if this is the same for both.
pub fn fold(text: &[u8]) -> Vec<u8> {
    let mut folded = Vec::with_capacity(text.len());
    each_folded(text, |bytes, _| folded.extend(bytes));
    folded
}

/// Hands `emit` what each character folds to, and where the character ends in `text`.
fn each_folded(text: &[u8], mut emit: impl FnMut(&[u8], usize)) {
    let mut start = 0;
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let mut at = start;
        for chunk in without_trailing_space(line).utf8_chunks() {
            for c in chunk.valid().chars() {
                at += c.len_utf8();
                match c {
                    '\0'..='\x7f' => emit(&[c as u8], at),
                    '\u{AD}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2060}' | '\u{FEFF}' => {}
                    _ => emit(plain_name(c.encode_utf8(&mut [0; 4])).as_bytes(), at),
                }
            }
            at += chunk.invalid().len();
            if !chunk.invalid().is_empty() {
                emit("\u{FFFD}".as_bytes(), at);
            }
        }
        start += line.len();
        if line.ends_with(b"\n") {
            emit(b"\n", start);
        }
    }
}

fn without_trailing_space(line: &[u8]) -> &[u8] {
    str::from_utf8(line).map_or(line.trim_ascii_end(), |line| line.trim_end().as_bytes())
}

/// How to turn `old` into `new` at the one place in `text` that matches it loosely.
pub fn edit(text: &[u8], old: &str, new: &str) -> LooseEdit {
    let mut wanted = fold(old.as_bytes());
    if text.len() > LARGEST_TEXT || wanted.trim_ascii().is_empty() {
        return LooseEdit::None;
    }
    let folded = fold(text);
    // Space at the end of `old` is either in the text too, or at the end of a line.
    let last_line = old.rsplit('\n').next().unwrap_or(old);
    let open_end = &last_line[last_line.trim_end().len()..];
    let mut places = places_of(&folded, &wanted, plain_name(open_end).as_bytes());
    let (start, ends_line) = match (places.next(), places.next()) {
        (Some(only), None) => only,
        (Some(first), Some(second)) => {
            return LooseEdit::Several(
                [first, second].map(|(at, _)| 1 + line_feeds(&folded[..at])),
            );
        }
        (None, _) => return LooseEdit::None,
    };
    drop(places);
    let (mut old, new) = without_idle_space(old, new, ends_line);
    if !ends_line {
        old += open_end;
        wanted.extend(plain_name(open_end).bytes());
    }
    let in_text = boundaries(text, start..start + wanted.len());
    // The mark keeps space at the end from being folded away.
    let in_old = boundaries(format!("{old}|").as_bytes(), 0..wanted.len());
    let place_of = |folded: usize| {
        in_text.binary_search_by_key(&folded, |pair| pair.0).ok().map(|at| in_text[at].1)
    };
    let place_of_old =
        |offset: usize| place_of(in_old[in_old.partition_point(|pair| pair.1 <= offset) - 1].0);
    let (Some(from), Some(to)) = (place_of(0), place_of(wanted.len())) else {
        return LooseEdit::None;
    };
    let in_place = |(range, new): Replacement<String>| {
        Some((place_of_old(range.start)?..place_of_old(range.end)?, new))
    };
    // A change within one character of the text, such as a dot of `…`, takes the whole match.
    let narrow: Option<Vec<_>> = changes(&old, &new).into_iter().map(in_place).collect();
    let mut replacements = narrow.unwrap_or_else(|| vec![(from..to, new)]);
    replacements.retain(|(range, new)| &text[range.clone()] != new.as_bytes());
    if replacements.is_empty() { LooseEdit::None } else { LooseEdit::One(replacements) }
}

/// Each place where `wanted` is followed by `space` or ends a line, and whether it ends a line.
fn places_of<'a>(
    folded: &'a [u8],
    wanted: &[u8],
    space: &[u8],
) -> impl Iterator<Item = (usize, bool)> + use<'a> {
    let (finder, space) = (Finder::new(wanted).into_owned(), space.to_vec());
    let (length, mut from) = (wanted.len(), 0);
    let starts = std::iter::from_fn(move || {
        let at = from + finder.find(&folded[from..])?;
        from = at + 1;
        Some(at)
    });
    starts.filter_map(move |at| match &folded[at + length..] {
        rest if rest.starts_with(&space) => Some((at, false)),
        [] | [b'\n', ..] => Some((at, true)),
        _ => None,
    })
}

/// `old` without space at the ends of its lines, and `new` without it on the lines that it repeats.
fn without_idle_space(old: &str, new: &str, ends_line: bool) -> (String, String) {
    let known: HashSet<_> = old.split('\n').collect();
    let last = new.matches('\n').count();
    let lines = new.split('\n').enumerate().map(|(index, line)| {
        let is_idle = if index == last { ends_line } else { known.contains(line) };
        if is_idle { line.trim_end() } else { line }
    });
    let old: Vec<_> = old.split('\n').map(str::trim_end).collect();
    (old.join("\n"), lines.collect::<Vec<_>>().join("\n"))
}

/// For each place between characters within `range` of the folded text: how far it is from the
/// range's start, and where it is in `text`.
fn boundaries(text: &[u8], range: Range<usize>) -> Vec<(usize, usize)> {
    let mut found = if range.start == 0 { vec![(0, 0)] } else { Vec::new() };
    let mut folded = 0;
    each_folded(text, |bytes, end| {
        folded += bytes.len();
        if (range.start..=range.end).contains(&folded) {
            found.push((folded - range.start, end));
        }
    });
    found
}

/// The words of `old` to replace so that it becomes `new`.
fn changes(old: &str, new: &str) -> Vec<Replacement<String>> {
    let (old, new) = (words(old), words(new));
    let deadline = Instant::now() + Duration::from_secs(1);
    let (mut old_at, mut new_at, mut found) = (0, 0, Vec::new());
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let length: usize = old[step.old_range()].iter().map(|word| word.len()).sum();
        let added = step.new_range().len();
        if step.tag() != DiffTag::Equal {
            found.push((old_at..old_at + length, new[new_at..new_at + added].concat()));
        }
        (old_at, new_at) = (old_at + length, new_at + added);
    }
    found
}

/// Runs of letters and digits, and each other character by itself.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len());
        let (word, rest) = text.split_at(run.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}
