//! Turns placed hunks into replacements. Lines of context are left alone, byte for byte.

use super::hunk::{Hunk, Sign};
use super::place::{HunkPlace, Lines};
use crate::diff::Replacement;

/// In order. None if two overlap.
pub fn replacements(
    lines: &Lines,
    hunks: &[Hunk],
    places: &[HunkPlace],
) -> Option<Vec<Replacement<String>>> {
    let text = lines.text;
    let has_newline = text.is_empty() || text.ends_with(b"\n");
    let mut wants_newline = has_newline;
    let mut runs = Vec::new();
    for (hunk, place) in hunks.iter().zip(places) {
        let mut line = place.line;
        for run in hunk.lines.chunk_by(|a, b| (a.0 == Sign::Kept) == (b.0 == Sign::Kept)) {
            let end = line + run.iter().filter(|(sign, _)| *sign != Sign::Added).count();
            if run[0].0 != Sign::Kept {
                let added = run.iter().filter(|(sign, _)| *sign == Sign::Added);
                let new: String = added.flat_map(|(_, text)| [*text, "\n"]).collect();
                runs.push((lines.start(line)..lines.start(end), new));
            }
            line = end;
        }
        if line == lines.count() && (hunk.old_lacks_newline || hunk.new_lacks_newline) {
            wants_newline = !hunk.new_lacks_newline;
        }
    }
    runs.sort_by_key(|(range, _)| (range.start, range.end));

    let mut joined: Vec<Replacement<String>> = Vec::new();
    for (range, new) in runs {
        match joined.last_mut() {
            Some((last, _)) if range.start < last.end => return None,
            Some((last, text)) if range.start == last.end => {
                last.end = range.end;
                text.push_str(&new);
            }
            _ => joined.push((range, new)),
        }
    }
    if let Some((range, new)) = joined.last_mut().filter(|(range, _)| range.end == text.len()) {
        if !has_newline && range.start == text.len() {
            new.insert(0, '\n');
        }
        // With nothing added, the line above becomes the last, and it is that which loses its end.
        if !wants_newline && new.pop().is_none() {
            range.start = range.start.saturating_sub(1);
        }
    }
    Some(joined)
}
