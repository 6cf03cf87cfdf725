//! Locks between processes. The system drops them when their holder dies.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::WorkspaceError;
use crate::disk::{Disk, DiskFile, EntryKind};

const COMMIT_LOCK: &str = "commit";
/// Starts a claim's name, and tells its format: paths that end in a zero byte.
const CLAIM: &str = "claim-1-";

/// Held while a commit checks and writes, and never while a tool runs.
pub(super) struct CommitLock<'a> {
    disk: Box<dyn Disk>,
    folder: &'a Path,
    _file: Box<dyn DiskFile>,
}

/// A claim on some paths, for a call that runs again after a conflict. It is one locked file that
/// lists them, so it is taken whole and cannot deadlock.
pub struct Claim {
    disk: Box<dyn Disk>,
    path: PathBuf,
    file: Box<dyn DiskFile>,
}

fn failed(folder: &Path) -> impl FnOnce(io::Error) -> WorkspaceError {
    move |error| WorkspaceError::io(format!("take a lock in {}", folder.display()))(error)
}

impl<'a> CommitLock<'a> {
    pub fn acquire(mut disk: Box<dyn Disk>, folder: &'a Path) -> Result<Self, WorkspaceError> {
        let file = disk.open_private(&folder.join(COMMIT_LOCK)).map_err(failed(folder))?;
        file.lock().map_err(failed(folder))?;
        Ok(Self { disk, folder, _file: file })
    }

    /// Those of `paths` that are in a claim other than `own`.
    pub fn claimed<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p Path>,
        own: Option<&Claim>,
    ) -> Result<Vec<PathBuf>, WorkspaceError> {
        let claims = self.read_claims(own).map_err(failed(self.folder))?;
        let claimed: HashSet<_> = claims.split(|&byte| byte == 0).collect();
        let is_claimed = |path: &&Path| claimed.contains(path.as_os_str().as_encoded_bytes());
        Ok(paths.filter(is_claimed).map(Path::to_owned).collect())
    }

    fn read_claims(&mut self, own: Option<&Claim>) -> io::Result<Vec<u8>> {
        let mut claims = Vec::new();
        for (name, _) in self.disk.list(self.folder)? {
            let path = self.folder.join(&name);
            let is_claim = name.to_string_lossy().starts_with(CLAIM);
            if !is_claim || own.is_some_and(|own| own.path == path) {
                continue;
            }
            // Its holder may be removing it just now.
            let Ok((file, _)) = self.disk.open(&path) else { continue };
            if file.try_lock().unwrap_or(false) {
                _ = self.disk.remove(&path, EntryKind::File);
            } else {
                file.reader(0).read_to_end(&mut claims)?;
            }
        }
        Ok(claims)
    }
}

impl Claim {
    pub(super) fn try_acquire(
        disk: Box<dyn Disk>,
        folder: &Path,
        paths: &[PathBuf],
    ) -> Result<Option<Self>, WorkspaceError> {
        let mut lock = CommitLock::acquire(disk.another(), folder)?;
        if !lock.claimed(paths.iter().map(PathBuf::as_path), None)?.is_empty() {
            return Ok(None);
        }
        let path = folder.join(format!("{CLAIM}{}", super::new_id()?));
        Self::write(disk, path, paths).map(Some).map_err(failed(folder))
    }

    fn write(mut disk: Box<dyn Disk>, path: PathBuf, paths: &[PathBuf]) -> io::Result<Self> {
        let claim = Self { file: disk.open_private(&path)?, disk, path };
        let list = paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        claim.file.write_at(&list.collect::<Vec<_>>().concat(), 0)?;
        // Windows lets nobody read a file that is locked exclusively.
        claim.file.lock_shared()?;
        Ok(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // If this fails, the next commit finds the file unlocked, and removes it.
        _ = self.disk.remove(&self.path, EntryKind::File);
    }
}
