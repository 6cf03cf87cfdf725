//! A unified diff of a call's edits, bounded in time and size.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use toolyard_text::{HunkOptions, hunks};

use super::disk::{Disk, EntryKind};
use super::edit::{Edit, NewEntry, OldEntry};
use super::paths::shown;
use crate::ReadablePath;

pub(crate) const LARGEST_FILE: u64 = 2 << 20;
const LONGEST_DIFF: usize = 256 << 10;
/// After this, diffs are still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) fn render(edits: &[Edit], disk: &mut dyn Disk, root: Option<&Path>) -> String {
    let name = |path: &Path| quote(&shown(path, root).readable());
    let label = |side: &str, path: Option<&Path>| match path.map(name) {
        Some(name) => format!("{side}/{}", name.trim_start_matches('/')),
        None => "/dev/null".to_owned(),
    };
    let options = HunkOptions { deadline: Some(Instant::now() + PATIENCE), ..Default::default() };
    let mut diff = String::new();
    let mut edits =
        edits.iter().filter(|edit| !edit.is_private && (edit.is_move || !edit.is_folder()));
    let mut repositories = HashSet::new();
    while let Some(edit) = edits.next() {
        if let Some(git) = edit.repository() {
            if repositories.insert(git.clone()) {
                diff += &format!("Git's data in {} differs\n", name(&git));
            }
            continue;
        }
        let from = edit.old.as_ref().map(|old| old.path.as_path());
        let to = edit.new.as_ref().map(|new| new.path.as_path());
        let (a, b) = (label("a", from), label("b", to));
        if let (Some(from), Some(to), true) = (from, to, edit.is_move) {
            diff += &format!(
                "diff --git {a} {b}\nrename from {}\nrename to {}\n",
                name(from),
                name(to)
            );
        } else {
            let before = edit.old.as_ref().map_or(Ok(String::new()), |old| old_text(old, disk));
            let after = edit.new.as_ref().map_or(Ok(String::new()), new_text);
            diff += &match (before, after) {
                (Ok(before), Ok(after)) => {
                    format!("--- {a}\n+++ {b}\n{}", hunks(&before, &after, options))
                }
                (Err(sort), _) | (_, Err(sort)) => format!("{sort} files {a} and {b} differ\n"),
            };
        }
        if diff.len() > LONGEST_DIFF {
            diff.truncate(diff.floor_char_boundary(LONGEST_DIFF));
            diff += &format!("\n[The diff is cut here. {} more files changed.]\n", edits.count());
            break;
        }
    }
    diff
}

pub(crate) fn is_cut(diff: &str) -> bool {
    diff.lines().next_back().is_some_and(|line| line.starts_with("[The diff is cut"))
}

/// What a hunk's first line says.
pub(crate) struct HunkSpan {
    /// In the old file.
    pub lines_above: usize,
    pub old_lines: usize,
    pub new_lines: usize,
}

impl HunkSpan {
    pub fn parse(line: &str) -> Option<Self> {
        let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        let span = |span: &str| {
            let (start, count) = span.split_once(',').unwrap_or((span, "1"));
            Some((start.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
        };
        let ((start, old_lines), (_, new_lines)) = (span(old)?, span(new)?);
        // An empty span is named by the line before it.
        Some(Self { lines_above: start.checked_sub(old_lines.min(1))?, old_lines, new_lines })
    }
}

/// The lines that a diff adds and removes.
pub(crate) fn count_lines(diff: &str) -> (usize, usize) {
    let (mut added, mut removed, mut left) = (0, 0, 0_usize);
    for line in diff.split('\n') {
        match line.as_bytes().first() {
            _ if left == 0 => {
                left = HunkSpan::parse(line).map_or(0, |it| it.old_lines + it.new_lines)
            }
            Some(b'+') => (added, left) = (added + 1, left - 1),
            Some(b'-') => (removed, left) = (removed + 1, left - 1),
            Some(b' ') => left = left.saturating_sub(2),
            _ => {}
        }
    }
    (added, removed)
}

/// A stray NUL does not keep a script from running, so it must not keep it from being shown.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let odd = |chunk: std::str::Utf8Chunk| {
        let controls = chunk
            .valid()
            .bytes()
            .filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        controls.count() + chunk.invalid().len()
    };
    // A tenth of a one-line script is less than one byte.
    let most_odd = (bytes.len() / 10).max((bytes.len() / 4).min(8));
    memchr::memchr(0, bytes).is_some()
        && !bytes.starts_with(b"#!")
        && bytes.utf8_chunks().map(odd).sum::<usize>() > most_odd
}

/// A name must not be able to pass for more lines of the diff.
pub(crate) fn quote(name: &str) -> String {
    if name.contains(char::is_control) { name.escape_debug().to_string() } else { name.to_owned() }
}

/// A file's text, or the word for why it has none to show.
type DiffSide = Result<String, &'static str>;

fn old_text(old: &OldEntry, disk: &mut dyn Disk) -> DiffSide {
    match old.kind {
        EntryKind::File => decode(old.open(disk).ok_or("Unreadable")?.reader(0), old.stamp.size),
        _ => Ok(link_text(old.target.as_deref())),
    }
}

fn new_text(new: &NewEntry) -> DiffSide {
    match new.contents.len() {
        Some(size) => decode(new.contents.reader(), size),
        None => Ok(link_text(new.target.as_deref())),
    }
}

fn link_text(target: Option<&Path>) -> String {
    target.map(|target| format!("symbolic link to {}\n", target.readable())).unwrap_or_default()
}

pub(crate) fn decode(source: impl Read, size: u64) -> DiffSide {
    if size > LARGEST_FILE {
        return Err("Large");
    }
    let mut bytes = Vec::with_capacity(size as usize);
    source.take(size).read_to_end(&mut bytes).map_err(|_| "Unreadable")?;
    let encoding = match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding,
        None if is_binary(&bytes) => return Err("Binary"),
        None if str::from_utf8(&bytes).is_ok() => encoding_rs::UTF_8,
        // Every byte has its own character there, so no change is lost from sight.
        None => encoding_rs::WINDOWS_1252,
    };
    Ok(encoding.decode_without_bom_handling(&bytes).0.into_owned())
}
