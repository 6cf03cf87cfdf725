//! The files that are both the write-ahead log of a commit and the workspace's history.
//!
//! | Name | Holds |
//! |---|---|
//! | `history` | the latest changes. Its last frame may be a commit that is under way |
//! | `history.<time>` | older ones, all settled |
//! | `history.<time>.unsettled` | older ones, and last a commit that recovery had to set aside |

mod format1;
mod frame;
mod fuzz;
mod prune;
mod read;
mod segment;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

pub(crate) use self::format1::upgrade;
use self::frame::HEADER;
pub(crate) use self::frame::{Frame, Phase, SavedFile};
pub use self::fuzz::read_all_history;
pub(crate) use self::prune::{is_complete_since, is_stale, note_pruned, prune};
pub use self::read::Damage;
pub(crate) use self::read::{History, StoredRecord};
pub(crate) use self::segment::Piece;
use self::segment::{FormatVersion, Segment, version_of};
use crate::ReadablePath;
use crate::disk::{Disk, DiskFile};
use crate::record::ChangeRecord;
use crate::{CommitError, WorkspaceError, readable_size};

const CURRENT: &str = "history";
const UNSETTLED: &str = ".unsettled";
const TIME_DIGITS: usize = 20;

const SEGMENT_SIZE: u64 = 16 << 20;
const SEGMENT_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT_SIZE: u64 = 1 << 30;
const KEPT_AGE: Duration = SEGMENT_AGE.saturating_mul(30);

/// A file of history, open for writing. Its user holds the workspace's lock.
pub(crate) struct Journal {
    disk: Box<dyn Disk>,
    segment: Segment,
}

/// The files of history in a state folder.
#[derive(Default)]
pub(crate) struct HistoryFiles {
    pub current: Option<PathBuf>,
    /// Newest first.
    pub older: Vec<PathBuf>,
}

impl HistoryFiles {
    /// Passes over every other name, such as that of a backup.
    pub fn list(disk: &mut dyn Disk, folder: &Path) -> io::Result<Self> {
        let names = match disk.list(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        let mut files = Self::default();
        for name in names.iter().filter_map(|(name, _)| name.to_str()) {
            let time = name.strip_suffix(UNSETTLED).unwrap_or(name).strip_prefix("history.");
            let is_time =
                |it: &str| it.len() == TIME_DIGITS && it.bytes().all(|c| c.is_ascii_digit());
            if name == CURRENT {
                files.current = Some(folder.join(name));
            } else if time.is_some_and(is_time) {
                files.older.push(folder.join(name));
            }
        }
        files.older.sort_unstable_by(|a, b| b.cmp(a));
        Ok(files)
    }

    pub fn set_aside(&self) -> impl Iterator<Item = &PathBuf> {
        self.older.iter().filter(|path| is_set_aside(path))
    }
}

fn is_set_aside(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(UNSETTLED.as_bytes())
}

fn since_epoch() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn failed<'a>(
    verb: &'a str,
    folder: &'a Path,
) -> impl FnOnce(io::Error) -> WorkspaceError + 'a {
    move |error| WorkspaceError::io(format!("{verb} the history in {}", folder.readable()))(error)
}

/// Why a record could not be written.
enum AppendError {
    Journal(io::Error),
    Source(CommitError),
}

impl From<io::Error> for AppendError {
    fn from(error: io::Error) -> Self {
        Self::Journal(error)
    }
}

impl Journal {
    /// The current file, which is begun if there is none. None if it must be upgraded first.
    pub fn current(mut disk: Box<dyn Disk>, folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(CURRENT);
        let file = disk.open_private(&path)?;
        if version_of(&*file)? == FormatVersion::First {
            return Ok(None);
        }
        let mut segment = Segment::read(path, file)?;
        if segment.begun.is_none() && segment.end <= HEADER {
            // Before the header, which tells the next process that this has been done.
            disk.sync_folder(folder)?;
            for parent in folder.ancestors().skip(1) {
                match disk.sync_folder(parent) {
                    // What this user cannot open, toolyard has not made.
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => break,
                    synced => synced?,
                }
            }
            let (salt, begun) = (crate::random()?, since_epoch().as_secs());
            segment.file.write_at(&frame::header(salt, begun), 0)?;
            (segment.salt, segment.begun, segment.end) = (salt, Some(begun), HEADER);
        }
        Ok(Some(Self { disk, segment }))
    }

    pub fn open(mut disk: Box<dyn Disk>, path: &Path) -> io::Result<Self> {
        Ok(Self { segment: Segment::read(path.to_owned(), disk.open_private(path)?)?, disk })
    }

    pub fn file(&self) -> &dyn DiskFile {
        &*self.segment.file
    }

    pub fn path(&self) -> &Path {
        &self.segment.path
    }

    fn folder(&self) -> &Path {
        self.path().parent().expect("a file of history is in a folder")
    }

    pub fn is_set_aside(&self) -> bool {
        is_set_aside(self.path())
    }

    pub fn last(&self) -> io::Result<Option<Piece>> {
        self.segment.last()
    }

    /// None if it is damaged.
    pub fn record(&self, frame: &Frame) -> io::Result<Option<ChangeRecord>> {
        frame.record(self.file())
    }

    /// Whether the next record belongs in a new file. Damage at its end must stay there.
    pub fn is_full(&self, last: Option<&Piece>) -> bool {
        let Segment { begun, end, .. } = self.segment;
        let age = begun.map(|begun| since_epoch().saturating_sub(Duration::from_secs(begun)));
        let is_sound = matches!(last, None | Some(Piece::Whole(_))) && end.is_multiple_of(8);
        !is_sound || end > SEGMENT_SIZE || age.is_none_or(|age| age > SEGMENT_AGE && last.is_some())
    }

    /// Writes `record`, and the files that it replaces or deletes, as the commit under way.
    pub fn append(&mut self, record: &ChangeRecord) -> Result<Frame, CommitError> {
        let saved: Vec<_> = record.saved().collect();
        let size: u64 = saved.iter().map(|old| old.stamp.size).sum();
        if size > KEPT_SIZE {
            let (size, most) = (readable_size(size), readable_size(KEPT_SIZE));
            return Err(CommitError::Failed(WorkspaceError::Files(format!(
                "the call replaces or deletes {size}, and history keeps only {most} to undo it with"
            ))));
        }
        // One of its own, since Windows could not move a folder that the journal's kept open.
        let (mut disk, segment) = (self.disk.another(), &mut self.segment);
        let copy = |index: usize, out: &mut dyn Write| {
            let old = saved[index];
            let conflict = || AppendError::Source(CommitError::Conflict(vec![old.path.clone()]));
            let (file, _) = disk.open(&old.path).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => conflict(),
                _ => {
                    let action = format!("keep a copy of {} in history", old.path.readable());
                    AppendError::Source(WorkspaceError::io(action)(error).into())
                }
            })?;
            let copied = io::copy(&mut file.reader(0).take(old.stamp.size), out)?;
            if copied == old.stamp.size { Ok(()) } else { Err(conflict()) }
        };
        let start = segment.end;
        match Frame::write(&*segment.file, (start, segment.salt, Phase::Writing), record, copy) {
            Ok(frame) => {
                segment.end = frame.end();
                Ok(frame)
            }
            Err(error) => {
                // If this fails too, the phase tells recovery that nothing was done.
                _ = self.cut(start);
                Err(match error {
                    AppendError::Journal(error) => failed("write", self.folder())(error).into(),
                    AppendError::Source(error) => error,
                })
            }
        }
    }

    /// Notes a phase. Only [`Self::sync`] makes it last through a power cut.
    pub fn note(&self, frame: &mut Frame, phase: Phase) -> Result<(), WorkspaceError> {
        frame.write_phase(self.file(), phase).map_err(failed("write", self.folder()))
    }

    pub fn sync(&self) -> Result<(), WorkspaceError> {
        self.file().sync_data().map_err(failed("write", self.folder()))
    }

    /// Forgets all from `start` on.
    pub fn cut(&mut self, start: u64) -> Result<(), WorkspaceError> {
        self.file().set_len(start).map_err(failed("write", self.folder()))?;
        self.segment.end = start;
        Ok(())
    }

    /// Renames the file into the older ones: as settled, or with its last commit set aside.
    pub fn retire(self, is_settled: bool) -> io::Result<()> {
        // The name says which frames are settled, so their phases must not be lost.
        self.file().sync_data()?;
        let (folder, was_set_aside) = (self.folder().to_owned(), self.is_set_aside());
        let Self { mut disk, segment: Segment { path, file, .. } } = self;
        drop(file);
        let retired = if was_set_aside {
            path.with_extension("")
        } else {
            // Never before the newest one, even if the clock has been set back.
            let newest = HistoryFiles::list(&mut *disk, &folder)?.older.into_iter().next();
            let newest =
                newest.and_then(|it| it.file_name()?.to_str()?.split('.').nth(1)?.parse().ok());
            let time = since_epoch().as_nanos().max(newest.map_or(0, |time: u128| time + 1));
            let ending = if is_settled { "" } else { UNSETTLED };
            folder.join(format!("{CURRENT}.{time:0TIME_DIGITS$}{ending}"))
        };
        disk.rename(&path, &retired)?;
        disk.sync_folder(&folder)
    }
}
