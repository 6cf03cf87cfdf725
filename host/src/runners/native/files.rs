//! A native tool's way into its call's transaction.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use toolyard_files::{
    EntryKind, Errno, OpenEntry, OpenOptions, ReadablePath, Transaction, readable_size,
};

use crate::policy::limits::exceeded;
use crate::support::Workers;
use crate::tool::RunObserver;

/// The files of one call, from [`NativeCall::files`](crate::NativeCall::files). Cheap to clone.
///
/// It reaches what the bundled tools reach in the caller's scope, and relative paths start in that
/// scope's workspace. It sees its own changes at once. They land as one change when the tool
/// succeeds, and are dropped if it fails or is refused a write.
#[derive(Clone)]
pub struct CallFiles {
    transaction: Arc<Mutex<Option<Transaction>>>,
    ended: CancellationToken,
    observer: RunObserver,
    largest_read: u64,
}

impl CallFiles {
    pub(super) fn new(
        files: Transaction,
        ended: CancellationToken,
        observer: RunObserver,
        largest_read: u64,
    ) -> Self {
        Self { transaction: Arc::new(Mutex::new(Some(files))), ended, observer, largest_read }
    }

    /// Waits for what has been begun.
    pub(super) async fn give_back(&self) -> Option<Transaction> {
        self.transaction.lock().await.take()
    }

    /// A whole file, of at most [`Limits::memory`](crate::Limits::memory).
    pub async fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        let (largest, observer) = (self.largest_read, self.observer.clone());
        self.at("read", path.as_ref(), move |files, path| {
            let options = OpenOptions { read: true, follow: true, ..OpenOptions::default() };
            let entry = files.open(&path, options)?;
            let OpenEntry::File(file) = &entry else { return Err(Errno::IsFolder) };
            if files.stat_handle(&entry)?.size > largest {
                let what = "The call read a file that is larger than";
                observer.exceed(exceeded(what, readable_size(largest), "memory"));
                return Err(Errno::Quota);
            }
            let mut bytes = Vec::new();
            loop {
                match file.read(u64::MAX, bytes.len() as u64)? {
                    chunk if chunk.is_empty() => return Ok(bytes),
                    chunk => bytes.extend(chunk),
                }
            }
        })
        .await
    }

    /// The same for a file of UTF-8.
    pub async fn read_to_string(&self, path: impl AsRef<Path>) -> io::Result<String> {
        let path = path.as_ref();
        String::from_utf8(self.read(path).await?).map_err(|_| {
            let problem = format!("cannot read {}: it is not UTF-8", path.readable());
            io::Error::new(io::ErrorKind::InvalidData, problem)
        })
    }

    /// Makes or replaces a file, and makes the folders that lead to it.
    pub async fn write(&self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        let bytes = bytes.into();
        self.at("write", path.as_ref(), move |files, path| {
            let (write, create, truncate, follow) = (true, true, true, true);
            let options = OpenOptions { write, create, truncate, follow, ..OpenOptions::default() };
            match with_parents(files, &path, &|files| files.open(&path, options))? {
                OpenEntry::File(file) => file.write(&bytes, None),
                OpenEntry::Folder(_) => Err(Errno::IsFolder),
            }
        })
        .await
    }

    /// Deletes a file, a link or an empty folder.
    pub async fn remove(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.at("delete", path.as_ref(), |files, path| match files.stat(&path, false) {
            Ok(stat) if stat.kind == EntryKind::Folder => files.remove_folder(&path),
            _ => files.remove_file(&path),
        })
        .await
    }

    /// Moves a file or folder, and makes the folders that lead to its new place.
    pub async fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
        let to = to.as_ref().to_owned();
        self.at("move", from.as_ref(), move |files, from| {
            let to = files.absolute("").join(to);
            if matches!(files.stat(&from, false), Err(Errno::NotFound)) {
                return Err(Errno::NotFound);
            }
            with_parents(files, &to, &|files| files.rename(&from, &to))
        })
        .await
    }

    /// The names in a folder, sorted and without the hidden ones. A folder's name ends in `/`.
    pub async fn list(&self, folder: impl AsRef<Path>) -> io::Result<Vec<String>> {
        let entries = self.at("list", folder.as_ref(), |files, path| files.list(&path)).await?;
        let marked = |(name, kind)| if kind == EntryKind::Folder { name + "/" } else { name };
        Ok(entries.into_iter().map(marked).collect())
    }

    async fn at<T: Send + 'static>(
        &self,
        verb: &str,
        path: &Path,
        work: impl FnOnce(&mut Transaction, PathBuf) -> Result<T, Errno> + Send + 'static,
    ) -> io::Result<T> {
        let failed = |kind, why: &dyn fmt::Display| {
            io::Error::new(kind, format!("cannot {verb} {}: {why}", path.readable()))
        };
        let (mut held, typed) = (self.transaction.clone().lock_owned().await, path.to_owned());
        let ended = self.ended.clone();
        let job = move || {
            let files = held.as_mut().filter(|_| !ended.is_cancelled())?;
            let path = files.absolute("").join(typed);
            Some(work(files, path))
        };
        match Workers.run(job).await.map_err(io::Error::other)? {
            Some(done) => done.map_err(|errno| failed(kind_of(errno), &errno)),
            None => Err(failed(io::ErrorKind::Other, &"the call has ended")),
        }
    }
}

impl fmt::Debug for CallFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallFiles").finish_non_exhaustive()
    }
}

/// Does `make`, after making the folders above `path` if it lacks them.
fn with_parents<T>(
    files: &mut Transaction,
    path: &Path,
    make: &dyn Fn(&mut Transaction) -> Result<T, Errno>,
) -> Result<T, Errno> {
    match (make(files), path.parent()) {
        (Err(Errno::NotFound), Some(parent)) => {
            files.create_folders(parent).and_then(|_| make(files))
        }
        (made, _) => made,
    }
}

fn kind_of(errno: Errno) -> io::ErrorKind {
    use io::ErrorKind::*;
    match errno {
        Errno::Access => PermissionDenied,
        Errno::Exists => AlreadyExists,
        Errno::Invalid => InvalidInput,
        Errno::IsFolder => IsADirectory,
        Errno::NameTooLong => InvalidFilename,
        Errno::NoSpace => StorageFull,
        Errno::NotEmpty => DirectoryNotEmpty,
        Errno::NotFolder => NotADirectory,
        Errno::NotFound => NotFound,
        Errno::Quota => QuotaExceeded,
        _ => Other,
    }
}
