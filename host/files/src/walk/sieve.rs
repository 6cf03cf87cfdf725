//! Tells from its bytes that a file holds none of some strings, so that no guest has to look.

use std::io;
use std::time::{Duration, Instant};

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;

use crate::disk::DiskFile;

/// These two bound what a guest can have the host build. A longer string is known by its start.
const MOST_STRINGS: usize = 256;
const LONGEST_STRING: usize = 32;
/// Small enough to be still in the core's cache when it is searched.
const PIECE: usize = 128 << 10;
/// This much of a file's start tells whether it is binary, as in git.
const BINARY_PROBE: usize = 8000;
/// Some strings take long to rule out in some files. The guest, whose time is limited, gets those.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct Sieve {
    finder: Prefilter,
    /// ASCII is spelled the same in UTF-8 and in the legacy encodings. Nothing else is.
    needs_utf8: bool,
}

pub(super) enum Sifted<'a> {
    /// It is text, and surely holds none of the strings.
    Lacking,
    /// With the whole file, if it was read in one piece.
    MayHold(Option<&'a [u8]>),
}

impl Sieve {
    /// None if every file has to pass.
    pub fn new(strings: &[String]) -> Option<Self> {
        if !(1..=MOST_STRINGS).contains(&strings.len()) || strings.iter().any(String::is_empty) {
            return None;
        }
        let starts = strings.iter().map(|it| &it.as_bytes()[..it.len().min(LONGEST_STRING)]);
        let starts: Vec<_> = starts.collect();
        let finder = Prefilter::new(MatchKind::LeftmostFirst, &starts)?;
        Some(Self { finder, needs_utf8: !starts.iter().all(|start| start.is_ascii()) })
    }

    /// Reads the file into `piece`, bit by bit.
    pub fn sift<'a>(
        &self,
        file: &dyn DiskFile,
        size: usize,
        piece: &'a mut Vec<u8>,
    ) -> io::Result<Sifted<'a>> {
        piece.resize(piece.len().max(size.min(PIECE)), 0);
        let (mut offset, mut valid, mut started) = (0, 0, None);
        loop {
            let wanted = PIECE.min(size - offset);
            let length = file.read_at(&mut piece[..wanted], offset as u64)?;
            let (bytes, is_last) = (&piece[..length], length < wanted || offset + length == size);
            let mut may_hold = offset == 0 && is_binary_or_utf16(bytes)
                || self.finder.find(bytes, (0..length).into()).is_some();
            if self.needs_utf8 && !may_hold {
                let rest = bytes.get(valid - offset..).unwrap_or_default();
                match str::from_utf8(rest) {
                    Ok(_) => valid += rest.len(),
                    Err(cut) if cut.error_len().is_none() && !is_last => valid += cut.valid_up_to(),
                    Err(_) => may_hold = true,
                }
            }
            if may_hold || !is_last && started.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                return Ok(Sifted::MayHold((offset == 0 && is_last).then(|| &piece[..length])));
            }
            if is_last {
                return Ok(Sifted::Lacking);
            }
            // Pieces overlap, so that no string and no character is only ever seen in two parts.
            offset += length - LONGEST_STRING;
        }
    }
}

fn is_binary_or_utf16(start: &[u8]) -> bool {
    matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
        || memchr::memchr(0, &start[..start.len().min(BINARY_PROBE)]).is_some()
}
