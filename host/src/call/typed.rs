//! The files and folders that a person typed, and that so grant themselves.

use std::io;
use std::path::{Component, Path, PathBuf};

use toolyard_files::{PathArgument, Permission};

use crate::support::refuse_links_inside;

pub(super) fn typed_grants(
    cwd: Option<&Path>,
    typed: &[PathArgument],
) -> Result<Vec<(PathBuf, Permission)>, String> {
    let granted = |argument: &PathArgument| match find(cwd, argument) {
        Ok(path) => Ok((path, argument.permission)),
        Err(error) => Err(argument.failure(error)),
    };
    typed.iter().map(granted).collect()
}

/// Where it really is. For one that is yet to be made, the first name on its way that is missing.
fn find(cwd: Option<&Path>, argument: &PathArgument) -> io::Result<PathBuf> {
    let name = Path::new(&argument.typed);
    let in_home = name.strip_prefix("~").ok().zip(std::env::home_dir());
    let typed = in_home.map_or_else(|| name.into(), |(rest, home)| home.join(rest));
    let path = toolyard_text::paths::resolve(&cwd.unwrap_or(Path::new("")).join(typed))?;
    let path = std::path::absolute(path)?;
    let is_there =
        |step: &&Path| argument.permission == Permission::Read || step.symlink_metadata().is_ok();
    let existing = path.ancestors().find(is_there).unwrap_or(&path);
    let mut real = existing.canonicalize()?;
    if let Some(cwd) = cwd.filter(|cwd| !real.starts_with(cwd)) {
        // A cloned repository could otherwise turn `docs` into a grant of any folder.
        refuse_links_inside(cwd, existing)?;
    }
    match path.strip_prefix(existing).ok().and_then(|missing| missing.components().next()) {
        Some(Component::Normal(name)) => real.push(name),
        Some(_) => return Err(io::ErrorKind::NotADirectory.into()),
        None => {}
    }
    Ok(real)
}
