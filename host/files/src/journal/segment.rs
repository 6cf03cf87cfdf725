//! Reading one file of history, past whatever damage it has.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use super::frame::{Frame, HEAD, HEADER, MAGIC, MARK, VERSION, checksum, read_numbers};
use crate::disk::DiskFile;

const SEARCH_CHUNK: usize = 256 << 10;

pub(crate) struct Segment {
    pub path: PathBuf,
    pub file: Box<dyn DiskFile>,
    pub(super) salt: u64,
    /// In seconds since 1970. None if its header is damaged.
    pub(super) begun: Option<u64>,
    pub(super) end: u64,
}

/// A stretch of a file of history.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Whole(Frame),
    /// A frame whose end is missing or damaged.
    Cut(Frame),
    Unreadable(Range<u64>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FormatVersion {
    First,
    /// Or damaged.
    Current,
    Newer,
}

pub(super) fn version_of(file: &dyn DiskFile) -> io::Result<FormatVersion> {
    let Some([MAGIC, version, salt, begun, sum]) = read_numbers(file, 0)? else {
        return Ok(FormatVersion::Current);
    };
    // Damage to the version alone must not pass for another format.
    Ok(match version {
        _ if sum == checksum(&[MAGIC, VERSION, salt, begun]) => FormatVersion::Current,
        1 => FormatVersion::First,
        3..256 if Frame::at(file, HEADER, None)?.is_none() => FormatVersion::Newer,
        _ => FormatVersion::Current,
    })
}

impl Segment {
    pub(super) fn read(path: PathBuf, file: Box<dyn DiskFile>) -> io::Result<Self> {
        if version_of(&*file)? == FormatVersion::Newer {
            return Err(io::Error::other("it is from a newer toolyard: upgrade this one"));
        }
        let mut segment = Self { path, end: file.len()?, file, salt: 0, begun: None };
        match read_numbers(&*segment.file, 0)? {
            Some([_, _, salt, begun, sum]) if sum == checksum(&[MAGIC, VERSION, salt, begun]) => {
                (segment.salt, segment.begun) = (salt, Some(begun));
            }
            _ => segment.salt = segment.search(0, segment.end, None)?.map_or(0, |it| it.salt),
        }
        Ok(segment)
    }

    /// Newest first. It reads no more than is asked for, unless it meets damage.
    pub fn pieces(&self) -> impl Iterator<Item = io::Result<Piece>> + '_ {
        let (mut end, mut scanned) = (self.end, Vec::new());
        std::iter::from_fn(move || {
            if end <= HEADER {
                return scanned.pop().map(Ok);
            }
            let rest = std::mem::take(&mut end);
            match Frame::before(&*self.file, rest, self.salt) {
                Ok(Some(frame)) => {
                    end = frame.start;
                    Some(Ok(Piece::Whole(frame)))
                }
                Ok(None) => self.scan(rest, &mut scanned).map(|()| scanned.pop()).transpose(),
                Err(error) => Some(Err(error)),
            }
        })
    }

    pub(super) fn last(&self) -> io::Result<Option<Piece>> {
        self.pieces().next().transpose()
    }

    /// All the pieces that start before `end`, oldest first.
    fn scan(&self, end: u64, pieces: &mut Vec<Piece>) -> io::Result<()> {
        let (file, salt) = (&*self.file, Some(self.salt));
        let next_from =
            |from| Ok::<_, io::Error>(self.search(from, end, salt)?.map_or(end, |it| it.start));
        // A file that has lost a part of its header has its first frame early.
        let mut at = if self.begun.is_some() { HEADER } else { next_from(0)?.min(HEADER) };
        while at < end {
            let (piece, next) = match Frame::at(file, at, salt)? {
                Some(frame) if frame.end() <= end && frame.is_whole(file)? => {
                    (Piece::Whole(frame), frame.end())
                }
                Some(frame) => (Piece::Cut(frame), next_from(at + HEAD)?),
                None => next_from(at + 1).map(|next| (Piece::Unreadable(at..next), next))?,
            };
            pieces.push(piece);
            at = next;
        }
        Ok(())
    }

    /// The first frame that starts from `from` on, and before `end`.
    fn search(&self, mut from: u64, end: u64, salt: Option<u64>) -> io::Result<Option<Frame>> {
        let mark = MARK.to_le_bytes();
        while from < end {
            let chunk = self.file.read_vec(SEARCH_CHUNK + mark.len(), from)?;
            let starts = memchr::memmem::find_iter(&chunk, &mark).map(|at| from + at as u64);
            for start in starts.take_while(|start| *start < end) {
                if let Some(frame) = Frame::at(&*self.file, start, salt)? {
                    return Ok(Some(frame));
                }
            }
            from += SEARCH_CHUNK as u64;
        }
        Ok(None)
    }
}
