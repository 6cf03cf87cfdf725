//! Settles a commit whose process died, or sets it aside where that cannot be done yet.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::locks::FolderLocks;
use super::mover::{Mover, StepResult, at};
use super::moves::Moves;
use super::set_aside::UnsettledCommit;
use crate::ReadablePath;
use crate::defaults::TEMPORARY;
use crate::disk::{Disk, EntryKind};
use crate::journal::{self, Frame, History, HistoryFiles, Journal, Phase, Piece, failed};
use crate::record::ChangeRecord;
use crate::{Workspace, WorkspaceError};

/// Why a commit stays unsettled, to complete "cannot be settled yet: …".
type Obstacle = String;

impl Workspace {
    /// Settles what an interrupted commit has left, and prunes old history. It never fails, and
    /// never waits: what it gives are warnings for the user.
    pub fn recover(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Err(error) = self.try_recover(&mut notes) {
            notes.push(format!("{error}. Reading works, but changing files may not."));
        }
        notes
    }

    fn try_recover(&self, notes: &mut Vec<String>) -> Result<(), WorkspaceError> {
        let files = self.history_files()?;
        if files.current.is_none() && files.older.is_empty() {
            return Ok(());
        }
        // Whoever holds the lock is alive, and has settled everything first.
        let Some(locks) = self.try_lock([])? else { return Ok(()) };
        if journal::is_stale(&mut *self.disk(), &files) {
            journal::prune(&mut *self.disk(), &self.0.state)
                .map_err(failed("prune", &self.0.state))?;
        }
        self.upgrade(&self.history_files()?)?;
        self.settled_journal(&locks, notes)?;
        let unsettled = self.retry_set_aside(&locks, |_| true, notes)?;
        notes.extend(unsettled.iter().map(UnsettledCommit::to_string));
        Ok(())
    }

    /// History as it is now. This never waits for a commit that is under way.
    pub(crate) fn history(&self) -> Result<History, WorkspaceError> {
        let (folder, mut notes) = (&self.0.state, Vec::new());
        if self.history_files()?.current.is_some()
            && let Ok(Some(locks)) = self.try_lock([])
            && let Err(error) = self.settled_journal(&locks, &mut notes)
        {
            notes.push(error.to_string());
        }
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        History::open(&mut *self.disk(), folder).map_err(failed("read", folder))
    }

    pub(super) fn history_files(&self) -> Result<HistoryFiles, WorkspaceError> {
        HistoryFiles::list(&mut *self.disk(), &self.0.state).map_err(failed("read", &self.0.state))
    }

    /// The current journal, with no commit under way and room for the next.
    pub(crate) fn settled_journal(
        &self,
        _: &FolderLocks,
        notes: &mut Vec<String>,
    ) -> Result<Journal, WorkspaceError> {
        let folder = &self.0.state;
        loop {
            let Some(mut journal) =
                Journal::current(self.disk(), folder).map_err(failed("open", folder))?
            else {
                self.upgrade(&self.history_files()?)?;
                continue;
            };
            let last = journal.last().map_err(failed("read", folder))?;
            let is_settled = match self.settle(&mut journal, last.as_ref(), notes) {
                Ok(true) => continue,
                Ok(false) if !journal.is_full(last.as_ref()) => return Ok(journal),
                settled => settled.is_ok(),
            };
            journal.retire(is_settled).map_err(failed("rotate", folder))?;
            self.prune_everywhere();
        }
    }

    fn upgrade(&self, files: &HistoryFiles) -> Result<(), WorkspaceError> {
        let mut lock = None;
        let ready = || {
            if lock.is_none() {
                lock = Some(self.lock_out_version_1()?);
            }
            Ok(())
        };
        let finish = |record: &ChangeRecord| self.finish_version_1(record);
        journal::upgrade(&mut *self.disk(), files, ready, finish)
            .map_err(failed("upgrade", &self.0.state))
    }

    /// Attaches the rest of a commit that version 1 had begun to attach. False if it must go back.
    fn finish_version_1(&self, record: &ChangeRecord) -> io::Result<bool> {
        let (disk, moves) = (&mut *self.disk(), Moves::of(record));
        if absent_folder(disk, record, &moves, false)?.is_some() {
            return Ok(false);
        }
        for entrance in &moves.entrances {
            let path = &entrance.new.path;
            let exit = moves.exit_of(entrance).filter(|exit| exit.is_swap);
            let now = disk.stat(path)?;
            let replaces =
                exit.zip(now).filter(|(exit, now)| now.stamp.same_contents(exit.old.stamp));
            let attached = match (disk.stat(&entrance.waiting)?, replaces) {
                (None, None) => Ok(()),
                (Some(_), None) => disk.rename(&entrance.waiting, path),
                // The old file has its second name, so this loses nothing.
                (Some(_), Some((exit, _))) if disk.stat(&exit.aside)?.is_some() => {
                    disk.replace(&entrance.waiting, path)
                }
                _ => return Ok(false),
            };
            if attached.is_err() {
                return Ok(false);
            }
        }
        moves.folders().into_iter().for_each(|folder| _ = disk.sync_folder(folder));
        Ok(true)
    }

    /// Settles the journal's last piece. False if there was nothing to do.
    pub(super) fn settle(
        &self,
        journal: &mut Journal,
        last: Option<&Piece>,
        notes: &mut Vec<String>,
    ) -> Result<bool, Obstacle> {
        let said = |error: WorkspaceError| error.to_string();
        let mut frame = match last {
            None => return Ok(false),
            Some(Piece::Unreadable(bytes)) => {
                let mut first = journal.file().reader(bytes.start).take(bytes.end - bytes.start);
                let mut written = Vec::new();
                first
                    .by_ref()
                    .take(1 << 20)
                    .read_to_end(&mut written)
                    .map_err(|it| it.to_string())?;
                self.require_no_temporaries("")?;
                // A power cut can leave a file longer than what had reached the disk.
                let is_blank = first.limit() == 0 && written.iter().all(|byte| *byte == 0);
                drop(first);
                return is_blank
                    .then(|| journal.cut(bytes.start))
                    .transpose()
                    .map(|_| is_blank)
                    .map_err(said);
            }
            Some(Piece::Whole(frame) | Piece::Cut(frame)) => *frame,
        };
        let record = match frame.phase {
            Phase::Settled => return Ok(false),
            Phase::Writing => return journal.cut(frame.start).map(|()| true).map_err(said),
            _ => journal.record(&frame).map_err(|error| error.to_string())?,
        };
        let id = frame.id();
        if record.is_none() || matches!(last, Some(Piece::Cut(_))) {
            let file = journal.path().readable();
            notes.push(format!("The record of the interrupted change {id} in {file} is damaged."));
        }
        let Some(record) = record else {
            self.require_no_temporaries(&id)?;
            // It stays as damage: its saved files may be the only copies.
            return journal.note(&mut frame, Phase::Settled).map(|()| true).map_err(said);
        };
        self.settle_record(journal, frame, &record, notes).map(|()| true)
    }

    fn settle_record(
        &self,
        journal: &mut Journal,
        frame: Frame,
        record: &ChangeRecord,
        notes: &mut Vec<String>,
    ) -> Result<(), Obstacle> {
        let moves = Moves::of(record);
        let absent = absent_folder(&mut *self.disk(), record, &moves, journal.is_set_aside());
        if let Some(folder) = absent.map_err(|error| error.to_string())? {
            return Err(format!(
                "{} is missing, or not the folder that it was. Is it mounted?",
                folder.readable()
            ));
        }
        let mut mover = Mover::new(self, journal, frame, record, &moves);
        let settled = mover.recover();
        notes.append(&mut mover.notes);
        settled.map_err(|error| error.to_string())
    }

    /// With a damaged record, nothing tells where temporaries came from.
    fn require_no_temporaries(&self, id: &str) -> Result<(), Obstacle> {
        match &self.find_temporaries(id)[..] {
            [] => Ok(()),
            [first, ..] => Err(format!(
                "its record is damaged, and files that it had moved aside are left, such as {}",
                self.shown(first).readable()
            )),
        }
    }

    /// Searches the whole workspace for the temporaries of the changes whose ids start with `id`.
    pub(super) fn find_temporaries(&self, id: &str) -> Vec<PathBuf> {
        let (mut disk, start) = (self.disk(), format!("{TEMPORARY}{id}"));
        let (mut found, mut folders) =
            (Vec::new(), Vec::from_iter(self.root().map(Path::to_owned)));
        while let Some(folder) = folders.pop() {
            for (name, kind) in disk.list(&folder).unwrap_or_default() {
                if name.to_string_lossy().starts_with(&start) {
                    found.push(folder.join(name));
                } else if kind == EntryKind::Folder {
                    folders.push(folder.join(name));
                }
            }
        }
        found.sort();
        found
    }

    /// Also prunes the workspaces that nobody opens any more.
    fn prune_everywhere(&self) {
        let (mut disk, own) = (self.disk(), &self.0.state);
        _ = journal::prune(&mut *disk, own);
        let all = own.parent().unwrap_or(own);
        for (name, _) in disk.list(all).unwrap_or_default() {
            let folder = all.join(&name);
            let is_stale = HistoryFiles::list(&mut *disk, &folder)
                .is_ok_and(|files| journal::is_stale(&mut *disk, &files));
            if is_stale && let Ok(Some(_lock)) = self.try_lock_state(&folder) {
                _ = journal::prune(&mut *disk, &folder);
            }
        }
    }
}

impl Mover<'_> {
    fn recover(&mut self) -> StepResult {
        // The phase that is acted on must outlast a power cut.
        self.journal.sync()?;
        let has_landed = match self.frame.phase {
            Phase::Unmarked => self.shows_landing()?,
            phase => phase == Phase::Landed,
        };
        let id = &self.record.id;
        if has_landed {
            self.sync_folders()?;
            self.clean_up()?;
            tracing::warn!("Change {id} was interrupted, and has landed whole.");
            return Ok(());
        }
        let was_direct = self.frame.phase == Phase::Unmarked && self.moves.single_move().is_some();
        if !was_direct {
            self.take_back()?;
        }
        self.forget()?;
        let advice = match !was_direct && self.record.edits.iter().any(|edit| edit.is_move) {
            true => " It was moving files: check them, if you have deleted or cleaned since.",
            false => "",
        };
        tracing::warn!("Change {id} was interrupted, and has been taken back.{advice}");
        Ok(())
    }

    /// In doubt it has landed: that keeps the record, and with it the old bytes.
    fn shows_landing(&mut self) -> StepResult<bool> {
        let moves = self.moves;
        for temporary in moves.temporaries() {
            if self.exists(&temporary)? {
                return Ok(false);
            }
        }
        if let Some((from, to)) = moves.single_move() {
            let source = self.disk.stat(&from.old.path).map_err(at(&from.old.path))?;
            return match source {
                Some(now) if now.stamp.inode == from.old.stamp.inode => Ok(false),
                Some(_) => self.exists(&to.new.path),
                None => Ok(true),
            };
        }
        let Some(only) = moves.single_step() else { return Ok(true) };
        let now = self.disk.stat(&only.new.path).map_err(at(&only.new.path))?;
        Ok(match &only.edit.old {
            Some(old) => !now.is_some_and(|now| now.stamp.same_contents(old.stamp)),
            None => now.is_some(),
        })
    }
}

/// A folder of the commit that seems to be on a disk which is not mounted. Once a commit
/// `is_set_aside`, files may have been written into the mount point.
fn absent_folder(
    disk: &mut dyn Disk,
    record: &ChangeRecord,
    moves: &Moves,
    is_set_aside: bool,
) -> io::Result<Option<PathBuf>> {
    let own = format!("{TEMPORARY}{}", record.id);
    for anchor in moves.anchors() {
        let known = record.anchors.binary_search_by(|it| it.path.as_path().cmp(anchor));
        let inode = known.ok().map(|index| record.anchors[index].inode);
        let now = disk.stat(anchor)?.map(|meta| meta.stamp.inode);
        if now.is_some() && (now == inode || inode.is_none() && moves.exits.is_empty()) {
            continue;
        }
        let names =
            anchor.ancestors().find_map(|folder| disk.list(folder).ok()).unwrap_or_default();
        let has_temporaries =
            names.iter().any(|(name, _)| name.to_string_lossy().starts_with(&own));
        if names.is_empty() || is_set_aside && inode.is_some() && !has_temporaries {
            return Ok(Some(anchor.to_owned()));
        }
    }
    Ok(None)
}
