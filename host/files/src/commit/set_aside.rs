//! Commits that recovery could not settle. Each keeps its own files from changing, and no others.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::locks::FolderLocks;
use super::mover::Mover;
use super::moves::Moves;
use crate::ReadablePath;
use crate::defaults::TEMPORARY;
use crate::edit::Edit;
use crate::journal::{Frame, Journal, Phase, Piece, failed};
use crate::record::ChangeRecord;
use crate::{Workspace, WorkspaceError};

/// An interrupted commit that can be neither finished nor taken back yet. It displays as an
/// explanation with the way out.
#[derive(Clone, Debug)]
pub struct UnsettledCommit {
    /// None if its record is too damaged to tell.
    pub id: Option<String>,
    pub obstacle: String,
}

impl fmt::Display for UnsettledCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = self.id.as_ref().map_or("A change".into(), |id| format!("Change {id}"));
        write!(
            f,
            "{change} was interrupted and cannot be settled yet: {}{} `toolyard recover` tries \
             again. `toolyard recover --keep` gives up on it, and keeps every version of its files.",
            self.obstacle,
            if self.obstacle.ends_with(['.', '?']) { "" } else { "." }
        )
    }
}

fn frame_of(piece: Option<&Piece>) -> Option<Frame> {
    match piece? {
        Piece::Whole(frame) | Piece::Cut(frame) => Some(*frame),
        Piece::Unreadable(_) => None,
    }
}

impl Workspace {
    /// Tries again to settle every commit that was interrupted, and gives those that are left.
    /// `notes` gets what was done that the user should know.
    pub fn unsettled(
        &self,
        notes: &mut Vec<String>,
    ) -> Result<Vec<UnsettledCommit>, WorkspaceError> {
        let (locks, files) = (self.lock_soon()?, self.history_files()?);
        let mut unsettled = Vec::new();
        if files.current.is_some() || !files.older.is_empty() {
            self.settled_journal(&locks, notes)?;
            unsettled = self.retry_set_aside(&locks, |_| true, notes)?;
        }
        if unsettled.is_empty() {
            unsettled.extend(self.unrecorded());
        }
        Ok(unsettled)
    }

    /// Leaves the workspace as it is and forgets its unsettled commits, after giving each version of
    /// their files a name that people see. Says where those are.
    pub fn keep_unsettled(&self) -> Result<Vec<String>, WorkspaceError> {
        let (_locks, mut notes) = (self.lock_soon()?, Vec::new());
        for path in self.history_files()?.set_aside() {
            let mut journal =
                Journal::open(self.disk(), path).map_err(failed("open", &self.0.state))?;
            self.keep(&mut journal, &mut notes)?;
            journal.retire(true).map_err(failed("write", &self.0.state))?;
        }
        self.name_strays("", &mut notes)?;
        Ok(notes)
    }

    /// The unsettled commit, if any, that `edits` would get in the way of.
    pub(super) fn blocker(
        &self,
        locks: &FolderLocks,
        edits: &[Edit],
        notes: &mut Vec<String>,
    ) -> Result<Option<UnsettledCommit>, WorkspaceError> {
        let overlaps = |theirs: Option<&ChangeRecord>| {
            let covers = |wide: &[Edit], narrow: &[Edit]| {
                let wide: HashSet<_> = wide.iter().flat_map(Edit::paths).collect();
                narrow
                    .iter()
                    .flat_map(Edit::paths)
                    .flat_map(Path::ancestors)
                    .any(|it| wide.contains(it))
            };
            theirs
                .is_some_and(|theirs| covers(&theirs.edits, edits) || covers(edits, &theirs.edits))
        };
        Ok(self.retry_set_aside(locks, overlaps, notes)?.pop())
    }

    /// Retries the commits that `is_wanted` picks by their unlanded record, if they have one.
    pub(crate) fn retry_set_aside(
        &self,
        _: &FolderLocks,
        is_wanted: impl Fn(Option<&ChangeRecord>) -> bool,
        notes: &mut Vec<String>,
    ) -> Result<Vec<UnsettledCommit>, WorkspaceError> {
        let (folder, mut left) = (&self.0.state, Vec::new());
        for path in self.history_files()?.set_aside() {
            let mut journal = Journal::open(self.disk(), path).map_err(failed("open", folder))?;
            let last = journal.last().map_err(failed("read", folder))?;
            let frame = frame_of(last.as_ref());
            let unlanded =
                frame.filter(|frame| !matches!(frame.phase, Phase::Landed | Phase::Settled));
            let record = unlanded.map(|frame| journal.record(&frame)).transpose();
            if !is_wanted(record.map_err(failed("read", folder))?.flatten().as_ref()) {
                continue;
            }
            match self.settle(&mut journal, last.as_ref(), notes) {
                Ok(_) => journal.retire(true).map_err(failed("write", folder))?,
                Err(obstacle) => {
                    left.push(UnsettledCommit { id: frame.map(|it| it.id()), obstacle })
                }
            }
        }
        Ok(left)
    }

    fn keep(&self, journal: &mut Journal, notes: &mut Vec<String>) -> Result<(), WorkspaceError> {
        let unreadable = || failed("read", &self.0.state);
        let frame = frame_of(journal.last().map_err(unreadable())?.as_ref());
        let record = frame.map(|frame| journal.record(&frame)).transpose().map_err(unreadable())?;
        match (frame, record.flatten()) {
            (Some(frame), _) if frame.phase == Phase::Settled => Ok(()),
            (Some(frame), Some(record)) => {
                let moves = Moves::of(&record);
                let mut mover = Mover::new(self, journal, frame, &record, &moves);
                let kept = mover.export_saved().map(|()| mover.name_temporaries());
                notes.append(&mut mover.notes);
                kept?;
                if frame.phase == Phase::Landed { Ok(()) } else { journal.cut(frame.start) }
            }
            _ => self.name_strays(&frame.map(|it| it.id()).unwrap_or_default(), notes),
        }
    }

    /// Lets people see the temporaries of the changes whose ids start with `id`.
    fn name_strays(&self, id: &str, notes: &mut Vec<String>) -> Result<(), WorkspaceError> {
        for temporary in self.find_temporaries(id) {
            let name = temporary.file_name().unwrap_or_default().to_string_lossy();
            let kept = temporary.with_file_name(name.replacen(TEMPORARY, "kept-", 1));
            let action = format!("rename {}", temporary.readable());
            self.disk().rename(&temporary, &kept).map_err(WorkspaceError::io(action))?;
            let kept = self.shown(&kept).readable();
            notes.push(format!("A file or folder of unknown name is kept as {kept}."));
        }
        Ok(())
    }

    /// A commit of which this workspace has temporaries, but no record.
    fn unrecorded(&self) -> Option<UnsettledCommit> {
        let strays = self.find_temporaries("");
        let obstacle = format!(
            "this workspace has no record of the files that it left, such as {} ({} in all). If a \
             folder was renamed, give it its name back. If the workspace was another, go there",
            self.shown(strays.first()?).readable(),
            strays.len()
        );
        Some(UnsettledCommit { id: None, obstacle })
    }
}

impl Mover<'_> {
    /// Copies the old files out of the record, which is about to be dropped.
    fn export_saved(&mut self) -> Result<(), WorkspaceError> {
        let folder = self.workspace.0.state.join("kept").join(&self.record.id);
        let mut count = 0;
        for exit in &self.moves.exits {
            let Some(saved) = self.saved[exit.index] else { continue };
            let inner = self.workspace.shown(&exit.old.path).components();
            let inner: PathBuf =
                inner.filter(|it| matches!(it, std::path::Component::Normal(_))).collect();
            let path = folder.join(inner);
            let mut export = || {
                if !saved.is_intact(self.journal.file())? {
                    return Ok(false);
                }
                let file = self.disk.open_private(&path)?;
                let mut out = file.writer(0);
                io::copy(&mut saved.reader(self.journal.file()), &mut out)
                    .and_then(|_| out.flush())?;
                file.sync()?;
                let mut made = path
                    .ancestors()
                    .skip(1)
                    .take_while(|it| it.starts_with(&self.workspace.0.state));
                made.try_for_each(|folder| self.disk.sync_folder(folder)).map(|()| true)
            };
            match export().map_err(WorkspaceError::io(format!("write {}", path.readable())))? {
                true => count += 1,
                false => self
                    .notes
                    .push(format!("The saved copy of {} is damaged.", self.shown(&exit.old.path))),
            }
        }
        if count > 0 {
            let (id, folder) = (&self.record.id, folder.readable());
            self.notes.push(format!(
                "The files that change {id} replaced or deleted are kept in {folder}."
            ));
        }
        Ok(())
    }

    /// One that cannot be renamed stays under its temporary name, which is said.
    fn name_temporaries(&mut self) {
        let moves = self.moves;
        let asides = moves.exits.iter().map(|exit| (exit.aside.clone(), &exit.old.path));
        let new = moves.entrances.iter().filter(|entrance| !entrance.edit.is_move);
        let new =
            new.flat_map(|it| [(it.waiting.clone(), &it.new.path), (it.back(), &it.new.path)]);
        for (temporary, home) in asides.chain(new) {
            if self.exists(&temporary).unwrap_or(true) {
                let kept = self.keep_beside(&temporary, home).unwrap_or(temporary);
                let (home, kept) = (self.shown(home), self.shown(&kept));
                self.notes.push(format!("A version of {home} is kept as {kept}."));
            }
        }
    }
}
