//! Past changes, and taking one back.

use std::path::Path;

use super::commit::{ChangeRecord, Segment, StoredRecord};
use super::disk::EntryKind;
use super::edit::{Edit, OldEntry};
use super::errno::Errno;
use super::overlay::NodeId;
use super::spool::{Draft, Spool};
use super::transaction::Attempt;
use super::view::{Gatekeeper, Intent};
use super::{Change, Transaction, WorkspaceError};

impl Transaction {
    /// The latest `limit` changes that lie wholly within its view and touch something at or below
    /// `path`, newest first.
    pub fn history(&self, path: Option<&str>, limit: usize) -> Result<Vec<Change>, WorkspaceError> {
        let Gatekeeper { workspace, view, .. } = &*self.gatekeeper;
        let from_cwd = |path| view.cwd.clone().unwrap_or_default().join(path);
        let path = path.map(|path| self.overlay.disk.trace(&from_cwd(path)).end);
        let segments = workspace.segments()?;
        let is_wanted = |record: &ChangeRecord| {
            let is_related =
                |path| public(record).flat_map(Edit::paths).any(|it| it.starts_with(path));
            path.as_deref().is_none_or(is_related)
        };
        let records =
            visible(&segments, &self.gatekeeper).map(|stored| stored.map(|stored| stored.record));
        let records = records.filter(|record| record.as_ref().map_or(true, is_wanted));
        records.take(limit).map(|record| Ok(record?.change(view.cwd.as_deref()))).collect()
    }

    /// Stages the reverse of change `id`, or of the last one in its view. After an error, the
    /// transaction must be dropped.
    pub fn undo(&mut self, id: Option<&str>) -> Result<(), WorkspaceError> {
        let workspace = self.gatekeeper.workspace.clone();
        // What a call was allowed to do, it must be possible to take back.
        self.quota.files = usize::MAX;
        self.spool = Spool::new(workspace.clone(), u64::MAX, self.observer.clone());
        let segments = workspace.segments()?;
        let is_wanted = |stored: &StoredRecord| id.is_none_or(|id| id == stored.record.id);
        let found =
            visible(&segments, &self.gatekeeper).find(|it| it.as_ref().map_or(true, is_wanted));
        let stored = found.transpose()?.ok_or_else(|| {
            WorkspaceError::Files(match id {
                Some(id) => format!(
                    "there is no change `{id}` in this workspace's history, or not in this scope"
                ),
                None => "there is no change to undo".into(),
            })
        })?;
        let id = &stored.record.id;
        self.reverse(&stored).map_err(|(path, obstacle)| {
            let path = workspace.shown(path).display();
            WorkspaceError::Files(match obstacle {
                Errno::NotFound | Errno::Exists => {
                    format!("cannot undo {id}: {path} has changed since")
                }
                _ => format!("cannot undo {id}: {path}: {obstacle}"),
            })
        })?;
        self.undoes = Some(id.clone());
        Ok(())
    }
}

fn public(record: &ChangeRecord) -> impl Iterator<Item = &Edit> {
    record.edits.iter().filter(|edit| !edit.is_private)
}

fn visible<'a>(
    segments: &'a [Segment],
    gatekeeper: &Gatekeeper,
) -> impl Iterator<Item = Result<StoredRecord<'a>, WorkspaceError>> {
    let is_visible = |stored: &StoredRecord| {
        public(&stored.record)
            .flat_map(Edit::paths)
            .all(|path| gatekeeper.check(path, Intent::Read).is_ok())
    };
    let records = segments.iter().flat_map(Segment::records);
    records.filter(move |stored| stored.as_ref().map_or(true, is_visible))
}

impl Transaction {
    /// Makes in the overlay the reverse of a change, or says which path is in the way.
    fn reverse<'a>(&mut self, stored: &'a StoredRecord) -> Result<(), (&'a Path, Errno)> {
        let mut saved_at = 0;
        let mut edits = Vec::new();
        for edit in public(&stored.record) {
            for path in edit.paths() {
                let verdict = self.gatekeeper.check(path, Intent::Write);
                self.judge(Attempt::new("undo the change to", path, Intent::Write), verdict)
                    .map_err(|errno| (path, errno))?;
            }
            edits.push((edit, saved_at, None));
            saved_at += edit.saved().map_or(0, |old| old.stamp.size);
        }
        // Edits are sorted by their new paths, so this empties a folder before it comes to it.
        for (edit, _, node) in edits.iter_mut().rev() {
            *node = self.take_out(edit).map_err(|errno| (edit.path(), errno))?;
        }
        edits.sort_by_key(|(edit, ..)| edit.paths().next());
        for (edit, saved_at, node) in edits {
            let Some(old) = &edit.old else { continue };
            let node = match node.filter(|_| edit.is_move) {
                Some(moved) => Ok(moved),
                None => self.restore(old, stored.saved(saved_at)),
            };
            node.and_then(|node| self.put_back(node, old))
                .map_err(|errno| (old.path.as_path(), errno))?;
        }
        Ok(())
    }

    /// Detaches what the edit put in place. A folder that it made stays if it has gained files.
    fn take_out(&mut self, edit: &Edit) -> Result<Option<NodeId>, Errno> {
        let Some(new) = &edit.new else { return Ok(None) };
        // The node comes first: the commit checks its stamp, and so that what is compared here holds.
        let node = self.overlay.find(&new.path)?.ok_or(Errno::NotFound)?;
        if !new.is_on_disk(&mut *self.overlay.disk)? {
            return Err(Errno::NotFound);
        }
        match &edit.old {
            Some(old) if edit.is_move => {
                let attempt = Attempt::new("move back", &new.path, Intent::Relink);
                self.check_contents(attempt, node, &new.path, &old.path)?;
            }
            _ if new.kind == EntryKind::Folder && !self.overlay.list(node)?.is_empty() => {
                return Ok(None);
            }
            _ => {}
        }
        self.delete(node).map(|()| Some(node))
    }

    fn restore(&mut self, old: &OldEntry, saved: impl std::io::Read) -> Result<NodeId, Errno> {
        let node = self.create(old.kind)?;
        self.overlay[node].attributes = Some(old.attributes);
        self.overlay[node].target = old.target.clone();
        if old.kind == EntryKind::File {
            *self.overlay[node].contents.lock() =
                Some(Draft::copy(&self.spool, saved, old.stamp.size)?);
        }
        Ok(node)
    }

    fn put_back(&mut self, node: NodeId, old: &OldEntry) -> Result<(), Errno> {
        let (parent, name) = old.path.parent().zip(old.path.file_name()).ok_or(Errno::Invalid)?;
        let folder = self.folder_at(parent)?;
        let is_bare_folder = old.kind == EntryKind::Folder && self.overlay[node].origin.is_none();
        match self.overlay.lookup(folder, name)? {
            None => self.overlay.attach(node, (folder, name.to_owned())),
            Some(other) if is_bare_folder && self.overlay[other].kind == EntryKind::Folder => {}
            Some(_) => return Err(Errno::Exists),
        }
        Ok(())
    }

    /// The folder at `path`, made again if it has been deleted since.
    fn folder_at(&mut self, path: &Path) -> Result<NodeId, Errno> {
        match self.overlay.find(path)? {
            Some(node) if self.overlay[node].kind == EntryKind::Folder => Ok(node),
            Some(_) => Err(Errno::Exists),
            None => {
                self.folder_at(path.parent().ok_or(Errno::NotFound)?)?;
                self.create_folder(path)?;
                self.overlay.find(path)?.ok_or(Errno::NotFound)
            }
        }
    }
}
