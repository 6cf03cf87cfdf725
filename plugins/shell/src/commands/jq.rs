//! Respells the parts of a `jq` filter that bashkit carries out otherwise than the real one.

use super::floats;
use crate::expected::Expected;

pub fn adjust(args: &mut [String], expected: &Expected) {
    let is_value = |at: usize, back: usize, flags: &[&str]| {
        at.checked_sub(back).is_some_and(|flag| flags.contains(&&*args[flag]))
    };
    let pairs = ["--arg", "--argjson", "--slurpfile", "--rawfile"];
    let filter = (0..args.len()).find(|&at| {
        !args[at].starts_with('-')
            && !is_value(at, 1, &pairs)
            && !is_value(at, 2, &pairs)
            && !is_value(at, 1, &["--indent"])
    });
    let Some(at) = filter else { return };
    let names_file = |flag: &String| {
        flag == "--from-file"
            || flag.starts_with('-') && !flag.starts_with("--") && flag.contains('f')
    };
    match at > 0 && names_file(&args[at - 1]) {
        true => expected.text(&args[at], |filter| respell(&filter)),
        false => args[at] = respell(&args[at]),
    }
}

/// When bashkit removes a key it reorders the others, and `del` counts places after each removal.
fn respell(filter: &str) -> String {
    let mut filter = floats::name_infinities(filter);
    let mut before = filter.len();
    while let Some(at) = plain(&filter)[..before].rfind("|=") {
        before = at;
        if let Some((start, end)) = removing_update(&plain(&filter), at) {
            let update = format!("__update({}; {})", &filter[start..at], &filter[at + 2..end]);
            filter.replace_range(start..end, &update);
            before = start;
        }
    }
    if ["del(", "delpaths(", "__update("].iter().any(|it| filter.contains(it)) {
        filter.insert_str(0, &include_str!("prelude.jq").replace('\n', " "));
    }
    filter
}

/// With `_` for each byte of a string's inside or a comment, and for any that is not ASCII.
fn plain(filter: &str) -> String {
    let (mut end, mut is_escaped) = (None, false);
    let mask = |byte: u8| {
        let was_inside = end.is_some();
        match (end, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(b'"'), b'\\') => is_escaped = true,
            (Some(last), _) if byte == last => end = None,
            (None, b'"') => end = Some(b'"'),
            (None, b'#') => end = Some(b'\n'),
            _ => {}
        }
        if was_inside && end.is_some() || !byte.is_ascii() { '_' } else { char::from(byte) }
    };
    filter.bytes().map(mask).collect()
}

/// Where the `PATH |= TERM` around `at` starts and ends, if it may remove a key.
fn removing_update(filter: &str, at: usize) -> Option<(usize, usize)> {
    let nesting = |c: char| i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
    let (left, mut depth) = (filter[..at].trim_end(), 0);
    let start = left.rfind(|c: char| {
        depth += nesting(c);
        depth > 0 || depth == 0 && (c.is_whitespace() || "|,;:/".contains(c))
    });
    let right = filter[at + 2..].trim_start();
    let mut depth = 0;
    let length = right.split_inclusive(|c: char| !c.is_alphanumeric() && !"_.$".contains(c));
    let length = length.scan(0, |offset, piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        depth += i32::from(word == "if") - i32::from(word == "end");
        let mark = piece[word.len()..].chars().next_back().unwrap_or(' ');
        let is_over = depth == 0 && nesting(mark) <= 0;
        depth += nesting(mark);
        let end = *offset + if is_over { word.len() } else { piece.len() };
        *offset += piece.len();
        Some((is_over || depth == 0).then_some(end))
    });
    let (term, after) = right.split_at(length.flatten().next()?);
    let after = after.trim_start();
    let is_whole =
        after.is_empty() || after.starts_with(|c: char| "|,;)]}".contains(c) || c.is_alphabetic());
    let may_remove =
        term.contains("empty") || term.trim_start_matches(['(', ' ']).starts_with("select(");
    let names_key = !left.ends_with(']') || left.ends_with("\"]") || left.contains("[$");
    let end = filter.len() - right.len() + term.len();
    (is_whole && may_remove && names_key).then(|| (start.map_or(0, |it| it + 1), end))
}
