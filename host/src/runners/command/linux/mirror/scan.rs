//! Lists the workspace or its mirror, and tells source files from caches and hidden files.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use toolyard_files::{GitIndex, Visibility, is_temporary};

use super::Project;
use super::caches::CacheKind;
use super::tree::{self, Inode, THREADS};

/// Everything is named by its path in the real workspace.
#[derive(Default)]
pub(super) struct TreeListing {
    pub sources: HashMap<OsString, Inode>,
    pub caches: Vec<(PathBuf, CacheKind)>,
    /// What the workspace has and a command does not see.
    pub hidden: Vec<PathBuf>,
}

enum Scanned {
    Source(Inode),
    Cache(CacheKind),
    Hidden,
}

struct TreeScan<'a> {
    project: &'a Project,
    /// For a scan of the mirror: the workspace's listing, which has the say on what both hold.
    original: Option<&'a TreeListing>,
    mirrored_index: OnceLock<Option<GitIndex>>,
}

pub(super) fn workspace(project: &Project) -> io::Result<TreeListing> {
    TreeScan { project, original: None, mirrored_index: OnceLock::new() }.all()
}

pub(super) fn mirror(project: &Project, original: &TreeListing) -> io::Result<TreeListing> {
    TreeScan { project, original: Some(original), mirrored_index: OnceLock::new() }.all()
}

impl TreeScan<'_> {
    fn all(&self) -> io::Result<TreeListing> {
        let mut listing = TreeListing::default();
        for root in self.project.roots() {
            let found = THREADS.install(|| self.below(root, None))?;
            listing.sources.reserve(found.len());
            for (path, scanned) in found {
                match scanned {
                    Scanned::Source(inode) => _ = listing.sources.insert(path.into(), inode),
                    Scanned::Cache(kind) => listing.caches.push((path, kind)),
                    Scanned::Hidden => listing.hidden.push(path),
                }
            }
        }
        Ok(listing)
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        if self.original.is_some() { self.project.copy_of(path) } else { path.to_owned() }
    }

    /// A folder, unless it is a root, and all in it.
    fn below(&self, path: &Path, own: Option<Inode>) -> io::Result<Vec<(PathBuf, Scanned)>> {
        let (on_disk, is_mirror) = (self.on_disk(path), self.original.is_some());
        if is_mirror && own.is_some_and(|own| own.mode & 0o700 != 0o700) {
            tree::set_mode(&on_disk, 0o755)?;
        }
        let folder = match tree::open(&on_disk) {
            Err(error) if own.is_some() && !is_mirror && tree::is_out_of_reach(&error) => {
                return Ok(Vec::new());
            }
            folder => folder?,
        };
        let (names, is_git) = (tree::names(&folder)?, self.project.is_in_git(path));
        if let Some(kind) =
            own.filter(|_| !is_git).and_then(|_| self.cache_kind(path, &on_disk, &names))
        {
            return Ok(vec![(path.to_owned(), Scanned::Cache(kind))]);
        }
        let (mut found, mut folders) = (Vec::with_capacity(names.len() + 1), Vec::new());
        found.extend(own.map(|own| (path.to_owned(), Scanned::Source(own))));
        for name in names {
            let path = path.join(&name);
            let inode = match Inode::within(&folder, &name) {
                Err(error) if !is_mirror && tree::is_out_of_reach(&error) => continue,
                inode => inode?,
            };
            let is_special = !(inode.is_file() || inode.is_folder() || inode.is_link());
            // Another git's lock would stop the command's, and is gone in a moment.
            let is_passing =
                is_temporary(name.as_bytes()) || is_git && name.as_bytes().ends_with(b".lock");
            if !is_mirror && (is_special || is_passing) {
                continue;
            }
            if !is_mirror && !is_git && !self.is_seen(&path) {
                found.push((path, Scanned::Hidden));
            } else if inode.is_folder() {
                folders.push((path, inode));
            } else {
                found.push((path, Scanned::Source(inode)));
            }
        }
        let deeper = folders.par_iter().map(|(path, inode)| self.below(path, Some(*inode)));
        found.extend(deeper.collect::<io::Result<Vec<_>>>()?.into_iter().flatten());
        Ok(found)
    }

    fn is_seen(&self, path: &Path) -> bool {
        match self.project.sight.of(path) {
            Visibility::Visible => true,
            // Git would show it anyway.
            Visibility::HiddenByDefault => self.project.tracks(path),
            Visibility::Hidden => false,
        }
    }

    fn cache_kind(&self, path: &Path, on_disk: &Path, names: &[OsString]) -> Option<CacheKind> {
        if let Some(original) = self.original {
            if original.sources.contains_key(OsStr::new(path)) {
                return None;
            }
            if let Some((_, kind)) =
                original.caches.iter().find(|(cache, _)| cache.as_os_str() == path)
            {
                return Some(*kind);
            }
        }
        let named = &self.project.named_caches;
        let kind =
            CacheKind::of(path.strip_prefix(&self.project.root).ok()?, on_disk, names, named)?;
        let is_tracked = match self.original {
            None => self.project.tracks(path),
            // What a command has added to git must land with the index that names it.
            Some(_) => {
                let index = self.mirrored_index.get_or_init(|| self.project.mirrored_index());
                self.project.is_in_index(index.as_ref(), path)
            }
        };
        (!is_tracked).then_some(kind)
    }
}
