//! Landing a call's edits: all of them or none, and never over someone else's.

mod journal;
mod locks;
mod renames;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::journal::Journal;
pub(super) use self::journal::{ChangeRecord, Segment, StoredRecord};
pub use self::locks::Claim;
use self::locks::CommitLock;
use self::renames::Renames;
use super::disk::{Disk, EntryKind};
use super::edit::Edit;
use super::paths::Folded;
use super::view::Gatekeeper;
use super::{Change, Workspace};
use crate::WorkspaceError;

/// A call's changes, ready to commit. Dropping them leaves no trace.
pub struct StagedChange {
    workspace: Workspace,
    /// Where the caller's relative paths start.
    cwd: Option<PathBuf>,
    edits: Vec<Edit>,
    diff: String,
}

#[derive(Debug)]
pub enum CommitError {
    /// These files are no longer as the call found them, or another call has claimed them.
    Conflict(Vec<PathBuf>),
    Failed(WorkspaceError),
}

impl From<WorkspaceError> for CommitError {
    fn from(error: WorkspaceError) -> Self {
        Self::Failed(error)
    }
}

impl StagedChange {
    pub(super) fn new(gatekeeper: &Gatekeeper, edits: Vec<Edit>, diff: String) -> Self {
        Self {
            workspace: gatekeeper.workspace.clone(),
            cwd: gatekeeper.view.cwd.clone(),
            edits,
            diff,
        }
    }

    pub fn change(&self) -> Change {
        Change::new(&self.edits, &self.diff, self.cwd.as_deref())
    }

    /// Whether a file or folder goes.
    pub fn deletes(&self) -> bool {
        self.edits.iter().any(|edit| !edit.is_private && edit.new.is_none())
    }

    /// Every path that it changes: what to claim, so that the next run meets no other conflict.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.edits.iter().flat_map(Edit::paths).map(Path::to_owned).collect()
    }

    pub fn commit(self, tool: &str, held: Option<&Claim>) -> Result<Change, CommitError> {
        let Self { workspace, cwd, mut edits, diff } = self;
        let (mut lock, mut journal) = workspace.settled_journal()?;
        let claimed = lock.claimed(edits.iter().flat_map(Edit::paths), held)?;
        let conflicts =
            if claimed.is_empty() { outdated(&mut edits, &mut *workspace.disk()) } else { claimed };
        if !conflicts.is_empty() {
            return Err(CommitError::Conflict(conflicts));
        }
        let record = ChangeRecord {
            id: new_id()?,
            tool: tool.to_owned(),
            time: SystemTime::now(),
            edits,
            diff,
        };
        journal.append(&record)?;
        Renames::new(&record, &mut journal).run()?;
        drop(lock);
        Ok(if record.is_private() { Change::default() } else { record.change(cwd.as_deref()) })
    }
}

fn new_id() -> Result<String, WorkspaceError> {
    let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()));
    Ok(format!("{:010x}", random.map_err(WorkspaceError::io("make up a change id"))? >> 24))
}

/// The paths that are not as the edits expect. A new folder that another call has made meanwhile
/// is no conflict, and its edit is dropped.
fn outdated(edits: &mut Vec<Edit>, disk: &mut dyn Disk) -> Vec<PathBuf> {
    let mut conflicts = Vec::new();
    let mut leaving = HashSet::new();
    for old in edits.iter().filter_map(|edit| edit.old.as_ref()) {
        let now = disk.stat(&old.path).unwrap_or(None);
        if !now.is_some_and(|now| now.kind == old.kind && now.stamp == old.stamp) {
            conflicts.push(old.path.clone());
        }
        leaving.insert(Folded::new(&old.path));
    }
    edits.retain(|edit| {
        let Some(new) = &edit.new else { return true };
        // On a disk that ignores case, what is about to leave may be found under the new name.
        // If that is another entry after all, the rename will find the name taken.
        if new.path.ancestors().any(|path| leaving.contains(&Folded::new(path))) {
            return true;
        }
        match disk.stat(&new.path) {
            Ok(None) => {}
            Ok(Some(now)) if now.kind == EntryKind::Folder && edit.is_folder() && !edit.is_move => {
                return false;
            }
            _ => conflicts.push(new.path.clone()),
        }
        true
    });
    conflicts
}

impl Workspace {
    /// Keeps other calls, in any process, from committing to `paths`. None if one is held.
    pub fn try_claim(&self, paths: &[PathBuf]) -> Result<Option<Claim>, WorkspaceError> {
        Claim::try_acquire(self.disk(), &self.0.locks, paths)
    }

    pub(super) fn recover(&self) -> Result<(), WorkspaceError> {
        if Journal::looks_unsettled(&mut *self.disk(), &self.0.state) {
            self.settled_journal()?;
        }
        Ok(())
    }

    /// History as it is now, newest first.
    pub(super) fn segments(&self) -> Result<Vec<Segment>, WorkspaceError> {
        if !Journal::exists(&mut *self.disk(), &self.0.state) {
            return Ok(Vec::new());
        }
        let (_lock, journal) = self.settled_journal()?;
        journal.into_segments()
    }

    /// Takes the commit lock, and settles whatever a process that died holding it left behind.
    fn settled_journal(&self) -> Result<(CommitLock<'_>, Journal), WorkspaceError> {
        let lock = CommitLock::acquire(self.disk(), &self.0.locks)?;
        let mut journal = Journal::open(self.disk(), &self.0.state)?;
        while let Some(record) = journal.pending()? {
            Renames::new(&record, &mut journal).recover()?;
        }
        Ok((lock, journal))
    }
}
