//! One append-only file that is both the write-ahead log of a commit and the workspace's history.
//!
//! ```text
//! header   magic | version | phase | settled length | time of first record
//! record   JSON length | saved length | JSON | saved files, end to end | the record's length
//! ```
//!
//! Numbers are 64 bits, little-endian. At most one record lies past the settled length: the commit
//! under way, which has reached the header's phase. A full journal is renamed and a new one begun.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::CommitError;
use crate::change::Landing;
use crate::disk::{Disk, DiskFile};
use crate::edit::Edit;
use crate::{Change, WorkspaceError, readable_size};

const NAME: &str = "history";
const MAGIC: u64 = u64::from_le_bytes(*b"toolyard");
const VERSION: u64 = 1;
const HEADER: u64 = 5 * 8;
const FRAMING: u64 = 3 * 8;

const SEGMENT_SIZE: u64 = 16 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT_SIZE: u64 = 1 << 30;
const KEPT_AGE: Duration = SEGMENT_AGE.saturating_mul(30);

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangeRecord {
    pub id: String,
    pub tool: String,
    pub time: SystemTime,
    pub edits: Vec<Edit>,
    pub diff: String,
}

impl ChangeRecord {
    pub fn is_private(&self) -> bool {
        self.edits.iter().all(|edit| edit.is_private)
    }

    pub fn change(&self, root: Option<&Path>) -> Change {
        let mut change = Change::new(&self.edits, &self.diff, root);
        change.landing =
            Some(Landing { id: self.id.clone(), tool: self.tool.clone(), time: self.time }.into());
        change
    }
}

/// How far the commit under way has come, and so what recovery does with it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Nothing new is in place. Recovery takes it back.
    Preparing,
    /// All that is new is on the disk. Recovery finishes it.
    Attaching,
    /// Attaching failed. Recovery takes it back.
    Reverting,
}

pub(super) struct Journal {
    pub disk: Box<dyn Disk>,
    folder: PathBuf,
    file: Box<dyn DiskFile>,
    pub phase: Phase,
    settled: u64,
    started: u64,
    /// Where the record under way ends.
    end: u64,
}

fn read_numbers<const N: usize>(file: &dyn DiskFile, offset: u64) -> io::Result<[u64; N]> {
    let mut numbers = [[0; 8]; N];
    if file.read_at(numbers.as_flattened_mut(), offset)? < N * 8 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(numbers.map(u64::from_le_bytes))
}

fn since_epoch() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn failed<'a>(verb: &'a str, folder: &'a Path) -> impl FnOnce(io::Error) -> WorkspaceError + 'a {
    move |error| WorkspaceError::io(format!("{verb} the history in {}", folder.display()))(error)
}

impl Journal {
    pub fn exists(disk: &mut dyn Disk, folder: &Path) -> bool {
        disk.stat(&folder.join(NAME)).is_ok_and(|meta| meta.is_some())
    }

    /// Needs no lock, and so may also be true of a commit that is going well.
    pub fn looks_unsettled(disk: &mut dyn Disk, folder: &Path) -> bool {
        let mut check = || -> io::Result<bool> {
            let (file, _) = disk.open(&folder.join(NAME))?;
            let [magic, version, _, settled] = read_numbers(&*file, 0)?;
            Ok([magic, version] == [MAGIC, VERSION] && file.len()? > settled)
        };
        check().unwrap_or(false)
    }

    /// The caller holds the commit lock.
    pub fn open(disk: Box<dyn Disk>, folder: &Path) -> Result<Self, WorkspaceError> {
        Self::read_or_begin(disk, folder).map_err(failed("open", folder))
    }

    fn read_or_begin(mut disk: Box<dyn Disk>, folder: &Path) -> io::Result<Self> {
        let file = disk.open_private(&folder.join(NAME))?;
        let end = file.len()?;
        let (folder, started) = (folder.to_owned(), since_epoch().as_secs());
        let mut journal =
            Self { disk, folder, file, phase: Phase::Preparing, settled: HEADER, started, end };
        if end < HEADER {
            journal.end = HEADER;
            journal.write_header()?;
            journal.disk.sync_folder(&journal.folder)?;
            return Ok(journal);
        }
        let [magic, version, phase, settled, started] = read_numbers(&*journal.file, 0)?;
        let phases = [Phase::Preparing, Phase::Attaching, Phase::Reverting];
        let phase = phases.into_iter().find(|known| *known as u64 == phase);
        let Some(phase) = phase.filter(|_| [magic, version] == [MAGIC, VERSION]) else {
            return Err(io::Error::other(format!(
                "it is damaged, or from a newer toolyard. Upgrade, or delete its `{NAME}` files"
            )));
        };
        Ok(Self { phase, settled: settled.clamp(HEADER, end), started, ..journal })
    }

    fn write_header(&self) -> io::Result<()> {
        let numbers = [MAGIC, VERSION, self.phase as u64, self.settled, self.started];
        self.file.write_at(numbers.map(u64::to_le_bytes).as_flattened(), 0)
    }

    /// The record of an interrupted commit. One that is torn had done nothing yet, and is dropped.
    pub fn pending(&mut self) -> Result<Option<ChangeRecord>, WorkspaceError> {
        let length = self.file.len().map_err(failed("read", &self.folder))?;
        if length == self.settled && self.phase == Phase::Preparing {
            return Ok(None);
        }
        match StoredRecord::read(&*self.file, self.settled, length) {
            Ok(stored) => {
                self.end = stored.end;
                Ok(Some(stored.record))
            }
            Err(error) if error.raw_os_error().is_some() => {
                Err(failed("read", &self.folder)(error))
            }
            Err(_) => self.discard().map(|()| None),
        }
    }

    /// Writes `record`, and the files that it replaces or deletes, as the commit under way.
    pub fn append(&mut self, record: &ChangeRecord) -> Result<(), CommitError> {
        let saved: u64 =
            record.edits.iter().filter_map(Edit::saved).map(|old| old.stamp.size).sum();
        if saved > KEPT_SIZE {
            let (saved, most) = (readable_size(saved), readable_size(KEPT_SIZE));
            return Err(CommitError::Failed(WorkspaceError::Files(format!(
                "the call replaces or deletes {saved}, and history keeps only {most} to undo it with"
            ))));
        }
        let age = since_epoch().saturating_sub(Duration::from_secs(self.started));
        if self.settled > SEGMENT_SIZE || age > SEGMENT_AGE {
            self.rotate().map_err(failed("rotate", &self.folder))?;
        }
        self.write_record(record, saved).inspect_err(|_| _ = self.discard())
    }

    fn write_record(&mut self, record: &ChangeRecord, saved: u64) -> Result<(), CommitError> {
        let failed = |error| failed("write", &self.folder)(error);
        let json = serde_json::to_vec(record).map_err(|error| failed(error.into()))?;
        let length = FRAMING + json.len() as u64 + saved;
        self.end = self.settled + length;
        let mut out = self.file.writer(self.settled);
        let lengths = [json.len() as u64, saved].map(u64::to_le_bytes);
        out.write_all(lengths.as_flattened())
            .and_then(|()| out.write_all(&json))
            .map_err(failed)?;
        let mut disk = self.disk.another();
        for old in record.edits.iter().filter_map(Edit::saved) {
            let action = || format!("keep a copy of {} in history", old.path.display());
            let (file, _) =
                disk.open(&old.path).map_err(|error| WorkspaceError::io(action())(error))?;
            let mut source = file.reader(0).take(old.stamp.size);
            let copied = io::copy(&mut source, &mut out).map_err(failed)?;
            if copied != old.stamp.size {
                return Err(CommitError::Conflict(vec![old.path.clone()]));
            }
        }
        out.write_all(&length.to_le_bytes()).and_then(|()| out.flush()).map_err(failed)?;
        Ok(())
    }

    /// Makes the record and its new phase durable.
    pub fn enter(&mut self, phase: Phase) -> Result<(), WorkspaceError> {
        self.phase = phase;
        let written = self.write_header().and_then(|()| self.file.sync_data());
        written.map_err(failed("write", &self.folder))
    }

    /// Makes the commit under way a part of history. If this is lost, recovery does it again.
    pub fn settle(&mut self) -> Result<(), WorkspaceError> {
        (self.phase, self.settled) = (Phase::Preparing, self.end);
        self.write_header().map_err(failed("write", &self.folder))
    }

    /// Forgets the commit under way.
    pub fn discard(&mut self) -> Result<(), WorkspaceError> {
        self.end = self.settled;
        self.file.set_len(self.end).map_err(failed("write", &self.folder))?;
        self.settle()
    }

    /// The full journals, newest first.
    fn older(&mut self) -> io::Result<Vec<PathBuf>> {
        let entries = self.disk.list(&self.folder)?.into_iter();
        let mut paths: Vec<_> = entries.map(|(name, _)| self.folder.join(name)).collect();
        paths.retain(|path| path.extension().is_some() && path.file_stem() == Some(NAME.as_ref()));
        paths.sort_unstable_by(|a, b| b.cmp(a));
        Ok(paths)
    }

    fn rotate(&mut self) -> io::Result<()> {
        let name = format!("{NAME}.{:020}", since_epoch().as_nanos());
        self.disk.replace(&self.folder.join(NAME), &self.folder.join(name))?;
        *self = Self::read_or_begin(self.disk.another(), &self.folder)?;
        let mut kept = 0;
        for path in self.older()? {
            let Some(meta) = self.disk.stat(&path)? else { continue };
            let age = meta.modified.and_then(|time| time.elapsed().ok());
            if age > Some(KEPT_AGE) || kept > 0 && kept + meta.stamp.size > KEPT_SIZE {
                self.disk.remove(&path, meta.kind)?;
            }
            kept += meta.stamp.size;
        }
        Ok(())
    }

    /// All of history, newest first. It stays readable without the lock.
    pub fn into_segments(mut self) -> Result<Vec<Segment>, WorkspaceError> {
        let older = self.older();
        let open = |path: PathBuf| {
            let (file, meta) = self.disk.open(&path)?;
            Ok(Segment { end: meta.stamp.size, file })
        };
        let older = older.and_then(|paths| paths.into_iter().map(open).collect());
        let mut segments: Vec<_> = older.map_err(failed("read", &self.folder))?;
        segments.insert(0, Segment { file: self.file, end: self.settled });
        Ok(segments)
    }
}

/// One file of settled records.
pub(crate) struct Segment {
    file: Box<dyn DiskFile>,
    end: u64,
}

impl Segment {
    /// Newest first, without those that are too old to keep.
    pub fn records(&self) -> impl Iterator<Item = Result<StoredRecord<'_>, WorkspaceError>> {
        let mut end = self.end;
        let mut previous = move || {
            let last = std::mem::take(&mut end);
            (last > HEADER).then(|| {
                let [length] = read_numbers(&*self.file, last - 8)?;
                let start = last.checked_sub(length).ok_or(io::ErrorKind::InvalidData)?;
                StoredRecord::read(&*self.file, start, last).inspect(|_| end = start)
            })
        };
        let is_stale =
            |stored: &StoredRecord| stored.record.time.elapsed().is_ok_and(|age| age > KEPT_AGE);
        std::iter::from_fn(move || {
            Some(previous()?.map_err(WorkspaceError::io("read the history")))
        })
        .filter(move |stored| !stored.as_ref().is_ok_and(is_stale))
    }
}

/// A record, and where its saved files are.
pub(crate) struct StoredRecord<'a> {
    pub record: ChangeRecord,
    file: &'a dyn DiskFile,
    saved_at: u64,
    end: u64,
}

impl<'a> StoredRecord<'a> {
    fn read(file: &'a dyn DiskFile, start: u64, limit: u64) -> io::Result<Self> {
        let [json_length, saved] = read_numbers(file, start)?;
        let end = [FRAMING, json_length, saved].into_iter().fold(start, u64::saturating_add);
        if end > limit {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut json = vec![0; json_length as usize];
        file.read_at(&mut json, start + 16)?;
        Ok(Self { record: serde_json::from_slice(&json)?, file, saved_at: end - 8 - saved, end })
    }

    /// Reads the saved files from `offset` on.
    pub fn saved(&self, offset: u64) -> impl Read {
        self.file.reader(self.saved_at + offset)
    }
}
