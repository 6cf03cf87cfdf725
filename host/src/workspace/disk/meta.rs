//! What the disk says about an entry.

use std::fs::File;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{FileType, Metadata};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    File,
    #[default]
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

impl From<FileType> for Kind {
    fn from(file_type: FileType) -> Self {
        match file_type {
            _ if file_type.is_symlink() => Self::Link,
            _ if file_type.is_dir() => Self::Folder,
            _ if file_type.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::workspace) struct Meta {
    pub kind: Kind,
    pub device: u64,
    pub modified: Option<SystemTime>,
    pub stamp: Stamp,
    pub attributes: Attributes,
}

/// Differs whenever a file has been written or replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::workspace) struct Stamp {
    pub inode: u64,
    pub size: u64,
    modified: u64,
    /// When the inode last changed, which no program can set back.
    changed: i64,
}

impl Stamp {
    /// For a file that the commit itself has since given a second name.
    pub fn same_contents(self, other: Self) -> bool {
        Self { changed: other.changed, ..self } == other
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::workspace) struct Attributes {
    mode: u32,
    user: u32,
    group: u32,
}

impl From<&Metadata> for Meta {
    fn from(metadata: &Metadata) -> Self {
        let kind = metadata.file_type().into();
        let modified = metadata.modified().ok().map(|time| time.into_std());
        let mut stamp = Stamp { inode: cap_fs_ext::MetadataExt::ino(metadata), ..Stamp::default() };
        // A folder stays the same folder when its entries change.
        if kind != Kind::Folder {
            let age = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            stamp.size = metadata.len();
            stamp.modified = age.unwrap_or_default().as_nanos() as u64;
            stamp.changed = changed(metadata);
        }
        let device = cap_fs_ext::MetadataExt::dev(metadata);
        Self { kind, device, modified, stamp, attributes: Attributes::of(metadata) }
    }
}

#[cfg(unix)]
fn changed(metadata: &Metadata) -> i64 {
    use cap_std::fs::MetadataExt;
    metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn changed(_: &Metadata) -> i64 {
    0
}

impl Attributes {
    /// Writing to a file takes away its set-user-id and set-group-id bits.
    pub fn after_write(self) -> Self {
        Self { mode: self.mode & !0o6000, ..self }
    }
}

#[cfg(unix)]
impl Attributes {
    fn of(metadata: &Metadata) -> Self {
        use cap_std::fs::MetadataExt;
        Self { mode: metadata.mode() & 0o7777, user: metadata.uid(), group: metadata.gid() }
    }

    pub fn apply(self, file: &File) -> io::Result<()> {
        use std::os::unix::fs::{PermissionsExt, fchown};
        let now = Self::of(&Metadata::from_file(file)?);
        if (now.user, now.group) != (self.user, self.group) {
            fchown(file, Some(self.user), Some(self.group)).map_err(|error| {
                let owner = format!("{}:{}", self.user, self.group);
                io::Error::new(error.kind(), format!("cannot keep its owner {owner}: {error}"))
            })?;
        }
        if now.mode != self.mode {
            file.set_permissions(PermissionsExt::from_mode(self.mode))?;
        }
        Ok(())
    }
}

#[cfg(not(unix))]
impl Attributes {
    const READ_ONLY: u32 = 0o444;

    fn of(metadata: &Metadata) -> Self {
        let mode = if metadata.permissions().readonly() { Self::READ_ONLY } else { 0o666 };
        Self { mode, ..Self::default() }
    }

    pub fn apply(self, file: &File) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(self.mode == Self::READ_ONLY);
        file.set_permissions(permissions)
    }
}
