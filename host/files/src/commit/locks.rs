//! Locks between processes. None of them waits, and the system drops them when their holder dies.
//!
//! A commit locks its folders exclusively and the folders above them shared. So two commits exclude
//! each other just if the folder of one is, or holds, that of the other.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::ReadablePath;
use crate::disk::DiskFile;
use crate::paths::path_digest;
use crate::{Workspace, WorkspaceError};

/// How long a person's own command waits for a commit that is under way.
const PATIENCE: Duration = Duration::from_secs(10);

/// Held while a commit checks and writes, and never while a tool runs.
pub(crate) struct FolderLocks(Vec<Box<dyn DiskFile>>);

impl Drop for FolderLocks {
    /// Closing would not do, while a child that is just being started shares the file.
    fn drop(&mut self) {
        self.0.iter().for_each(|file| file.unlock());
    }
}

impl Workspace {
    /// Locks the workspace, with its history, and `further` folders. None if one of them is busy.
    pub(crate) fn try_lock<'a>(
        &'a self,
        further: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Option<FolderLocks>, WorkspaceError> {
        let mut wanted = BTreeMap::from([(lock_name(&self.0.state), true)]);
        for folder in further.into_iter().chain(self.root()) {
            wanted.insert(path_digest(folder), true);
            for parent in folder.ancestors().skip(1) {
                wanted.entry(path_digest(parent)).or_insert(false);
            }
        }
        self.take(wanted)
    }

    /// Locks the history in another workspace's folder of state.
    pub(super) fn try_lock_state(
        &self,
        folder: &Path,
    ) -> Result<Option<FolderLocks>, WorkspaceError> {
        self.take([(lock_name(folder), true)])
    }

    pub(crate) fn lock_soon(&self) -> Result<FolderLocks, WorkspaceError> {
        let (started, mut has_said) = (Instant::now(), false);
        while started.elapsed() < PATIENCE {
            match self.try_lock([])? {
                Some(locks) => return Ok(locks),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
            if started.elapsed() > PATIENCE / 10 && !std::mem::replace(&mut has_said, true) {
                tracing::warn!("{}. Waiting up to {PATIENCE:?}.", super::CommitError::Busy);
            }
        }
        Err(WorkspaceError::Files(super::CommitError::Busy.to_string()))
    }

    /// The one lock that the first release takes for every commit.
    pub(super) fn lock_out_version_1(&self) -> io::Result<FolderLocks> {
        let file = self.disk().open_private(&self.0.locks.join("commit"))?;
        if !file.try_lock()? {
            return Err(io::Error::other("an older toolyard is committing a change. Try again"));
        }
        Ok(FolderLocks(vec![file]))
    }

    fn take(
        &self,
        wanted: impl IntoIterator<Item = (String, bool)>,
    ) -> Result<Option<FolderLocks>, WorkspaceError> {
        let (mut disk, folder) = (self.disk(), self.0.locks.join("folders"));
        let failed =
            |error| WorkspaceError::io(format!("take a lock in {}", folder.readable()))(error);
        let mut held = FolderLocks(Vec::new());
        for (name, is_exclusive) in wanted {
            let file = disk.open_private(&folder.join(name)).map_err(failed)?;
            if !if is_exclusive { file.try_lock() } else { file.try_lock_shared() }
                .map_err(failed)?
            {
                return Ok(None);
            }
            held.0.push(file);
        }
        Ok(Some(held))
    }
}

/// A folder of state is named after its workspace's digest, so that one lock covers both.
fn lock_name(state: &Path) -> String {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit('-').next().unwrap_or_default().to_owned()
}
