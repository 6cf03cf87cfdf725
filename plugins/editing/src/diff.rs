//! Applies replacements to a file and shows them as a unified diff.
//!
//! The diff is made from the text around each replacement, so its cost does not grow with the file.

use std::io;
use std::ops::Range;
use std::path::Path;

use toolyard_text::{CONTEXT_LINES, HunkOptions, hunks};

use crate::output::{self, count, cut_marks, line_feeds, widen};
use crate::text::Document;

/// The most bytes of context on either side of a replacement, for files with very long lines.
const REACH: usize = 1000;

/// A diff is there to confirm an edit, and should not flood the caller.
const MAX_SIZE: usize = 16 << 10;

/// New text for a range of a document's text.
pub type Replacement<T> = (Range<usize>, T);

/// The diff of all that one call replaced.
pub struct Diff {
    text: String,
    /// Bytes left. None are once something did not fit.
    room: usize,
    replaced: u64,
    shown: u64,
}

/// A stretch of the old text, with the replacements in it.
struct Excerpt {
    range: Range<usize>,
    replacements: Vec<Replacement<Vec<u8>>>,
}

impl Diff {
    pub fn new() -> Self {
        Self { text: String::new(), room: output::budget().min(MAX_SIZE), replaced: 0, shown: 0 }
    }

    /// How many replacements were made.
    pub fn replaced(&self) -> u64 {
        self.replaced
    }

    /// Writes `document` to `path` with the replacements, which must come in order.
    pub fn apply(
        &mut self,
        path: &Path,
        document: &Document,
        replacements: impl Iterator<Item = Replacement<impl AsRef<[u8]>>>,
    ) -> io::Result<()> {
        let mut file = document.rewrite(path)?;
        let mut excerpts = Vec::new();
        let mut cost = 0;
        for (range, new) in replacements {
            file.replace(range.clone(), new.as_ref())?;
            self.replaced += 1;
            if cost < self.room {
                cost += 1 + range.len() + new.as_ref().len();
                if cost < self.room {
                    record(&mut excerpts, document.text(), (range, new.as_ref().to_vec()));
                }
            }
        }
        let is_complete = cost < self.room;
        self.render(path, document.text(), &excerpts);
        if !is_complete {
            self.room = 0;
        }
        file.finish()
    }

    fn render(&mut self, path: &Path, text: &[u8], excerpts: &[Excerpt]) {
        let mut header = format!("--- {0}\n+++ {0}\n", output::shown(&path.to_string_lossy()));
        let (mut counted, mut old_line, mut new_line) = (0, 0, 0);
        for excerpt in excerpts {
            let between = line_feeds(&text[counted..excerpt.range.start]);
            let (old, new) = excerpt.sides(text);
            let options = HunkOptions {
                old_lines_above: old_line + between,
                new_lines_above: new_line + between,
                cut_mark: Some('…'),
                always_count: true,
                deadline: None,
            };
            let hunks = hunks(&old, &new, options);
            counted = excerpt.range.end;
            old_line += between + line_feeds(old.as_bytes());
            new_line += between + line_feeds(new.as_bytes());
            if !hunks.is_empty() && !self.push(&(std::mem::take(&mut header) + &hunks)) {
                return;
            }
            self.shown += excerpt.replacements.len() as u64;
        }
    }

    /// Adds as many of the lines as fit, and returns whether all did.
    fn push(&mut self, lines: &str) -> bool {
        let fits = lines.len() <= self.room;
        let end = memchr::memrchr(b'\n', &lines.as_bytes()[..lines.len().min(self.room)]);
        self.text.push_str(&lines[..end.map_or(0, |end| end + 1)]);
        self.room = if fits { self.room - lines.len() } else { 0 };
        fits
    }

    pub fn finish(self) -> String {
        if self.shown == self.replaced {
            return self.text;
        }
        let made = count(self.replaced, "replacement");
        format!("{}[The diff is cut; {made} made. read_file shows the result.]\n", self.text)
    }
}

fn record(excerpts: &mut Vec<Excerpt>, text: &[u8], replacement: Replacement<Vec<u8>>) {
    let range = widen(text, replacement.0.clone(), CONTEXT_LINES, REACH);
    match excerpts.last_mut() {
        Some(last) if range.start <= last.range.end => {
            last.range.end = last.range.end.max(range.end);
            last.replacements.push(replacement);
        }
        _ => excerpts.push(Excerpt { range, replacements: vec![replacement] }),
    }
}

impl Excerpt {
    /// The excerpt before and after its replacements.
    fn sides(&self, text: &[u8]) -> (String, String) {
        let mut new = Vec::new();
        let mut copied = self.range.start;
        for (range, replacement) in &self.replacements {
            new.extend(&text[copied..range.start]);
            new.extend(replacement);
            copied = range.end;
        }
        new.extend(&text[copied..self.range.end]);
        let (before, after) = cut_marks(text, &self.range);
        let show = |bytes| format!("{before}{}{after}", String::from_utf8_lossy(bytes));
        (show(&text[self.range.clone()]), show(&new))
    }
}
