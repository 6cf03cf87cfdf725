//! What a commit does to one entry. The journal stores these, so the fields are part of its format.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::disk::{Attributes, Disk, DiskFile, EntryKind, Stamp};
use super::git::{self, GitIndex};
use super::record::stored_path;
use super::spool::Contents;

/// With only `new`, a creation; with only `old`, a deletion; with both, a replacement or a move.
#[derive(Serialize, Deserialize)]
pub(crate) struct Edit {
    pub old: Option<OldEntry>,
    pub new: Option<NewEntry>,
    /// `new` is the very same entry as `old`.
    pub is_move: bool,
    /// In a plugin's state folder: committed with the rest, but neither shown nor undone.
    pub is_private: bool,
}

/// An entry as the call found it.
#[derive(Serialize, Deserialize)]
pub(crate) struct OldEntry {
    /// Before any of the change's moves.
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub kind: EntryKind,
    pub stamp: Stamp,
    pub attributes: Attributes,
    #[serde(with = "stored_path::optional")]
    pub target: Option<PathBuf>,
}

/// An entry as the call left it.
#[derive(Serialize, Deserialize)]
pub(crate) struct NewEntry {
    /// After all of the change's moves.
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub kind: EntryKind,
    /// None for those that a new entry gets from the system.
    pub attributes: Option<Attributes>,
    #[serde(with = "stored_path::optional")]
    pub target: Option<PathBuf>,
    pub digest: Option<String>,
    /// The mode that was asked for, where there are no `attributes` to hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    /// It comes from history, and is worth having even if its old owner cannot have it back.
    #[serde(skip)]
    pub is_restored: bool,
    #[serde(skip)]
    pub contents: Contents,
}

impl Edit {
    pub fn paths(&self) -> impl DoubleEndedIterator<Item = &Path> {
        let old = self.old.iter().map(|old| old.path.as_path());
        old.chain(self.new.iter().map(|new| new.path.as_path()))
    }

    /// Where the entry ends up, or else where it was.
    pub fn path(&self) -> &Path {
        self.paths().next_back().unwrap_or(Path::new(""))
    }

    /// The `.git` whose data alone it changes. All such edits are shown as one.
    pub fn repository(&self) -> Option<PathBuf> {
        self.paths().map(git::holder_of_data).reduce(|old, new| old.and(new))?
    }

    /// Whether it stays when its change is taken back. Later work may have come to need an object
    /// that git stored, or have stored again one that git packed.
    pub fn outlasts_undo(&self, disk: &mut dyn Disk) -> bool {
        match (&self.old, &self.new) {
            _ if self.is_private => true,
            (None, Some(new)) => git::is_object(&new.path),
            (Some(old), None) => {
                git::is_object(&old.path) && disk.stat(&old.path).is_ok_and(|it| it.is_some())
            }
            _ => false,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.old.as_ref().is_some_and(|old| old.kind == EntryKind::Folder)
            || self.new.as_ref().is_some_and(|new| new.kind == EntryKind::Folder)
    }

    pub fn replaces_in_place(&self) -> bool {
        let both = self.old.as_ref().zip(self.new.as_ref());
        !self.is_move && both.is_some_and(|(old, new)| old.path == new.path)
    }

    /// The file whose bytes history must keep for an undo.
    pub fn saved(&self) -> Option<&OldEntry> {
        self.old
            .as_ref()
            .filter(|old| old.kind == EntryKind::File && !self.is_move && !self.is_private)
    }
}

impl OldEntry {
    /// Opens the file, if it still is as the call found it.
    pub fn open(&self, disk: &mut dyn Disk) -> Option<Box<dyn DiskFile>> {
        let (file, meta) = disk.open(&self.path).ok()?;
        (meta.stamp == self.stamp).then_some(file)
    }
}

impl NewEntry {
    /// Whether the disk holds what the change left there.
    pub fn is_on_disk(&self, disk: &mut dyn Disk) -> io::Result<bool> {
        self.is_at(&self.path, disk)
    }

    pub fn is_at(&self, place: &Path, disk: &mut dyn Disk) -> io::Result<bool> {
        let Some(meta) = disk.stat(place)?.filter(|meta| meta.kind == self.kind) else {
            return Ok(false);
        };
        Ok(match (self.kind, &self.digest) {
            (EntryKind::File, Some(expected)) => {
                let mode = self.attributes.map(|attributes| attributes.mode).or(self.mode);
                mode.is_none_or(|mode| meta.attributes.has_mode(mode))
                    && (digest_at(&self.path, disk.open(place)?.0.reader(0))? == *expected
                        // Version 1 of history has the digest of an index's bytes.
                        || self.path.ends_with("index") && digest(disk.open(place)?.0.reader(0))? == *expected)
            }
            (EntryKind::Link, _) => Some(disk.read_link(place)?) == self.target,
            _ => true,
        })
    }
}

/// The digest of the file at `path`. Every `git status` may write git's index anew, which must not
/// count as an edit that stands in an undo's way.
pub(crate) fn digest_at(path: &Path, mut source: impl Read) -> io::Result<String> {
    if !path.ends_with("index") || git::holder_of_data(path).is_none() {
        return digest(source);
    }
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    let meaning = GitIndex::parse(bytes.clone()).map(|index| index.meaning());
    digest(&meaning.unwrap_or(bytes)[..])
}

pub(crate) fn digest(mut source: impl Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = [0; 16 << 10];
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(BASE64_STANDARD_NO_PAD.encode(hash.finalize())),
            count => hash.update(&buffer[..count]),
        }
    }
}
