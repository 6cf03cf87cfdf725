//! A disk that lets tests break each of its writes. A release build has none of this.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use super::{Attributes, Disk, DiskFile, EntryKind, EntryMeta, ExtendedAttribute, Trace};

/// Comes before each write, and can fail it.
pub(crate) type BeforeWrite = Arc<dyn Fn() -> io::Result<()> + Send + Sync>;

/// A disk, or one of its open files.
pub(crate) struct Faulty<T: ?Sized> {
    pub inner: Box<T>,
    pub before_write: BeforeWrite,
}

/// With `TOOLYARD_FAULTS=full:3,kill:7`, this process finds the disk full at its third write and is
/// killed at its seventh.
pub(super) fn as_the_environment_asks(inner: Box<dyn Disk>) -> Box<dyn Disk> {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    let Ok(faults) = std::env::var("TOOLYARD_FAULTS") else { return inner };
    let before_write = move || {
        let write = WRITES.fetch_add(1, Ordering::Relaxed) + 1;
        let is_due = |fault: &str| faults.split(',').any(|due| due == format!("{fault}:{write}"));
        if is_due("kill") {
            #[cfg(unix)]
            rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::KILL,
            )?;
            std::process::abort();
        }
        if is_due("full") { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    };
    Box::new(Faulty { inner, before_write: Arc::new(before_write) })
}

impl<T: ?Sized> Faulty<T> {
    fn wrap<U: ?Sized>(&self, inner: Box<U>) -> Box<Faulty<U>> {
        Box::new(Faulty { inner, before_write: self.before_write.clone() })
    }
}

/// Hands methods on to what is inside, with or without the hook before them.
macro_rules! pass_on {
    (reads $($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&mut self, $($argument: $kind),*) -> $result {
            self.inner.$name($($argument),*)
        })*
    };
    (writes $($name:ident($($argument:ident: $kind:ty),*);)*) => {
        $(fn $name(&mut self, $($argument: $kind),*) -> io::Result<()> {
            (self.before_write)().and_then(|()| self.inner.$name($($argument),*))
        })*
    };
    (shared reads $($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> $result {
            self.inner.$name($($argument),*)
        })*
    };
    (shared writes $($name:ident($($argument:ident: $kind:ty),*);)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> io::Result<()> {
            (self.before_write)().and_then(|()| self.inner.$name($($argument),*))
        })*
    };
}

impl Disk for Faulty<dyn Disk> {
    fn another(&self) -> Box<dyn Disk> {
        self.wrap(self.inner.another())
    }

    fn create_file(&mut self, path: &Path, is_private: bool) -> io::Result<Box<dyn DiskFile>> {
        (self.before_write)()?;
        let file = self.inner.create_file(path, is_private)?;
        Ok(self.wrap(file))
    }

    fn open_private(&mut self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = self.inner.open_private(path)?;
        Ok(self.wrap(file))
    }

    pass_on! { shared reads trace(path: &Path) -> Trace; user() -> u32; }

    pass_on! { reads
        stat(path: &Path) -> io::Result<Option<EntryMeta>>;
        stat_folder(path: &Path) -> io::Result<EntryMeta>;
        open(path: &Path) -> io::Result<(Box<dyn DiskFile>, EntryMeta)>;
        list(path: &Path) -> io::Result<Vec<(OsString, EntryKind)>>;
        read_link(path: &Path) -> io::Result<PathBuf>;
        is_writable(path: &Path) -> bool;
        set_folder_modified(path: &Path, time: SystemTime) -> io::Result<()>;
        create_private_folder(path: &Path) -> io::Result<()>;
        create_nameless(folder: &Path) -> io::Result<Box<dyn DiskFile>>;
    }

    pass_on! { writes
        create_folder(path: &Path, attributes: Option<Attributes>);
        create_link(path: &Path, target: &Path);
        exchange(path: &Path, other: &Path);
        replace(from: &Path, to: &Path);
        rename(from: &Path, to: &Path);
        remove(path: &Path, kind: EntryKind);
        sync_folder(path: &Path);
        sync_whole(folder: &Path);
    }
}

impl DiskFile for Faulty<dyn DiskFile> {
    pass_on! { shared reads
        meta() -> io::Result<EntryMeta>;
        read_at(buffer: &mut [u8], offset: u64) -> io::Result<usize>;
        read_vec(len: usize, offset: u64) -> io::Result<Vec<u8>>;
        set_modified(time: SystemTime) -> io::Result<()>;
        set_attributes(attributes: Attributes) -> io::Result<()>;
        extended_attributes() -> Vec<ExtendedAttribute>;
        set_extended_attributes(attributes: &[ExtendedAttribute]) -> ();
        wait_for_writers(patience: Duration) -> bool;
        unlock() -> ();
        try_lock_shared() -> io::Result<bool>;
        try_lock() -> io::Result<bool>;
    }

    pass_on! { shared writes
        write_at(bytes: &[u8], offset: u64);
        set_len(len: u64);
        sync();
        sync_lightly();
        sync_data();
    }
}
