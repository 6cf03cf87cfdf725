//! The files below a folder, from the host's walk.

use std::fs;
use std::path::Path;

use toolyard_sdk::files::{Entry, Walk, WalkOptions};

use crate::output::{count, failure};
use crate::{Result, paths};

/// Files up to this size arrive with the walk. Larger ones are streamed.
const BULK_SIZE: u64 = 1 << 20;

pub struct Tree {
    walk: Walk,
    batch: std::vec::IntoIter<Entry>,
    /// Whether the walk started at one file, not at a folder.
    pub is_file: bool,
    /// Files that the tool itself passed over, for [`Tree::skipped`].
    pub binary: u64,
    pub unreadable: u64,
}

impl Tree {
    /// Yields paths alone.
    pub fn names(folder: Option<&Path>, glob: Option<String>) -> Result<Self> {
        Self::start(folder.unwrap_or(".".as_ref()), false, glob, None)
    }

    /// Yields paths, and the contents of all but large files.
    pub fn contents(path: Option<String>, glob: Option<String>) -> Result<Self> {
        let Some(path) = path.filter(|path| !path.is_empty()) else {
            return Self::start(".".as_ref(), false, glob, Some(BULK_SIZE));
        };
        let (path, found) = paths::attempt(path.as_ref(), |path| fs::metadata(path))
            .map_err(|error| failure("search", path.as_ref(), &error))?;
        Self::start(&path, !found.is_dir(), glob, Some(BULK_SIZE))
    }

    fn start(path: &Path, is_file: bool, glob: Option<String>, size: Option<u64>) -> Result<Self> {
        let options =
            WalkOptions { glob: glob.filter(|glob| !glob.is_empty()), contents_up_to: size };
        let walk = Walk::start(&path.to_string_lossy(), &options)?;
        Ok(Self { walk, batch: Vec::new().into_iter(), is_file, binary: 0, unreadable: 0 })
    }

    /// What was passed over, as a sentence to append. Empty if nothing was.
    pub fn skipped(&self) -> String {
        let host = self.walk.skipped();
        let reasons = [
            (host.ignored, "named by a .gitignore (give one as `path` to look in it)"),
            (host.unmatched, "not matching the glob"),
            (self.binary, "binary"),
            (host.unreadable + self.unreadable, "unreadable"),
        ];
        let reasons = reasons.iter().filter(|(number, _)| *number > 0);
        let reasons: Vec<_> = reasons.map(|(number, why)| format!("{number} {why}")).collect();
        if reasons.is_empty() {
            String::new()
        } else {
            format!(" Skipped: {}.", reasons.join(", "))
        }
    }

    /// A closing line for a result that may be incomplete because of unreadable files.
    pub fn warning(&self) -> String {
        match self.walk.skipped().unreadable + self.unreadable {
            0 => String::new(),
            number => format!("[{} could not be read.]\n", count(number, "path")),
        }
    }
}

impl Iterator for Tree {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        self.batch.next().or_else(|| {
            self.batch = self.walk.next().into_iter();
            self.batch.next()
        })
    }
}
