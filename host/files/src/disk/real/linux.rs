//! Linux does in one call what takes several elsewhere. Old kernels and odd disks fall back.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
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

pub(super) fn list(path: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
    let (flags, portably) = (FOLDER | OFlags::RDONLY, || portable::list(&open_folder(path)?));
    // Through `.`, so that a folder which cannot be entered cannot be listed either.
    let inside = path.join(".");
    let folder =
        match rustix::fs::openat2(CWD, inside, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::NOSYS | Errno::PERM) => return portably(),
            opened => opened?,
        };
    let mut buffer = [MaybeUninit::uninit(); 32 << 10];
    let mut reader = RawDir::new(folder, &mut buffer);
    let mut entries = Vec::new();
    while let Some(entry) = reader.next() {
        let entry = entry?;
        let kind = match entry.file_type() {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Folder,
            FileType::Symlink => EntryKind::Link,
            FileType::Unknown => return portably(),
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

/// The kernel refuses a read lease on a file that anyone has open for writing.
#[allow(unsafe_code)]
pub(super) fn has_writers(file: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    /// NFS and the two SMB types, which refuse a lease for other reasons too.
    const REMOTE: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];
    // SAFETY: these commands take a number and touch no memory, and the descriptor is open.
    let control =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    // Whoever opens the file during the lease has this process signalled, by default fatally.
    if control(F_SETSIG, libc::SIGURG) != 0 {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
        && rustix::fs::fstatfs(file).is_ok_and(|disk| !REMOTE.contains(&(disk.f_type as u32)))
}
