//! Looking at entries and folders.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolyard_text::look_alike;

use super::resolve::Follow;
use super::{Attempt, OpenEntry, Transaction};
use crate::disk::{EntryKind, EntryMeta};
use crate::errno::{Errno, Result};
use crate::overlay::NodeId;
use crate::view::Intent;

pub struct Stat {
    pub kind: EntryKind,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// Its permission bits. A new entry shows the usual ones, whatever the umask will leave.
    pub mode: u32,
    /// Tells this entry from the call's others.
    pub id: u64,
}

impl Transaction {
    pub fn stat(&mut self, path: &Path, follow: bool) -> Result<Stat> {
        let found = self.reach(Attempt::look(path), follow.into())?;
        self.describe(found.existing(&self.overlay)?)
    }

    /// Like [`Self::stat`] without following, except that a link to a file has that file's `id`.
    ///
    /// wasi-libc never asks for an inode through a link, so `stat` would call a file and a link to it
    /// two files, and a copy from one to the other would empty both. A link to a folder keeps its own:
    /// that is how programs avoid deleting through one.
    pub fn identify(&mut self, path: &Path) -> Result<Stat> {
        let mut stat = self.stat(path, false)?;
        if stat.kind == EntryKind::Link {
            let end = self.destination(path);
            let is_seen = self.gatekeeper.check(&end, Intent::Read).is_ok();
            let node = self.overlay.find(&end).unwrap_or(None).filter(|_| is_seen);
            let file = node.filter(|node| self.overlay[*node].kind == EntryKind::File);
            stat.id = file.map_or(stat.id, |file| file.0 as u64);
        }
        Ok(stat)
    }

    pub fn stat_handle(&mut self, handle: &OpenEntry) -> Result<Stat> {
        match handle {
            OpenEntry::File(file) => Ok(self.stat_of(file.node, file.meta())),
            OpenEntry::Folder(folder) => self.describe(folder.node),
        }
    }

    fn describe(&mut self, id: NodeId) -> Result<Stat> {
        let on_disk = self.overlay.meta(id)?;
        Ok(self.stat_of(id, on_disk))
    }

    fn stat_of(&self, id: NodeId, on_disk: Option<EntryMeta>) -> Stat {
        let node = &self.overlay[id];
        let (size, modified) = match (&*node.contents.lock(), on_disk) {
            (Some(draft), _) => (draft.len(), Some(draft.modified)),
            (None, Some(meta)) => (meta.size, meta.modified),
            (None, None) => (0, Some(self.overlay.begun)),
        };
        let usual = if node.kind == EntryKind::File { 0o644 } else { 0o755 };
        let attributes = node.attributes.or(on_disk.map(|meta| meta.attributes));
        // On Windows they would say of each folder that it cannot be entered.
        let attributes = attributes.filter(|_| cfg!(unix) || node.kind == EntryKind::File);
        Stat {
            kind: node.kind,
            size: node.target.as_ref().map_or(size, |target| target.as_os_str().len() as u64),
            modified: self.overlay.dated.get(&id).copied().or(modified),
            mode: node.mode.or(attributes.map(|it| it.mode)).unwrap_or(usual),
            id: id.0 as u64,
        }
    }

    pub fn read_link(&mut self, path: &Path) -> Result<PathBuf> {
        let found = self.reach(Attempt::look(path), Follow::No)?;
        self.overlay[found.existing(&self.overlay)?].target.clone().ok_or(Errno::Invalid)
    }

    /// `path`, with each missing name replaced by its only look-alike, if it has one.
    pub(crate) fn respell(&mut self, path: &Path) -> Result<PathBuf, String> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(path.to_owned());
        };
        if self.cwd() == Some(path) || self.overlay.find(path) != Ok(None) {
            return Ok(path.to_owned());
        }
        let parent = self.respell(parent)?;
        let folder = self.overlay.find(&parent).unwrap_or(None);
        let entries = folder.and_then(|folder| self.overlay.list(folder).ok()).unwrap_or_default();
        let names = entries.into_iter().filter_map(|(name, _)| name.into_string().ok());
        let is_seen =
            |name: &String| self.gatekeeper.check(&parent.join(name), Intent::Metadata).is_ok();
        let meant = look_alike(&name.to_string_lossy(), names.filter(is_seen))?;
        Ok(parent.join(meant.as_ref().map_or(name, OsStr::new)))
    }

    /// A folder's entries by name, without those that the call may not see or could not spell.
    pub fn list(&mut self, path: &Path) -> Result<Vec<(String, EntryKind)>> {
        let (path, folder) = self.enter(Attempt::new("list", path, Intent::Read))?;
        self.require_folder(folder)?;
        let entries = self.overlay.list(folder)?.into_iter();
        let mut entries: Vec<_> = entries
            .filter(|(name, _)| self.gatekeeper.check(&path.join(name), Intent::Metadata).is_ok())
            .filter_map(|(name, kind)| Some((name.into_string().ok()?, kind)))
            .collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }
}
