//! All of a workspace's settled changes, newest first. Reading them needs no lock.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::segment::{FormatVersion, Segment, version_of};
use super::{Frame, HistoryFiles, KEPT_AGE, Phase, Piece, SavedFile, is_set_aside};
use crate::ReadablePath;
use crate::disk::{Disk, DiskFile};
use crate::record::ChangeRecord;

/// History as it was when this was opened.
pub(crate) struct History {
    /// Each file, and whether its last frame may be a commit that is not settled.
    segments: Vec<Result<(Segment, bool), Damage>>,
}

/// A record, and where its saved files are.
pub(crate) struct StoredRecord<'a> {
    pub record: ChangeRecord,
    pub file: &'a dyn DiskFile,
    frame: Frame,
}

/// A part of history that cannot be read. What is before and after it still can.
#[derive(Clone, Debug)]
pub struct Damage {
    /// The change that was there, if that is known.
    pub id: Option<String>,
    pub file: PathBuf,
    cause: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, cause) = (self.file.readable(), &self.cause);
        match &self.id {
            Some(id) => write!(f, "change {id} is lost from the history in {file}: {cause}"),
            None => write!(f, "a part of the history in {file} is lost: {cause}"),
        }
    }
}

impl StoredRecord<'_> {
    /// For each of its edits, the saved file if it has one.
    pub fn saved_files(&self) -> Vec<Option<SavedFile>> {
        self.frame.saved_files(&self.record)
    }
}

impl History {
    pub fn open(disk: &mut dyn Disk, folder: &Path) -> io::Result<Self> {
        // Before the listing, so that a file which is retired just now is met twice and not missed.
        let current = folder.join(super::CURRENT);
        let mut opened = vec![(disk.open(&current), current, true)];
        for path in HistoryFiles::list(disk, folder)?.older {
            let may_be_unsettled = is_set_aside(&path);
            opened.push((disk.open(&path), path, may_be_unsettled));
        }
        let (mut segments, mut current) = (Vec::new(), None);
        for (index, (opened, path, may_be_unsettled)) in opened.into_iter().enumerate() {
            let read = opened.and_then(|(file, _)| match version_of(&*file)? {
                FormatVersion::First => Err(io::Error::other("it has yet to be upgraded")),
                _ => Segment::read(path.clone(), file),
            });
            match read {
                Ok(segment) if current == Some((segment.salt, segment.begun)) => {}
                Ok(segment) => {
                    current = current.or((index == 0).then_some((segment.salt, segment.begun)));
                    segments.push(Ok((segment, may_be_unsettled)));
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    segments.push(Err(Damage { id: None, file: path, cause: error.to_string() }));
                }
            }
        }
        Ok(Self { segments })
    }

    /// Without those that are too old to keep.
    pub fn records(&self) -> impl Iterator<Item = Result<StoredRecord<'_>, Damage>> {
        let is_kept = |stored: &StoredRecord| {
            !stored.record.is_private()
                && !stored.record.time.elapsed().is_ok_and(|age| age > KEPT_AGE)
        };
        let all = self.segments.iter().flat_map(|segment| {
            let records = segment.iter().flat_map(|(segment, open)| settled(segment, *open));
            records.chain(segment.as_ref().err().cloned().map(Err))
        });
        all.filter(move |stored| stored.as_ref().map_or(true, is_kept))
    }
}

fn settled(
    segment: &Segment,
    may_be_unsettled: bool,
) -> impl Iterator<Item = Result<StoredRecord<'_>, Damage>> {
    let is_under_way = move |index: usize, piece: &io::Result<Piece>| match piece {
        _ if index > 0 || !may_be_unsettled => false,
        Ok(Piece::Whole(frame) | Piece::Cut(frame)) => {
            !matches!(frame.phase, Phase::Landed | Phase::Settled)
        }
        Ok(Piece::Unreadable(_)) | Err(_) => false,
    };
    let damage = |frame: Option<Frame>, cause: String| Damage {
        id: frame.map(|frame| frame.id()),
        file: segment.path.clone(),
        cause,
    };
    let pieces = segment.pieces().enumerate().filter(move |(index, it)| !is_under_way(*index, it));
    pieces.map(move |(_, piece)| match piece.map_err(|error| damage(None, error.to_string()))? {
        Piece::Whole(frame) => match frame.record(&*segment.file) {
            Ok(Some(record)) => Ok(StoredRecord { record, file: &*segment.file, frame }),
            Ok(None) => Err(damage(Some(frame), "its record is damaged".into())),
            Err(error) => Err(damage(Some(frame), error.to_string())),
        },
        Piece::Cut(frame) => Err(damage(Some(frame), "its record is cut short or damaged".into())),
        Piece::Unreadable(bytes) => {
            Err(damage(None, format!("bytes {} to {} are damaged", bytes.start, bytes.end)))
        }
    })
}
