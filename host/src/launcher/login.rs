//! Lends the user's login to a run, and brings it back when the CLI has refreshed it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use toolyard_files::{ReadablePath, create_private_dir};

use super::dialect::LoginFile;
use super::home::PrivateHome;

const LARGEST: u64 = 1 << 20;

pub(super) struct LentLogin {
    original: PathBuf,
    /// A handle, so that a link which the CLI plants cannot lead us out of its home.
    home: Dir,
    copy: PathBuf,
    /// What both files held when they were last the same. None if there was no login.
    agreed: Option<Vec<u8>>,
}

impl LentLogin {
    /// None if the user has no home folder to keep a login in.
    pub fn lend(file: &LoginFile, home: &PrivateHome) -> Result<Option<Self>> {
        let Some(original) = file.of_user() else { return Ok(None) };
        // A dotfile manager's link stays a link.
        let original = original.canonicalize().unwrap_or(original);
        let failed = || format!("cannot copy the login {}", original.readable());

        let agreed = read_if_present(&original).with_context(failed)?;
        if let Some(content) = &agreed {
            home.write(&file.relative(), content).with_context(failed)?;
        }
        let home = Dir::open_ambient_dir(home.path(), cap_std::ambient_authority())?;
        Ok(Some(Self { original, home, copy: file.relative(), agreed }))
    }

    /// Writes a refreshed login back, unless the user's own has changed too: then that one stays.
    pub fn bring_back(&mut self) -> Result<()> {
        let Some(refreshed) = self.refreshed() else { return Ok(()) };
        let original = self.original.readable();
        let failed = || format!("cannot save the refreshed login to {original}");

        let current = read_if_present(&self.original).with_context(failed)?;
        anyhow::ensure!(
            current == self.agreed,
            "{original} changed during the run, so it was kept and the run's own login dropped"
        );
        replace(&self.original, &refreshed).with_context(failed)?;
        self.agreed = Some(refreshed);
        Ok(())
    }

    /// A copy that is not a whole JSON object is still being written, or is damaged.
    fn refreshed(&self) -> Option<Vec<u8>> {
        let metadata = self.home.symlink_metadata(&self.copy).ok()?;
        let plausible = metadata.is_file() && metadata.len() <= LARGEST;
        let content = plausible.then(|| self.home.read(&self.copy).ok())??;
        let fields: serde_json::Map<_, _> = serde_json::from_slice(&content).ok()?;
        (!fields.is_empty() && self.agreed.as_ref() != Some(&content)).then_some(content)
    }
}

fn read_if_present(file: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// In one step, with a file that only the user can read.
fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    create_private_dir(file.parent().unwrap_or(file))?;
    crate::support::replace_file(file, content, None)
}
