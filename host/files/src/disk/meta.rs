//! What the disk says about an entry.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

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
    /// For a file that the commit itself has since given a second name.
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
    /// Writing to a file takes away its set-user-id and set-group-id bits.
    pub fn after_write(self) -> Self {
        Self { mode: self.mode & !0o6000, ..self }
    }
}
