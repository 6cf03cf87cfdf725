//! Looking at entries and folders.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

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
