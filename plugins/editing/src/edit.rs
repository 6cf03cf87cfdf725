//! `edit_file`.

use std::path::Path;

use memchr::memmem::{self, Finder};
use unicode_normalization::UnicodeNormalization;

use crate::diff::Diff;
use crate::loose::{self, LooseEdit};
use crate::nearest::describe_nearest;
use crate::output::{failure, line_feeds};
use crate::text::{Document, LineEndings};
use crate::{Result, paths};

/// An error names at most this many places.
const MAX_PLACES: usize = 20;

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
    let Some(first) = finder.find(text) else {
        return match endings {
            LineEndings::Unified => edit_look_alike(&path, &document, &old, &new),
            LineEndings::Verbatim => Err(not_found(&path, text, &old)),
        };
    };
    // Overlapping occurrences are ambiguous too.
    if !all && finder.find(&text[first + 1..]).is_some() {
        return Err(ambiguous(&path, text, &finder));
    }
    let mut diff = Diff::new();
    let replacements = finder.find_iter(text).map(|at| (at..at + old.len(), &new));
    diff.apply(&path, &document, replacements).map_err(|error| failure("edit", &path, &error))?;
    Ok(diff.finish())
}

/// Edits the one place that differs from `old` only in what a caller cannot see.
fn edit_look_alike(path: &Path, document: &Document, old: &str, new: &str) -> Result<String> {
    const HOW: &str = "look-alike characters or white space at the ends of lines";
    let (text, shown) = (document.text(), path.display());
    let replacements = match loose::edit(text, old, new) {
        LooseEdit::One(replacements) => replacements,
        LooseEdit::None => return Err(not_found(path, text, old)),
        LooseEdit::Several([first, second]) => {
            return Err(format!(
                "`old_text` is not in {shown}, so nothing was changed. Several places differ from \
                 it only in {HOW}, first at lines {first} and {second}. Copy the text exactly, or \
                 add the text around the one that you mean."
            ));
        }
    };
    let mut diff = Diff::new();
    diff.apply(path, document, replacements.into_iter())
        .map_err(|error| failure("edit", path, &error))?;
    Ok(format!("{}[`old_text` matched this one place but for {HOW}.]\n", diff.finish()))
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
    format!("{problem} {}", describe_nearest(text, old))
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
