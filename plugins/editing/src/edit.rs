//! `edit_file`.

use std::path::Path;

use memchr::memmem::{self, Finder};
use unicode_normalization::UnicodeNormalization;

use crate::diff::Diff;
use crate::nearest::nearest;
use crate::output::{cut_marks, failure, floor_boundary, line_feeds, widen};
use crate::text::{Document, LineEndings};
use crate::{Result, paths};

/// An error names at most this many places.
const MAX_PLACES: usize = 20;

/// An error quotes at most this many bytes of the file.
const MAX_QUOTE: usize = 4000;

pub fn edit(path: &Path, old: &str, new: &str, all: bool) -> Result<String> {
    if old.is_empty() {
        return Err("`old_text` is empty. To insert, give the text beside the place in both \
                    `old_text` and `new_text`. To write a whole file, use save_to_file."
            .into());
    }
    if old == new {
        return Err("`old_text` and `new_text` are the same, so there is nothing to change.".into());
    }
    let (endings, old, new) = match (old.replace("\r\n", "\n"), new.replace("\r\n", "\n")) {
        (old_lf, new_lf) if old_lf == new_lf => (LineEndings::Verbatim, old.into(), new.into()),
        (old_lf, new_lf) if old_lf != old => (LineEndings::Unified, old_lf, new_lf),
        (old_lf, _) => (LineEndings::Unified, old_lf, new.into()),
    };
    let (path, document) = paths::attempt(path, |path| Document::open(path, endings))
        .map_err(|error| failure("edit", path, &error))?;

    let text = document.text();
    let (old, new) = with_accents_as_in(text, old, new);
    let finder = Finder::new(&old);
    let Some(first) = finder.find(text) else { return Err(not_found(&path, text, &old)) };
    // Overlapping occurrences are ambiguous too.
    if !all && finder.find(&text[first + 1..]).is_some() {
        return Err(ambiguous(&path, text, &finder));
    }
    let mut diff = Diff::new();
    let replacements = finder.find_iter(text).map(|at| (at..at + old.len(), &new));
    diff.apply(&path, &document, replacements).map_err(|error| failure("edit", &path, &error))?;
    Ok(diff.finish())
}

/// Text from macOS may hold accents apart from their letters, which a model cannot see or type.
fn with_accents_as_in(text: &[u8], old: String, new: String) -> (String, String) {
    let occurs = |part: &str| memmem::find(text, part.as_bytes()).is_some();
    if !old.is_ascii() && !occurs(&old) {
        let decomposed: String = old.nfd().collect();
        if occurs(&decomposed) {
            return (decomposed, new.nfd().collect());
        }
    }
    (old, new)
}

fn not_found(path: &Path, text: &[u8], old: &str) -> String {
    let problem = format!("`old_text` is not in {}, so nothing was changed.", path.display());
    let Some(near) = nearest(text, old.as_bytes()) else {
        return format!("{problem} Nothing like it is, either: read the file again.");
    };
    let mut quote = widen(text, near, 0, 200);
    quote.end = floor_boundary(text, quote.end.min(quote.start + MAX_QUOTE));
    let line = 1 + line_feeds(&text[..quote.start]);
    let (before, after) = cut_marks(text, &quote);
    let quote = String::from_utf8_lossy(&text[quote]);
    format!("{problem} The nearest match starts at line {line}:\n{before}{quote}{after}")
}

fn ambiguous(path: &Path, text: &[u8], finder: &Finder) -> String {
    let next = |after: usize| finder.find(&text[after..]).map(|at| after + at);
    let mut places = std::iter::successors(next(0), |at| next(at + 1));
    let (mut line, mut counted) = (1, 0);
    let mut lines = Vec::new();
    for at in places.by_ref().take(MAX_PLACES) {
        line += line_feeds(&text[counted..at]);
        counted = at;
        lines.push(line.to_string());
    }
    let (over, more) = if places.next().is_some() { ("over ", ", …") } else { ("", "") };
    format!(
        "`old_text` occurs {over}{} times in {}, at lines {}{more}, so nothing was changed. Add the \
         text around the one that you mean, or set `replace_all`.",
        lines.len(),
        path.display(),
        lines.join(", "),
    )
}
