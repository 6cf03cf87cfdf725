//! Version 2 of the history format. Numbers are 64 bits and checksums are CRC-32, all little-endian.
//!
//! ```text
//! file     header | frame | frame | …
//! header   "toolyard" | version | salt | when it was begun | checksum
//! frame    head | phase | JSON | saved files | a 32-bit checksum for each | padding | length | salt
//! head     "tyrecord" | salt | id | JSON length | saved length | files | JSON checksum | checksum
//! ```
//!
//! Only a frame's phase is ever overwritten. Frames start at multiples of eight, so that it lies
//! within one sector. The salt is random for each file: a saved file may itself be a history, and
//! its frames must not be taken for this one's when a reader searches past damage.

use std::io::{self, Read, Write};

use crate::disk::DiskFile;
use crate::record::ChangeRecord;

pub(super) const MAGIC: u64 = u64::from_le_bytes(*b"toolyard");
pub(super) const VERSION: u64 = 2;
pub(super) const HEADER: u64 = 5 * 8;
pub(super) const MARK: u64 = u64::from_le_bytes(*b"tyrecord");
const PHASE_AT: u64 = 8 * 8;
pub(super) const HEAD: u64 = PHASE_AT + 8;
const TRAILER: u64 = 2 * 8;

/// How far a commit has come, and so what recovery does with it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u64)]
pub(crate) enum Phase {
    /// The record is being written, and the workspace is untouched.
    Writing = u64::from_le_bytes(*b"writing."),
    /// Old entries are leaving, and nothing new is in place.
    Detaching = u64::from_le_bytes(*b"detach.."),
    /// New entries are arriving.
    Attaching = u64::from_le_bytes(*b"attach.."),
    /// It has landed unless a temporary file is left. A change of one file needs no other phase.
    Unmarked = u64::from_le_bytes(*b"unmarked"),
    /// All is in place, and the old entries may go.
    Landed = u64::from_le_bytes(*b"landed.."),
    Settled = u64::from_le_bytes(*b"settled."),
}

impl Phase {
    /// Where the word is damaged, only the workspace can tell.
    fn of(word: u64) -> Self {
        let all = [Self::Writing, Self::Detaching, Self::Attaching, Self::Landed, Self::Settled];
        all.into_iter().find(|phase| *phase as u64 == word).unwrap_or(Self::Unmarked)
    }
}

/// Where a record lies in its file, from a head whose checksum is right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub start: u64,
    pub phase: Phase,
    pub(super) salt: u64,
    id: u64,
    json_len: u64,
    saved_len: u64,
    files: u64,
    json_sum: u64,
}

pub(super) fn read_numbers<const N: usize>(
    file: &dyn DiskFile,
    offset: u64,
) -> io::Result<Option<[u64; N]>> {
    let mut numbers = [[0; 8]; N];
    let is_whole = file.read_at(numbers.as_flattened_mut(), offset)? == N * 8;
    Ok(is_whole.then(|| numbers.map(u64::from_le_bytes)))
}

pub(super) fn bytes_of(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub(super) fn checksum(numbers: &[u64]) -> u64 {
    crc32fast::hash(&bytes_of(numbers)).into()
}

pub(super) fn header(salt: u64, begun: u64) -> Vec<u8> {
    let numbers = [MAGIC, VERSION, salt, begun];
    [bytes_of(&numbers), bytes_of(&[checksum(&numbers)])].concat()
}

impl Frame {
    /// Writes a whole frame at `start`. `copy` writes the saved file of each number in turn, and
    /// must give exactly the size that the record has for it.
    pub(super) fn write<E: From<io::Error>>(
        file: &dyn DiskFile,
        (start, salt, phase): (u64, u64, Phase),
        record: &ChangeRecord,
        mut copy: impl FnMut(usize, &mut dyn Write) -> Result<(), E>,
    ) -> Result<Self, E> {
        let json = serde_json::to_vec(record).map_err(io::Error::from)?;
        let frame = Self {
            start,
            phase,
            salt,
            id: u64::from_str_radix(&record.id, 16).map_err(io::Error::other)?,
            json_len: json.len() as u64,
            saved_len: record.saved().map(|old| old.stamp.size).sum(),
            files: record.saved().count() as u64,
            json_sum: crc32fast::hash(&json).into(),
        };
        let Self { id, json_len, saved_len, files, json_sum, .. } = frame;
        let head = [MARK, salt, id, json_len, saved_len, files, json_sum];
        let mut out = file.writer(start);
        out.write_all(&bytes_of(&head))?;
        out.write_all(&bytes_of(&[checksum(&head), phase as u64]))?;
        out.write_all(&json)?;
        let mut end = Vec::new();
        for index in 0..files as usize {
            let mut summed = Summed { inner: &mut out, sum: crc32fast::Hasher::new() };
            copy(index, &mut summed)?;
            end.extend(summed.sum.finalize().to_le_bytes());
        }
        end.resize((frame.end() - TRAILER - frame.sums_at()) as usize, 0);
        end.extend(bytes_of(&[frame.end() - start, salt]));
        out.write_all(&end)?;
        out.flush()?;
        Ok(frame)
    }

    /// The frame that starts at `start`, which may be cut short. Any salt will do if none is given.
    pub(super) fn at(
        file: &dyn DiskFile,
        start: u64,
        salt: Option<u64>,
    ) -> io::Result<Option<Self>> {
        let Some(numbers @ [mark, own_salt, id, json_len, saved_len, files, json_sum, sum, phase]) =
            read_numbers(file, start)?
        else {
            return Ok(None);
        };
        let is_ours = mark == MARK && salt.is_none_or(|salt| salt == own_salt);
        let is_sound = sum == checksum(&numbers[..7]) && (json_len | saved_len | files) >> 48 == 0;
        let (salt, phase) = (own_salt, Phase::of(phase));
        let frame = Self { start, phase, salt, id, json_len, saved_len, files, json_sum };
        Ok((is_ours && is_sound).then_some(frame))
    }

    /// The whole frame that ends at `end`.
    pub(super) fn before(file: &dyn DiskFile, end: u64, salt: u64) -> io::Result<Option<Self>> {
        let Some(trailer) = end.checked_sub(TRAILER) else { return Ok(None) };
        let Some([length, found]) = read_numbers(file, trailer)? else { return Ok(None) };
        let Some(start) = end.checked_sub(length).filter(|_| found == salt) else {
            return Ok(None);
        };
        Ok(Self::at(file, start, Some(salt))?.filter(|frame| frame.end() == end))
    }

    /// Whether its trailer is where its head says.
    pub(super) fn is_whole(&self, file: &dyn DiskFile) -> io::Result<bool> {
        let trailer = read_numbers(file, self.end() - TRAILER)?;
        Ok(trailer == Some([self.end() - self.start, self.salt]))
    }

    pub fn id(&self) -> String {
        format!("{:010x}", self.id)
    }

    fn saved_at(&self) -> u64 {
        self.start + HEAD + self.json_len
    }

    fn sums_at(&self) -> u64 {
        self.saved_at() + self.saved_len
    }

    pub(super) fn end(&self) -> u64 {
        let length = self.sums_at() + 4 * self.files - self.start;
        self.start + length.next_multiple_of(8) + TRAILER
    }

    /// None if it is damaged.
    pub(super) fn record(&self, file: &dyn DiskFile) -> io::Result<Option<ChangeRecord>> {
        if self.saved_at() > file.len()? {
            return Ok(None);
        }
        let json = file.read_vec(self.json_len as usize, self.start + HEAD)?;
        if u64::from(crc32fast::hash(&json)) != self.json_sum {
            return Ok(None);
        }
        let record = serde_json::from_slice::<ChangeRecord>(&json).ok();
        let fits = |record: &ChangeRecord| {
            let total = record.saved().try_fold(0, |sum, old| old.stamp.size.checked_add(sum));
            total == Some(self.saved_len) && record.edits.iter().all(|it| it.paths().count() > 0)
        };
        Ok(record.filter(fits))
    }

    pub(super) fn write_phase(&mut self, file: &dyn DiskFile, phase: Phase) -> io::Result<()> {
        file.write_at(&(phase as u64).to_le_bytes(), self.start + PHASE_AT)?;
        self.phase = phase;
        Ok(())
    }

    /// For each of the record's edits, its saved file if it has one.
    pub fn saved_files(&self, record: &ChangeRecord) -> Vec<Option<SavedFile>> {
        let (mut at, mut sum_at) = (self.saved_at(), self.sums_at());
        let next = |edit: &crate::edit::Edit| {
            let file = SavedFile { at, len: edit.saved()?.stamp.size, sum_at };
            (at, sum_at) = (at + file.len, sum_at + 4);
            Some(file)
        };
        record.edits.iter().map(next).collect()
    }
}

/// Where history has the old bytes of one file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SavedFile {
    at: u64,
    pub len: u64,
    sum_at: u64,
}

impl SavedFile {
    /// Gives the bytes. If they are damaged, it fails with `InvalidData` in place of the last ones.
    pub fn reader(self, history: &dyn DiskFile) -> impl Read + '_ {
        let mut sum = crc32fast::Hasher::new();
        crate::disk::OffsetReader::new(move |buffer: &mut [u8], done| {
            let wanted = (self.len - done).min(buffer.len() as u64) as usize;
            let count = history.read_at(&mut buffer[..wanted], self.at + done)?;
            sum.update(&buffer[..count]);
            let is_last = count > 0 && done + count as u64 == self.len;
            let is_wrong = || {
                let stored = history.read_vec(4, self.sum_at)?;
                io::Result::Ok(stored != sum.clone().finalize().to_le_bytes())
            };
            if count < wanted || is_last && is_wrong()? {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidData,
                    "its saved copy is damaged",
                ));
            }
            Ok(count)
        })
    }

    pub fn is_intact(self, history: &dyn DiskFile) -> io::Result<bool> {
        match io::copy(&mut self.reader(history), &mut io::sink()) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(false),
            copied => copied.map(|_| true),
        }
    }

    /// Whether history holds, undamaged, exactly the bytes that `file` starts with.
    pub fn matches(self, history: &dyn DiskFile, file: &dyn DiskFile) -> io::Result<bool> {
        let (mut saved, mut done) = (self.reader(history), 0);
        let mut buffer = vec![0; self.len.min(64 << 10) as usize];
        while done < self.len {
            let count = match saved.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => return Ok(false),
                read => read?,
            };
            if file.read_vec(count, done)? != buffer[..count] {
                return Ok(false);
            }
            done += count as u64;
        }
        Ok(true)
    }
}

struct Summed<W> {
    inner: W,
    sum: crc32fast::Hasher,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.sum.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
