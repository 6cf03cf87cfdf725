//! Locks between processes. The system drops them when their holder dies.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

const COMMIT_LOCK: &str = "commit";
/// Starts a claim's name, and tells its format: paths that end in a zero byte.
const CLAIM: &str = "claim-1-";

/// Held while a commit checks and writes, and never while a tool runs.
pub(super) struct CommitLock<'a> {
    folder: &'a Path,
    _file: File,
}

/// A claim on some paths, for a call that runs again after a conflict. It is one locked file that
/// lists them, so it is taken whole and cannot deadlock.
pub(crate) struct Locks(NamedTempFile);

fn failed(folder: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::io(format!("take a lock in {}", folder.display()))(error)
}

impl<'a> CommitLock<'a> {
    pub fn acquire(folder: &'a Path) -> Result<Self, Error> {
        let file = super::journal::open_private(folder, COMMIT_LOCK).map_err(failed(folder))?;
        file.lock().map_err(failed(folder))?;
        Ok(Self { folder, _file: file })
    }

    /// Those of `paths` that are in a claim other than `own`.
    pub fn claimed<'p>(
        &self,
        paths: impl Iterator<Item = &'p Path>,
        own: Option<&Locks>,
    ) -> Result<Vec<PathBuf>, Error> {
        let claims = self.read_claims(own).map_err(failed(self.folder))?;
        let claimed: HashSet<_> = claims.split(|&byte| byte == 0).collect();
        let is_claimed = |path: &&Path| claimed.contains(path.as_os_str().as_encoded_bytes());
        Ok(paths.filter(is_claimed).map(Path::to_owned).collect())
    }

    fn read_claims(&self, own: Option<&Locks>) -> io::Result<Vec<u8>> {
        let mut claims = Vec::new();
        for entry in fs::read_dir(self.folder)? {
            let path = entry?.path();
            let is_claim =
                path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(CLAIM));
            if !is_claim || own.is_some_and(|own| own.0.path() == path) {
                continue;
            }
            // Its holder may be removing it just now.
            let Ok(mut file) = File::open(&path) else { continue };
            if file.try_lock().is_ok() {
                _ = fs::remove_file(&path);
            } else {
                file.read_to_end(&mut claims)?;
            }
        }
        Ok(claims)
    }
}

impl Locks {
    pub(super) fn try_acquire(folder: &Path, paths: &[PathBuf]) -> Result<Option<Self>, Error> {
        let lock = CommitLock::acquire(folder)?;
        let is_free = lock.claimed(paths.iter().map(PathBuf::as_path), None)?.is_empty();
        is_free.then(|| Self::write(folder, paths).map_err(failed(folder))).transpose()
    }

    fn write(folder: &Path, paths: &[PathBuf]) -> io::Result<Self> {
        let mut file = NamedTempFile::with_prefix_in(CLAIM, folder)?;
        let list = paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        file.write_all(&list.collect::<Vec<_>>().concat())?;
        // Windows lets nobody read a file that is locked exclusively.
        file.as_file().lock_shared()?;
        Ok(Self(file))
    }
}
