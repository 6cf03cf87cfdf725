//! Keeps other calls from some paths while a call runs again after a conflict.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::locks::FolderLocks;
use crate::ReadablePath;
use crate::disk::{Disk, DiskFile, EntryKind};
use crate::{Workspace, WorkspaceError};

/// Starts a claim's name, and tells its format: paths that end in a zero byte.
const CLAIM: &str = "claim-1-";

/// One locked file that lists the paths, so it is taken whole and cannot deadlock.
pub struct Claim {
    disk: Box<dyn Disk>,
    path: PathBuf,
    file: Box<dyn DiskFile>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.file.unlock();
        // If this fails, the next commit finds the file unlocked, and removes it.
        _ = self.disk.remove(&self.path, EntryKind::File);
    }
}

impl Workspace {
    /// Keeps other calls, in any process, from committing to `paths`. None if one has claimed some
    /// of them, or is committing.
    pub fn try_claim(&self, paths: &[PathBuf]) -> Result<Option<Claim>, WorkspaceError> {
        let Some(locks) = self.try_lock([])? else { return Ok(None) };
        if !self.claimed(&locks, paths.iter().map(PathBuf::as_path), None)?.is_empty() {
            return Ok(None);
        }
        self.write_claim(paths).map(Some).map_err(self.no_claims())
    }

    /// Those of `paths` that are in a claim other than `own`.
    pub(super) fn claimed<'p>(
        &self,
        _: &FolderLocks,
        paths: impl Iterator<Item = &'p Path>,
        own: Option<&Claim>,
    ) -> Result<Vec<PathBuf>, WorkspaceError> {
        let claims = self.read_claims(own).map_err(self.no_claims())?;
        let claimed: HashSet<_> = claims.split(|&byte| byte == 0).collect();
        let is_claimed = |path: &&Path| claimed.contains(path.as_os_str().as_encoded_bytes());
        Ok(paths.filter(is_claimed).map(Path::to_owned).collect())
    }

    fn no_claims(&self) -> impl FnOnce(io::Error) -> WorkspaceError {
        WorkspaceError::io(format!("take a lock in {}", self.0.locks.readable()))
    }

    fn read_claims(&self, own: Option<&Claim>) -> io::Result<Vec<u8>> {
        let (mut disk, mut claims) = (self.disk(), Vec::new());
        for (name, _) in disk.list(&self.0.locks)? {
            let path = self.0.locks.join(&name);
            if !name.to_string_lossy().starts_with(CLAIM) || own.is_some_and(|own| own.path == path)
            {
                continue;
            }
            // Its holder may be removing it just now, or have yet to lock and fill it.
            let Some((file, _)) = disk.open(&path).ok().filter(|(_, meta)| meta.stamp.size > 0)
            else {
                continue;
            };
            if file.try_lock().unwrap_or(false) {
                _ = disk.remove(&path, EntryKind::File);
            } else {
                file.reader(0).read_to_end(&mut claims)?;
            }
        }
        Ok(claims)
    }

    fn write_claim(&self, paths: &[PathBuf]) -> io::Result<Claim> {
        let (mut disk, path) =
            (self.disk(), self.0.locks.join(format!("{CLAIM}{:x}", crate::random()?)));
        let claim = Claim { file: disk.open_private(&path)?, disk, path };
        // Windows lets nobody read or write a file that is locked exclusively, nor write a shared one.
        let list = paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]);
        if cfg!(unix) {
            claim.file.try_lock_shared()?;
        }
        claim.file.write_at(&list.collect::<Vec<_>>().concat(), 0)?;
        claim.file.try_lock_shared()?;
        Ok(claim)
    }
}
