//! Paths in the one spelling that the file layer compares.

use std::io;
use std::path::{Path, PathBuf};

use toolyard_files::ReadablePath;

/// The absolute path, with no links in it, of a folder that exists.
pub(crate) fn real_folder(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    if real.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

/// Like [`real_folder`], from `root` and through no link inside it. A cloned repository could
/// otherwise turn a grant of `out` into one of any folder.
pub(crate) fn folder_from(root: &Path, folder: &Path) -> io::Result<PathBuf> {
    let path = root.join(folder);
    refuse_links_inside(root, &path)?;
    real_folder(&path)
}

/// Fails if `path` passes through a link that lies in `root`.
pub(crate) fn refuse_links_inside(root: &Path, path: &Path) -> io::Result<()> {
    let is_inside = |step: &Path| {
        step.parent()
            .and_then(|parent| parent.canonicalize().ok())
            .is_some_and(|p| p.starts_with(root))
    };
    // Without a slash or a dot at its end, which would follow the link.
    let mut steps = path.ancestors().map(|step| step.components().collect::<PathBuf>());
    match steps.find(|step| step.is_symlink() && is_inside(step)) {
        Some(link) => Err(io::Error::other(format!(
            "{} is a link: name the {} that it leads to",
            link.readable(),
            if link.is_file() { "file" } else { "folder" }
        ))),
        None => Ok(()),
    }
}

/// Whether a folder is too wide to be a workspace without being asked for: a root or the home folder.
pub(crate) fn is_too_wide(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    folder.parent().is_none() || home.is_some_and(|home| home == folder)
}
