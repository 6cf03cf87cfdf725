//! Linux does in one call what takes several elsewhere. Old kernels and odd disks fall back.

use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{CWD, FileType, Mode, OFlags, RawDir, RenameFlags, ResolveFlags};
use rustix::io::Errno;

use super::portable;
use crate::disk::EntryKind;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

pub(super) fn open_folder(path: &Path) -> io::Result<Dir> {
    let flags = FOLDER | OFlags::PATH;
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(folder) => Ok(folder.into()),
        Err(Errno::NOSYS | Errno::PERM) => portable::open_folder(path),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn list(dir: &Dir) -> io::Result<Vec<(OsString, EntryKind)>> {
    let folder = rustix::fs::openat(dir, c".", FOLDER | OFlags::RDONLY, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 32 << 10];
    let mut reader = RawDir::new(folder, &mut buffer);
    let mut entries = Vec::new();
    while let Some(entry) = reader.next() {
        let entry = entry?;
        let kind = match entry.file_type() {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Folder,
            FileType::Symlink => EntryKind::Link,
            FileType::Unknown => return portable::list(dir),
            _ => EntryKind::Special,
        };
        let name = entry.file_name().to_bytes();
        if !matches!(name, b"." | b"..") {
            entries.push((OsStr::from_bytes(name).to_owned(), kind));
        }
    }
    Ok(entries)
}

pub(super) fn rename(from_dir: &Dir, from: &OsStr, to_dir: &Dir, to: &OsStr) -> io::Result<()> {
    match rustix::fs::renameat_with(from_dir, from, to_dir, to, RenameFlags::NOREPLACE) {
        Err(Errno::NOSYS | Errno::INVAL) => portable::rename(from_dir, from, to_dir, to),
        result => Ok(result?),
    }
}
