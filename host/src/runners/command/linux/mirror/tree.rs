//! Walking, copying and removing folders that a command may have written, so following no link.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RawDir, ResolveFlags, Stat};

/// Not the global pool, where the compiler's work would come first.
pub(super) static THREADS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let count = std::thread::available_parallelism().map_or(1, |count| count.get().min(8));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(16 << 20);
    pool.thread_name(|_| "toolyard-mirror".into()).build().expect("threads can be started")
});

/// In nanoseconds: the coarsest steps in which disks keep times.
pub(super) const COARSEST_TIME: i64 = 2_000_000_000;

/// Each command looks every path up several times, and the usual hash would show in its time.
pub(super) type PathMap<T> = rustc_hash::FxHashMap<OsString, T>;

/// Differs whenever an entry has been written, replaced or given another mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Inode {
    pub number: u64,
    pub size: u64,
    /// In nanoseconds, like `changed`.
    pub modified: i64,
    pub changed: i64,
    pub mode: u32,
}

impl Inode {
    fn new(stat: &Stat) -> Self {
        let nanos = |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            number: stat.st_ino,
            size: stat.st_size as u64,
            modified: nanos(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime, stat.st_ctime_nsec as i64),
            mode: stat.st_mode,
        }
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::lstat(path)?))
    }

    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::fstat(file)?))
    }

    pub fn within(folder: &File, name: &OsStr) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub fn is_folder(&self) -> bool {
        self.kind() == FileType::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind() == FileType::RegularFile
    }

    pub fn is_link(&self) -> bool {
        self.kind() == FileType::Symlink
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o777
    }

    pub fn modified_at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.modified.max(0) as u64)
    }
}

pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as i64)
}

/// Opens a file or folder by its canonical path. A link anywhere on the way is an error.
pub(super) fn open(path: &Path) -> io::Result<File> {
    let how = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    Ok(rustix::fs::openat2(CWD, path, how, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}

/// Reads a file that is held in memory whole.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    const LARGEST: u64 = 512 << 20;
    let (file, mut bytes) = (open(path)?, Vec::new());
    if file.metadata()?.len() > LARGEST {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.take(LARGEST).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn names(folder: &File) -> io::Result<Vec<OsString>> {
    let mut space = [MaybeUninit::uninit(); 8192];
    let (mut entries, mut names) = (RawDir::new(folder, &mut space), Vec::new());
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = CStr::to_bytes(entry.file_name());
        if !matches!(name, b"." | b"..") {
            names.push(OsStr::from_bytes(name).to_owned());
        }
    }
    Ok(names)
}

/// A folder's entries. One that goes meanwhile is left out.
pub(super) fn list(path: &Path) -> io::Result<Vec<(OsString, Inode)>> {
    let folder = open(path)?;
    let with_inode = |name: OsString| Inode::within(&folder, &name).ok().map(|inode| (name, inode));
    Ok(names(&folder)?.into_iter().filter_map(with_inode).collect())
}

pub(super) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Removes whatever is there, even folders that a command has made read-only.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let Ok(inode) = Inode::at(path) else { return Ok(()) };
    if !inode.is_folder() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        set_mode(path, 0o700)?;
        list(path)?.iter().try_for_each(|(name, _)| remove(&path.join(name)))?;
        fs::remove_dir(path)
    })
}

/// Makes `base/rest` a real folder, in the place of any link or file on the way.
pub(super) fn make_folder(base: &Path, rest: &Path) -> io::Result<()> {
    let mut path = base.to_owned();
    for name in rest {
        path.push(name);
        match Inode::at(&path) {
            Ok(inode) if inode.is_folder() && inode.mode & 0o700 == 0o700 => {}
            Ok(inode) if inode.is_folder() => set_mode(&path, 0o700)?,
            _ => remove(&path).and_then(|()| fs::create_dir(&path))?,
        }
    }
    Ok(())
}

/// Writes a new file. On disks that can, a copy of a file shares its blocks.
pub(super) fn create(
    to: &Path,
    mut contents: impl Read,
    mode: u32,
    modified: Option<SystemTime>,
) -> io::Result<()> {
    let mut file = File::create_new(to)?;
    io::copy(&mut contents, &mut file)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    modified.map_or(Ok(()), |time| file.set_modified(time))
}

pub(super) fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let (a, b) = (open(a)?, open(b)?);
    if a.metadata()?.len() != b.metadata()?.len() {
        return Ok(false);
    }
    let (mut a, mut b) = (BufReader::new(a), BufReader::new(b));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let count = left.len().min(right.len());
        if count == 0 || left[..count] != right[..count] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(count);
        b.consume(count);
    }
}

/// Whether an error means only that the user's entry has gone, been replaced, or is not theirs to read.
pub(super) fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::EACCES | libc::ELOOP | libc::ENOTDIR))
}

/// The bytes in the files below `folder` that have changed since a time.
pub(super) fn written_since(folder: &Path, since: i64) -> u64 {
    let (mut pending, mut bytes) = (vec![folder.to_owned()], 0_u64);
    let mut counted = std::collections::HashSet::new();
    while let Some(folder) = pending.pop() {
        for (name, inode) in list(&folder).unwrap_or_default() {
            if inode.is_folder() {
                pending.push(folder.join(name));
            }
            if inode.changed >= since && counted.insert(inode.number) {
                bytes = bytes.saturating_add(inode.size);
            }
        }
    }
    bytes
}
