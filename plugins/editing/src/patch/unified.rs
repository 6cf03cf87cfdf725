//! Reads unified diffs, with or without git's extra headers.
//!
//! Models miscount, so a hunk ends where its lines do, whatever its header says.

use std::fs;

use super::hunk::Hunk;
use super::{Action, Step, bad_line};
use crate::Result;

/// The headers and hunks of one file.
#[derive(Default)]
struct Section<'a> {
    /// From `---` and `+++`, or else from `diff --git`, with any `a/` and `b/`.
    names: [String; 2],
    has_name_lines: bool,
    has_index_line: bool,
    is_new: bool,
    is_deleted: bool,
    /// From git's `rename` and `copy` lines.
    source: Option<String>,
    action: Option<Action>,
    mode: Option<&'a str>,
    hunks: Vec<Hunk<'a>>,
}

pub fn parse<'a>(lines: &[&'a str], lacks_newline: bool) -> Result<Vec<Step<'a>>> {
    let mut sections: Vec<Section> = Vec::new();
    // False in the text before the first file, and between the mails of a series.
    let mut is_in_diff = false;
    let mut index = 0;
    while let Some(&line) = lines.get(index) {
        let bad = move |why| bad_line(index, line, why);
        if let Some(names) = line.strip_prefix("diff --git ") {
            sections.push(Section { names: git_names(names), ..Section::default() });
            is_in_diff = true;
        } else if starts_file(&lines[index..]) {
            if sections.last().is_none_or(|it| !it.continues_with(line)) {
                sections.push(Section::default());
            }
            let section = sections.last_mut().expect("one was just added");
            section.set_names(&line[4..], &lines[index + 1][4..]);
            (is_in_diff, index) = (true, index + 1);
        } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
            return Err(bad("is for a binary file, which cannot be patched"));
        } else if let Some(section) = sections.last_mut().filter(|_| is_in_diff) {
            if line.starts_with("@@") {
                let (mut hunk, length) = hunk(&lines[index..]);
                if let Some((at, why)) = lost_lines(&hunk, &lines[index..], length, lacks_newline) {
                    return Err(bad_line(index + at, lines[index + at], why));
                }
                hunk.is_from_git = section.has_index_line;
                section.hunks.extend(Some(hunk).filter(|hunk| !hunk.lines.is_empty()));
                index += length;
                continue;
            } else if line == "-- " || line.starts_with("From ") || line.starts_with("commit ") {
                is_in_diff = false;
            } else if line.starts_with(['+', '-']) {
                return Err(bad(
                    "is in no hunk. After `@@`, each line must start with a space, `+` or `-`",
                ));
            } else if section.hunks.is_empty() {
                section.read_git_header(line).map_err(bad)?;
            }
        } else if line.starts_with("@@") {
            return Err(bad("follows no `--- a/PATH` and `+++ b/PATH`"));
        }
        index += 1;
    }
    Ok(sections.into_iter().map(Section::into_step).collect())
}

fn starts_file(lines: &[&str]) -> bool {
    matches!(lines, [old, new, rest @ ..] if old.starts_with("--- ")
        && new.starts_with("+++ ")
        && (rest.first().is_some_and(|next| next.starts_with("@@"))
            || [old, new].iter().any(|name| name.trim_end().ends_with(" /dev/null"))))
}

/// The hunk that `lines` start with, and how many of them it takes.
fn hunk<'a>(lines: &[&'a str]) -> (Hunk<'a>, usize) {
    let mut hunk = Hunk::at(lines_above(lines[0]));
    hunk.heading = lines[0].splitn(3, "@@").nth(2).map(str::trim).filter(|it| !it.is_empty());
    let mut length = 1;
    while let Some(&line) = lines.get(length) {
        // A mail's signature starts like a removed line. Only the count tells them apart.
        let is_full = || old_span(lines[0]).is_some_and(|it| it.1 == hunk.old_lines().count());
        // Likewise, stray spaces after the patch start like a kept line.
        let is_padding = lines[length..].iter().all(|it| it.trim().is_empty()) && is_full();
        let is_signature = line == "-- "
            && is_full()
            && lines.get(length + 1).is_some_and(|next| next.starts_with(char::is_alphanumeric));
        if is_signature || is_padding || starts_file(&lines[length..]) || !hunk.push(line) {
            break;
        }
        length += 1;
    }
    hunk.close();
    (hunk, length)
}

/// Where the header's count of new lines is more than a slip: which of `lines` shows it, and how.
fn lost_lines(
    hunk: &Hunk,
    lines: &[&str],
    length: usize,
    lacks_newline: bool,
) -> Option<(usize, &'static str)> {
    let counted: usize = lines[0].split(' ').nth(2)?.split_once(',')?.1.parse().ok()?;
    let missing = counted.saturating_sub(hunk.new_lines().count());
    if old_span(lines[0])?.1 != hunk.old_lines().count() || !lines[length - 1].starts_with('+') {
        return None;
    }
    let starts = ["@@", "diff ", "--- ", "-- ", "Index: ", "```", "*** "];
    match lines.get(length) {
        None if missing > 1 && lacks_newline => {
            Some((length - 1, "ends the patch short of what `@@` counts, and without a line break"))
        }
        Some(next) if missing > 0 && !starts.iter().any(|it| next.starts_with(it)) => {
            Some((length, "is counted at `@@`, but does not start with a space, `+` or `-`"))
        }
        _ => None,
    }
}

/// The first line and the number of lines in `@@ -7,3 +7,4 @@`.
fn old_span(header: &str) -> Option<(usize, usize)> {
    let span = header.strip_prefix("@@ -")?.split(' ').next()?;
    let (first, count) = span.split_once(',').unwrap_or((span, "1"));
    Some((first.parse().ok()?, count.parse().ok()?))
}

/// An empty span is named by the line before it.
pub fn lines_above(header: &str) -> Option<usize> {
    old_span(header).map(|(first, count)| first.saturating_sub(count.min(1)))
}

impl<'a> Section<'a> {
    /// Whether this `---` line belongs to the `diff --git` line above it.
    fn continues_with(&self, line: &str) -> bool {
        let old = unquoted(line[4..].split('\t').next().unwrap_or_default());
        let own = self.source.as_deref().unwrap_or_else(|| self.names[0].trim_start_matches("a/"));
        !self.has_name_lines && self.hunks.is_empty() && (old == "/dev/null" || old.ends_with(own))
    }

    fn set_names(&mut self, old: &str, new: &str) {
        let [old, new] = [old, new].map(|header| {
            let (name, time) = header.split_once('\t').unwrap_or((header, ""));
            // `diff -N` dates a missing file to the start of 1970, in local time.
            let is_missing = time.starts_with("1970-01-01") || time.starts_with("1969-12-31");
            (unquoted(name), is_missing || name.trim() == "/dev/null")
        });
        self.is_new |= old.1;
        self.is_deleted |= new.1;
        (self.names, self.has_name_lines) = ([old.0, new.0], true);
    }

    fn read_git_header(&mut self, line: &'a str) -> std::result::Result<(), &'static str> {
        let after = |start: &str| line.strip_prefix(start);
        if let Some(name) = after("rename from ").or_else(|| after("copy from ")) {
            self.source = Some(unquoted(name));
        } else if let Some(name) = after("rename to ") {
            self.action = Some(Action::MoveTo(unquoted(name)));
        } else if let Some(name) = after("copy to ") {
            self.action = Some(Action::CopyTo(unquoted(name)));
        } else if line.ends_with(" 120000") || line.ends_with(" 160000") {
            return Err("is for a link or a submodule, which cannot be patched");
        } else if let Some(mode) = after("new file mode ") {
            (self.is_new, self.mode) = (true, Some(mode).filter(|mode| *mode != "100644"));
        } else if let Some(mode) = after("new mode ") {
            self.mode = Some(mode);
        } else if after("index ").is_some() {
            self.has_index_line = true;
        } else if after("deleted file mode ").is_some() {
            self.is_deleted = true;
        }
        Ok(())
    }

    fn into_step(self) -> Step<'a> {
        let Self { names, is_new, is_deleted, source, action, mode, hunks, .. } = self;
        if let Some((path, action)) = source.zip(action) {
            return Step { action, path, hunks, mode };
        }
        let [old, new] = without_prefixes(names);
        // Some files really are dated 1970, so the hunks must agree.
        let only_adds = hunks.iter().all(|hunk| hunk.old_lines().next().is_none());
        let only_removes = hunks.iter().all(|hunk| hunk.new_lines().next().is_none());
        let (action, path) = if old == "/dev/null" || is_new && only_adds {
            (Action::Add, new)
        } else if new == "/dev/null" || is_deleted && only_removes {
            (Action::Delete, old)
        } else {
            match existing(&old, &new) {
                Some(path) => (Action::Update, path),
                None if only_adds && hunks.first().is_some_and(|it| it.lines_above == Some(0)) => {
                    (Action::Add, new)
                }
                None => (Action::Update, new),
            }
        };
        Step { action, path, hunks, mode }
    }
}

/// Drops git's `a/` and `b/`, and the two folders that `diff -r` compared if neither is here.
fn without_prefixes(names: [String; 2]) -> [String; 2] {
    let [old, new] = names.each_ref().map(|name| name.split_once('/'));
    let is_null = |side: usize| names[side] == "/dev/null";
    let has_prefixes = match (old, new) {
        (Some(("a", _)), Some(("b", _))) => true,
        (Some(("a", _)), _) if is_null(1) => true,
        (_, Some(("b", _))) if is_null(0) => true,
        (Some((old, rest)), Some((new, same))) => {
            old != new && rest == same && !exists(old) && !exists(new)
        }
        _ => false,
    };
    names.map(|name| match name.split_once('/') {
        Some((_, rest)) if has_prefixes && name != "/dev/null" => rest.to_owned(),
        _ => name,
    })
}

/// Which of two names is to be patched. As in `patch`, it is `a` for `a.orig` and `a`.
fn existing(old: &str, new: &str) -> Option<String> {
    [old, new].into_iter().filter(|name| exists(name)).min_by_key(|it| it.len()).map(Into::into)
}

fn exists(path: &str) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// The names after `diff --git`. They matter only if they are the same but for `a/` and `b/`.
fn git_names(both: &str) -> [String; 2] {
    let middle = both.floor_char_boundary(both.len() / 2);
    [&both[..middle], &both[middle..]].map(unquoted)
}

/// git writes an unusual name as a C string, with each byte outside ASCII in octal.
fn unquoted(name: &str) -> String {
    let name = name.trim();
    let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), inner.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..]) => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            (b'\\', [letter, after @ ..]) => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (control.map_or(*letter, |at| 7 + at as u8), after)
            }
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
