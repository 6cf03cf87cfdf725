//! The hunks of a unified diff.

use std::fmt::Write;
use std::ops::Range;
use std::time::Instant;

use similar::{ChangeTag, TextDiff};

/// How many unchanged lines stand on either side of a change.
pub const CONTEXT_LINES: usize = 3;

/// The default compares two whole files, and writes what `diff -u` would.
#[derive(Clone, Copy, Debug, Default)]
pub struct HunkOptions {
    /// How many lines of its file are above the old text, if that is an excerpt.
    pub old_lines_above: usize,
    /// The same for the new text.
    pub new_lines_above: usize,
    /// Ends an excerpt that stops within a line, which is then not taken for the end of the file.
    pub cut_mark: Option<char>,
    /// Writes a span of one line as `7,1` rather than `7`. Both are valid.
    pub always_count: bool,
    /// After this, the hunks are still right but no longer the shortest.
    pub deadline: Option<Instant>,
}

/// The hunks that turn `old` into `new`. As in git and `patch`, only a line feed ends a line.
pub fn hunks(old: &str, new: &str, options: HunkOptions) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut config = TextDiff::configure();
    if let Some(deadline) = options.deadline {
        config.deadline(deadline);
    }
    let diff = config.diff_slices(&old, &new);
    let mut text = String::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let old_lines = first.old_range().start..last.old_range().end;
        let new_lines = first.new_range().start..last.new_range().end;
        let old_span = span(options.old_lines_above, old_lines, options.always_count);
        let new_span = span(options.new_lines_above, new_lines, options.always_count);
        let _ = writeln!(text, "@@ -{old_span} +{new_span} @@");
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let sign = match change.tag() {
                ChangeTag::Equal => " ",
                ChangeTag::Delete => "-",
                ChangeTag::Insert => "+",
            };
            let ending = match change.value() {
                line if line.ends_with('\n') => "",
                line if options.cut_mark.is_some_and(|mark| line.ends_with(mark)) => "\n",
                _ => "\n\\ No newline at end of file\n",
            };
            text.extend([sign, change.value(), ending]);
        }
    }
    text
}

/// An empty span is named by the line before it.
fn span(above: usize, lines: Range<usize>, always_count: bool) -> String {
    let start = above + lines.start + usize::from(!lines.is_empty());
    match lines.len() {
        1 if !always_count => start.to_string(),
        count => format!("{start},{count}"),
    }
}
