//! Finds a file whose name looks like the one asked for, but is spelled with other code points.
//!
//! This is for plugins, whose `std::fs` is confined. The host has its own way to the disk.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use crate::look_alike;
use crate::names::likely_spellings;

/// Where the host tells a plugin the user's home folder, if some of it is within the call's reach.
pub const HOME_VARIABLE: &str = "TOOLYARD_USER_HOME";

/// Disks give a folder a size that grows with its entries. This is a few thousand of them.
const LARGEST_LISTED_FOLDER: u64 = 128 << 10;

/// Runs `action` on `path`, and on its look-alike if that finds nothing.
pub fn attempt<T>(
    path: &Path,
    action: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<(PathBuf, T)> {
    let path = as_typed(path)?;
    match action(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let path = resolve(&path)?;
            action(&path).map(|value| (path, value))
        }
        result => result.map(|value| (path, value)),
    }
}

/// `path`, with each name that does not exist replaced by its only look-alike, if it has one.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    respell(&as_typed(path)?, PathUse::Find)
}

/// Like [`resolve`], for a file that may be new. That is the usual case, so it takes no longer in a
/// huge folder. `new/..` is dropped, so that the result names what would really be written.
pub fn resolve_new(path: &Path) -> io::Result<PathBuf> {
    respell(&as_typed(path)?, PathUse::Create)
}

/// Like [`resolve_new`], but leaves the last name as it was typed.
pub fn resolve_parent(path: &Path) -> io::Result<PathBuf> {
    let path = as_typed(path)?;
    match path.file_name() {
        Some(name) => Ok(respell_parent(&path, PathUse::Create)?.join(name)),
        None => respell(&path, PathUse::Create),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum PathUse {
    Find,
    Create,
}

fn respell(path: &Path, purpose: PathUse) -> io::Result<PathBuf> {
    if !is_missing(path) {
        return Ok(path.into());
    }
    let Some(name) = path.file_name() else {
        if purpose == PathUse::Find || !path.ends_with(Component::ParentDir) {
            return Ok(path.into());
        }
        let folder = respell_parent(path, purpose)?;
        return Ok(match is_missing(&folder) {
            true => parent(&folder).unwrap_or(".".as_ref()).into(),
            false => folder.join(Component::ParentDir),
        });
    };
    let (folder, typed) = (respell_parent(path, purpose)?, name.to_string_lossy());
    let meant =
        look_alike(&typed, candidates(&folder, &typed, purpose)).map_err(io::Error::other)?;
    Ok(folder.join(meant.as_deref().unwrap_or(&typed)))
}

/// Empty for the current folder.
fn respell_parent(path: &Path, purpose: PathUse) -> io::Result<PathBuf> {
    let folder = parent(path).map(|parent| respell(parent, purpose)).transpose()?;
    Ok(folder.filter(|folder| folder != Path::new(".")).unwrap_or_default())
}

/// The names in `folder` that `typed` might stand for, among others.
fn candidates(folder: &Path, typed: &str, purpose: PathUse) -> Vec<String> {
    let listed = if folder.as_os_str().is_empty() { ".".as_ref() } else { folder };
    let is_huge = || fs::metadata(listed).is_ok_and(|found| found.len() > LARGEST_LISTED_FOLDER);
    if purpose == PathUse::Create && is_huge() {
        let exists = |name: &String| fs::symlink_metadata(folder.join(name)).is_ok();
        return likely_spellings(typed).into_iter().filter(exists).collect();
    }
    let entries = fs::read_dir(listed).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

fn is_missing(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// The folder that holds `path`, unless that is the current one.
pub fn parent(path: &Path) -> Option<&Path> {
    path.parent().filter(|parent| !parent.as_os_str().is_empty())
}

/// What a caller means by `path`. `~` is the home folder, unless there is something of that name.
fn as_typed(path: &Path) -> io::Result<PathBuf> {
    // WASI would take an empty path for the current folder.
    if path.as_os_str().is_empty() {
        return Err(io::Error::other("the path is empty"));
    }
    match path.strip_prefix("~") {
        Ok(rest) if is_missing("~".as_ref()) => match env::var_os(HOME_VARIABLE) {
            Some(home) => Ok(Path::new(&home).join(rest)),
            None => Err(io::Error::other(
                "`~` is the home folder, which is out of this tool's reach. For a folder called \
                 `~`, write `./~`",
            )),
        },
        _ => Ok(path.into()),
    }
}
