//! Looking at entries and folders.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use unicode_normalization::UnicodeNormalization;

use super::resolve::Follow;
use super::{Attempt, Files, Handle};
use crate::workspace::disk::{Kind, Meta};
use crate::workspace::errno::{Errno, Result};
use crate::workspace::spool::Contents;
use crate::workspace::tree::NodeId;
use crate::workspace::view::Want;

pub(crate) struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// Tells this entry from the call's others.
    pub id: u64,
}

impl Stat {
    fn new(id: NodeId, kind: Kind, on_disk: Option<Meta>, contents: &Contents) -> Self {
        let (size, modified) = match (&*contents.lock(), on_disk) {
            (Some(draft), _) => (draft.len(), Some(draft.modified)),
            (None, Some(meta)) => (meta.stamp.size, meta.modified),
            (None, None) => (0, Some(SystemTime::now())),
        };
        Self { kind, size, modified, id: id.0 as u64 }
    }
}

impl Files {
    pub fn stat(&mut self, path: &Path, follow: bool) -> Result<Stat> {
        let found = self.reach(Attempt::new("read", path, Want::Glance), follow.into())?;
        self.describe(found.existing(&self.tree)?)
    }

    pub fn stat_handle(&mut self, handle: &Handle) -> Result<Stat> {
        match handle {
            Handle::File(file) => Ok(Stat::new(file.node, Kind::File, file.meta(), &file.contents)),
            Handle::Folder(folder) => self.describe(folder.node),
        }
    }

    fn describe(&mut self, id: NodeId) -> Result<Stat> {
        let on_disk = self.tree.meta(id)?;
        let node = &self.tree[id];
        let mut stat = Stat::new(id, node.kind, on_disk, &node.contents);
        if let Some(target) = &node.target {
            stat.size = target.as_os_str().len() as u64;
        }
        Ok(stat)
    }

    pub fn read_link(&mut self, path: &Path) -> Result<PathBuf> {
        let found = self.reach(Attempt::new("read", path, Want::Glance), Follow::No)?;
        self.tree[found.existing(&self.tree)?].target.clone().ok_or(Errno::Invalid)
    }

    /// `path`, with each missing name replaced by its only look-alike, if it has one.
    pub(super) fn respell(&mut self, path: &Path) -> PathBuf {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let look = |name: &OsStr| name.to_string_lossy().nfkc().collect::<String>();
        if self.cwd() == Some(path) || self.tree.find(path).is_ok_and(|node| node.is_some()) {
            return path.to_owned();
        }
        let parent = self.respell(parent);
        let folder = self.tree.find(&parent).unwrap_or(None);
        let entries = folder.and_then(|folder| self.tree.list(folder).ok()).unwrap_or_default();
        let alike = entries.iter().filter(|(other, _)| look(other) == look(name));
        let mut alike = alike.map(|(other, _)| parent.join(other));
        match (alike.next(), alike.next()) {
            (Some(only), None) if self.guard.check(&only, Want::Glance).is_ok() => only,
            _ => parent.join(name),
        }
    }

    /// A folder's entries by name, without those that the call may not see or could not spell.
    pub fn list(&mut self, path: &Path) -> Result<Vec<(String, Kind)>> {
        let (path, folder) = self.enter(Attempt::new("list", path, Want::Read))?;
        self.require_folder(folder)?;
        let entries = self.tree.list(folder)?.into_iter();
        let mut entries: Vec<_> = entries
            .filter(|(name, _)| self.guard.check(&path.join(name), Want::Glance).is_ok())
            .filter_map(|(name, kind)| Some((name.into_string().ok()?, kind)))
            .collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }
}
