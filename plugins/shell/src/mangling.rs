//! Notices when a script would save text that bashkit has damaged.
//!
//! Its text commands (`sed`, `sort`, `tee` and others) put U+FFFD in place of bytes that are not
//! UTF-8. Saved to a file, that would lose the accents of a Latin-1 text without a word.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

#[derive(Default)]
pub struct Mangling {
    /// The first file read that was not UTF-8.
    source: OnceLock<PathBuf>,
    /// Set once a file was read that has U+FFFD of its own, which then proves nothing.
    is_natural: OnceLock<()>,
    victim: OnceLock<PathBuf>,
}

impl Mangling {
    pub fn note_read(&self, path: &Path, content: &[u8]) {
        match str::from_utf8(content) {
            Ok(text) if text.contains(REPLACEMENT) => _ = self.is_natural.set(()),
            Ok(_) => {}
            Err(_) => _ = self.source.set(path.into()),
        }
    }

    pub fn note_write(&self, path: &Path, content: &[u8]) {
        if self.source.get().is_some()
            && self.is_natural.get().is_none()
            && str::from_utf8(content).is_ok_and(|text| text.contains(REPLACEMENT))
        {
            self.victim.get_or_init(|| path.into());
        }
    }

    /// Why the script's changes must not be kept, if they must not.
    pub fn problem(&self) -> Option<String> {
        Some(format!(
            "{} would be damaged: the shell's text commands read only UTF-8, and {} is not. Convert \
             it with iconv first, or use edit_file, replace_in_files or run_python.",
            self.victim.get()?.display(),
            self.source.get()?.display(),
        ))
    }
}
