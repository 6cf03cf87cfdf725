//! Disk operations for every system.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};

use crate::disk::EntryKind;

pub(super) fn open_folder(path: &Path) -> io::Result<Dir> {
    match (path.parent(), path.file_name()) {
        // Not by way of `/`, in whose place `qemu -L` opens its folder of libraries.
        #[cfg(target_os = "linux")]
        (Some(parent), Some(_)) if parent == Path::new("/") => {
            use rustix::fs::{Mode, OFlags};
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            Ok(Dir::from_std_file(rustix::fs::open(path, flags, Mode::empty())?.into()))
        }
        (Some(parent), Some(name)) => open_folder(parent)?.open_dir_nofollow(name),
        _ => Dir::open_ambient_dir(path, cap_std::ambient_authority()),
    }
}

pub(super) fn list(dir: &Dir) -> io::Result<Vec<(OsString, EntryKind)>> {
    let describe = |entry: io::Result<cap_std::fs::DirEntry>| {
        let entry = entry?;
        let mut file_type = entry.file_type()?;
        if file_type == FileType::unknown() {
            file_type = entry.metadata()?.file_type();
        }
        Ok((entry.file_name(), file_type.into()))
    };
    dir.entries()?.map(describe).collect()
}

pub(super) fn rename(from_dir: &Dir, from: &OsStr, to_dir: &Dir, to: &OsStr) -> io::Result<()> {
    if to_dir.symlink_metadata(to).is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    from_dir.rename(from, to_dir, to)
}

pub(super) fn exchange(dir: &Dir, name: &OsStr, other_dir: &Dir, other: &OsStr) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(dir, name, other_dir, other, RenameFlags::EXCHANGE) {
            Err(Errno::NOSYS | Errno::INVAL | Errno::NOTSUP) => {}
            exchanged => return Ok(exchanged?),
        }
    }
    let _ = (dir, name, other_dir, other);
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn is_writable(dir: &Dir, name: &OsStr) -> bool {
    #[cfg(unix)]
    {
        use rustix::fs::{Access, AtFlags, accessat};
        accessat(dir, name, Access::WRITE_OK, AtFlags::empty()) != Err(rustix::io::Errno::ACCESS)
    }
    #[cfg(not(unix))]
    dir.symlink_metadata(name).is_ok_and(|metadata| !metadata.permissions().readonly())
}

/// Nothing tells, here.
#[cfg(not(target_os = "linux"))]
pub(super) fn has_writers(_: &std::fs::File) -> bool {
    false
}
