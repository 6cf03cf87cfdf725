//! The files below a folder, in order and in bulk: no path is resolved and no entry is stat'ed, and
//! other cores read ahead while the guest works.

mod glob;
mod ignores;
mod list;
mod load;
mod passed;
mod read;
mod sieve;
mod snapshot;

use std::path::{Path, PathBuf, is_separator};

use self::glob::WalkGlob;
use self::ignores::{FolderIgnores, GIT, IGNORE_FILES};
use self::list::{Lister, WalkFilter};
use self::load::{FileLoader, ReadFile};
pub use self::passed::{PassedOver, PathSample};
use self::read::Pipeline;
use self::snapshot::{EntrySource, Snapshot};
use super::Transaction;
use super::disk::EntryKind;
use super::errno::Errno;
use super::transaction::{Attempt, HandleSlot};
use super::view::Intent;
use crate::ReadablePath;

/// A walk keeps a batch of files in memory, so it counts as several handles.
const HANDLES: usize = 8;

pub struct Walk {
    pipeline: Pipeline,
    pub skipped: PassedOver,
    _slots: Vec<HandleSlot>,
}

/// A file that a walk has come to.
struct WalkedFile {
    path: PathBuf,
    source: EntrySource,
}

impl Transaction {
    /// Starts a walk over the files as they are now. It may pass over text files that hold none of
    /// `holding`, unless that is empty. The error is for the tool's caller.
    pub fn walk(
        &mut self,
        typed: &str,
        glob: Option<&str>,
        contents_up_to: Option<u64>,
        holding: &[String],
    ) -> Result<Walk, String> {
        self.start_walk(typed, glob, FileLoader::new(contents_up_to, holding), None)
    }

    /// Starts a walk that goes `depth` levels down and yields folders too, each ending in a slash.
    pub fn outline(&mut self, typed: &str, glob: Option<&str>, depth: u32) -> Result<Walk, String> {
        self.start_walk(typed, glob, FileLoader::new(None, &[]), Some(depth))
    }

    fn start_walk(
        &mut self,
        typed: &str,
        glob: Option<&str>,
        loader: FileLoader,
        depth: Option<u32>,
    ) -> Result<Walk, String> {
        let glob = glob.map(WalkGlob::new).transpose()?;
        let path = self.meant(typed).map_err(|why| format!("Cannot read `{typed}`: {why}."))?;
        let start = || {
            let slots = (0..HANDLES.min(self.quota.handles))
                .map(|_| self.handle_slot())
                .collect::<Result<_, _>>()?;
            let lister = self.lister(&path, glob, !loader.opens_files(), depth)?;
            let pipeline = Pipeline::new(lister, loader);
            Ok(Walk { pipeline, skipped: PassedOver::default(), _slots: slots })
        };
        start().map_err(|errno: Errno| format!("Cannot read `{typed}`: {errno}."))
    }

    fn lister(
        &mut self,
        path: &Path,
        glob: Option<WalkGlob>,
        links: bool,
        depth: Option<u32>,
    ) -> Result<Lister, Errno> {
        let attempt = Attempt::new("list", path, Intent::Read);
        let (start, node) = self.enter(attempt)?;
        let kind = self.overlay[node].kind;
        if kind == EntryKind::Special {
            return Err(self.refuse_special(attempt));
        }
        let source = EntrySource::of(&self.overlay[node]);
        let filter = WalkFilter {
            gatekeeper: self.gatekeeper.clone(),
            glob,
            links,
            depth,
            start: start.clone(),
        };
        let mut lister = Lister::new(filter, Snapshot::take(&self.overlay));
        if kind == EntryKind::File {
            lister.add_file(start, source);
            return Ok(lister);
        }
        let parents: Vec<_> = start.ancestors().skip(1).collect();
        let root = self.gatekeeper.workspace.root().map(Path::to_owned);
        let mut is_in_repository = false;
        for folder in parents.into_iter().rev() {
            let is_inside = root.as_ref().is_some_and(|root| folder.starts_with(root));
            let mut find = |name: &str| self.entry_above(&folder.join(name), is_inside);
            let is_repository = find(GIT).is_some();
            is_in_repository |= is_repository;
            // Outside both the workspace and a repository, a `.gitignore` is nobody's.
            let counts = |name| name != ".gitignore" || is_inside || is_in_repository;
            let files = IGNORE_FILES.map(|name| {
                let (kind, source) = counts(name).then(|| find(name))??;
                (kind == EntryKind::File).then_some(source)
            });
            let disk = &mut *self.overlay.disk;
            lister.add_parent(folder, FolderIgnores::load(disk, folder, files, is_repository));
        }
        lister.enter(start, source, false)?;
        Ok(lister)
    }

    /// An entry in a folder above a walk's start. The call may not see it, so only the host looks.
    fn entry_above(&mut self, path: &Path, is_inside: bool) -> Option<(EntryKind, EntrySource)> {
        if !is_inside {
            return Some((self.overlay.disk.stat(path).ok()??.kind, EntrySource::InPlace));
        }
        let node = self.overlay.find(path).ok()??;
        Some((self.overlay[node].kind, EntrySource::of(&self.overlay[node])))
    }

    /// The walk's next few files, with their contents if it has them. None at the end. It does a
    /// bounded piece of work, which may yield no file.
    pub fn advance(&mut self, walk: &mut Walk) -> Option<Vec<(String, Option<Vec<u8>>)>> {
        let loaded = walk.pipeline.next(&mut walk.skipped)?;
        let may_write = self.gatekeeper.may_write();
        let mut entries = Vec::new();
        for ReadFile { item, contents, stamp, is_lacking } in loaded {
            // A call may go on to write what it has read this way, and that must not lose an update.
            if let Some(stamp) = stamp.filter(|_| may_write) {
                self.overlay.note_walked(item.source.on_disk(&item.path).to_owned(), stamp);
            }
            if is_lacking {
                walk.skipped.lacking += 1;
                continue;
            }
            let mut path = super::paths::shown(&item.path, self.cwd()).readable().into_owned();
            let last = item.path.as_os_str().as_encoded_bytes().last();
            if last.is_some_and(|&byte| is_separator(byte.into())) && !path.ends_with('/') {
                path.push('/');
            }
            entries.push((path, contents));
        }
        Some(entries)
    }
}
