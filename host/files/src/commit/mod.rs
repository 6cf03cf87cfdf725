//! Landing a call's edits: all of them or none, and never over someone else's.

mod claim;
mod land;
mod locks;
mod mover;
mod moves;
mod recover;
mod set_aside;
mod take_back;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::SystemTime;

pub use self::claim::Claim;
use self::mover::Mover;
use self::moves::Moves;
pub use self::set_aside::UnsettledCommit;
use crate::ReadablePath;
use crate::disk::{Disk, EntryKind};
use crate::edit::Edit;
use crate::paths::{Folded, within};
use crate::record::{Anchor, ChangeRecord, Reversal};
use crate::seen::NewSightings;
use crate::view::Gatekeeper;
use crate::{Change, Workspace, WorkspaceError};

/// A call's changes, ready to commit. Dropping them leaves no trace.
pub struct StagedChange {
    workspace: Workspace,
    /// Where the caller's relative paths start.
    cwd: Option<PathBuf>,
    /// The granted folders outside the workspace that it changes.
    further: BTreeSet<PathBuf>,
    edits: Vec<Edit>,
    diff: String,
    /// Times to give folders. They are no part of the record, and are not undone.
    pub(crate) folder_times: Vec<(PathBuf, SystemTime)>,
    pub(crate) author: Option<String>,
    pub(crate) reversal: Option<Reversal>,
    pub(crate) sightings: Option<NewSightings>,
}

/// After any but the last of these, nothing has been changed, and no recovery will change anything.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    /// The same change can be committed again later.
    #[error("another toolyard process is committing a change in this workspace")]
    Busy,
    /// These files are no longer as the call found them, or another call has claimed them.
    #[error("{} is not as the change expects", .0.first().map_or(Path::new(""), |it| it).readable())]
    Conflict(Vec<PathBuf>),
    #[error(transparent)]
    Failed(#[from] WorkspaceError),
    /// It failed, and the workspace is not quite as it was. This is a sentence that says so.
    #[error("{0}")]
    Incomplete(String),
}

impl StagedChange {
    pub(crate) fn new(gatekeeper: &Gatekeeper, edits: Vec<Edit>, diff: String) -> Self {
        let Gatekeeper { workspace, view, .. } = gatekeeper;
        let paths = edits.iter().filter(|edit| !edit.is_private).flat_map(Edit::paths);
        let outside = paths.filter(|path| !workspace.root().is_some_and(|root| within(path, root)));
        let granted = |path| gatekeeper.granted().filter(|folder| within(path, folder)).max();
        let further = outside.filter_map(granted).map(Path::to_owned).collect();
        let (workspace, cwd) = (workspace.clone(), view.cwd.clone());
        Self {
            workspace,
            cwd,
            further,
            edits,
            diff,
            folder_times: Vec::new(),
            author: None,
            reversal: None,
            sightings: None,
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

    /// Whether it deletes one of `paths`.
    pub fn deletes_any(&self, paths: &[PathBuf]) -> bool {
        let paths: std::collections::HashSet<_> = paths.iter().map(PathBuf::as_path).collect();
        self.edits.iter().any(|edit| edit.new.is_none() && paths.contains(edit.path()))
    }

    /// This never waits for another process. It uses the change up, unless it finds one
    /// [busy](CommitError::Busy). `notes` gets what the user should know, however it ends.
    pub fn commit(
        &mut self,
        tool: &str,
        held: Option<&Claim>,
        notes: &mut Vec<String>,
    ) -> Result<Change, CommitError> {
        let workspace = &self.workspace;
        let locks = workspace.try_lock(self.further.iter().map(PathBuf::as_path))?;
        let locks = locks.ok_or(CommitError::Busy)?;
        let (mut edits, diff) = (std::mem::take(&mut self.edits), std::mem::take(&mut self.diff));
        let mut journal = workspace.settled_journal(&locks, notes)?;
        if let Some(unsettled) = workspace.blocker(&locks, &edits, notes)? {
            let problem = format!("an earlier change has the same files. {unsettled}");
            return Err(WorkspaceError::Files(problem).into());
        }
        let mut disk = workspace.disk();
        let claimed = workspace.claimed(&locks, edits.iter().flat_map(Edit::paths), held)?;
        let conflicts = if claimed.is_empty() { outdated(&mut edits, &mut *disk) } else { claimed };
        if !conflicts.is_empty() {
            return Err(CommitError::Conflict(conflicts));
        }
        let id = crate::random_id().map_err(WorkspaceError::io("make up a change id"))?;
        let (tool, time) = (tool.to_owned(), SystemTime::now());
        let mut record = ChangeRecord {
            id,
            tool,
            time,
            edits,
            diff,
            anchors: Vec::new(),
            session: Some(workspace.session().to_owned()),
            opens_session: !workspace.has_changes(),
            author: self.author.take(),
            reversal: self.reversal.take(),
        };
        record.anchors = anchors(&record, &mut *disk)?;
        drop(disk);

        if !record.edits.is_empty() {
            let (frame, moves) = (journal.append(&record)?, Moves::of(&record));
            let mut mover = Mover::new(workspace, &mut journal, frame, &record, &moves);
            let landed = mover.land().map_err(|error| mover.give_up(error));
            notes.append(&mut mover.notes);
            landed?;
            workspace.0.has_changes.fetch_or(!record.is_private(), Ordering::SeqCst);
        }
        drop(locks);
        for (folder, time) in &self.folder_times {
            _ = workspace.disk().set_folder_modified(folder, *time);
        }
        if let Some(sightings) = self.sightings.take() {
            sightings.remember();
        }
        Ok(if record.is_private() { Change::default() } else { record.change(self.cwd.as_deref()) })
    }
}

impl Mover<'_> {
    /// Takes back a commit that has failed. Gives `error`, if that leaves the workspace as it was.
    fn give_up(&mut self, error: CommitError) -> CommitError {
        let id = &self.record.id;
        self.notes.clear();
        match self.take_back() {
            Err(obstacle) if self.may_have_moved() => CommitError::Incomplete(format!(
                "Change {id} failed half-way: {error}. Taking it back failed too: {obstacle}. \
                 The next change or start settles it, as does `toolyard recover`."
            )),
            // Recovery will find only temporaries to delete.
            Err(_) => error,
            Ok(()) => {
                // If this fails, recovery finds nothing left to do.
                _ = self.forget();
                match self.notes.is_empty() {
                    true => error,
                    false => CommitError::Incomplete(format!(
                        "Change {id} failed, and was taken back as far as it could be: {error}."
                    )),
                }
            }
        }
    }
}

fn anchors(record: &ChangeRecord, disk: &mut dyn Disk) -> Result<Vec<Anchor>, CommitError> {
    let anchor = |path: &Path| {
        let inode = disk.stat_folder(path).map_err(mover::at(path))?.stamp.inode;
        Ok(Anchor { path: path.to_owned(), inode })
    };
    Moves::of(record).anchors().into_iter().map(anchor).collect()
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
