//! A home folder for one run, so that the CLI neither reads nor changes the user's own settings.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use toolyard_files::{ReadablePath, create_private_dir, private_file};

use super::dialect::CliSetup;

/// Removed when it is dropped.
pub(super) struct PrivateHome {
    folder: TempDir,
    /// Locked for as long as the run lasts, which tells a live home from an abandoned one.
    _in_use: File,
}

const LOCK: &str = ".toolyard-lock";

impl PrivateHome {
    pub fn create(parent: &Path) -> io::Result<Self> {
        create_private_dir(parent)?;
        // Keeps another run from taking this home for abandoned before its lock is held.
        let turn = private_file().write(true).open(parent.join(LOCK))?;
        turn.lock()?;
        remove_abandoned(parent)?;

        let folder = tempfile::Builder::new().prefix("").tempdir_in(parent.canonicalize()?)?;
        let in_use = private_file().write(true).open(folder.path().join(LOCK))?;
        in_use.lock()?;
        create_private_dir(&folder.path().join("tmp"))?;
        Ok(Self { folder, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn furnish(&self, setup: &CliSetup) -> io::Result<()> {
        for (file, text) in &setup.files {
            self.write(file.as_ref(), text.as_bytes())?;
        }
        setup
            .links
            .iter()
            .try_for_each(|(name, target)| link(target, &self.make_room(name.as_ref())?))
    }

    pub fn write(&self, file: &Path, content: &[u8]) -> io::Result<()> {
        private_file().write(true).open(self.make_room(file)?)?.write_all(content)
    }

    fn make_room(&self, file: &Path) -> io::Result<PathBuf> {
        let path = self.path().join(file);
        path.parent().map_or(Ok(()), create_private_dir)?;
        Ok(path)
    }
}

/// When the run that has this home began.
pub(super) fn made_at(home: &Path) -> io::Result<SystemTime> {
    fs::metadata(home.join(LOCK))?.modified()
}

/// A run that was killed leaves its home behind, with a copy of a login in it.
fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let home = entry?.path();
        if File::open(home.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
            && let Err(error) = fs::remove_dir_all(&home)
        {
            tracing::warn!("cannot remove {}, left by an earlier run: {error}", home.readable());
        }
    }
    Ok(())
}

#[cfg(unix)]
fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

/// A link takes a privilege on Windows, so there a file is copied and a folder left out.
#[cfg(not(unix))]
fn link(target: &Path, name: &Path) -> io::Result<()> {
    if target.is_file() { fs::copy(target, name).map(drop) } else { Ok(()) }
}
