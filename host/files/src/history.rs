//! Past changes, and taking one back.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::ReadablePath;
use crate::disk::EntryKind;
use crate::edit::{Edit, OldEntry};
use crate::errno::Errno;
use crate::journal::{Damage, History, StoredRecord};
use crate::overlay::NodeId;
use crate::paths::{host_path, is_at_or_below};
use crate::record::{ChangeRecord, Reversal};
use crate::spool::{Draft, Spool};
use crate::transaction::Attempt;
use crate::view::{Gatekeeper, Intent};
use crate::{Change, ID_DIGITS, Transaction, WorkspaceError};

#[derive(Default)]
pub struct ChangeList {
    /// Newest first.
    pub changes: Vec<Change>,
    /// What could not be read on the way to them.
    pub damage: Vec<Damage>,
}

impl Transaction {
    /// The latest `limit` changes that lie wholly within its view and touch something at or below
    /// `path`.
    pub fn history(&self, path: Option<&str>, limit: usize) -> Result<ChangeList, WorkspaceError> {
        let Gatekeeper { workspace, view, .. } = &*self.gatekeeper;
        let from_cwd = |path| view.cwd.clone().unwrap_or_default().join(host_path(path));
        let path = path.map(|path| self.overlay.disk.trace(&from_cwd(path)).end);
        let is_wanted = |record: &ChangeRecord| {
            let mut paths = record.public_edits().flat_map(Edit::paths);
            path.as_deref().is_none_or(|path| paths.any(|it| is_at_or_below(it, path)))
        };
        let (history, mut list) = (workspace.history()?, ChangeList::default());
        let mut records = visible(&history, &self.gatekeeper);
        while list.changes.len() < limit
            && let Some(stored) = records.next()
        {
            match stored.map(|stored| stored.record) {
                Ok(record) if is_wanted(&record) => {
                    list.changes.push(record.change(view.cwd.as_deref()))
                }
                Ok(_) => {}
                Err(damage) => list.damage.push(damage),
            }
        }
        Ok(list)
    }

    /// Hands out the changes in its view one by one, newest first, while `wants_more` says so.
    pub fn visit_changes(
        &self,
        mut wants_more: impl FnMut(Change) -> bool,
    ) -> Result<(), WorkspaceError> {
        let history = self.gatekeeper.workspace.history()?;
        for stored in visible(&history, &self.gatekeeper) {
            match stored {
                Ok(stored) if wants_more(stored.record.change(self.cwd())) => {}
                Ok(_) => break,
                Err(damage) => tracing::warn!("{damage}"),
            }
        }
        Ok(())
    }

    /// The change in its view whose id starts with `id`.
    pub fn find_change(&self, id: &str) -> Result<Change, WorkspaceError> {
        let history = self.gatekeeper.workspace.history()?;
        let stored = find(&history, &self.gatekeeper, Some(id)).map_err(WorkspaceError::Files)?;
        Ok(stored.record.change(self.cwd()))
    }

    /// Stages the reverse of change `id`, or of the last one in its view. After an error, the
    /// transaction must be dropped.
    pub fn undo(&mut self, id: Option<&str>) -> Result<(), WorkspaceError> {
        let workspace = self.gatekeeper.workspace.clone();
        // What a call was allowed to do, it must be possible to take back.
        self.quota.files = usize::MAX;
        self.spool = Spool::new(workspace.clone(), u64::MAX, self.observer.clone());
        let history = workspace.history()?;
        let stored = find(&history, &self.gatekeeper, id).map_err(WorkspaceError::Files)?;
        let id = &stored.record.id;
        self.reverse(&stored).map_err(|(path, obstacle)| {
            let cause = later_cause(&history, &self.gatekeeper, id, path);
            let path = crate::diff::quote(&workspace.shown(path).readable());
            WorkspaceError::Files(match obstacle {
                Errno::NotFound | Errno::Exists => {
                    format!("cannot undo {id}: {path} has changed since{cause}")
                }
                Errno::Damaged => format!("cannot undo {id}: history's copy of {path} is damaged"),
                _ => format!("cannot undo {id}: {path}: {obstacle}"),
            })
        })?;
        self.reversal = Some(Reversal { ids: vec![id.clone()], paths: Vec::new() });
        self.must_change = true;
        Ok(())
    }
}

fn find<'a>(
    history: &'a History,
    gatekeeper: &Gatekeeper,
    id: Option<&str>,
) -> Result<StoredRecord<'a>, String> {
    let ids = visible(history, gatekeeper).filter_map(|stored| Some(stored.ok()?.record.id));
    let whole =
        id.filter(|id| id.len() < ID_DIGITS).map(|id| only_match(id, ids)).transpose()?.flatten();
    let id = whole.as_deref().or(id);
    let mut unnamed = String::new();
    for stored in visible(history, gatekeeper) {
        match (stored, id) {
            (Ok(stored), _) if id.is_none_or(|id| id == stored.record.id) => return Ok(stored),
            (Ok(_), _) => {}
            // The change before it is not the one that was meant.
            (Err(damage), None) => {
                return Err(format!("{damage}. To undo an earlier change, give its id"));
            }
            (Err(damage), id) if damage.id.as_deref() == id => return Err(damage.to_string()),
            (Err(damage @ Damage { id: None, .. }), _) => unnamed = format!(". Note that {damage}"),
            (Err(_), _) => {}
        }
    }
    Err(match id {
        Some(id) => {
            format!(
                "there is no change `{id}` in this workspace's history, or not in this scope{unnamed}"
            )
        }
        None => "there is no change to undo".into(),
    })
}

/// The one id that starts with `prefix`. A whole id is taken as soon as it is met.
pub(crate) fn only_match(
    prefix: &str,
    ids: impl Iterator<Item = String>,
) -> Result<Option<String>, String> {
    let mut matches = ids.filter(|id| !prefix.is_empty() && id.starts_with(prefix));
    let Some(first) = matches.next() else { return Ok(None) };
    match (first != prefix).then(|| matches.find(|id| *id != first)).flatten() {
        Some(other) => {
            Err(format!("both {first} and {other} start with `{prefix}`: give more of the id"))
        }
        None => Ok(Some(first)),
    }
}

/// What history knows of why `path` is no longer as change `id` left it, as the end of a sentence.
fn later_cause(history: &History, gatekeeper: &Gatekeeper, id: &str, path: &Path) -> String {
    let (mut undone, mut above, mut in_part) = (UndoneChanges::default(), None, None);
    let later = visible(history, gatekeeper).flatten().map(|stored| stored.record);
    for record in later.take_while(|record| record.id != id) {
        if undone.of(&record.id).0.is_none() {
            undone.add(&record);
            let is_there = |edit: &Edit| {
                edit.paths().any(|it| it == path || edit.is_move && path.starts_with(it))
            };
            match &record.reversal {
                None if record.public_edits().any(is_there) => above = above.or(Some(record.id)),
                Some(Reversal { ids, paths })
                    if ids.iter().any(|it| it == id)
                        && paths.iter().any(|it| path.starts_with(it)) =>
                {
                    in_part = Some(record.id)
                }
                _ => {}
            }
        }
    }
    match (undone.of(id).0, in_part, above) {
        (None, Some(by), _) => {
            format!(": change {by} has rewound that part. Undo that first, or rewind the rest")
        }
        (Some(by), ..) => format!(": it is already undone, by change {by}"),
        (None, None, Some(above)) => {
            format!(": it lies under the later change {above}. Undo that first, or rewind both")
        }
        (None, None, None) => String::new(),
    }
}

/// What the changes after some point in history have taken back, as it is read backwards.
#[derive(Default)]
pub(crate) struct UndoneChanges(HashMap<String, (Option<String>, Vec<PathBuf>)>);

impl UndoneChanges {
    /// For a change that has not been taken back itself.
    pub fn add(&mut self, record: &ChangeRecord) {
        let Some(Reversal { ids, paths }) = &record.reversal else { return };
        for id in ids {
            let (by, parts) = self.0.entry(id.clone()).or_default();
            *by = by.take().or(paths.is_empty().then(|| record.id.clone()));
            parts.extend_from_slice(paths);
        }
    }

    /// The change that has taken all of it back, and the paths at which others have.
    pub fn of(&mut self, id: &str) -> (Option<String>, Vec<PathBuf>) {
        self.0.remove(id).unwrap_or_default()
    }
}

/// The records whose files may all be read: where they were, and wherever later changes moved them.
pub(crate) fn visible<'a>(
    history: &'a History,
    gatekeeper: &Gatekeeper,
) -> impl Iterator<Item = Result<StoredRecord<'a>, Damage>> {
    let mut later = LaterMoves::default();
    history.records().filter(move |stored| {
        let Ok(StoredRecord { record, .. }) = stored else { return true };
        let is_visible = record
            .public_edits()
            .flat_map(Edit::paths)
            .all(|path| later.may_show(path, gatekeeper));
        later.add(record);
        is_visible
    })
}

/// The moves of the changes after some point in history, which is read backwards.
#[derive(Default)]
pub(crate) struct LaterMoves {
    /// For each path that was moved from: how many changes back, and where to. Newest first.
    by_source: HashMap<PathBuf, Vec<(usize, PathBuf)>>,
    changes: usize,
}

impl LaterMoves {
    /// Whether `path` may be read, and has not been moved to where it is hidden.
    pub fn may_show(&self, path: &Path, gatekeeper: &Gatekeeper) -> bool {
        gatekeeper.check(path, Intent::Read).is_ok()
            && !self.places_of(path).any(|place| gatekeeper.workspace.hides(&place))
    }

    pub fn add(&mut self, record: &ChangeRecord) {
        for edit in record.public_edits().filter(|edit| edit.is_move) {
            if let Some(old) = &edit.old {
                self.by_source
                    .entry(old.path.clone())
                    .or_default()
                    .push((self.changes, edit.path().into()));
            }
        }
        self.changes += 1;
    }

    /// Each path that an entry has had since.
    fn places_of(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let next = |(path, age): (&Path, usize)| {
            let moves = path.ancestors().filter_map(|from| {
                let moves = self.by_source.get(from)?;
                let (age, to) = moves[..moves.partition_point(|(it, _)| *it < age)].last()?;
                Some((*age, from, to))
            });
            // The earliest, and within one change the innermost.
            let (age, from, to) =
                moves.max_by_key(|(age, from, _)| (*age, from.as_os_str().len()))?;
            Some((to.join(path.strip_prefix(from).ok()?), age))
        };
        let first = if self.by_source.is_empty() { None } else { next((path, self.changes)) };
        std::iter::successors(first, move |(path, age)| next((path, *age))).map(|(path, _)| path)
    }
}

impl Transaction {
    /// Makes in the overlay the reverse of a change, or says which path is in the way.
    fn reverse<'a>(&mut self, stored: &'a StoredRecord) -> Result<(), (&'a Path, Errno)> {
        let mut edits = Vec::new();
        let all = stored.record.edits.iter().zip(stored.saved_files());
        for (edit, saved) in all {
            if edit.outlasts_undo(&mut *self.overlay.disk) {
                continue;
            }
            for path in edit.paths() {
                let verdict = self.gatekeeper.check(path, Intent::Write);
                self.judge(Attempt::new("undo the change to", path, Intent::Write), verdict)
                    .map_err(|errno| (path, errno))?;
            }
            edits.push((edit, saved, None, self.name_to_restore(edit)));
        }
        // Edits are sorted by their new paths, so this empties a folder before it comes to it.
        for (edit, _, node, _) in edits.iter_mut().rev() {
            *node = self.take_out(edit).map_err(|errno| (edit.path(), errno))?;
        }
        edits.sort_by_key(|(edit, ..)| edit.paths().next());
        for (edit, saved, node, name) in edits {
            let Some(old) = &edit.old else { continue };
            let node = match node.filter(|_| edit.is_move) {
                Some(moved) => Ok(moved),
                None => self.restore(old, saved.map(|saved| saved.reader(stored.file))),
            };
            node.and_then(|node| self.put_back(node, old, name))
                .map_err(|errno| (old.path.as_path(), errno))?;
        }
        Ok(())
    }

    /// The last name of an edit's old entry. If someone has changed only its case, that stays.
    pub(crate) fn name_to_restore(&mut self, edit: &Edit) -> OsString {
        let Some(old) = &edit.old else { return OsString::new() };
        let in_place = edit.new.as_ref().filter(|new| new.path == old.path);
        let node = in_place.and_then(|new| self.overlay.find(&new.path).ok()?);
        let now = node.and_then(|node| self.overlay[node].place.clone());
        now.map_or_else(|| old.path.file_name().unwrap_or_default().into(), |(_, name)| name)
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

    pub(crate) fn restore(
        &mut self,
        old: &OldEntry,
        saved: Option<impl std::io::Read>,
    ) -> Result<NodeId, Errno> {
        let node = self.create(old.kind)?;
        self.overlay[node].attributes = Some(old.attributes);
        self.overlay[node].target = old.target.clone();
        if let Some(saved) = saved {
            let mut draft = Draft::copy(&self.spool, saved, old.stamp.size)?;
            // It lands with the present time, but in its old order among the others.
            draft.modified = UNIX_EPOCH + Duration::from_nanos(old.stamp.modified);
            *self.overlay[node].contents.lock() = Some(draft);
        }
        Ok(node)
    }

    fn put_back(&mut self, node: NodeId, old: &OldEntry, name: OsString) -> Result<(), Errno> {
        let folder = self.folder_at(old.path.parent().ok_or(Errno::Invalid)?)?;
        let is_bare_folder = old.kind == EntryKind::Folder && self.overlay[node].origin.is_none();
        match self.overlay.lookup(folder, &name)? {
            None => self.overlay.attach(node, (folder, name)),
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
