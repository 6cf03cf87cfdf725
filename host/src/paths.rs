//! Paths in the one spelling that the file layer compares.

use std::io;
use std::path::{Path, PathBuf};

/// The absolute path, with no links in it, of a folder that exists.
pub(crate) fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

/// Whether a folder is too wide to be a workspace without being asked for: a root or the home folder.
pub(crate) fn is_too_wide(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    folder.parent().is_none() || home.is_some_and(|home| home == folder)
}
