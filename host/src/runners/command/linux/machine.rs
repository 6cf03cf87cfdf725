//! What a host finds out once, before its first command.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use toolyard_files::{create_private_dir, path_digest};

use super::CommandSetup;
use super::confine::{ConfinementKind, probe};
use super::environment::git_settings;
use super::mirror::MirrorMemory;
use super::readable::readable;

pub(super) struct CommandMachine {
    pub kind: ConfinementKind,
    pub readable: Vec<PathBuf>,
    /// The workspace, of which a command sees only a mirror, and toolyard's own files.
    pub closed: Vec<PathBuf>,
    pub git_settings: String,
    pub memory: MirrorMemory,
    mirrors: PathBuf,
    /// Mirrors that were made under other rules hold other files.
    rules: u64,
}

impl CommandMachine {
    pub fn examine(setup: &CommandSetup) -> Result<Self, String> {
        let mirrors = made(&setup.mirrors)?;
        let closed = setup
            .private
            .iter()
            .map(PathBuf::as_path)
            .chain(setup.workspace.root())
            .chain([&*mirrors]);
        let closed: Vec<_> = closed.map(real_path).collect();
        let readable = readable(&setup.exec.read, &closed, &|path| setup.workspace.hides(path));
        let kind = probe(&mirrors, &readable)?;
        let mut rules = DefaultHasher::new();
        (kind, &setup.rules, &setup.exec.caches).hash(&mut rules);
        Ok(Self {
            kind,
            readable,
            closed,
            git_settings: git_settings(),
            memory: MirrorMemory::default(),
            mirrors,
            rules: rules.finish(),
        })
    }

    /// The folder that holds the mirrors of `root`. Its name is short, as a script's first line must be.
    pub fn mirrors_of(&self, root: &Path) -> PathBuf {
        self.mirrors.join(path_digest(&root.join(format!("{:x}", self.rules))))
    }
}

/// What would confine commands here, or why nothing can.
pub(crate) fn confinement_here(mirrors: &Path) -> Result<&'static str, String> {
    Ok(match probe(&made(mirrors)?, &readable(&[], &[], &|_| false))? {
        ConfinementKind::Namespaces => "namespaces",
        ConfinementKind::Landlock => "Landlock",
    })
}

fn made(folder: &Path) -> Result<PathBuf, String> {
    let real = create_private_dir(folder).and_then(|_| folder.canonicalize());
    real.map_err(|error| format!("Cannot make {}: {error}.", folder.display()))
}

/// The canonical path, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let by_parent = || Some(real_path(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(by_parent).unwrap_or_else(|| path.to_owned())
}
