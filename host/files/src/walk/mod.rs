//! The files below a folder, in order and in bulk: no path is resolved and no entry is stat'ed, and
//! other cores read ahead while the guest works.

mod list;
mod read;
mod snapshot;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use self::list::{Lister, WalkFilter};
use self::read::Pipeline;
use self::snapshot::{EntrySource, Snapshot};
use super::disk::EntryKind;
use super::errno::Errno;
use super::transaction::{Attempt, HandleSlot};
use super::view::Intent;
use super::{Transaction, guest_path};

/// Larger files are for the guest to open, so that reading ahead stays small.
const LARGEST_CONTENTS: u64 = 16 << 20;
/// A walk keeps a batch of files in memory, so it counts as several handles.
const HANDLES: usize = 8;

pub struct Walk {
    pipeline: Pipeline,
    pub skipped: SkipCounts,
    _slots: Vec<HandleSlot>,
}

#[derive(Clone, Copy, Default)]
pub struct SkipCounts {
    pub ignored: u64,
    pub unmatched: u64,
    pub unreadable: u64,
}

/// A file that a walk has come to.
struct WalkedFile {
    path: PathBuf,
    source: EntrySource,
}

impl Transaction {
    /// Starts a walk over the files as they are now. The error is for the tool's caller.
    pub fn walk(
        &mut self,
        typed: &str,
        glob: Option<&str>,
        contents_up_to: Option<u64>,
    ) -> Result<Walk, String> {
        let glob = glob.map(compile).transpose()?;
        let path = self.respell(&self.absolute(typed));
        let path = path.map_err(|why| format!("Cannot read `{typed}`: {why}."))?;
        let mut start = || {
            let slots = (0..HANDLES.min(self.quota.handles))
                .map(|_| self.handle_slot())
                .collect::<Result<_, _>>()?;
            let lister = self.lister(&path, glob.clone(), contents_up_to.is_none())?;
            let pipeline =
                Pipeline::new(lister, contents_up_to.map(|most| most.min(LARGEST_CONTENTS)));
            Ok(Walk { pipeline, skipped: SkipCounts::default(), _slots: slots })
        };
        start().map_err(|errno: Errno| format!("Cannot read `{typed}`: {errno}."))
    }

    fn lister(
        &mut self,
        path: &Path,
        glob: Option<(GlobSet, bool)>,
        links: bool,
    ) -> Result<Lister, Errno> {
        let attempt = Attempt::new("list", path, Intent::Read);
        let (start, node) = self.enter(attempt)?;
        let kind = self.overlay[node].kind;
        if kind == EntryKind::Special {
            return Err(self.refuse_special(attempt));
        }
        let source = EntrySource::of(&self.overlay[node]);
        let filter =
            WalkFilter { gatekeeper: self.gatekeeper.clone(), glob, links, start: start.clone() };
        let mut lister = Lister::new(filter, Snapshot::take(&self.overlay));
        if kind == EntryKind::File {
            lister.add_file(start, source);
            return Ok(lister);
        }
        // The call may not see these folders, so only the host can read their rules.
        let root = self.gatekeeper.workspace.root().map(Path::to_owned);
        let is_inside = |folder: &&Path| root.as_ref().is_some_and(|root| folder.starts_with(root));
        for folder in
            start.ancestors().skip(1).take_while(is_inside).collect::<Vec<_>>().into_iter().rev()
        {
            let mut find = |name| self.overlay.find(&folder.join(name)).unwrap_or(None);
            let (is_repository, rules) = (find(list::GIT).is_some(), find(list::GITIGNORE));
            let rules =
                rules.map(|node| &self.overlay[node]).filter(|node| node.kind == EntryKind::File);
            lister.add_parent(folder, is_repository, rules.map(EntrySource::of));
        }
        lister.enter(start, source)?;
        Ok(lister)
    }

    /// The walk's next few files, with their contents if it has them. Empty at the end.
    pub fn advance(&mut self, walk: &mut Walk) -> Vec<(String, Option<Vec<u8>>)> {
        let loaded = walk.pipeline.next(&mut walk.skipped);
        let may_write = self.gatekeeper.may_write();
        let mut entries = Vec::with_capacity(loaded.len());
        for read::ReadFile { item, contents, stamp } in loaded {
            entries.push((
                guest_path(super::paths::shown(&item.path, self.cwd())).into_owned(),
                contents,
            ));
            // A call may go on to write what it has read this way, and that must not lose an update.
            if let Some(stamp) = stamp.filter(|_| may_write) {
                self.overlay.note_walked(item.source.on_disk(&item.path).to_owned(), stamp);
            }
        }
        entries
    }
}

/// The glob, and whether it is for whole paths rather than names.
fn compile(glob: &str) -> Result<(GlobSet, bool), String> {
    let pattern = GlobBuilder::new(glob.trim_start_matches("./")).literal_separator(true).build();
    let set = pattern.and_then(|pattern| GlobSet::builder().add(pattern).build());
    Ok((
        set.map_err(|error| format!("The glob `{glob}` is wrong: {}.", error.kind()))?,
        glob.contains('/'),
    ))
}
