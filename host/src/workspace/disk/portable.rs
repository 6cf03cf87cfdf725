//! Disk operations for every system.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};

use super::Kind;

pub(super) fn open_folder(path: &Path) -> io::Result<Dir> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => open_folder(parent)?.open_dir_nofollow(name),
        _ => Dir::open_ambient_dir(path, cap_std::ambient_authority()),
    }
}

pub(super) fn list(dir: &Dir) -> io::Result<Vec<(OsString, Kind)>> {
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

pub(super) fn is_writable(dir: &Dir, name: &OsStr) -> bool {
    #[cfg(unix)]
    {
        use rustix::fs::{Access, AtFlags, accessat};
        accessat(dir, name, Access::WRITE_OK, AtFlags::empty()) != Err(rustix::io::Errno::ACCESS)
    }
    #[cfg(not(unix))]
    dir.symlink_metadata(name).is_ok_and(|metadata| !metadata.permissions().readonly())
}

/// Fills `buffer` from `offset`, and comes short only at the end of the file.
pub(in crate::workspace) fn read_at(
    file: &File,
    buffer: &mut [u8],
    offset: u64,
) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        let (rest, offset) = (&mut buffer[filled..], offset + filled as u64);
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, rest, offset);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, rest, offset);
        match read {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Up to `len` bytes from `offset`. Zeroing the buffer first would show in a search's time.
pub(in crate::workspace) fn read_vec(file: &File, len: usize, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    #[cfg(unix)]
    while bytes.len() < len {
        let at = offset + bytes.len() as u64;
        match rustix::io::pread(file, rustix::buffer::spare_capacity(&mut bytes), at) {
            Ok(0) => break,
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    #[cfg(not(unix))]
    {
        bytes.resize(len, 0);
        let count = read_at(file, &mut bytes, offset)?;
        bytes.truncate(count);
    }
    bytes.truncate(len);
    Ok(bytes)
}

pub(in crate::workspace) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(file, bytes, offset);
    #[cfg(not(unix))]
    {
        let mut file = file;
        io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
        io::Write::write_all(&mut file, bytes)
    }
}

/// Hands a file to the drive. On macOS `sync_all` would also empty the drive's cache, which the
/// journal's own sync does once for the whole commit.
pub(in crate::workspace) fn sync(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    let synced = rustix::fs::fsync(file).map_err(io::Error::from);
    #[cfg(not(target_os = "macos"))]
    let synced = file.sync_all();
    // Some network and shared-folder disks cannot sync a folder.
    synced.or_else(|error| match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

/// Copies what this user may of a file's tags, labels and (on Linux) access list.
pub(in crate::workspace) fn copy_extended_attributes(from: &File, to: &File) {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
        let mut names = [0_u8; 4096];
        let length = flistxattr(from, &mut names[..]).unwrap_or(0);
        // Capabilities belong to the old contents, like the set-user-id bit.
        let is_kept = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
        for name in names[..length].split(|&byte| byte == 0).filter(is_kept) {
            let mut value = vec![0_u8; 64 << 10];
            if let Ok(length) = fgetxattr(from, name, &mut value[..]) {
                _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
            }
        }
    }
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let _ = (from, to);
}
