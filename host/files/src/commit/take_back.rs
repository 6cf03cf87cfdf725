//! Takes back a commit that has not landed: first what arrived, then what left.
//!
//! The disk shows how far each step came, so any of them can be repeated after a crash.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::mover::{Mover, StepResult, at};
use super::moves::{Entrance, Exit};
use crate::disk::{EntryKind, EntryMeta};
use crate::edit::NewEntry;
use crate::journal::Phase;

impl Mover<'_> {
    /// If the workspace is not then as it was, the notes say how.
    pub fn take_back(&mut self) -> StepResult {
        // The folders that it has open may have been moved since.
        self.disk = self.workspace.disk();
        let moves = self.moves;
        if self.may_have_moved() && !matches!(self.frame.phase, Phase::Writing | Phase::Detaching) {
            if self.frame.phase == Phase::Unmarked {
                // Otherwise losing its temporaries from here on would make it look landed.
                self.enter(Phase::Attaching)?;
            }
            self.take_out_arrivals()?;
            self.sync_folders()?;
            self.enter(Phase::Detaching)?;
        }
        for entrance in moves.entrances.iter().filter(|entrance| !entrance.edit.is_move) {
            self.remove_taken_out(entrance)?;
        }
        moves.exits.iter().rev().try_for_each(|exit| self.bring_back(exit))?;
        for Entrance { new, waiting, .. } in moves.entrances.iter().filter(|it| !it.edit.is_move) {
            if !self.remove_unless_filled(waiting, new.kind).map_err(at(&new.path))? {
                self.rescue(waiting, &new.path)?;
            }
        }
        self.sync_folders()
    }

    /// False if it is known to have made nothing but temporaries.
    pub fn may_have_moved(&self) -> bool {
        self.progress.as_ref().is_none_or(|it| !it.left.is_empty() || !it.arrived.is_empty())
    }

    /// Drops the record of a commit that has been taken back.
    pub fn forget(&mut self) -> StepResult {
        self.journal.cut(self.frame.start)?;
        Ok(self.journal.sync()?)
    }

    fn take_out_arrivals(&mut self) -> StepResult {
        let moves = self.moves;
        let folders = moves.entrances.iter().filter(|it| it.new.kind == EntryKind::Folder);
        let folders: HashMap<_, _> =
            folders.map(|it| (it.new.path.as_path(), &it.waiting)).collect();
        let occupants: HashMap<_, _> =
            moves.exits.iter().map(|it| (&it.old.path, it.old)).collect();
        for entrance in moves.entrances.iter().rev() {
            let Entrance { new, index, .. } = entrance;
            let has_arrived = self.progress.as_ref().map(|it| it.arrived.contains(index));
            if has_arrived == Some(false) || self.is_out(entrance)? {
                continue;
            }
            let place = self.place_of(&new.path, &folders)?;
            match self.disk.stat(&place).map_err(at(&new.path))? {
                None if has_arrived == Some(true) => {
                    let path = self.shown(&new.path);
                    self.notes
                        .push(format!("Another program has moved or deleted the new {path}."));
                }
                None => {}
                // It never came, and what is there is the entry that it was to replace.
                Some(now)
                    if has_arrived.is_none()
                        && !entrance.edit.is_move
                        && occupants.get(&new.path).is_some_and(|old| {
                            old.kind == now.kind && old.stamp.same_contents(now.stamp)
                        }) => {}
                Some(_) => self.take_out(entrance, &place)?,
            }
        }
        Ok(())
    }

    /// Whether it is under one of its temporary names.
    fn is_out(&mut self, entrance: &Entrance) -> StepResult<bool> {
        if self.exists(&entrance.waiting)? || self.exists(&entrance.back())? {
            return Ok(true);
        }
        match self.moves.exit_of(entrance) {
            Some(exit) => self.holds_successor(exit),
            None => Ok(false),
        }
    }

    /// Whether an old entry's temporary name has the file that was to change places with it.
    fn holds_successor(&mut self, exit: &Exit) -> StepResult<bool> {
        let Some(new) = exit.edit.new.as_ref().filter(|_| exit.is_swap) else { return Ok(false) };
        let Some(now) = self.disk.stat(&exit.aside).map_err(at(&new.path))? else {
            return Ok(false);
        };
        match &self.progress {
            Some(progress) => Ok(!progress.left.contains(&exit.index)),
            None => Ok(now.stamp.inode != exit.old.stamp.inode && self.is_ours(new, &exit.aside)?),
        }
    }

    /// Where a new path is now. After a power cut, an entry may be in a folder that is still waiting.
    fn place_of(&mut self, path: &Path, folders: &HashMap<&Path, &PathBuf>) -> StepResult<PathBuf> {
        for folder in path.ancestors().skip(1) {
            if let Some(waiting) = folders.get(folder)
                && self.exists(waiting)?
            {
                return Ok(waiting.join(path.strip_prefix(folder).unwrap_or(path)));
            }
        }
        Ok(path.to_owned())
    }

    fn is_ours(&mut self, new: &NewEntry, place: &Path) -> StepResult<bool> {
        new.is_at(place, &mut *self.disk).map_err(at(&new.path))
    }

    /// An entry that someone has put work into since stays where it is.
    fn take_out(&mut self, entrance: &Entrance, place: &Path) -> StepResult {
        let Entrance { new, waiting, edit, .. } = entrance;
        let to = match new.kind {
            _ if edit.is_move => Some(waiting.clone()),
            _ if !self.is_ours(new, place)? => None,
            EntryKind::Folder => {
                self.disk.list(place).map_err(at(place))?.is_empty().then(|| waiting.clone())
            }
            _ => self.can_bring_back(entrance)?.then(|| entrance.back()),
        };
        match to {
            Some(to) => self.disk.rename(place, &to).map_err(at(&new.path)),
            None => {
                let (path, id) = (self.shown(&new.path), &self.record.id);
                self.notes
                    .push(format!("{path} stays as it is, and may hold a part of change {id}."));
                Ok(())
            }
        }
    }

    /// A new file is better than none, where the one that it replaced is lost.
    fn can_bring_back(&mut self, entrance: &Entrance) -> StepResult<bool> {
        let Some(exit) = self.moves.exit_of(entrance) else { return Ok(true) };
        let is_saved = |it: &Self| match it.saved[exit.index] {
            Some(saved) => saved.is_intact(it.journal.file()).map_err(at(&exit.old.path)),
            None => Ok(!exit.edit.is_private),
        };
        Ok(self.exists(&exit.aside)? || is_saved(self)?)
    }

    /// Deletes a new file or link that has been taken out, unless it was written to on the way.
    fn remove_taken_out(&mut self, entrance: &Entrance) -> StepResult {
        let (new, back) = (entrance.new, entrance.back());
        if !self.exists(&back)? {
            return Ok(());
        }
        if let Ok((file, _)) = self.disk.open(&back) {
            self.wait_for_writers(&*file);
        }
        if !self.is_ours(new, &back)? {
            return self.rescue(&back, &new.path);
        }
        self.disk.remove(&back, new.kind).map_err(at(&new.path))
    }

    fn bring_back(&mut self, exit: &Exit) -> StepResult {
        let Exit { old, aside, .. } = exit;
        self.remove_unless_filled(&exit.copy(), EntryKind::File).map_err(at(&old.path))?;
        if self.holds_successor(exit)? {
            self.disk.remove(aside, EntryKind::File).map_err(at(&old.path))?;
        }
        let [kept, in_place] = [aside, &old.path].map(|path| self.disk.stat(path));
        match (kept.map_err(at(&old.path))?, in_place.map_err(at(&old.path))?) {
            // Version 1 gave the old file a second name.
            (Some(kept), Some(now)) if now.kind != EntryKind::Folder && kept.stamp == now.stamp => {
                self.disk.remove(aside, kept.kind).map_err(at(&old.path))
            }
            (Some(kept), Some(now))
                if [kept.kind, now.kind] == [EntryKind::Folder; 2]
                    && self.remove_unless_filled(aside, kept.kind).map_err(at(&old.path))? =>
            {
                Ok(())
            }
            (Some(_), _) => self.give_name_back(exit),
            (None, now) => match self.progress.as_ref().map(|it| it.left.contains(&exit.index)) {
                Some(true) => self.restore(exit),
                None if now.is_none() => self.restore(exit),
                _ => Ok(()),
            },
        }
    }

    /// Whether someone has put the same bytes back, as `git checkout` does. They are then synced.
    fn is_back_already(&mut self, Exit { old, index, .. }: &Exit) -> io::Result<bool> {
        let is_alike = |now: EntryMeta| (now.kind, now.stamp.size) == (old.kind, old.stamp.size);
        let Some(saved) = self.saved[*index] else { return Ok(false) };
        if !self.disk.stat(&old.path)?.is_some_and(is_alike) {
            return Ok(false);
        }
        let (file, _) = self.disk.open(&old.path)?;
        if !saved.matches(self.journal.file(), &*file)? {
            return Ok(false);
        }
        file.sync()?;
        self.disk.sync_folder(old.path.parent().unwrap_or(&old.path)).map(|()| true)
    }

    fn give_name_back(&mut self, exit: &Exit) -> StepResult {
        let Exit { old, aside, .. } = exit;
        // In doubt there are two copies.
        if self.is_back_already(exit).unwrap_or(false)
            && self.remove_if_saved(exit).map_err(at(&old.path))?
        {
            return Ok(());
        }
        if let Some(beside) = self.put_back(aside, &old.path).map_err(at(&old.path))? {
            let (path, beside) = (self.shown(&old.path), self.shown(&beside));
            self.notes
                .push(format!("The name {path} has been taken, so what had it is now {beside}."));
        }
        Ok(())
    }

    /// Makes an old entry again whose temporary is gone, as after `git clean`.
    fn restore(&mut self, exit: &Exit) -> StepResult {
        let (old, copy) = (exit.old, exit.copy());
        if exit.edit.is_private {
            return Ok(());
        }
        let made = match old.kind {
            _ if exit.edit.is_move => Err(ErrorKind::InvalidData.into()),
            EntryKind::Folder => {
                let parent = self.make_folder(old.path.parent().unwrap_or(&old.path));
                match parent.and_then(|()| self.disk.create_folder(&old.path, Some(old.attributes)))
                {
                    Err(it)
                        if matches!(
                            it.kind(),
                            ErrorKind::AlreadyExists | ErrorKind::NotADirectory
                        ) => {}
                    made => made.map_err(at(&old.path))?,
                }
                return Ok(());
            }
            _ => self.write_copy(exit, &copy),
        };
        match made {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                self.remove_unless_filled(&copy, EntryKind::File).map_err(at(&old.path))?;
                self.notes.push(format!(
                    "{} is gone: something deleted {}, and history has no sound copy.",
                    self.shown(&old.path),
                    self.shown(&exit.aside),
                ));
                Ok(())
            }
            made => {
                // A power cut can undo the last rename after someone has written to the file. So
                // that rename starts from a name which, unlike the copy's, is never just deleted.
                let folder = copy.parent().unwrap_or(&copy);
                made.and_then(|()| self.disk.rename(&copy, &exit.aside))
                    .and_then(|()| self.disk.sync_folder(folder))
                    .map_err(at(&old.path))?;
                self.give_name_back(exit)
            }
        }
    }

    fn write_copy(&mut self, Exit { old, index, .. }: &Exit, copy: &Path) -> io::Result<()> {
        self.make_folder(copy.parent().unwrap_or(copy))?;
        let Some(saved) = self.saved[*index] else {
            return self
                .disk
                .create_link(copy, old.target.as_deref().ok_or(ErrorKind::InvalidData)?);
        };
        let file = self.disk.create_file(copy, true)?;
        let mut out = file.writer(0);
        io::copy(&mut saved.reader(self.journal.file()), &mut out).and_then(|_| out.flush())?;
        old.attributes.restore(&*file)?;
        file.sync()
    }
}
