//! Finds where each hunk belongs. Every one of its old lines must match, and a doubt is an error.

use std::cell::OnceCell;
use std::path::Path;

use memchr::memmem::{self, Finder};

use super::hunk::Hunk;
use crate::Result;
use crate::loose::{self, fold};
use crate::nearest::describe_nearest;

/// An error names at most this many places.
const MAX_PLACES: usize = 10;

/// A text, and where its lines start.
pub struct Lines<'a> {
    pub text: &'a [u8],
    /// With the end of the text as the last.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let after_feeds = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
        let mut starts: Vec<_> = std::iter::once(0).chain(after_feeds).collect();
        if starts.last() != Some(&text.len()) {
            starts.push(text.len());
        }
        Self { text, starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn start(&self, line: usize) -> usize {
        self.starts[line]
    }

    fn get(&self, line: usize) -> &[u8] {
        let text = &self.text[self.starts[line]..self.starts[line + 1]];
        text.strip_suffix(b"\n").unwrap_or(text)
    }

    /// Each line at which all the lines of `wanted` follow.
    fn find(&self, wanted: &[u8]) -> Vec<usize> {
        let (finder, mut found, mut from) = (Finder::new(wanted), Vec::new(), 0);
        while from < self.text.len()
            && let Some(at) = finder.find(&self.text[from..]).map(|at| from + at)
        {
            let line = self.starts.partition_point(|start| *start <= at) - 1;
            let ends_line = match self.text.get(at + wanted.len()) {
                Some(next) => *next == b'\n',
                None => !self.text.ends_with(b"\n"),
            };
            if self.starts[line] == at && ends_line {
                found.push(line);
            }
            from = self.starts[line + 1];
        }
        found
    }
}

pub struct HunkPlace {
    /// That of its first old line, from 0.
    pub line: usize,
    pub is_loose: bool,
}

fn old_text(hunk: &Hunk) -> String {
    hunk.old_lines().collect::<Vec<_>>().join("\n")
}

/// Whether the hunks' old lines are all of `text`.
pub fn is_whole(text: &[u8], hunks: &[Hunk]) -> bool {
    let old: Vec<_> = hunks.iter().map(old_text).collect();
    fold(text).trim_ascii_end() == fold(old.join("\n").as_bytes()).trim_ascii_end()
}

pub fn find_all(lines: &Lines, hunks: &[Hunk], path: &Path) -> Result<Vec<HunkPlace>> {
    let (folded_text, folded_lines) = (OnceCell::new(), OnceCell::new());
    let mut places = Vec::new();
    // The first line that the next hunk is expected at or after, and how far off the numbers are.
    let (mut cursor, mut drift) = (0, 0);
    for (index, hunk) in hunks.iter().enumerate() {
        let name = format!("Hunk {} of {}", index + 1, path.display());
        let (old, length) = (old_text(hunk), hunk.old_lines().count());
        let anchor = find_anchor(lines, &hunk.anchors, cursor);
        let mut found = match length {
            0 => vec![insertion_point(lines, hunk, anchor, cursor, &name)?],
            _ => lines.find(old.as_bytes()),
        };
        let is_loose = found.is_empty();
        if is_loose && lines.text.len() <= loose::LARGEST_TEXT {
            let folded = folded_lines
                .get_or_init(|| Lines::new(folded_text.get_or_init(|| fold(lines.text))));
            found = folded.find(&fold(old.as_bytes()));
        }
        let heading = hunk.heading.filter(|_| !hunk.is_from_git);
        let named = if heading.is_some() { heading.as_slice() } else { &hunk.anchors };
        if let Some(top) = find_anchor(lines, named, 0).filter(|_| length > 0 && !found.is_empty())
        {
            found.retain(|line| line + length > top);
            if found.is_empty() {
                return Err(format!(
                    "{name} fits only above line {}, which its `@@` names.",
                    top + 1
                ));
            }
        }
        if hunk.is_at_end {
            prefer(&mut found, |line| line + length == lines.count());
        }
        if let Some(above) = hunk.lines_above {
            prefer(&mut found, |line| Some(line) == above.checked_add_signed(drift));
            prefer(&mut found, |line| line == above);
        }
        prefer(&mut found, |line| line >= anchor.unwrap_or(cursor));
        // The same change, once for each place, is in no doubt.
        let repeats = || hunks[index..].iter().filter(|later| old_text(later) == old).count();
        let line = match found[..] {
            [] => {
                let nearest = describe_nearest(lines.text, &old);
                return Err(format!("{name} is not in the file. {nearest}"));
            }
            [only] => only,
            [first, ..] if anchor.is_some_and(|at| first >= at) || repeats() == found.len() => {
                first
            }
            _ => return Err(ambiguous(&name, &found)),
        };
        cursor = line + length.min(1);
        drift = hunk.lines_above.and_then(|above| line.checked_signed_diff(above)).unwrap_or(0);
        places.push(HunkPlace { line, is_loose });
    }
    Ok(places)
}

/// Keeps the lines that pass, if any does.
fn prefer(lines: &mut Vec<usize>, passes: impl Fn(usize) -> bool) {
    if lines.iter().any(|line| passes(*line)) {
        lines.retain(|line| passes(*line));
    }
}

/// The line of the last anchor. Each is a whole line, or else a part of one that ends with a word.
fn find_anchor(lines: &Lines, anchors: &[&str], cursor: usize) -> Option<usize> {
    let mut found = None;
    for anchor in anchors.iter().map(|anchor| anchor.as_bytes()) {
        let from = found.map_or(cursor, |line| line + 1).min(lines.count());
        // The cursor may already be past the class that a second hunk names again.
        let earlier = if found.is_none() { 0..from } else { 0..0 };
        let order = || (from..lines.count()).chain(earlier.clone().rev());
        let is_part = |text: &[u8]| {
            let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            memmem::find_iter(text, anchor).any(|at| {
                !(anchor.last().is_some_and(is_in_word)
                    && text.get(at + anchor.len()).is_some_and(is_in_word))
            })
        };
        let whole = order().find(|line| lines.get(*line).trim_ascii() == anchor);
        found = Some(whole.or_else(|| order().find(|line| is_part(lines.get(*line))))?);
    }
    found
}

/// Where a hunk goes that only adds lines.
fn insertion_point(
    lines: &Lines,
    hunk: &Hunk,
    anchor: Option<usize>,
    cursor: usize,
    name: &str,
) -> Result<usize> {
    match (hunk.lines_above, anchor) {
        (Some(above), _) if above > lines.count() => {
            Err(format!("{name} adds after line {above}, but the last is {}.", lines.count()))
        }
        (Some(above), _) => Ok(above),
        (None, _) if hunk.is_at_end || hunk.anchors.is_empty() => Ok(lines.count()),
        (None, Some(anchor)) => {
            let is_twin =
                |line: &usize| lines.get(*line).trim_ascii() == lines.get(anchor).trim_ascii();
            let twins = Vec::from_iter((anchor..lines.count()).filter(is_twin));
            // An outer anchor, or the hunk before, says which is meant.
            let is_settled = twins.len() == 1 || hunk.anchors.len() > 1 || cursor > 0;
            if is_settled { Ok(anchor + 1) } else { Err(ambiguous(name, &twins)) }
        }
        (None, None) => Err(format!("{name} adds after a line, given at `@@`, that is not there.")),
    }
}

fn ambiguous(name: &str, found: &[usize]) -> String {
    let lines: Vec<_> = found.iter().take(MAX_PLACES).map(|line| (line + 1).to_string()).collect();
    let more = if found.len() > MAX_PLACES { ", …" } else { "" };
    format!("{name} fits at lines {}{more}. Add more of the lines around it.", lines.join(", "))
}
