//! Past changes, and taking one back.

use std::path::Path;

use super::call::Attempt;
use super::commit::{Record, Segment, Stored};
use super::disk::Kind;
use super::edit::{Edit, Old};
use super::errno::Errno;
use super::spool::Draft;
use super::tree::NodeId;
use super::view::{Guard, Want};
use super::{Change, Files, Staged, View, Workspace, paths};
use crate::trail::Trail;
use crate::{Error, Limits};

impl Workspace {
    /// The changes that lie wholly within `view`, newest first.
    pub fn history(&self, view: &View) -> Result<Vec<Change>, Error> {
        self.latest(view, None, usize::MAX)
    }

    /// The first `limit` of those that touch something at or below `path`.
    pub fn latest(
        &self,
        view: &View,
        path: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Change>, Error> {
        let path =
            path.map(|path| paths::trace(&view.cwd.clone().unwrap_or_default().join(path)).end);
        let guard = Guard::new(self.clone(), view.clone());
        let segments = self.segments()?;
        let is_wanted = |record: &Record| {
            let is_related =
                |path| public(record).flat_map(Edit::paths).any(|it| it.starts_with(path));
            path.as_deref().is_none_or(is_related)
        };
        let records = visible(&segments, &guard).map(|stored| stored.map(|stored| stored.record));
        let records = records.filter(|record| record.as_ref().map_or(true, is_wanted));
        records.take(limit).map(|record| Ok(record?.change(view.cwd.as_deref()))).collect()
    }

    /// Stages the reverse of change `id`, or of the last one in `view`.
    pub fn stage_undo(
        &self,
        view: View,
        id: Option<&str>,
        limits: &Limits,
        trail: Trail,
    ) -> Result<Staged, Error> {
        // What a call was allowed to do, it must be possible to take back.
        let limits = Limits { writes: u64::MAX, files: usize::MAX, ..limits.clone() };
        let mut files = self.begin(view, &limits, trail);
        let segments = self.segments()?;
        let is_wanted = |stored: &Stored| id.is_none_or(|id| id == stored.record.id);
        let found = visible(&segments, &files.guard).find(|it| it.as_ref().map_or(true, is_wanted));
        let stored = found.transpose()?.ok_or_else(|| {
            Error::Files(match id {
                Some(id) => format!(
                    "there is no change `{id}` in this workspace's history, or not in this scope"
                ),
                None => "there is no change to undo".into(),
            })
        })?;
        let id = &stored.record.id;
        files.reverse(&stored).map_err(|(path, obstacle)| {
            let path = self.shown(path).display();
            Error::Files(match obstacle {
                Errno::NotFound | Errno::Exists => {
                    format!("cannot undo {id}: {path} has changed since")
                }
                _ => format!("cannot undo {id}: {path}: {obstacle}"),
            })
        })?;
        files.finish()?.ok_or_else(|| Error::Files(format!("undoing {id} would change nothing")))
    }
}

fn public(record: &Record) -> impl Iterator<Item = &Edit> {
    record.edits.iter().filter(|edit| !edit.is_private)
}

fn visible<'a>(
    segments: &'a [Segment],
    guard: &Guard,
) -> impl Iterator<Item = Result<Stored<'a>, Error>> {
    let is_visible = |stored: &Stored| {
        public(&stored.record)
            .flat_map(Edit::paths)
            .all(|path| guard.check(path, Want::Read).is_ok())
    };
    let records = segments.iter().flat_map(Segment::records);
    records.filter(move |stored| stored.as_ref().map_or(true, is_visible))
}

impl Files {
    /// Makes in the overlay the reverse of a change, or says which path is in the way.
    fn reverse<'a>(&mut self, stored: &'a Stored) -> Result<(), (&'a Path, Errno)> {
        let mut saved_at = 0;
        let mut edits = Vec::new();
        for edit in public(&stored.record) {
            for path in edit.paths() {
                let verdict = self.guard.check(path, Want::Write);
                self.judge(Attempt::new("undo the change to", path, Want::Write), verdict)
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
        let node = self.tree.find(&new.path)?.ok_or(Errno::NotFound)?;
        if !new.is_on_disk(&mut self.tree.disk)? {
            return Err(Errno::NotFound);
        }
        match &edit.old {
            Some(old) if edit.is_move => {
                let attempt = Attempt::new("move back", &new.path, Want::Relink);
                self.check_contents(attempt, node, &new.path, &old.path)?;
            }
            _ if new.kind == Kind::Folder && !self.tree.list(node)?.is_empty() => return Ok(None),
            _ => {}
        }
        self.delete(node).map(|()| Some(node))
    }

    fn restore(&mut self, old: &Old, saved: impl std::io::Read) -> Result<NodeId, Errno> {
        let node = self.create(old.kind)?;
        self.tree[node].attributes = Some(old.attributes);
        self.tree[node].target = old.target.clone();
        if old.kind == Kind::File {
            *self.tree[node].contents.lock() =
                Some(Draft::copy(&self.spool, saved, old.stamp.size)?);
        }
        Ok(node)
    }

    fn put_back(&mut self, node: NodeId, old: &Old) -> Result<(), Errno> {
        let (parent, name) = old.path.parent().zip(old.path.file_name()).ok_or(Errno::Invalid)?;
        let folder = self.folder_at(parent)?;
        let is_bare_folder = old.kind == Kind::Folder && self.tree[node].origin.is_none();
        match self.tree.lookup(folder, name)? {
            None => self.tree.attach(node, (folder, name.to_owned())),
            Some(other) if is_bare_folder && self.tree[other].kind == Kind::Folder => {}
            Some(_) => return Err(Errno::Exists),
        }
        Ok(())
    }

    /// The folder at `path`, made again if it has been deleted since.
    fn folder_at(&mut self, path: &Path) -> Result<NodeId, Errno> {
        match self.tree.find(path)? {
            Some(node) if self.tree[node].kind == Kind::Folder => Ok(node),
            Some(_) => Err(Errno::Exists),
            None => {
                self.folder_at(path.parent().ok_or(Errno::NotFound)?)?;
                self.create_folder(path)?;
                self.tree.find(path)?.ok_or(Errno::NotFound)
            }
        }
    }
}
