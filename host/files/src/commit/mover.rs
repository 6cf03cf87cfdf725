//! What landing a change and taking it back have in common.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::CommitError;
use super::moves::{Exit, Moves};
use crate::ReadablePath;
use crate::disk::{Disk, DiskFile, EntryKind};
use crate::journal::{Frame, Journal, Phase, SavedFile};
use crate::record::ChangeRecord;
use crate::{Workspace, WorkspaceError};

/// Past this many files or folders, one sync of the whole disk is quicker than one for each.
const MANY: usize = 64;
/// How long a commit waits, in all, for programs that are in the middle of saving its files.
const WRITERS_PATIENCE: Duration = Duration::from_millis(250);
/// Leaves room in a name for what [`Mover::keep_beside`] adds.
const LONGEST_STEM: usize = 200;

pub(super) type StepResult<T = ()> = Result<T, CommitError>;

/// One commit's work on the disk, by the process that began it or by one that recovers it.
pub(super) struct Mover<'a> {
    pub workspace: &'a Workspace,
    pub disk: Box<dyn Disk>,
    pub journal: &'a mut Journal,
    pub frame: Frame,
    pub record: &'a ChangeRecord,
    pub moves: &'a Moves<'a>,
    /// For each edit.
    pub saved: Vec<Option<SavedFile>>,
    /// What the user should know, in sentences.
    pub notes: Vec<String>,
    /// None in recovery, where only the disk can tell.
    pub progress: Option<MoveProgress>,
    patient_until: Option<Instant>,
}

/// The edits whose old entries have left, and those whose new ones have arrived.
#[derive(Default)]
pub(super) struct MoveProgress {
    pub left: HashSet<usize>,
    pub arrived: HashSet<usize>,
}

/// For `map_err` on a step that changes `path`. If that is not as the call found it, it is a conflict.
pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> CommitError {
    use ErrorKind::*;
    move |error| {
        let explained = |why| io::Error::new(error.kind(), why);
        let error = match error.kind() {
            AlreadyExists | DirectoryNotEmpty | NotADirectory | NotFound => {
                return CommitError::Conflict(vec![path.to_owned()]);
            }
            CrossesDevices => explained("that would move it across a mount point. Copy it instead"),
            ResourceBusy => {
                explained("it is a mount point, which cannot be replaced, moved or deleted")
            }
            _ => error,
        };
        WorkspaceError::io(format!("change {}", path.readable()))(error).into()
    }
}

impl<'a> Mover<'a> {
    pub fn new(
        workspace: &'a Workspace,
        journal: &'a mut Journal,
        frame: Frame,
        record: &'a ChangeRecord,
        moves: &'a Moves<'a>,
    ) -> Self {
        let (disk, saved, notes) = (workspace.disk(), frame.saved_files(record), Vec::new());
        let (progress, patient_until) = (None, None);
        Self {
            workspace,
            disk,
            journal,
            frame,
            record,
            moves,
            saved,
            notes,
            progress,
            patient_until,
        }
    }

    pub fn shown(&self, path: &Path) -> String {
        self.workspace.shown(path).readable().into_owned()
    }

    pub fn exists(&mut self, path: &Path) -> StepResult<bool> {
        Ok(self.disk.stat(path).map_err(at(path))?.is_some())
    }

    /// Makes the record and its new phase durable.
    pub fn enter(&mut self, phase: Phase) -> StepResult {
        self.journal.note(&mut self.frame, phase)?;
        Ok(self.journal.sync()?)
    }

    pub fn syncs_whole_disk(&self) -> bool {
        cfg!(target_os = "linux") && self.moves.entrances.len() > MANY
    }

    /// Makes every rename so far durable.
    pub fn sync_folders(&mut self) -> StepResult {
        let folders = self.moves.folders();
        let whole = self.syncs_whole_disk() || cfg!(target_os = "linux") && folders.len() > MANY;
        let mut synced_disks = HashSet::new();
        for folder in folders {
            let meta = self.disk.stat(folder).map_err(at(folder))?;
            match meta.filter(|meta| meta.kind == EntryKind::Folder) {
                Some(_) if !whole => self.disk.sync_folder(folder),
                Some(meta) if synced_disks.insert(meta.device) => self.disk.sync_whole(folder),
                _ => Ok(()),
            }
            .map_err(at(folder))?;
        }
        Ok(())
    }

    /// False if some program still has the file open to write to it.
    pub fn wait_for_writers(&mut self, file: &dyn DiskFile) -> bool {
        file.wait_for_writers(Duration::ZERO) || {
            let until = *self.patient_until.get_or_insert(Instant::now() + WRITERS_PATIENCE);
            file.wait_for_writers(until.saturating_duration_since(Instant::now()))
        }
    }

    /// Deletes an old entry that has been moved aside, if history has all of it. False if not.
    pub fn remove_if_saved(&mut self, exit: &Exit) -> io::Result<bool> {
        let Exit { aside, old, .. } = exit;
        let Some(meta) = self.disk.stat(aside)? else { return Ok(true) };
        let mut is_left_open = false;
        let is_saved = match (meta.kind, self.saved[exit.index]) {
            (kind, _) if kind != old.kind => false,
            (EntryKind::Link, _) => Some(self.disk.read_link(aside)?) == old.target,
            (EntryKind::File, Some(saved)) => {
                let (file, _) = self.disk.open(aside)?;
                is_left_open = !self.wait_for_writers(&*file);
                saved.matches(self.journal.file(), &*file)? && file.len()? == saved.len
            }
            // Only a plugin's own state is not saved, and the system refuses a folder that is not empty.
            _ => true,
        };
        if !is_saved || !self.remove_unless_filled(aside, meta.kind)? {
            return Ok(false);
        }
        if is_left_open {
            self.notes.push(format!(
                "Another program still has the old {} open. What it writes there from now on is lost.",
                self.shown(&old.path)
            ));
        }
        Ok(true)
    }

    /// False if it is a folder that has gained entries.
    pub fn remove_unless_filled(&mut self, path: &Path, kind: EntryKind) -> io::Result<bool> {
        match self.disk.remove(path, kind) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(true),
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    /// Gives an entry its name back. If that is taken, it gets one like it, which is returned.
    pub fn put_back(&mut self, temporary: &Path, home: &Path) -> io::Result<Option<PathBuf>> {
        let parent = home.parent().unwrap_or(home);
        let renamed = self.make_folder(parent).and_then(|()| self.disk.rename(temporary, home));
        match renamed {
            Err(error)
                if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory) =>
            {
                self.keep_beside(temporary, home).map(Some)
            }
            renamed => renamed.map(|()| None),
        }
    }

    /// Gives a temporary a name that people see, after the entry that it was.
    pub fn keep_beside(&mut self, temporary: &Path, home: &Path) -> io::Result<PathBuf> {
        let name = home.file_name().unwrap_or_default().to_string_lossy();
        let stem =
            format!("{}.kept-{}", &name[..name.floor_char_boundary(LONGEST_STEM)], self.record.id);
        let mut beside = temporary.with_file_name(&stem);
        for number in 2.. {
            match self.disk.rename(temporary, &beside) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    beside.set_file_name(format!("{stem}-{number}"));
                }
                renamed => return renamed.map(|()| beside),
            }
        }
        unreachable!("some name is free")
    }

    pub fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        match (self.disk.stat(path)?, path.parent()) {
            (Some(meta), _) if meta.kind != EntryKind::Folder => {
                Err(ErrorKind::NotADirectory.into())
            }
            (None, Some(parent)) => {
                self.make_folder(parent)?;
                self.disk.create_folder(path, None)?;
                self.disk.sync_folder(parent)
            }
            _ => Ok(()),
        }
    }

    /// Puts back something that another program has written, and says where it is.
    pub fn rescue(&mut self, temporary: &Path, home: &Path) -> StepResult {
        let place = self.put_back(temporary, home).map_err(at(home))?;
        self.notes.push(format!(
            "Another program wrote to {} during change {}. What it wrote is kept, in {}.",
            self.shown(home),
            self.record.id,
            self.shown(place.as_deref().unwrap_or(home)),
        ));
        Ok(())
    }
}
