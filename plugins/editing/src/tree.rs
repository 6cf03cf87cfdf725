//! The files below a folder, from the host's walk.

use std::fs;
use std::path::Path;

use toolyard_sdk::files::{Entry, Walk, WalkOptions};

use crate::output::{count, failure, shown};
use crate::toolyard::editing::tree::{self as host, Sample};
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
    /// Yields paths alone, and with a `depth` those of folders too.
    pub fn names(folder: Option<&Path>, glob: Option<String>, depth: Option<u32>) -> Result<Self> {
        let folder = folder.unwrap_or(".".as_ref());
        let Some(depth) = depth else { return Self::start(folder, false, glob, None, &[]) };
        let glob = glob.filter(|glob| !glob.is_empty());
        Ok(Self::new(host::outline(&folder.to_string_lossy(), glob.as_deref(), depth)?, false))
    }

    /// Yields paths, and the contents of all but large files. Text files that hold none of
    /// `holding` may be left out, unless that is empty.
    pub fn contents(
        path: Option<String>,
        glob: Option<String>,
        holding: &[String],
    ) -> Result<Self> {
        let Some(path) = path.filter(|path| !path.is_empty()) else {
            return Self::start(".".as_ref(), false, glob, Some(BULK_SIZE), holding);
        };
        let (path, found) = paths::attempt(path.as_ref(), |path| fs::metadata(path))
            .map_err(|error| failure("search", path.as_ref(), &error))?;
        Self::start(&path, !found.is_dir(), glob, Some(BULK_SIZE), holding)
    }

    fn start(
        path: &Path,
        is_file: bool,
        glob: Option<String>,
        size: Option<u64>,
        holding: &[String],
    ) -> Result<Self> {
        let options =
            WalkOptions { glob: glob.filter(|glob| !glob.is_empty()), contents_up_to: size };
        Ok(Self::new(Walk::start_holding(&path.to_string_lossy(), &options, holding)?, is_file))
    }

    fn new(walk: Walk, is_file: bool) -> Self {
        Self { walk, batch: Vec::new().into_iter(), is_file, binary: 0, unreadable: 0 }
    }

    /// The result of a search that found nothing in the `searched` files that were yielded.
    pub fn no_matches(&self, searched: u64) -> String {
        let files = count(searched + self.walk.lacking(), "file");
        format!("No matches in {files}.{}", self.skipped())
    }

    /// What was passed over, to append to an empty result.
    pub fn skipped(&self) -> String {
        let host = self.walk.skipped();
        let reasons = [
            (host.ignored, "named by a .gitignore or the like (give one as `path` to look in it)"),
            (host.unmatched, "not matching the glob"),
            (self.binary, "binary"),
            (host.unreadable + self.unreadable, "unreadable"),
        ];
        let reasons = reasons.iter().filter(|(number, _)| *number > 0);
        let reasons: Vec<_> = reasons.map(|(number, why)| format!("{number} {why}")).collect();
        let counts = match reasons.is_empty() {
            true => String::new(),
            false => format!(" Skipped: {}.", reasons.join(", ")),
        };
        format!("{counts}\n{}", self.out_of_sight()).trim_end().to_owned()
    }

    /// Closing lines for a result that may be incomplete.
    pub fn warning(&self) -> String {
        let unreadable = match self.walk.skipped().unreadable + self.unreadable {
            0 => String::new(),
            number => format!("[{} could not be read.]\n", count(number, "path")),
        };
        unreadable + &self.out_of_sight()
    }

    /// A closing line for a list of files, in which these folders leave no trace.
    pub fn empty_folders(&self) -> String {
        match host::omitted(&self.walk).empty_folders {
            Sample { count: 0, .. } => String::new(),
            folders => format!("[{}.]\n", named(&folders, "empty folder")),
        }
    }

    fn out_of_sight(&self) -> String {
        let omitted = host::omitted(&self.walk);
        let mut lines = String::new();
        if omitted.links.count > 0 {
            let links = named(&omitted.links, "link");
            lines += &format!("[Not followed, unless given as `path`: {links}.]\n");
        }
        if omitted.hidden_keys > 0 {
            lines += &format!(
                "[{} hidden by the default rule for keys, such as `*.key` and `*.pem`. `expose` in \
                 toolyard.toml lifts it.]\n",
                count(omitted.hidden_keys, "file"),
            );
        }
        lines
    }
}

/// "2 links: a, b".
fn named(sample: &Sample, noun: &str) -> String {
    let more = if sample.count > sample.first.len() as u64 { ", …" } else { "" };
    let first: Vec<_> = sample.first.iter().map(|path| shown(path)).collect();
    format!("{}: {}{more}", count(sample.count, noun), first.join(", "))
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
