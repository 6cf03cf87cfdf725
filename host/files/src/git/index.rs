//! Reads git's index, in versions 2 to 4.

use std::ops::Range;

use sha1::{Digest as _, Sha1};
use sha2::Sha256;

/// Before an entry's object id: its file's times, inode, mode, owner and size.
const STAT: usize = 40;
const MODE: Range<usize> = 24..28;
const ASSUME_UNCHANGED: u8 = 0x80;
const EXTENDED: u8 = 0x40;

/// The files that git tracks.
pub struct GitIndex {
    bytes: Vec<u8>,
    id_len: usize,
    /// Sorted by path.
    entries: Vec<IndexEntry>,
}

struct IndexEntry {
    path: Vec<u8>,
    start: usize,
    flags: Range<usize>,
}

impl GitIndex {
    /// None if it is damaged, or split over two files.
    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        // Only the repository's configuration says which hash it uses, but just one will fit.
        let (id_len, entries) =
            [20, 32].into_iter().find_map(|len| Some((len, entries(&bytes, len)?)))?;
        Some(Self { bytes, id_len, entries })
    }

    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|entry| &entry.path[..])
    }

    /// Whether it has this path, or one below it.
    pub fn tracks(&self, path: &[u8]) -> bool {
        let from = |start: &[u8]| {
            let place = self.entries.partition_point(|entry| &entry.path[..] < start);
            self.entries.get(place).map(|entry| &entry.path[..])
        };
        let folder = [path, b"/"].concat();
        from(path) == Some(path) || from(&folder).is_some_and(|next| next.starts_with(&folder))
    }

    /// What it says, without the times and inodes that `git status` renews.
    pub fn meaning(&self) -> Vec<u8> {
        let mut meaning = Vec::with_capacity(self.bytes.len());
        for IndexEntry { path, start, flags } in &self.entries {
            let id_and_flags = &self.bytes[start + STAT..flags.end];
            for part in [&self.bytes[*start..][MODE], id_and_flags, path, b"\0"] {
                meaning.extend_from_slice(part);
            }
        }
        meaning
    }

    pub fn is_assumed_unchanged(&self, path: &[u8]) -> bool {
        let found = self.entries.binary_search_by(|entry| entry.path[..].cmp(path));
        found.is_ok_and(|place| self.bytes[self.entries[place].flags.start] & ASSUME_UNCHANGED != 0)
    }

    /// The file, with "assume unchanged" set as `wanted` says for each path that it has a say on.
    pub fn assuming_unchanged(mut self, wanted: impl Fn(&[u8]) -> Option<bool>) -> Vec<u8> {
        let mut is_changed = false;
        for entry in &self.entries {
            let flags = &mut self.bytes[entry.flags.start];
            if wanted(&entry.path).is_some_and(|on| on != (*flags & ASSUME_UNCHANGED != 0)) {
                *flags ^= ASSUME_UNCHANGED;
                is_changed = true;
            }
        }
        if is_changed {
            self.bytes.truncate(self.bytes.len() - self.id_len);
            match self.id_len {
                20 => self.bytes.extend(Sha1::digest(&self.bytes)),
                _ => self.bytes.extend(Sha256::digest(&self.bytes)),
            }
        }
        self.bytes
    }
}

fn entries(bytes: &[u8], id_len: usize) -> Option<Vec<IndexEntry>> {
    let bytes = &bytes[..bytes.len().checked_sub(id_len)?];
    let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let version = number(4).filter(|it| bytes.starts_with(b"DIRC") && (2..=4).contains(it))?;
    let (mut entries, mut at) = (Vec::<IndexEntry>::new(), 12);
    for _ in 0..number(8)? {
        let (start, flags) = (at, at + STAT + id_len);
        at = flags + if bytes.get(flags)? & EXTENDED == 0 { 2 } else { 4 };
        let (flags, mut path) = (flags..at, Vec::new());
        let previous = entries.last().map_or(&[][..], |entry| &entry.path);
        if version == 4 {
            let dropped = varint(bytes, &mut at)?;
            path.extend(&previous[..previous.len().checked_sub(dropped)?]);
        }
        let name = bytes.get(at..)?;
        let name = &name[..memchr::memchr(0, name)?];
        path.extend(name);
        at += name.len() + 1;
        if version < 4 {
            at = start + (at - start).next_multiple_of(8);
        }
        // Git goes by the stated length, so a path that disagrees with it would be read two ways.
        let stated = usize::from(u16::from_be_bytes(*bytes[flags.start..].first_chunk()?) & 0xFFF);
        if stated != path.len() || stated == 0xFFF || &path[..] < previous {
            return None;
        }
        entries.push(IndexEntry { path, start, flags });
    }
    while at < bytes.len() && !bytes[at..].starts_with(b"link") {
        at = number(at + 4)?.checked_add(at + 8)?;
    }
    (at == bytes.len()).then_some(entries)
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
