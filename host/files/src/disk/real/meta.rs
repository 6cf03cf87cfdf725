//! Between the system's metadata and ours.

use std::fs::File;
use std::io;
use std::time::UNIX_EPOCH;

use cap_std::fs::{FileType, Metadata};

use crate::disk::{Attributes, EntryKind, EntryMeta, Stamp};

impl From<FileType> for EntryKind {
    fn from(file_type: FileType) -> Self {
        match file_type {
            _ if file_type.is_symlink() => Self::Link,
            _ if file_type.is_dir() => Self::Folder,
            _ if file_type.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}

impl From<&Metadata> for EntryMeta {
    fn from(metadata: &Metadata) -> Self {
        let kind = metadata.file_type().into();
        let modified = metadata.modified().ok().map(|time| time.into_std());
        let mut stamp = Stamp { inode: cap_fs_ext::MetadataExt::ino(metadata), ..Stamp::default() };
        // A folder stays the same folder when its entries change.
        if kind != EntryKind::Folder {
            let age = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            stamp.size = metadata.len();
            stamp.modified = age.unwrap_or_default().as_nanos() as u64;
            stamp.changed = changed(metadata);
        }
        let device = cap_fs_ext::MetadataExt::dev(metadata);
        Self {
            kind,
            device,
            size: metadata.len(),
            modified,
            stamp,
            attributes: Attributes::of(metadata),
        }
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

#[cfg(unix)]
impl Attributes {
    fn of(metadata: &Metadata) -> Self {
        use cap_std::fs::MetadataExt;
        Self { mode: metadata.mode() & 0o7777, user: metadata.uid(), group: metadata.gid() }
    }

    pub(super) fn apply(self, file: &File) -> io::Result<()> {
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

    pub(super) fn apply(self, file: &File) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(self.mode & 0o200 == 0);
        file.set_permissions(permissions)
    }
}
