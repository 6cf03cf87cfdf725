//! Finds a file whose name looks like the one asked for, but is spelled with other code points.
//!
//! This is for plugins, whose `std::fs` is confined. The host has its own way to the disk.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::look_alike;

/// Runs `action` on `path`, and on its look-alike if that finds nothing.
pub fn attempt<T>(
    path: &Path,
    action: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(PathBuf, T)> {
    refuse_empty(path)?;
    match action(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let path = resolve(path)?;
            action(&path).map(|value| (path, value))
        }
        result => result.map(|value| (path.into(), value)),
    }
}

/// `path`, with each name that does not exist replaced by its only look-alike, if it has one.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    refuse_empty(path)?;
    let missing = |path: &Path| {
        fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
    };
    let (Some(name), true) = (path.file_name(), missing(path)) else { return Ok(path.into()) };
    let path = resolve_parent(path)?;
    let entries =
        fs::read_dir(parent(&path).unwrap_or(".".as_ref())).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let meant = look_alike(&name.to_string_lossy(), names).map_err(io::Error::other)?;
    Ok(meant.map_or_else(|| path.clone(), |meant| path.with_file_name(meant)))
}

/// Like [`resolve`], but leaves the last name as it was typed.
pub fn resolve_parent(path: &Path) -> io::Result<PathBuf> {
    match (parent(path), path.file_name()) {
        (Some(parent), Some(name)) => Ok(resolve(parent)?.join(name)),
        _ => Ok(path.into()),
    }
}

/// The folder that holds `path`, unless that is the current one.
pub fn parent(path: &Path) -> Option<&Path> {
    path.parent().filter(|parent| !parent.as_os_str().is_empty())
}

/// WASI would take an empty path for the current folder.
fn refuse_empty(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() { Err(io::Error::other("the path is empty")) } else { Ok(()) }
}
