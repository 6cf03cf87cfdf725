//! A disk in memory that knows what has been synced.
//!
//! It promises less than real ones do. A write lasts only once its file is synced, and a name only
//! once its folder is. A power cut keeps any choice of the rest, sector by sector and rename by
//! rename, except that changes to one name keep their order.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use crate::disk::{Attributes, EntryKind};

/// Small, so that every record is torn.
pub(super) const SECTOR: usize = 64;
pub(super) const ROOT: InodeId = 0;

pub(super) type InodeId = usize;
/// A name in a folder.
pub(super) type Link = (InodeId, OsString);

#[derive(Clone, Default)]
pub(super) struct SimulatedInode {
    pub kind: EntryKind,
    /// A file's bytes, or a link's target.
    pub bytes: Vec<u8>,
    pub entries: BTreeMap<OsString, InodeId>,
    pub attributes: Attributes,
    pub modified: u64,
    pub changed: u64,
}

#[derive(Clone)]
pub(super) enum Mutation {
    /// Happens whole or not at all.
    Names(Vec<(Link, Option<InodeId>)>),
    Write {
        file: InodeId,
        offset: usize,
        bytes: Vec<u8>,
    },
    Resize {
        file: InodeId,
        len: usize,
    },
    Describe {
        inode: InodeId,
        attributes: Attributes,
        modified: u64,
    },
}

#[derive(Clone)]
pub(super) struct Machine {
    pub now: Vec<SimulatedInode>,
    durable: Vec<SimulatedInode>,
    unsynced: Vec<Unsynced>,
    clock: u64,
}

#[derive(Clone)]
struct Unsynced {
    mutation: Mutation,
    /// The folders that it moves or removes.
    folders: Vec<InodeId>,
    time: u64,
}

impl Unsynced {
    fn names(&self) -> impl Iterator<Item = &Link> {
        let names = if let Mutation::Names(names) = &self.mutation { &names[..] } else { &[] };
        names.iter().map(|(link, _)| link)
    }

    fn is_of(&self, inode: InodeId) -> bool {
        match self.mutation {
            Mutation::Names(_) => self.names().any(|(folder, _)| *folder == inode),
            Mutation::Write { file, .. } | Mutation::Resize { file, .. } => file == inode,
            Mutation::Describe { inode: described, .. } => described == inode,
        }
    }

    /// Whether no file system would keep this and lose `earlier`.
    fn needs(&self, earlier: &Self) -> bool {
        let removes = |folder: &InodeId| {
            matches!(&self.mutation, Mutation::Names(names) if names.len() == 1)
                && earlier.is_of(*folder)
        };
        self.names().any(|link| earlier.names().any(|other| other == link))
            // Or else a folder could end up inside itself.
            || !self.folders.is_empty() && !earlier.folders.is_empty()
            || self.folders.iter().any(removes)
    }

    fn apply(&self, inodes: &mut [SimulatedInode]) {
        let written = match &self.mutation {
            Mutation::Names(names) => {
                for ((folder, name), inode) in names {
                    match inode {
                        Some(inode) => {
                            inodes[*folder].entries.insert(name.clone(), *inode);
                            inodes[*inode].changed = self.time;
                        }
                        None => _ = inodes[*folder].entries.remove(name),
                    }
                }
                return;
            }
            Mutation::Describe { inode, attributes, modified } => {
                let inode = &mut inodes[*inode];
                (inode.attributes, inode.modified, inode.changed) =
                    (*attributes, *modified, self.time);
                return;
            }
            Mutation::Write { file, offset, bytes } => {
                let held = &mut inodes[*file].bytes;
                held.resize(held.len().max(offset + bytes.len()), 0);
                held[*offset..][..bytes.len()].copy_from_slice(bytes);
                *file
            }
            Mutation::Resize { file, len } => {
                inodes[*file].bytes.resize(*len, 0);
                *file
            }
        };
        (inodes[written].modified, inodes[written].changed) = (self.time, self.time);
    }
}

impl Machine {
    pub fn new() -> Self {
        let inodes = vec![SimulatedInode::default()];
        Self { now: inodes.clone(), durable: inodes, unsynced: Vec::new(), clock: 0 }
    }

    pub fn mutate(&mut self, mutation: Mutation) {
        let mut folders = Vec::new();
        if let Mutation::Names(names) = &mutation {
            let held = names.iter().filter_map(|(link, _)| self.at(link));
            folders.extend(held.filter(|inode| self.now[*inode].kind == EntryKind::Folder));
        }
        self.clock += 1;
        let unsynced = Unsynced { mutation, folders, time: self.clock };
        unsynced.apply(&mut self.now);
        self.unsynced.push(unsynced);
    }

    pub fn create(&mut self, link: Link, kind: EntryKind, bytes: &[u8]) -> io::Result<InodeId> {
        if self.at(&link).is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let inode = self.allocate(kind, bytes);
        self.mutate(Mutation::Names(vec![(link, Some(inode))]));
        Ok(inode)
    }

    /// An inode that has no name yet.
    pub fn allocate(&mut self, kind: EntryKind, bytes: &[u8]) -> InodeId {
        self.clock += 1;
        let attributes = Attributes { mode: 0o644, ..Attributes::default() };
        let inode = SimulatedInode {
            kind,
            bytes: bytes.into(),
            attributes,
            modified: self.clock,
            ..SimulatedInode::default()
        };
        self.durable.push(inode.clone());
        self.now.push(inode);
        self.now.len() - 1
    }

    /// Makes an inode durable or, with None, the whole disk.
    pub fn sync(&mut self, inode: Option<InodeId>) {
        let chosen = self.unsynced.iter().map(|it| inode.is_none_or(|inode| it.is_of(inode)));
        self.persist(chosen.collect());
    }

    /// Makes a file durable with all of its path, as a program must that wants to find it again.
    pub fn sync_with_path(&mut self, file: InodeId) {
        let mut inode = Some(file);
        self.sync(inode);
        while let Some(child) = inode {
            let names = |it: &Unsynced| matches!(&it.mutation, Mutation::Names(all) if all.iter().any(|it| it.1 == Some(child)));
            self.persist(self.unsynced.iter().map(names).collect());
            inode = self.now.iter().position(|it| it.entries.values().any(|held| *held == child));
        }
    }

    /// Makes the latest mutation durable.
    pub fn sync_last(&mut self) {
        self.persist((1..=self.unsynced.len()).map(|it| it == self.unsynced.len()).collect());
    }

    pub fn cut_power(&mut self, random: &mut fastrand::Rng) {
        let luck = [0.0, 0.2, 0.5, 0.9][random.usize(..4)];
        self.persist(self.unsynced.iter().map(|_| random.f32() < luck).collect());
        self.unsynced.clear();
        self.now = self.durable.clone();
    }

    fn persist(&mut self, mut chosen: Vec<bool>) {
        for (later, mutation) in self.unsynced.iter().enumerate().rev() {
            if chosen[later] && matches!(mutation.mutation, Mutation::Names(_)) {
                for (earlier, other) in self.unsynced[..later].iter().enumerate() {
                    chosen[earlier] |= mutation.needs(other);
                }
            }
        }
        let mut chosen = chosen.into_iter();
        for mutation in self.unsynced.extract_if(.., |_| chosen.next() == Some(true)) {
            mutation.apply(&mut self.durable);
        }
    }

    pub fn at(&self, (folder, name): &Link) -> Option<InodeId> {
        self.now[*folder].entries.get(name).copied()
    }

    pub fn find(&self, path: &Path) -> io::Result<InodeId> {
        path.components().try_fold(ROOT, |folder, component| match component {
            Component::Normal(_) if self.now[folder].kind != EntryKind::Folder => {
                Err(ErrorKind::NotADirectory.into())
            }
            Component::Normal(name) => {
                Ok(*self.now[folder].entries.get(name).ok_or(ErrorKind::NotFound)?)
            }
            _ => Ok(folder),
        })
    }

    pub fn folder(&self, path: &Path) -> io::Result<InodeId> {
        let found = self.find(path)?;
        if self.now[found].kind == EntryKind::Folder {
            Ok(found)
        } else {
            Err(ErrorKind::NotADirectory.into())
        }
    }

    pub fn link(&self, path: &Path) -> io::Result<Link> {
        Ok((self.folder(path.parent().unwrap())?, path.file_name().unwrap().to_owned()))
    }

    /// Everything below a folder, with its path from there.
    pub fn below(&self, top: InodeId) -> Vec<(PathBuf, InodeId)> {
        let (mut all, mut next) = (vec![(PathBuf::new(), top)], 0);
        while let Some((path, inode)) = all.get(next).cloned() {
            all.extend(
                self.now[inode].entries.iter().map(|(name, inode)| (path.join(name), *inode)),
            );
            next += 1;
        }
        all.split_off(1)
    }
}
