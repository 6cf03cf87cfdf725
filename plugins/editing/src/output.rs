//! Wording and sizes that the tools' answers share.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;

/// Kept free for a tool's closing note, and for what the host adds.
const RESERVE: usize = 1024;

/// How many bytes a tool may fill before it has to cut.
pub fn budget() -> usize {
    let limit = toolyard_sdk::output_limit().unwrap_or(64 << 10);
    limit - RESERVE.min(limit / 2)
}

/// "1 file", "2 files", "3 matches".
pub fn count(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A path for a line of an answer. One that could start another line is quoted, as in JSON.
pub fn shown(path: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if !path.contains(is_unsafe) {
        return path.into();
    }
    let mut quoted = String::from('"');
    for c in path.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            _ if is_unsafe(c) => quoted += &format!("\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    (quoted + "\"").into()
}

/// Says that `path` could not be read, moved or whatever `verb` names, and why.
pub fn failure(verb: &str, path: &Path, error: &io::Error) -> String {
    let text = error.to_string();
    let cause = match error.kind() {
        ErrorKind::NotFound => "no such file or folder. list_workspace_files shows what there is",
        ErrorKind::IsADirectory => "it is a folder. list_workspace_files shows what is in it",
        ErrorKind::NotADirectory => "part of the path is a file, not a folder",
        ErrorKind::AlreadyExists => "it exists already",
        ErrorKind::PermissionDenied => "permission denied",
        _ => text.split(" (os error").next().unwrap_or(&text),
    };
    format!("Cannot {verb} {}: {cause}.", shown(&path.to_string_lossy()))
}

/// `bytes` as a string, with U+FFFD for whatever is not UTF-8.
pub fn into_string(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// Whether `offset` is not inside a UTF-8 character.
pub fn is_boundary(text: &[u8], offset: usize) -> bool {
    text.get(offset).is_none_or(|byte| byte & 0xC0 != 0x80)
}

/// The start of the character at `offset`.
pub fn floor_boundary(text: &[u8], offset: usize) -> usize {
    (offset.saturating_sub(3)..=offset).rfind(|&at| is_boundary(text, at)).unwrap_or(offset)
}

/// Widens `range` to whole lines, and by `context` more lines, but by no more than `reach` bytes on
/// either side.
pub fn widen(text: &[u8], range: Range<usize>, context: usize, reach: usize) -> Range<usize> {
    let low = floor_boundary(text, range.start.saturating_sub(reach));
    let high = floor_boundary(text, text.len().min(range.end + reach));
    let before = memchr::memrchr_iter(b'\n', &text[low..range.start]).take(context + 1);
    let after = memchr::memchr_iter(b'\n', &text[range.end..high]).take(context + 1);
    let start = match before.enumerate().last() {
        Some((nth, at)) if nth == context || low > 0 => low + at + 1,
        _ => low,
    };
    let end = match after.enumerate().last() {
        Some((nth, at)) if nth == context || high < text.len() => range.end + at + 1,
        _ => high,
    };
    start..end
}

/// The marks to put before and after `text[range]`: an ellipsis where it stops inside a line.
pub fn cut_marks(text: &[u8], range: &Range<usize>) -> (&'static str, &'static str) {
    let mark =
        |at: usize| if at == 0 || at == text.len() || text[at - 1] == b'\n' { "" } else { "…" };
    (mark(range.start), mark(range.end))
}

/// How many line feeds `text` holds.
pub fn line_feeds(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
