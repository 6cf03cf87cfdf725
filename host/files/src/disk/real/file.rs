//! An open file of the real disk.

use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::Metadata;

use crate::disk::{Attributes, DiskFile, EntryMeta, ExtendedAttribute};

pub(super) struct RealFile(pub File);

impl DiskFile for RealFile {
    fn meta(&self) -> io::Result<EntryMeta> {
        Ok(EntryMeta::from(&Metadata::from_file(&self.0)?))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let (rest, offset) = (&mut buffer[filled..], offset + filled as u64);
            #[cfg(unix)]
            let read = std::os::unix::fs::FileExt::read_at(&self.0, rest, offset);
            #[cfg(windows)]
            let read = std::os::windows::fs::FileExt::seek_read(&self.0, rest, offset);
            match read {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    /// Zeroing the buffer first would show in a search's time.
    fn read_vec(&self, len: usize, offset: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len);
        #[cfg(unix)]
        while bytes.len() < len {
            let at = offset + bytes.len() as u64;
            match rustix::io::pread(&self.0, rustix::buffer::spare_capacity(&mut bytes), at) {
                Ok(0) => break,
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        #[cfg(not(unix))]
        {
            bytes.resize(len, 0);
            let count = self.read_at(&mut bytes, offset)?;
            bytes.truncate(count);
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::write_all_at(&self.0, bytes, offset);
        #[cfg(not(unix))]
        {
            let mut file = &self.0;
            io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
            io::Write::write_all(&mut file, bytes)
        }
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }

    fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.0.set_modified(time)
    }

    fn set_attributes(&self, attributes: Attributes) -> io::Result<()> {
        attributes.apply(&self.0)
    }

    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn extended_attributes(&self) -> Vec<ExtendedAttribute> {
        use rustix::fs::{fgetxattr, flistxattr};
        let mut names = [0_u8; 4096];
        let length = flistxattr(&self.0, &mut names[..]).unwrap_or(0);
        // Capabilities belong to the old contents, like the set-user-id bit.
        let is_kept = |name: &&[u8]| !name.is_empty() && *name != b"security.capability";
        let read = |name: &[u8]| {
            let mut value = vec![0_u8; 64 << 10];
            let length = fgetxattr(&self.0, name, &mut value[..]).ok()?;
            Some((name.to_vec(), value[..length].to_vec()))
        };
        names[..length].split(|&byte| byte == 0).filter(is_kept).filter_map(read).collect()
    }

    #[cfg(any(target_os = "linux", target_os = "macos"))]
    fn set_extended_attributes(&self, attributes: &[ExtendedAttribute]) {
        for (name, value) in attributes {
            _ = rustix::fs::fsetxattr(&self.0, &name[..], value, rustix::fs::XattrFlags::empty());
        }
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    fn extended_attributes(&self) -> Vec<ExtendedAttribute> {
        Vec::new()
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    fn set_extended_attributes(&self, _: &[ExtendedAttribute]) {}

    fn sync(&self) -> io::Result<()> {
        // Some network and shared-folder disks cannot sync a folder.
        self.0.sync_all().or_else(|error| match error.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
            _ => Err(error),
        })
    }

    fn sync_lightly(&self) -> io::Result<()> {
        // This leaves the file in the drive's cache, which the sync of its folder empties.
        #[cfg(target_os = "macos")]
        return Ok(rustix::fs::fsync(&self.0)?);
        #[cfg(not(target_os = "macos"))]
        self.sync()
    }

    fn sync_data(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn wait_for_writers(&self, patience: Duration) -> bool {
        let started = Instant::now();
        while super::native::has_writers(&self.0) {
            if started.elapsed() >= patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }

    fn try_lock(&self) -> io::Result<bool> {
        is_locked(self.0.try_lock())
    }

    fn try_lock_shared(&self) -> io::Result<bool> {
        is_locked(self.0.try_lock_shared())
    }

    fn unlock(&self) {
        _ = self.0.unlock();
    }
}

fn is_locked(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
