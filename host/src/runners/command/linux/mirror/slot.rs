//! The folder that one command at a time works in. A workspace has as many as have run at once.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use toolyard_files::create_private_dir;

use super::tree;

pub(crate) struct MirrorSlot {
    folder: PathBuf,
    lock: File,
    /// The names of the folders in the temporary one on which others are mounted.
    mount_points: Vec<OsString>,
}

impl MirrorSlot {
    /// Takes the first that is free, in this process or any other.
    pub fn take(all: &Path) -> io::Result<Self> {
        for number in 0.. {
            let folder = all.join(format!("{number}"));
            create_private_dir(&folder)?;
            let lock = File::options().create(true).append(true).open(folder.join("lock"))?;
            match lock.try_lock() {
                Ok(()) => return Self { folder, lock, mount_points: Vec::new() }.prepared(),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        unreachable!("the numbers do not run out")
    }

    fn prepared(self) -> io::Result<Self> {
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

    /// Empties the temporary folder, now and after the command. Where the command sees a path below
    /// `/tmp`, the topmost folder is kept, since removing one can take a disk milliseconds. It is
    /// mounted on, so nothing gets into it.
    pub fn clear_temporary<'a>(&mut self, seen: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let tops = seen.filter_map(|path| path.strip_prefix("/tmp").ok()?.iter().next());
        let folders = tops.filter(|name| Path::new("/tmp").join(name).is_dir());
        self.mount_points = folders.map(OsString::from).collect();
        self.empty_temporary()
    }

    fn empty_temporary(&self) -> io::Result<()> {
        let folder = self.temporary();
        tree::set_mode(&folder, 0o755)?;
        tree::list(&folder)?
            .into_iter()
            .filter(|(name, inode)| !(inode.is_folder() && self.mount_points.contains(name)))
            .try_for_each(|(name, _)| tree::remove(&folder.join(name)))
    }

    pub fn scaffold(&self) -> PathBuf {
        self.folder.join("root")
    }

    /// Lets `~/rest` lead to the user's file of that name, unless the command has one of its own there.
    pub fn link_into_home(&self, rest: &Path, target: &Path) -> io::Result<()> {
        tree::make_folder(&self.home(), rest.parent().unwrap_or(Path::new("")))?;
        match std::os::unix::fs::symlink(target, self.home().join(rest)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            linked => linked,
        }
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
        _ = self.empty_temporary();
        // A keeper that has just been forked may still hold the descriptor.
        _ = self.lock.unlock();
    }
}

/// Where a slot keeps its copy of a real path.
pub(super) fn copy_in(slot: &Path, path: &Path) -> PathBuf {
    slot.join("tree").join(path.strip_prefix("/").unwrap_or(path))
}

/// Writes over the start of a file. Truncating it first would make ext4 flush it.
pub(super) fn overwrite(file: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().create(true).write(true).truncate(false).open(file)?.write_all(bytes)
}

/// The time that a file written in a slot now gets.
pub(super) fn disk_time(slot: &Path) -> io::Result<i64> {
    let clock = slot.join("clock");
    overwrite(&clock, b"tick")?;
    Ok(tree::Inode::at(&clock)?.changed)
}

/// Empties each slot, of any workspace, that no command is using.
pub(crate) fn empty_idle_slots(mirrors: &Path) -> io::Result<()> {
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for slot in entries(mirrors).flat_map(|workspace| entries(&workspace)) {
        let Some(_held) = File::open(slot.join("lock")).ok().filter(|it| it.try_lock().is_ok())
        else {
            continue;
        };
        // The records go first, so that none speaks of a folder that is half gone.
        let (records, folders): (Vec<_>, Vec<_>) = entries(&slot).partition(|it| it.is_file());
        records
            .iter()
            .chain(&folders)
            .filter(|it| !it.ends_with("lock"))
            .try_for_each(|it| tree::remove(it))?;
    }
    Ok(())
}
