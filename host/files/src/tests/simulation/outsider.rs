//! Another program in the workspace, such as an editor or a build, and the account of all the bytes
//! that must not be lost. Each write anywhere is a token that no other write has: `<17>`.

use std::collections::BTreeSet;
use std::path::Path;

use super::WORKSPACE;
use super::machine::{InodeId, Machine, Mutation};
use crate::defaults::TEMPORARY;
use crate::disk::EntryKind;

pub(super) type WrittenToken = u32;

pub(super) fn text_of(token: WrittenToken) -> String {
    format!("<{token:04}>")
}

pub(super) fn tokens_in(bytes: &[u8]) -> impl Iterator<Item = WrittenToken> {
    bytes.split(|byte| b"<>".contains(byte)).filter_map(|it| str::from_utf8(it).ok()?.parse().ok())
}

pub(super) fn is_temporary(path: &Path) -> bool {
    path.to_string_lossy().contains(TEMPORARY)
}

#[derive(Clone, Default)]
pub(super) struct Outsider {
    /// The tokens that must be in the workspace or in history.
    pub owed: BTreeSet<WrittenToken>,
    /// Those that it has destroyed itself.
    pub destroyed: BTreeSet<WrittenToken>,
    pub actions: usize,
    last_token: WrittenToken,
    /// The file that it has open to write.
    open: Option<InodeId>,
    /// The file whose writer toolyard has given up waiting for, and the tokens written to it since.
    unwatched: Option<(InodeId, Vec<WrittenToken>)>,
    /// Its current folder.
    folder: Option<InodeId>,
}

impl Outsider {
    pub fn new_token(&mut self) -> WrittenToken {
        self.last_token += 1;
        self.last_token
    }

    fn own_text(&mut self) -> Vec<u8> {
        let token = self.new_token();
        self.owed.insert(token);
        text_of(token).into_bytes()
    }

    fn destroy(&mut self, machine: &Machine, inode: InodeId) {
        self.destroyed.extend(tokens_in(&machine.now[inode].bytes));
        self.open.take_if(|open| *open == inode);
        self.folder.take_if(|folder| *folder == inode);
    }

    /// Does one thing, and syncs it.
    pub fn act(&mut self, machine: &mut Machine, random: &mut fastrand::Rng) {
        let top = machine.find(Path::new(WORKSPACE)).unwrap();
        let mut entries = machine.below(top);
        self.folder.take_if(|folder| entries.iter().all(|(_, inode)| inode != folder));
        entries.retain(|(path, _)| !is_temporary(path));
        let mut pick = |kind| {
            let fitting = entries.iter().filter(|(_, inode)| machine.now[*inode].kind == kind);
            random.choice(fitting.collect::<Vec<_>>()).cloned()
        };
        let (file, folder) =
            (pick(EntryKind::File), pick(EntryKind::Folder).map_or(top, |it| it.1));
        let name = ["a", "b", "c", "d", "late"][random.usize(..5)].into();
        self.actions += 1;
        let Some((path, file)) = file else { return };
        let link = machine.link(&Path::new(WORKSPACE).join(path)).unwrap();
        match random.u8(..10) {
            0 => self.append(machine, file),
            // In place, and perhaps so that size and time stay the same.
            1 | 2 => {
                let (attributes, modified) =
                    (machine.now[file].attributes, machine.now[file].modified);
                self.destroyed.extend(tokens_in(&machine.now[file].bytes));
                machine.mutate(Mutation::Resize { file, len: 0 });
                machine.mutate(Mutation::Write { file, offset: 0, bytes: self.own_text() });
                if random.bool() {
                    machine.mutate(Mutation::Describe { inode: file, attributes, modified });
                }
                machine.sync_with_path(file);
            }
            // A new file in its place, or none.
            choice @ 3..=5 => {
                self.destroy(machine, file);
                let new = (choice < 5).then(|| machine.allocate(EntryKind::File, &self.own_text()));
                machine.mutate(Mutation::Names(vec![(link, new)]));
                machine.sync_last();
            }
            6 | 7 => {
                let link = (self.folder.unwrap_or(if random.bool() { top } else { folder }), name);
                if machine.at(&link).is_none() {
                    machine.create(link, EntryKind::File, &self.own_text()).unwrap();
                    machine.sync_last();
                }
            }
            8 => {
                if machine.create((folder, name), EntryKind::Folder, b"").is_ok() {
                    machine.sync_last();
                }
            }
            _ => match self.open.take() {
                Some(open) => self.append(machine, open),
                None => (self.open, self.folder) = (Some(file), Some(folder)),
            },
        }
    }

    /// Opens a file and enters a folder, for later.
    pub fn settle_in(&mut self, machine: &Machine, random: &mut fastrand::Rng) {
        let entries = machine.below(machine.find(Path::new(WORKSPACE)).unwrap());
        let mut pick = |kind| {
            let fitting = entries.iter().map(|it| it.1).filter(|it| machine.now[*it].kind == kind);
            random.choice(fitting.collect::<Vec<_>>())
        };
        (self.open, self.folder) = (pick(EntryKind::File), pick(EntryKind::Folder));
    }

    fn append(&mut self, machine: &mut Machine, file: InodeId) {
        let (offset, bytes) = (machine.now[file].bytes.len(), self.own_text());
        if let Some((_, since)) = self.unwatched.as_mut().filter(|(inode, _)| *inode == file) {
            since.push(self.last_token);
        }
        machine.mutate(Mutation::Write { file, offset, bytes });
        machine.sync_with_path(file);
        self.actions += 1;
    }

    /// Whether it has no handle to the file. If it `is_quick`, it writes and closes first.
    pub fn is_done_with(&mut self, file: InodeId, is_quick: bool, machine: &mut Machine) -> bool {
        if is_quick && self.open.take_if(|open| *open == file).is_some() {
            self.append(machine, file);
        }
        if self.open == Some(file) {
            self.unwatched = Some((file, Vec::new()));
        }
        self.open != Some(file)
    }

    /// toolyard has deleted an inode. Of a writer that it gave up on, the answer warns.
    pub fn has_lost(&mut self, inode: InodeId) {
        self.folder.take_if(|folder| *folder == inode);
        if let Some((_, since)) = self.unwatched.take_if(|(unwatched, _)| *unwatched == inode) {
            self.destroyed.extend(since);
            self.open.take_if(|open| *open == inode);
        }
    }

    /// Finishes the save that it has begun, if any.
    pub fn close(&mut self, machine: &mut Machine) {
        if let Some(open) = self.open.take() {
            self.append(machine, open);
        }
    }

    pub fn lose_power(&mut self) {
        (self.open, self.folder, self.unwatched) = (None, None, None);
    }

    /// Deletes every temporary, as `git clean` would.
    pub fn clean(&mut self, machine: &mut Machine) {
        let entries = machine.below(machine.find(Path::new(WORKSPACE)).unwrap());
        for (path, inode) in entries.into_iter().rev().filter(|(path, _)| is_temporary(path)) {
            self.destroy(machine, inode);
            let link = machine.link(&Path::new(WORKSPACE).join(path)).unwrap();
            machine.mutate(Mutation::Names(vec![(link, None)]));
            machine.sync_last();
        }
    }
}
