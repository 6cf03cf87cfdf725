//! The folder that one command at a time works in. A workspace has as many as have run at once.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use toolyard_files::create_private_dir;

use super::tree;

pub(crate) struct MirrorSlot {
    folder: PathBuf,
    lock: File,
}

impl MirrorSlot {
    /// Takes the first that is free, in this process or any other.
    pub fn take(all: &Path) -> io::Result<Self> {
        for number in 0.. {
            let folder = all.join(format!("{number}"));
            create_private_dir(&folder)?;
            let lock = File::options().create(true).append(true).open(folder.join("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Self { folder, lock }.prepared(),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        unreachable!("the numbers do not run out")
    }

    fn prepared(self) -> io::Result<Self> {
        tree::remove(&self.temporary())?;
        for name in ["tmp", "home", "tree", "root"] {
            tree::make_folder(&self.folder, name.as_ref())?;
        }
        Ok(self)
    }

    /// Only the folders below are a command's to write.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    pub fn temporary(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    pub fn scaffold(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// The folders of the workspace's other slots.
    pub(super) fn others(&self) -> Vec<PathBuf> {
        let all = self.folder.parent().and_then(|all| fs::read_dir(all).ok()).into_iter().flatten();
        all.flatten().map(|entry| entry.path()).filter(|other| *other != self.folder).collect()
    }

    /// Replaces one of the slot's records whole.
    pub(super) fn store(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let draft = self.folder.join("draft");
        fs::write(&draft, bytes).and_then(|()| fs::rename(draft, self.folder.join(name)))
    }
}

impl Drop for MirrorSlot {
    fn drop(&mut self) {
        _ = tree::remove(&self.temporary());
        // A keeper that has just been forked may still hold the descriptor.
        _ = self.lock.unlock();
    }
}

/// Where a slot keeps its copy of a real path.
pub(super) fn copy_in(slot: &Path, path: &Path) -> PathBuf {
    slot.join("tree").join(path.strip_prefix("/").unwrap_or(path))
}
