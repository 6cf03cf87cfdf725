//! Finds a file whose name looks like the one asked for, but is spelled with other code points.
//!
//! macOS puts a narrow no-break space in screenshot names and decomposes accents. A model that has
//! seen such a name types it back plainly.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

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
    match &look_alikes(&path, name)[..] {
        [] => Ok(path),
        [only] => Ok(path.with_file_name(only)),
        several if several.iter().any(|other| name == other.as_str()) => Ok(path),
        several => {
            let names: Vec<_> =
                several.iter().map(|name| name.escape_default().to_string()).collect();
            Err(io::Error::other(format!("several names look like it: {}", names.join(", "))))
        }
    }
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

fn look_alikes(path: &Path, name: &OsStr) -> Vec<String> {
    let wanted = plain(&name.to_string_lossy());
    let entries =
        fs::read_dir(parent(path).unwrap_or(".".as_ref())).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| plain(name) == wanted).collect();
    names.sort();
    names
}

/// A name as someone would type it. Letter case is kept: it tells real files apart.
fn plain(name: &str) -> String {
    let typed = |c: char| match c {
        '\u{2018}' | '\u{2019}' | '\u{02BC}' => '\'',
        '\u{201C}' | '\u{201D}' => '"',
        '\u{2010}'..='\u{2014}' | '\u{2212}' => '-',
        c if c.is_whitespace() && !c.is_control() => ' ',
        c => c,
    };
    name.nfd().map(typed).collect()
}
