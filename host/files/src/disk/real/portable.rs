//! Disk operations for every system.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};

use crate::disk::EntryKind;

pub(super) fn open_folder(path: &Path) -> io::Result<Dir> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => open_folder(parent)?.open_dir_nofollow(name),
        _ => open_root(path),
    }
}

fn open_root(path: &Path) -> io::Result<Dir> {
    let open = |path: &Path| Dir::open_ambient_dir(path, cap_std::ambient_authority());
    // For `/` itself, `qemu -L` would open its folder of libraries.
    if cfg!(target_os = "linux") && path == Path::new("/") {
        return open("/proc/..".as_ref()).or_else(|_| open(path));
    }
    open(path)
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
