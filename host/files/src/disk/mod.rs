//! The one seam between the file layer and the disk. Nothing outside this folder does any I/O, so a
//! test can put another disk in its place.

#[cfg(any(test, debug_assertions))]
pub(crate) mod faulty;
mod meta;
pub(crate) mod real;
mod stream;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use self::meta::EntryKind;
pub(crate) use self::meta::{Attributes, EntryMeta, Stamp};
pub(crate) use self::stream::{OffsetReader, OffsetWriter};

/// One thread's way to a disk. Paths are canonical.
///
/// Nothing follows a symbolic link, at any depth. So a path that has been judged is the path that
/// gets opened, even if someone swaps a link in between.
pub(crate) trait Disk: Send + Sync {
    /// Another way to the same disk, which holds nothing open.
    fn another(&self) -> Box<dyn Disk>;

    /// The user that it works as.
    fn user(&self) -> u32;

    /// Where any path leads. This alone follows links.
    fn trace(&self, path: &Path) -> Trace;

    /// None if nothing is there.
    fn stat(&mut self, path: &Path) -> io::Result<Option<EntryMeta>>;

    /// Like [`Self::stat`], and leaves the folder open for the look-ups that follow.
    fn stat_folder(&mut self, path: &Path) -> io::Result<EntryMeta>;

    /// Opens a regular file for reading. Does not wait if a FIFO has taken its place.
    fn open(&mut self, path: &Path) -> io::Result<(Box<dyn DiskFile>, EntryMeta)>;

    fn list(&mut self, path: &Path) -> io::Result<Vec<(OsString, EntryKind)>>;

    fn read_link(&mut self, path: &Path) -> io::Result<PathBuf>;

    /// Whether the system would let this user write the file in place.
    fn is_writable(&mut self, path: &Path) -> bool;

    /// Fails if the name is taken.
    fn create_file(&mut self, path: &Path, is_private: bool) -> io::Result<Box<dyn DiskFile>>;

    fn create_folder(&mut self, path: &Path, attributes: Option<Attributes>) -> io::Result<()>;

    fn create_link(&mut self, path: &Path, target: &Path) -> io::Result<()>;

    fn set_folder_modified(&mut self, path: &Path, time: SystemTime) -> io::Result<()>;

    /// Lets two entries change places in one step, or fails with `Unsupported`. Those who watch
    /// `path` see it go and then come back, and not the reverse.
    fn exchange(&mut self, path: &Path, other: &Path) -> io::Result<()>;

    /// Renames onto a file or link, in one step.
    fn replace(&mut self, from: &Path, to: &Path) -> io::Result<()>;

    /// Renames, unless the new name is taken.
    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()>;

    /// Removes a file, a link or an empty folder.
    fn remove(&mut self, path: &Path, kind: EntryKind) -> io::Result<()>;

    /// Makes a folder's entries durable.
    fn sync_folder(&mut self, path: &Path) -> io::Result<()>;

    /// Makes durable all that was written to the disk that holds `folder`. Only Linux can.
    fn sync_whole(&mut self, folder: &Path) -> io::Result<()>;

    /// Makes a folder of toolyard's own, and its missing parents, for this user alone.
    fn create_private_folder(&mut self, path: &Path) -> io::Result<()>;

    /// Opens a file of toolyard's own to read and write it, making it and its folder if need be.
    fn open_private(&mut self, path: &Path) -> io::Result<Box<dyn DiskFile>>;

    /// A file with no name in a folder of toolyard's own, which is made if need be.
    fn create_nameless(&mut self, folder: &Path) -> io::Result<Box<dyn DiskFile>>;
}

/// An open file. Closing it gives up its lock.
pub(crate) trait DiskFile: Send + Sync {
    fn meta(&self) -> io::Result<EntryMeta>;

    /// Fills `buffer` from `offset`, and comes short only at the end of the file.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Up to `len` bytes from `offset`.
    fn read_vec(&self, len: usize, offset: u64) -> io::Result<Vec<u8>>;

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    fn set_len(&self, len: u64) -> io::Result<()>;

    fn set_modified(&self, time: SystemTime) -> io::Result<()>;

    fn set_attributes(&self, attributes: Attributes) -> io::Result<()>;

    /// What this user may read of its tags, labels and (on Linux) access list.
    fn extended_attributes(&self) -> Vec<ExtendedAttribute>;

    /// Sets those that this user may.
    fn set_extended_attributes(&self, attributes: &[ExtendedAttribute]);

    /// Makes the file durable.
    fn sync(&self) -> io::Result<()>;

    /// Enough if a folder on its disk is synced next. Only on macOS is that less than [`Self::sync`].
    fn sync_lightly(&self) -> io::Result<()>;

    /// Makes its bytes durable.
    fn sync_data(&self) -> io::Result<()>;

    /// False if a program still has it open for writing after that long. Only Linux can tell.
    fn wait_for_writers(&self, patience: Duration) -> bool;

    /// False if someone else holds a lock on it.
    fn try_lock(&self) -> io::Result<bool>;

    /// False if someone else holds an exclusive lock on it.
    fn try_lock_shared(&self) -> io::Result<bool>;

    fn unlock(&self);
}

/// A name and its value.
pub(crate) type ExtendedAttribute = (Vec<u8>, Vec<u8>);

/// Where a path leads, whether or not its end exists.
pub(crate) struct Trace {
    /// The links on the way.
    pub links: Vec<PathBuf>,
    pub end: PathBuf,
}

impl dyn DiskFile + '_ {
    pub fn len(&self) -> io::Result<u64> {
        Ok(self.meta()?.stamp.size)
    }

    /// Reads on from `offset`.
    pub fn reader(&self, offset: u64) -> impl io::Read + '_ {
        OffsetReader::new(move |buffer: &mut [u8], at| self.read_at(buffer, offset + at))
    }

    /// Writes on from `offset`, through a buffer that must be flushed.
    pub fn writer(&self, offset: u64) -> io::BufWriter<OffsetWriter<'_>> {
        io::BufWriter::with_capacity(64 << 10, OffsetWriter { file: self, offset })
    }
}

/// The machine's own disk.
pub(crate) fn of_this_machine() -> Box<dyn Disk> {
    let disk: Box<dyn Disk> = Box::new(real::RealDisk::default());
    #[cfg(debug_assertions)]
    let disk = faulty::as_the_environment_asks(disk);
    disk
}
