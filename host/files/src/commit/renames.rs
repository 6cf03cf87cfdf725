//! Applies a record's edits as renames, each of which can be taken back.
//!
//! 1. Prepare: write each new entry under a temporary name, and move each old one to such a name.
//! 2. Sync, and note in the journal that attaching has begun.
//! 3. Attach: rename the new and the moved entries into place.
//! 4. Sync, and delete the old entries.
//!
//! Within a phase, which temporary names exist tells how far it came, so any step can be repeated.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::CommitError;
use super::journal::{ChangeRecord, Journal, Phase};
use crate::WorkspaceError;
use crate::defaults::TEMPORARY;
use crate::disk::{Disk, EntryKind};
use crate::edit::{Edit, NewEntry, OldEntry};

/// Past this many files, one sync of the whole disk is quicker than one for each.
const MANY_FILES: usize = 64;

/// An old entry's way out.
struct Exit<'a> {
    old: &'a OldEntry,
    temporary: PathBuf,
    is_move: bool,
    /// The new file will be renamed over it, so that readers never find the name missing.
    is_swap: bool,
}

/// A new or moved entry's way in.
struct Entrance<'a> {
    new: &'a NewEntry,
    temporary: PathBuf,
    is_move: bool,
    /// The file that it replaces, wherever that is.
    old: Option<&'a OldEntry>,
    /// Where that file's second name is, if this is a swap.
    swapped: Option<PathBuf>,
}

pub(super) struct Renames<'a> {
    record: &'a ChangeRecord,
    journal: &'a mut Journal,
    /// Deepest first.
    exits: Vec<Exit<'a>>,
    /// Shallowest first.
    entrances: Vec<Entrance<'a>>,
    syncs_whole_disk: bool,
}

type StepResult = Result<(), CommitError>;

/// Runs one step on `path`. If the path is not as the call found it, that is a conflict.
fn step(path: &Path, work: impl FnOnce() -> io::Result<()>) -> StepResult {
    use ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotADirectory, NotFound};
    work().map_err(|error| match error.kind() {
        AlreadyExists | DirectoryNotEmpty | NotADirectory | NotFound => {
            CommitError::Conflict(vec![path.to_owned()])
        }
        _ => WorkspaceError::io(format!("change {}", path.display()))(error).into(),
    })
}

/// Runs a step if its temporary name exists, or if it does not, as `exists` says.
fn step_if(
    disk: &mut dyn Disk,
    (temporary, exists): (&Path, bool),
    path: &Path,
    work: impl FnOnce(&mut dyn Disk) -> io::Result<()>,
) -> StepResult {
    step(path, || if disk.stat(temporary)?.is_some() == exists { work(disk) } else { Ok(()) })
}

impl<'a> Renames<'a> {
    pub fn new(record: &'a ChangeRecord, journal: &'a mut Journal) -> Self {
        let folders = record.edits.iter().filter(|edit| edit.is_folder());
        let shifting: HashSet<_> = folders.flat_map(Edit::paths).collect();
        let outermost_shifting =
            |path: &'a Path| path.ancestors().filter(|it| shifting.contains(it)).last();
        // Temporary names go in the nearest folder that stays where it is.
        let temporary = |path: &'a Path, index: usize, age: &str| {
            let name = format!("{TEMPORARY}{}-{index}.{age}", record.id);
            outermost_shifting(path).unwrap_or(path).with_file_name(name)
        };
        let (mut exits, mut entrances) = (Vec::new(), Vec::new());
        for (index, edit) in record.edits.iter().enumerate() {
            let (old, is_move) = (edit.old.as_ref(), edit.is_move);
            let is_swap = edit.replaces_in_place() && outermost_shifting(edit.path()).is_none();
            let aside = old.map(|old| temporary(&old.path, index, "old"));
            if let Some(new) = &edit.new {
                let swapped = aside.clone().filter(|_| is_swap);
                let temporary = match &aside {
                    Some(aside) if is_move => aside.clone(),
                    _ => temporary(&new.path, index, "new"),
                };
                entrances.push(Entrance { new, temporary, is_move, old, swapped });
            }
            if let Some((old, temporary)) = old.zip(aside) {
                exits.push(Exit { old, temporary, is_move, is_swap });
            }
        }
        exits.sort_unstable_by(|a, b| b.old.path.cmp(&a.old.path));
        entrances.sort_unstable_by(|a, b| a.new.path.cmp(&b.new.path));
        let syncs_whole_disk = cfg!(target_os = "linux") && entrances.len() > MANY_FILES;
        Self { record, journal, exits, entrances, syncs_whole_disk }
    }

    pub fn run(mut self) -> StepResult {
        let disk = &mut *self.journal.disk.another();
        let Err(error) = self.prepare(disk).and_then(|()| self.attach(disk)) else {
            // The change has landed. What fails from here on, the next commit or start does again.
            if let Err(error) = self.conclude(disk) {
                tracing::warn!("{}", self.unsettled(error));
            }
            return Ok(());
        };
        self.take_back(disk).map_err(|error| self.unsettled(error))?;
        Err(error)
    }

    /// Settles a commit that was interrupted.
    pub fn recover(mut self) -> Result<(), WorkspaceError> {
        let disk = &mut *self.journal.disk.another();
        let attached = (self.journal.phase == Phase::Attaching).then(|| self.attach(disk));
        let is_waiting = |it: &Entrance| matches!(disk.stat(&it.temporary), Ok(Some(_)));
        let settled = match attached {
            Some(Ok(())) => self.conclude(disk),
            // With everything in place, old entries may be gone already, so there is no way back.
            Some(Err(error)) if !self.entrances.iter().any(is_waiting) => Err(error),
            _ => self.take_back(disk),
        };
        settled.map_err(|error| self.unsettled(error))
    }

    fn unsettled(&self, error: CommitError) -> WorkspaceError {
        let cause = match error {
            CommitError::Failed(error) => error.to_string(),
            CommitError::Conflict(paths) => format!("{paths:?} is not as the commit left it"),
        };
        WorkspaceError::Files(format!(
            "change {id} was interrupted and cannot be settled yet: {cause}. Once that is mended, \
             the next start or change settles it. Until then, keep the files `{TEMPORARY}{id}-*`",
            id = self.record.id
        ))
    }

    fn prepare(&mut self, disk: &mut dyn Disk) -> StepResult {
        for entrance in self.entrances.iter().filter(|entrance| !entrance.is_move) {
            step(&entrance.new.path, || entrance.create(disk, !self.syncs_whole_disk))?;
        }
        let mut has_detached = false;
        for Exit { old, temporary, is_move, is_swap } in &self.exits {
            if *is_swap && disk.hard_link(&old.path, temporary).is_ok() {
                continue;
            }
            // The record must be durable before a file leaves its place.
            if !std::mem::replace(&mut has_detached, true) {
                self.journal.enter(Phase::Preparing)?;
            }
            step(&old.path, || {
                if old.kind == EntryKind::Folder && !is_move && !disk.list(&old.path)?.is_empty() {
                    return Err(ErrorKind::DirectoryNotEmpty.into());
                }
                disk.rename(&old.path, temporary)
            })?;
        }
        // A file's own sync has made its name durable too. All else needs its folder's.
        let are_files = self.entrances.iter().all(|entrance| entrance.new.kind == EntryKind::File);
        if has_detached || self.syncs_whole_disk || !are_files {
            self.sync(disk, false)?;
        }
        Ok(self.journal.enter(Phase::Attaching)?)
    }

    fn attach(&self, disk: &mut dyn Disk) -> StepResult {
        for Entrance { new, temporary, old, swapped, .. } in &self.entrances {
            step_if(disk, (temporary, true), &new.path, |disk| {
                // The last look at the old file comes as close to the rename as it can.
                match (old.filter(|_| swapped.is_some()), disk.stat(&new.path)?) {
                    (Some(old), Some(now)) if now.stamp.same_contents(old.stamp) => {
                        disk.replace(temporary, &new.path)
                    }
                    _ => disk.rename(temporary, &new.path),
                }
            })?;
        }
        self.sync(disk, true)
    }

    fn conclude(&mut self, disk: &mut dyn Disk) -> StepResult {
        for Exit { old, temporary, .. } in self.exits.iter().filter(|exit| !exit.is_move) {
            step_if(disk, (temporary, true), &old.path, |disk| disk.remove(temporary, old.kind))?;
        }
        Ok(if self.record.is_private() { self.journal.discard() } else { self.journal.settle() }?)
    }

    fn take_back(&mut self, disk: &mut dyn Disk) -> StepResult {
        if self.journal.phase != Phase::Preparing {
            self.journal.enter(Phase::Reverting)?;
            for entrance in self.entrances.iter().rev() {
                step_if(disk, (&entrance.temporary, false), &entrance.new.path, |disk| {
                    entrance.revert(disk)
                })?;
            }
            self.sync(disk, false)?;
            self.journal.enter(Phase::Preparing)?;
        }
        for exit in self.exits.iter().rev() {
            step_if(disk, (&exit.temporary, true), &exit.old.path, |disk| {
                exit.revert(disk, &self.record.id)
            })?;
        }
        for Entrance { new, temporary, .. } in self.entrances.iter().filter(|it| !it.is_move) {
            step_if(disk, (temporary, true), &new.path, |disk| disk.remove(temporary, new.kind))?;
        }
        self.sync(disk, false)?;
        Ok(self.journal.discard()?)
    }

    /// Syncs the folders that hold temporary names and, once they are `attached`, the new entries.
    fn sync(&self, disk: &mut dyn Disk, attached: bool) -> StepResult {
        let exits = self.exits.iter().map(|exit| &exit.temporary);
        let entrances = self.entrances.iter().map(|entrance| &entrance.temporary);
        let arrivals =
            self.entrances.iter().filter(|_| attached).map(|entrance| &entrance.new.path);
        let folders = exits.chain(entrances).chain(arrivals).filter_map(|path| path.parent());
        let mut synced_disks = HashSet::new();
        for folder in folders.collect::<BTreeSet<_>>() {
            step(folder, || match disk.stat(folder)? {
                Some(meta) if !self.syncs_whole_disk && meta.kind == EntryKind::Folder => {
                    disk.sync_folder(folder)
                }
                Some(meta)
                    if meta.kind == EntryKind::Folder && synced_disks.insert(meta.device) =>
                {
                    disk.sync_whole(folder)
                }
                _ => Ok(()),
            })?;
        }
        Ok(())
    }
}

impl Entrance<'_> {
    fn create(&self, disk: &mut dyn Disk, sync: bool) -> io::Result<()> {
        let Self { new, temporary, .. } = self;
        match (new.kind, &new.target) {
            (_, Some(target)) => return disk.create_link(temporary, target),
            (EntryKind::Folder, _) => return disk.create_folder(temporary, new.attributes),
            _ => {}
        }
        let file = disk.create_file(temporary, new.attributes.is_some())?;
        let mut out = file.writer(0);
        io::copy(&mut new.contents.reader(), &mut out).and_then(|_| out.flush())?;
        if let Some(old) = self.old.and_then(|old| old.open(disk)) {
            file.set_extended_attributes(&old.extended_attributes());
        }
        // The system's own clock for files is too coarse to tell two quick commits apart.
        let dated =
            new.contents.lock().as_ref().filter(|draft| draft.is_dated).map(|draft| draft.modified);
        file.set_modified(dated.unwrap_or_else(std::time::SystemTime::now))?;
        new.attributes.map(|attributes| file.set_attributes(attributes)).transpose()?;
        if sync { file.sync() } else { Ok(()) }
    }

    /// Takes an attached entry out again, unless someone has put work into it since.
    fn revert(&self, disk: &mut dyn Disk) -> io::Result<()> {
        let path = &self.new.path;
        let is_ours = match self.new.kind {
            _ if self.is_move => disk.stat(path)?.is_some(),
            EntryKind::Folder => self.new.is_on_disk(disk)? && disk.list(path)?.is_empty(),
            _ => self.new.is_on_disk(disk)?,
        };
        match &self.swapped {
            Some(old) if is_ours && disk.stat(old)?.is_some() => disk.replace(old, path),
            None if is_ours => disk.rename(path, &self.temporary),
            _ => Ok(()),
        }
    }
}

impl Exit<'_> {
    /// Puts an old entry back or, if its place has been taken or removed since, beside it.
    fn revert(&self, disk: &mut dyn Disk, id: &str) -> io::Result<()> {
        use ErrorKind::{AlreadyExists, NotADirectory, NotFound};
        let Self { old, temporary, .. } = self;
        match disk.rename(temporary, &old.path).map_err(|error| (error.kind(), error)) {
            Err((AlreadyExists, _)) if self.is_swap => disk.remove(temporary, old.kind),
            Err((AlreadyExists | NotADirectory | NotFound, _)) => {
                let name = old.path.file_name().unwrap_or_default().display();
                let beside =
                    temporary.with_file_name(format!("{name}.before-{id}-{}", old.stamp.inode));
                tracing::warn!(
                    "{} is taken, so its old self is now {}",
                    old.path.display(),
                    beside.display()
                );
                disk.rename(temporary, &beside)
            }
            result => result.map_err(|(_, error)| error),
        }
    }
}
