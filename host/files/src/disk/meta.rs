//! What the disk says about an entry.

use std::io;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::DiskFile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    File,
    #[default]
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EntryMeta {
    pub kind: EntryKind,
    pub device: u64,
    /// Unlike the stamp, this has a folder's own size too, which hints at how many entries it holds.
    pub size: u64,
    pub modified: Option<SystemTime>,
    pub stamp: Stamp,
    pub attributes: Attributes,
}

/// Differs whenever a file has been written or replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: u64,
    /// When the inode last changed, which no program can set back.
    pub changed: i64,
}

impl Stamp {
    /// For a file that has been renamed since, which counts as a change of its inode.
    pub fn same_contents(self, other: Self) -> bool {
        Self { changed: other.changed, ..self } == other
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attributes {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

impl Attributes {
    pub fn with_mode(self, mode: u32) -> Self {
        Self { mode, ..self }
    }

    /// Windows keeps only whether a file is read-only.
    pub fn has_mode(self, mode: u32) -> bool {
        (self.mode ^ mode) & if cfg!(unix) { 0o777 } else { 0o200 } == 0
    }

    /// Whether an entry with these may be renamed or deleted by `user` in a folder with `folder`'s.
    pub fn is_movable(self, folder: Self, user: u32) -> bool {
        const STICKY: u32 = 0o1000;
        folder.mode & STICKY == 0 || [0, self.user, folder.user].contains(&user)
    }

    /// Gives a file back its mode and, if this user may, its owner.
    pub fn restore(self, file: &dyn DiskFile) -> io::Result<()> {
        file.set_attributes(self).or_else(|_| {
            file.set_attributes(file.meta()?.attributes.with_mode(self.after_write().mode))
        })
    }

    /// Writing to a file takes away its set-user-id and set-group-id bits.
    pub fn after_write(self) -> Self {
        Self { mode: self.mode & !0o6000, ..self }
    }
}
