//! The real disk, by canonical path.
//!
//! Nothing here follows a symbolic link, at any depth. So a path that has been judged is the path
//! that gets opened, even if someone swaps a link in between.

#[cfg(target_os = "linux")]
mod linux;
mod meta;
mod portable;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

#[cfg(target_os = "linux")]
use self::linux as native;
pub(crate) use self::meta::Kind;
pub(super) use self::meta::{Attributes, Meta, Stamp};
#[cfg(not(target_os = "linux"))]
use self::portable as native;
pub(super) use self::portable::{copy_extended_attributes, read_at, read_vec, sync, write_at};
use super::paths::within;

/// Keeps the last two folders open, since work comes folder by folder and a rename needs two.
#[derive(Default)]
pub(super) struct Disk {
    recent: Vec<(PathBuf, Arc<Dir>)>,
}

impl Disk {
    fn folder(&mut self, path: &Path) -> io::Result<Arc<Dir>> {
        let known = self.recent.iter().find(|(known, _)| known.as_os_str() == path.as_os_str());
        if let Some((_, dir)) = known {
            return Ok(dir.clone());
        }
        let dir = Arc::new(native::open_folder(path)?);
        self.recent.truncate(1);
        self.recent.insert(0, (path.to_owned(), dir.clone()));
        Ok(dir)
    }

    fn locate<'a>(&mut self, path: &'a Path) -> io::Result<(Arc<Dir>, &'a OsStr)> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Ok((self.folder(parent)?, name)),
            _ => Ok((self.folder(path)?, OsStr::new("."))),
        }
    }

    fn forget(&mut self, path: &Path) {
        self.recent.retain(|(known, _)| !within(known, path));
    }

    /// None if nothing is there.
    pub fn stat(&mut self, path: &Path) -> io::Result<Option<Meta>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match self.locate(path).and_then(|(dir, name)| dir.symlink_metadata(name)) {
            Ok(metadata) => Ok(Some(Meta::from(&metadata))),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Like [`Self::stat`], and leaves the folder open for the look-ups that follow.
    pub fn stat_folder(&mut self, path: &Path) -> io::Result<Meta> {
        Ok(Meta::from(&self.folder(path)?.dir_metadata()?))
    }

    /// Opens a regular file for reading. Does not wait if a FIFO has taken its place.
    pub fn open(&mut self, path: &Path) -> io::Result<(File, Meta)> {
        let (dir, name) = self.locate(path)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = dir.open_with(name, &options)?;
        let meta = Meta::from(&file.metadata()?);
        if meta.kind != Kind::File {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "not a regular file"));
        }
        Ok((file.into_std(), meta))
    }

    pub fn list(&mut self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        native::list(&*self.folder(path)?)
    }

    pub fn read_link(&mut self, path: &Path) -> io::Result<PathBuf> {
        let (dir, name) = self.locate(path)?;
        dir.read_link_contents(name)
    }

    /// Whether the system would let this user write the file in place.
    pub fn is_writable(&mut self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|(dir, name)| portable::is_writable(&dir, name))
    }

    /// A file that is to get `attributes` starts out private.
    pub fn create_file(&mut self, path: &Path, attributes: Option<Attributes>) -> io::Result<File> {
        let (dir, name) = self.locate(path)?;
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        if attributes.is_some() {
            #[cfg(unix)]
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        Ok(dir.open_with(name, &options)?.into_std())
    }

    pub fn create_folder(&mut self, path: &Path, attributes: Option<Attributes>) -> io::Result<()> {
        let (dir, name) = self.locate(path)?;
        dir.create_dir(name)?;
        match attributes {
            Some(attributes) if cfg!(unix) => attributes.apply(&self.reopen(path)?),
            _ => Ok(()),
        }
    }

    pub fn create_link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let (dir, name) = self.locate(path)?;
        #[cfg(unix)]
        return dir.symlink_contents(target, name);
        #[cfg(not(unix))]
        return DirExt::symlink(&*dir, target, name);
    }

    pub fn hard_link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let ((from_dir, from), (to_dir, to)) = (self.locate(from)?, self.locate(to)?);
        from_dir.hard_link(from, &to_dir, to)
    }

    /// Renames onto a file or link, in one step.
    pub fn replace(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let ((from_dir, from), (to_dir, to)) = (self.locate(from)?, self.locate(to)?);
        from_dir.rename(from, &to_dir, to)
    }

    /// Renames, unless the new name is taken.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.forget(from);
        let ((from_dir, from), (to_dir, to)) = (self.locate(from)?, self.locate(to)?);
        native::rename(&from_dir, from, &to_dir, to)
    }

    /// Removes a file, a link or an empty folder.
    pub fn remove(&mut self, path: &Path, kind: Kind) -> io::Result<()> {
        self.forget(path);
        let (dir, name) = self.locate(path)?;
        if kind == Kind::Folder { dir.remove_dir(name) } else { dir.remove_file_or_symlink(name) }
    }

    /// Makes a folder's entries durable. Windows has no call for that.
    pub fn sync_folder(&mut self, path: &Path) -> io::Result<()> {
        if cfg!(unix) { sync(&self.reopen(path)?) } else { Ok(()) }
    }

    /// Makes durable all that was written to the disk that holds `folder`. Only Linux can.
    pub fn sync_whole(&mut self, folder: &Path) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return Ok(rustix::fs::syncfs(self.reopen(folder)?)?);
        #[cfg(not(target_os = "linux"))]
        self.sync_folder(folder)
    }

    /// A folder's own handle may be good for look-ups only.
    fn reopen(&mut self, folder: &Path) -> io::Result<File> {
        Ok(self.folder(folder)?.open(".")?.into_std())
    }
}
