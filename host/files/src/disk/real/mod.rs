//! The machine's own disk.

mod file;
mod held;
#[cfg(target_os = "linux")]
mod linux;
mod meta;
mod portable;
mod trace;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

use self::file::RealFile;
use self::held::once_let_go;
#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(not(target_os = "linux"))]
use self::portable as native;
use super::{Attributes, Disk, DiskFile, EntryKind, EntryMeta, Trace};
use crate::paths::within;

/// Keeps the last two folders open, since work comes folder by folder and a rename needs two.
#[derive(Default)]
pub(crate) struct RealDisk {
    recent: Vec<(PathBuf, Arc<Dir>)>,
    /// Does without what only Linux has, so that the tests there can run the other systems' code.
    is_portable: bool,
}

impl RealDisk {
    #[cfg(test)]
    pub fn portable() -> Self {
        Self { is_portable: true, ..Self::default() }
    }

    fn folder(&mut self, path: &Path) -> io::Result<Arc<Dir>> {
        let known = self.recent.iter().find(|(known, _)| known.as_os_str() == path.as_os_str());
        if let Some((_, dir)) = known {
            return Ok(dir.clone());
        }
        let open = if self.is_portable { portable::open_folder } else { native::open_folder };
        let dir = Arc::new(open(path)?);
        self.recent.truncate(1);
        self.recent.insert(0, (path.to_owned(), dir.clone()));
        Ok(dir)
    }

    fn locate<'a>(&mut self, path: &'a Path) -> io::Result<(Arc<Dir>, &'a OsStr)> {
        match split(path) {
            Some((parent, name)) => Ok((self.folder(parent)?, name)),
            _ => Ok((self.folder(path)?, OsStr::new("."))),
        }
    }

    fn forget(&mut self, path: &Path) {
        self.recent.retain(|(known, _)| !within(known, path));
    }

    /// A folder's own handle may be good for look-ups only.
    fn reopen(&mut self, folder: &Path) -> io::Result<File> {
        Ok(self.folder(folder)?.open(".")?.into_std())
    }
}

impl Disk for RealDisk {
    fn another(&self) -> Box<dyn Disk> {
        Box::new(Self { recent: Vec::new(), ..*self })
    }

    fn user(&self) -> u32 {
        #[cfg(unix)]
        return rustix::process::geteuid().as_raw();
        #[cfg(not(unix))]
        0
    }

    fn trace(&self, path: &Path) -> Trace {
        trace::trace(path)
    }

    fn stat(&mut self, path: &Path) -> io::Result<Option<EntryMeta>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match self.locate(path).and_then(|(dir, name)| dir.symlink_metadata(name)) {
            Ok(metadata) => Ok(Some(EntryMeta::from(&metadata))),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            // A link on the way is no more a folder than a file is.
            #[cfg(unix)]
            Err(error) if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn stat_folder(&mut self, path: &Path) -> io::Result<EntryMeta> {
        Ok(EntryMeta::from(&self.folder(path)?.dir_metadata()?))
    }

    fn open(&mut self, path: &Path) -> io::Result<(Box<dyn DiskFile>, EntryMeta)> {
        let (dir, name) = self.locate(path)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = dir.open_with(name, &options)?;
        let meta = EntryMeta::from(&file.metadata()?);
        if meta.kind != EntryKind::File {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "not a regular file"));
        }
        Ok((Box::new(RealFile(file.into_std())), meta))
    }

    fn list(&mut self, path: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        #[cfg(target_os = "linux")]
        if !self.is_portable {
            return linux::list(path);
        }
        portable::list(&*self.folder(path)?)
    }

    fn read_link(&mut self, path: &Path) -> io::Result<PathBuf> {
        let (dir, name) = self.locate(path)?;
        dir.read_link_contents(name)
    }

    fn is_writable(&mut self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|(dir, name)| portable::is_writable(&dir, name))
    }

    fn create_file(&mut self, path: &Path, is_private: bool) -> io::Result<Box<dyn DiskFile>> {
        let (dir, name) = self.locate(path)?;
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        if is_private {
            #[cfg(unix)]
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        Ok(Box::new(RealFile(dir.open_with(name, &options)?.into_std())))
    }

    fn create_folder(&mut self, path: &Path, attributes: Option<Attributes>) -> io::Result<()> {
        let (dir, name) = self.locate(path)?;
        dir.create_dir(name)?;
        match attributes {
            Some(attributes) if cfg!(unix) => attributes.restore(&RealFile(self.reopen(path)?)),
            _ => Ok(()),
        }
    }

    fn create_link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let (dir, name) = self.locate(path)?;
        #[cfg(unix)]
        return dir.symlink_contents(target, name);
        #[cfg(not(unix))]
        // Windows needs the target to be there. Wine says that it has made a link, and makes none.
        match DirExt::symlink(&*dir, target, name).and_then(|()| dir.symlink_metadata(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(io::Error::other("links cannot be made here, or not to what is missing"))
            }
            made => made.map(drop),
        }
    }

    fn set_folder_modified(&mut self, path: &Path, time: SystemTime) -> io::Result<()> {
        self.reopen(path)?.set_modified(time)
    }

    fn exchange(&mut self, path: &Path, other: &Path) -> io::Result<()> {
        let ((dir, name), (other_dir, other)) = (self.locate(path)?, self.locate(other)?);
        portable::exchange(&dir, name, &other_dir, other)
    }

    fn replace(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let ((from_dir, from), (to_dir, to)) = (self.locate(from)?, self.locate(to)?);
        once_let_go(|| from_dir.rename(from, &to_dir, to))
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.forget(from);
        let ((from_dir, from), (to_dir, to)) = (self.locate(from)?, self.locate(to)?);
        let rename = if self.is_portable { portable::rename } else { native::rename };
        once_let_go(|| rename(&from_dir, from, &to_dir, to))
    }

    fn remove(&mut self, path: &Path, kind: EntryKind) -> io::Result<()> {
        self.forget(path);
        let (dir, name) = self.locate(path)?;
        // Windows removes nothing that is read-only.
        if cfg!(windows)
            && let Ok(found) = dir.symlink_metadata(name)
            && !found.is_symlink()
            && found.permissions().readonly()
        {
            let mut permissions = fs::symlink_metadata(path)?.permissions();
            #[allow(clippy::permissions_set_readonly_false, reason = "there it is one attribute")]
            permissions.set_readonly(false);
            fs::set_permissions(path, permissions)?;
        }
        once_let_go(|| match kind {
            EntryKind::Folder => dir.remove_dir(name),
            _ => dir.remove_file_or_symlink(name),
        })
    }

    fn sync_folder(&mut self, path: &Path) -> io::Result<()> {
        // Windows has no call for that.
        if cfg!(unix) { RealFile(self.reopen(path)?).sync() } else { Ok(()) }
    }

    fn sync_whole(&mut self, folder: &Path) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if !self.is_portable {
            return Ok(rustix::fs::syncfs(self.reopen(folder)?)?);
        }
        self.sync_folder(folder)
    }

    fn create_private_folder(&mut self, path: &Path) -> io::Result<()> {
        create_private_dir(path)
    }

    fn open_private(&mut self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let open = || private_file().read(true).write(true).open(path);
        let folder = path.parent().unwrap_or(path);
        let file = open().or_else(|_| create_private_dir(folder).and_then(|()| open()))?;
        Ok(Box::new(RealFile(file)))
    }

    fn create_nameless(&mut self, folder: &Path) -> io::Result<Box<dyn DiskFile>> {
        create_private_dir(folder)?;
        Ok(Box::new(RealFile(tempfile::tempfile_in(folder)?)))
    }
}

/// A path's folder and its last name. A search would feel the cost of parsing it.
fn split(path: &Path) -> Option<(&Path, &OsStr)> {
    #[cfg(unix)]
    {
        use std::os::unix::ffi::OsStrExt;
        let bytes = path.as_os_str().as_bytes();
        if let Some(slash @ 1..) = memchr::memrchr(b'/', bytes)
            && !matches!(&bytes[slash + 1..], b"" | b"." | b"..")
        {
            let (folder, name) = (&bytes[..slash], &bytes[slash + 1..]);
            return Some((OsStr::from_bytes(folder).as_ref(), OsStr::from_bytes(name)));
        }
    }
    path.parent().zip(path.file_name())
}

/// Creates a folder, and its missing parents, for this user alone.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options whose new files are for this user alone.
pub fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}
