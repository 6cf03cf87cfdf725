//! `replace_in_files`.

use std::io;
use std::path::Path;

use regex::bytes::{Captures, Match, Regex, RegexBuilder};
use toolyard_sdk::files::Entry;

use crate::Result;
use crate::diff::Diff;
use crate::output::{count, failure, is_boundary, shown};
use crate::pattern::with_endings;
use crate::search::invalid_pattern;
use crate::text::{self, Document, LineEndings};
use crate::tree::Tree;

/// A wrong count is explained with at most this many files.
const MAX_FILES_NAMED: usize = 20;

pub fn replace(mut tree: Tree, pattern: &str, new: &str, expected: Option<u64>) -> Result<String> {
    let rule = Rule::new(pattern, new)?;
    let mut diff = Diff::new();
    let mut changed = Vec::new();
    let mut searched = 0;
    while let Some(Entry { path, contents }) = tree.next() {
        let before = diff.replaced();
        match rule.apply(path.as_ref(), contents, &mut diff) {
            Ok(()) => searched += 1,
            Err(error) if text::is_binary(&error) && !tree.is_file => tree.binary += 1,
            Err(error) => {
                return Err(failure("edit", path.as_ref(), &error) + " No file was changed.");
            }
        }
        if diff.replaced() > before {
            changed.push((path, diff.replaced() - before));
        }
    }

    match (diff.replaced(), expected) {
        (0, _) => {
            let answer = tree.no_matches(searched);
            if expected == Some(0) { Ok(answer) } else { Err(answer) }
        }
        (found, Some(expected)) if found != expected => Err(wrong_count(found, expected, &changed)),
        (found, _) => {
            let (matches, files) = (count(found, "match"), count(changed.len() as u64, "file"));
            Ok(format!("Replaced {matches} in {files}.\n{}{}", diff.finish(), tree.warning()))
        }
    }
}

fn wrong_count(found: u64, expected: u64, files: &[(String, u64)]) -> String {
    let found = count(found, "match");
    let mut text = format!("Found {found}, not {expected}, so no file was changed:\n");
    for (path, matches) in files.iter().take(MAX_FILES_NAMED) {
        text += &format!("{}: {matches}\n", shown(path));
    }
    if files.len() > MAX_FILES_NAMED {
        text += "[There are more files. search_files shows the matches.]\n";
    }
    if expected == 0 {
        text += "[To replace them however many there are, leave `expected_count` out.]\n";
    }
    text
}

/// A pattern and what replaces it.
struct Rule<'a> {
    regex: Regex,
    template: Vec<Piece<'a>>,
    endings: LineEndings,
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

impl<'a> Rule<'a> {
    fn new(pattern: &str, replacement: &'a str) -> Result<Self> {
        let (rewritten, endings) = with_endings(pattern);
        let regex = RegexBuilder::new(&rewritten).multi_line(true).crlf(true).build();
        let regex = regex.map_err(|error| invalid_pattern(pattern, &error))?;
        let template = match regex.captures_len() {
            1 => vec![Piece::Text(replacement)],
            _ => parse_template(replacement, &regex)?,
        };
        refuse_backslash_groups(replacement, &regex, &template)?;
        Ok(Self { regex, template, endings })
    }

    fn apply(&self, path: &Path, contents: Option<Vec<u8>>, diff: &mut Diff) -> io::Result<()> {
        let document = match contents {
            Some(bytes) => Document::new(bytes, self.endings)?,
            None => Document::open(path, self.endings)?,
        };
        let text = document.text();
        let counts = |found: &Match| self.counts(text, found);
        if !self.regex.find_iter(text).any(|found| counts(&found)) {
            return Ok(());
        }
        if let [Piece::Text(new)] = self.template[..] {
            let found = self.regex.find_iter(text).filter(counts);
            return diff.apply(path, &document, found.map(|found| (found.range(), new)));
        }
        let found = self.regex.captures_iter(text).filter(|groups| counts(&groups.get_match()));
        let replacements = found.map(|groups| (groups.get_match().range(), self.expand(&groups)));
        diff.apply(path, &document, replacements)
    }

    /// Leaves out empty matches inside a character, and on the line that seems to follow the last.
    fn counts(&self, text: &[u8], found: &Match) -> bool {
        let past_last_line =
            found.start() == text.len() && text.last().is_none_or(|last| *last == b'\n');
        !found.is_empty()
            || is_boundary(text, found.start())
                && (!past_last_line || has_escape(self.regex.as_str(), r"\z"))
    }

    fn expand(&self, groups: &Captures) -> Vec<u8> {
        let pieces = self.template.iter().flat_map(|piece| match piece {
            Piece::Text(text) => text.as_bytes(),
            Piece::Group(index) => groups.get(*index).map_or(&[][..], |group| group.as_bytes()),
        });
        pieces.copied().collect()
    }
}

/// sed and Python write a group as `\1` or `\g<name>`. Here that would be written out as it stands.
fn refuse_backslash_groups(replacement: &str, regex: &Regex, template: &[Piece]) -> Result<()> {
    for (index, name) in regex.capture_names().enumerate().skip(1) {
        if template.iter().any(|piece| matches!(piece, Piece::Group(used) if *used == index)) {
            continue;
        }
        let mut spellings = vec![format!(r"\{index}"), format!(r"\g<{index}>")];
        spellings
            .extend(name.iter().flat_map(|name| [format!(r"\g<{name}>"), format!(r"\k<{name}>")]));
        if let Some(typed) = spellings.iter().find(|typed| replacement.contains(*typed)) {
            return Err(format!(
                "`{typed}` does not insert a group: write `${index}`. If you mean that very text, \
                 write the pattern's group as `(?:…)`. No file was changed."
            ));
        }
    }
    Ok(())
}

fn has_escape(pattern: &str, escape: &str) -> bool {
    pattern.split(r"\\").any(|part| part.contains(escape))
}

/// Unlike the regex crate's own templates, this reads `$1x` as group 1 and an `x`, and never drops
/// text in silence: `$HOME` and `${x}` stay as they are unless a group has that name.
fn parse_template<'a>(mut rest: &'a str, regex: &Regex) -> Result<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    while let Some((text, after)) = rest.split_once('$') {
        let (name, after_name) = split_group_name(after);
        let named = || regex.capture_names().position(|group| group == Some(name));
        let (piece, after) = match name.parse().ok().or_else(named) {
            Some(index) if index < regex.captures_len() => (Piece::Group(index), after_name),
            Some(_) => {
                return Err(format!(
                    "The pattern has no group {name}. For a dollar sign, write `$$`."
                ));
            }
            None => (Piece::Text("$"), after.strip_prefix('$').unwrap_or(after)),
        };
        pieces.extend([Piece::Text(text), piece]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// Splits what follows a `$` after `{name}`, a number or a word.
fn split_group_name(text: &str) -> (&str, &str) {
    if let Some(parts) = text.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
        return parts;
    }
    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
    let belongs = |c: char| c.is_ascii_digit() || !is_number && (c.is_alphabetic() || c == '_');
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}
