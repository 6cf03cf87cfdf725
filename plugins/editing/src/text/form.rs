//! How a file stores its text, for telling a caller who overwrites it what else has changed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::{BLOCK, encoding, has_cr_lines};

/// A file that is ASCII this far is taken for UTF-8.
const SAMPLE: usize = 32 * BLOCK;

pub struct Form {
    encoding: &'static Encoding,
    has_bom: bool,
    /// That of the first line, if it has one.
    ending: Option<&'static str>,
}

impl Form {
    /// None if there is no such text file.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut start = Vec::with_capacity(BLOCK);
        File::open(path).ok()?.take(SAMPLE as u64).read_to_end(&mut start).ok()?;
        let (marked, bom) = encoding::from_start(&start).ok()?;
        let found = marked.or_else(|| start.chunks(BLOCK).find_map(encoding::from_block));
        let encoding = found.unwrap_or(UTF_8);
        let (text, _) = encoding.decode_without_bom_handling(&start[bom..start.len().min(BLOCK)]);
        Some(Self { encoding, has_bom: bom > 0, ending: first_ending(&text) })
    }

    /// Sentences to append, if saving `content` as UTF-8 changes the form.
    pub fn change_to(&self, content: &str) -> String {
        let has_bom = content.starts_with('\u{feff}');
        let mut changes = String::new();
        if self.encoding != UTF_8 || self.has_bom && !has_bom {
            let bom = |has_bom| if has_bom { " with a BOM" } else { "" };
            let (name, before, now) = (self.encoding.name(), bom(self.has_bom), bom(has_bom));
            let plain = if has_bom { "" } else { "plain " };
            changes += &format!(" Its encoding changed from {name}{before} to {plain}UTF-8{now}.");
        }
        if let Some((before, now)) = self.ending.zip(first_ending(content)).filter(|(a, b)| a != b)
        {
            changes += &format!(" Its line endings changed from {before} to {now}.");
        }
        if !changes.is_empty() {
            changes += " edit_file and apply_patch keep a file's encoding and line endings.";
        }
        changes
    }
}

fn first_ending(text: &str) -> Option<&'static str> {
    if has_cr_lines(text.as_bytes()) {
        return Some("CR");
    }
    text.split_once('\n').map(|(line, _)| if line.ends_with('\r') { "CRLF" } else { "LF" })
}
