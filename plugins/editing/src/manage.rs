//! `save_to_file`, `move_file` and `delete_file`.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::output::{count, failure};
use crate::text::Form;
use crate::{Result, paths};

pub fn save(path: &Path, content: &str) -> Result<String> {
    let write = || {
        let path = new_file_path(path)?;
        let before = Form::of_file(&path);
        with_parents(&path, || fs::write(&path, content)).map(|()| (path, before))
    };
    let (path, before) = write().map_err(|error| failure("save", path, &error))?;
    let change = before.map(|form| form.change_to(content)).unwrap_or_default();
    Ok(format!("Saved {} to {}.{change}", count(content.len() as u64, "byte"), path.display()))
}

/// Like [`save`], but never overwrites.
pub fn create(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let path = new_file_path(path)?;
        with_parents(&path, || fs::File::create_new(&path)?.write_all(content))
    };
    write().map_err(|error| failure("add", path, &error))
}

fn new_file_path(path: &Path) -> io::Result<PathBuf> {
    if path.to_string_lossy().ends_with('/') {
        return Err(io::Error::other("a file's path cannot end in a slash"));
    }
    paths::resolve_new(path)
}

pub fn rename(source: &Path, destination: &Path) -> Result<String> {
    let (source, _) = paths::attempt(source, |path| fs::symlink_metadata(path))
        .map_err(|error| failure("move", source, &error))?;
    let verb = format!("move {} to", source.display());
    let rename = || {
        // The new name is taken as typed, so that a move can mend a name's spelling.
        let destination = paths::resolve_parent(destination)?;
        let into_itself = || io::Error::other("it cannot be moved into itself");
        // The check is made again once the folders above exist, which may change where a path leads.
        let rename_if_free = || match fs::symlink_metadata(&destination) {
            Ok(_) if changes_only_case(&source, &destination) => fs::rename(&source, &destination),
            Ok(found) if found.is_dir() => Err(io::Error::other(
                "that folder exists. To move into it, add the name to the destination",
            )),
            Ok(_) => {
                Err(io::Error::other("that file exists. Delete it first, or choose another name"))
            }
            Err(_) if destination.starts_with(&source) => Err(into_itself()),
            // Only the host can tell through a link, or by another case.
            Err(_) => fs::rename(&source, &destination).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput => into_itself(),
                _ => error,
            }),
        };
        with_parents(&destination, rename_if_free)
    };
    rename().map_err(|error| failure(&verb, destination, &error))?;
    Ok(format!("Moved {} to {}.", source.display(), destination.display()))
}

/// On a disk that ignores case, such a destination seems to exist, but its folder does not list it.
fn changes_only_case(source: &Path, destination: &Path) -> bool {
    let [from, to] = [source, destination].map(Path::to_string_lossy);
    let is_listed = |entry: fs::DirEntry| Some(&*entry.file_name()) == destination.file_name();
    from.to_lowercase() == to.to_lowercase()
        && fs::read_dir(paths::parent(destination).unwrap_or(".".as_ref()))
            .is_ok_and(|entries| !entries.flatten().any(is_listed))
}

pub fn delete(path: &Path, recursive: bool) -> Result<String> {
    let delete = |path: &Path| match (fs::symlink_metadata(path)?.is_dir(), recursive) {
        (false, _) => fs::remove_file(path),
        (true, true) => fs::remove_dir_all(path),
        (true, false) if fs::read_dir(path)?.next().is_none() => fs::remove_dir(path),
        (true, false) => Err(io::Error::other(
            "the folder is not empty. Set `recursive` to delete all that is in it",
        )),
    };
    let (path, ()) =
        paths::attempt(path, delete).map_err(|error| failure("delete", path, &error))?;
    Ok(format!("Deleted {}.", path.display()))
}

/// Runs `create`, and once more after making the folders above `path` if they were missing.
fn with_parents(path: &Path, create: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match (create(), paths::parent(path)) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent).and_then(|()| create())
        }
        (result, _) => result,
    }
}
