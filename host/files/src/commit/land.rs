//! Lands a record's edits as renames, each of which can be taken back.
//!
//! 1. Detach: write each new entry under a temporary name, and move each old one to such a name.
//! 2. Attach: rename the new and the moved entries into place. A file changes places with its old self.
//! 3. Check that all that was moved aside is still what the call saw.
//! 4. Note in the journal that the change has landed. Until then, any failure takes it back.
//! 5. Delete each old entry that history has to the byte, and put back any other.
//!
//! Everything is synced between two steps. A change of one file, or one move, is a single rename, and skips the notes.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::SystemTime;

use super::CommitError;
use super::mover::{MoveProgress, Mover, StepResult, at};
use super::moves::{Entrance, Exit};
use crate::disk::EntryKind;
use crate::journal::Phase;

impl Mover<'_> {
    /// After an error, the change must be taken back.
    pub fn land(&mut self) -> StepResult {
        self.progress = Some(MoveProgress::default());
        let moves = self.moves;
        if let Some(only) = moves.single_step() {
            self.enter(Phase::Unmarked)?;
            self.create(only).map_err(at(&only.new.path))?;
            if self.land_single(only)? {
                return Ok(());
            }
        } else {
            if let Some((from, to)) = moves.single_move()
                && self.land_move(from, to)?
            {
                return Ok(());
            }
            self.enter(Phase::Detaching)?;
            // Build tools compare times, so files get theirs in the order in which they were written.
            let mut written = Vec::from_iter(moves.entrances.iter().filter(|it| !it.edit.is_move));
            written.sort_by_cached_key(|it| it.new.contents.lock().as_ref().map(|it| it.modified));
            for entrance in written {
                self.create(entrance).map_err(at(&entrance.new.path))?;
            }
            moves
                .exits
                .iter()
                .filter(|exit| !exit.is_swap)
                .try_for_each(|exit| self.detach(exit))?;
        }
        if !moves.entrances.is_empty() {
            self.sync_folders()?;
            self.enter(Phase::Attaching)?;
            moves.entrances.iter().try_for_each(|entrance| self.attach(entrance))?;
        }
        self.sync_folders()?;
        moves
            .exits
            .iter()
            .filter(|exit| !exit.edit.is_move)
            .try_for_each(|exit| self.check(exit))?;
        self.journal.note(&mut self.frame, Phase::Landed)?;
        // The change has landed. What fails from here on, the next commit or start does again.
        if let Err(error) = self.journal.sync() {
            self.note_unsynced(&error);
        } else if let Err(error) = self.clean_up() {
            self.notes
                .push(format!("The change has landed, but has left temporary files: {error}."));
        }
        Ok(())
    }

    /// False, with nothing changed, on a disk where that takes more than one rename.
    fn land_single(&mut self, only: &Entrance) -> StepResult<bool> {
        match self.moves.exit_of(only) {
            None => {
                self.attach(only)?;
                self.sync_folders()?;
            }
            Some(exit) => {
                if !self.exchange(only, exit)? {
                    return Ok(false);
                }
                self.check(exit)?;
                if !self.remove_if_saved(exit).map_err(at(&exit.old.path))? {
                    return Err(CommitError::Conflict(vec![exit.old.path.clone()]));
                }
                // Only the record has the old file now, so there is no way back that drops it.
                if let Err(error) = self.sync_folders() {
                    self.note_unsynced(&error);
                    return Ok(true);
                }
            }
        }
        // With no temporary left, recovery comes to the same.
        _ = self.settle();
        Ok(true)
    }

    /// History has no copy of what moves, so it gets no temporary name that could be cleaned away.
    /// False, with nothing changed, if the new name seems taken, as when only the case differs.
    fn land_move(&mut self, from: &Exit, to: &Entrance) -> StepResult<bool> {
        self.enter(Phase::Unmarked)?;
        match self.disk.rename(&from.old.path, &to.new.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            renamed => renamed.map_err(at(&from.old.path))?,
        }
        self.progress().left.insert(from.index);
        self.progress().arrived.insert(to.index);
        self.require_as_seen_at(from, &to.new.path)?;
        self.sync_folders()?;
        _ = self.settle();
        Ok(true)
    }

    fn note_unsynced(&mut self, error: &dyn Display) {
        self.notes.push(format!("A power cut could still take this change back: {error}."));
    }

    fn progress(&mut self) -> &mut MoveProgress {
        self.progress.get_or_insert_default()
    }

    fn create(&mut self, entrance: &Entrance) -> io::Result<()> {
        let Entrance { new, waiting, edit, .. } = entrance;
        match (new.kind, &new.target) {
            (_, Some(target)) => return self.disk.create_link(waiting, target),
            (EntryKind::Folder, _) => return self.disk.create_folder(waiting, new.attributes),
            _ => {}
        }
        let file =
            self.disk.create_file(waiting, new.attributes.is_some() || new.mode.is_some())?;
        let mut out = file.writer(0);
        io::copy(&mut new.contents.reader(), &mut out).and_then(|_| out.flush())?;
        if let Some(old) = edit.old.as_ref().and_then(|old| old.open(&mut *self.disk)) {
            file.set_extended_attributes(&old.extended_attributes());
        }
        // The system's own clock for files is too coarse to tell two quick commits apart.
        let dated =
            new.contents.lock().as_ref().filter(|draft| draft.is_dated).map(|draft| draft.modified);
        file.set_modified(dated.unwrap_or_else(SystemTime::now))?;
        match (new.attributes, new.mode) {
            (Some(attributes), _) if new.is_restored => attributes.restore(&*file)?,
            (Some(attributes), _) => file.set_attributes(attributes)?,
            (None, Some(mode)) => file.set_attributes(file.meta()?.attributes.with_mode(mode))?,
            (None, None) => {}
        }
        match self.frame.phase {
            Phase::Unmarked => file.sync(),
            _ if self.syncs_whole_disk() => Ok(()),
            _ => file.sync_lightly(),
        }
    }

    fn detach(&mut self, exit: &Exit) -> StepResult {
        self.disk.rename(&exit.old.path, &exit.aside).map_err(at(&exit.old.path))?;
        self.progress().left.insert(exit.index);
        self.require_as_seen(exit)
    }

    fn attach(&mut self, entrance: &Entrance) -> StepResult {
        let Entrance { new, waiting, .. } = entrance;
        if let Some(exit) = self.moves.exit_of(entrance).filter(|_| entrance.is_swap) {
            if self.exchange(entrance, exit)? {
                return self.require_as_seen(exit);
            }
            self.detach(exit)?;
        }
        self.disk.rename(waiting, &new.path).map_err(at(&new.path))?;
        self.progress().arrived.insert(entrance.index);
        Ok(())
    }

    /// False, with nothing changed, if the disk cannot.
    fn exchange(&mut self, entrance: &Entrance, exit: &Exit) -> StepResult<bool> {
        let path = &entrance.new.path;
        // Whatever is at the path now comes to this name, which is never deleted unchecked.
        self.disk.rename(&entrance.waiting, &exit.aside).map_err(at(path))?;
        match self.disk.exchange(path, &exit.aside) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.disk.rename(&exit.aside, &entrance.waiting).map_err(at(path))?;
                Ok(false)
            }
            exchanged => {
                exchanged.map_err(at(path))?;
                self.progress().left.insert(exit.index);
                self.progress().arrived.insert(entrance.index);
                Ok(true)
            }
        }
    }

    /// Lets a save that is under way finish, and fails if there has been one.
    fn check(&mut self, exit: &Exit) -> StepResult {
        if self.saved[exit.index].is_some()
            && let Ok((file, _)) = self.disk.open(&exit.aside)
        {
            self.wait_for_writers(&*file);
        }
        self.require_as_seen(exit)
    }

    fn require_as_seen(&mut self, exit: &Exit) -> StepResult {
        self.require_as_seen_at(exit, &exit.aside)
    }

    fn require_as_seen_at(&mut self, Exit { old, edit, .. }: &Exit, place: &Path) -> StepResult {
        let now = self.disk.stat(place).map_err(at(&old.path))?;
        let mut is_same = now.is_some_and(|now| {
            (now.kind, now.attributes) == (old.kind, old.attributes)
                && now.stamp.same_contents(old.stamp)
        });
        if is_same && old.kind == EntryKind::Folder && !edit.is_move {
            is_same = self.disk.list(place).map_err(at(&old.path))?.is_empty();
        }
        if is_same { Ok(()) } else { Err(CommitError::Conflict(vec![old.path.clone()])) }
    }

    /// The last step of a change that has landed. It can be repeated.
    pub fn clean_up(&mut self) -> StepResult {
        // Shallowest first, so that a folder which must stay is back before what was in it.
        for exit in self.moves.exits.iter().rev().filter(|exit| !exit.edit.is_move) {
            if !self.remove_if_saved(exit).map_err(at(&exit.old.path))? {
                self.rescue(&exit.aside, &exit.old.path)?;
            }
        }
        if self.moves.exits.iter().any(|exit| !exit.edit.is_move) {
            self.sync_folders()?;
        }
        self.settle()
    }

    /// Makes the commit a part of history. If this is lost, recovery does it again.
    pub fn settle(&mut self) -> StepResult {
        if self.record.is_private() {
            return Ok(self.journal.cut(self.frame.start)?);
        }
        Ok(self.journal.note(&mut self.frame, Phase::Settled)?)
    }
}
