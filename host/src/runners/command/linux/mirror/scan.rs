//! Lists the workspace or its mirror, and tells source files from caches and hidden files.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use toolyard_files::{GitIndex, Visibility, is_temporary};

use super::Project;
use super::caches::CacheKind;
use super::names::{FolderNames, Names};
use super::tree::{self, Inode, PathMap, THREADS};

/// Everything is named by its path in the real workspace.
#[derive(Default)]
pub(super) struct TreeListing {
    pub sources: PathMap<Inode>,
    pub caches: Vec<(PathBuf, CacheKind)>,
    /// What the workspace has and a command does not see.
    pub hidden: Vec<PathBuf>,
    /// What else decided the listing: the roots, the caches and git's index.
    others: Vec<(PathBuf, Option<Inode>)>,
    /// Whether the listing holds for as long as those and the sources keep their inodes.
    lasts: bool,
}

enum Scanned {
    Source(Inode),
    Cache(CacheKind, Inode),
    Hidden,
}

type Found = Vec<(PathBuf, Scanned)>;

struct TreeScan<'a> {
    project: &'a Project,
    names: &'a FolderNames,
    /// For a scan of the mirror: the workspace's listing, which has the say on what both hold.
    original: Option<&'a TreeListing>,
    mirrored_index: OnceLock<Option<GitIndex>>,
    lasts: AtomicBool,
}

/// One of the project's roots, open. A path from there is quicker to look up than a whole one.
struct ScannedRoot<'a> {
    path: &'a Path,
    folder: std::fs::File,
}

pub(super) fn workspace(project: &Project, names: &mut FolderNames) -> io::Result<TreeListing> {
    scan(project, names, None)
}

pub(super) fn mirror(
    project: &Project,
    names: &mut FolderNames,
    original: &TreeListing,
) -> io::Result<TreeListing> {
    scan(project, names, Some(original))
}

fn scan(
    project: &Project,
    names: &mut FolderNames,
    original: Option<&TreeListing>,
) -> io::Result<TreeListing> {
    let (mirrored_index, lasts) = (OnceLock::new(), AtomicBool::new(true));
    let listing = TreeScan { project, names, original, mirrored_index, lasts }.all();
    names.settle();
    listing
}

impl TreeListing {
    /// Whether a scan would find the same again, which takes half as long to tell as to scan.
    /// `on_disk` says where each path is.
    pub fn still_holds(&self, project: &Project, on_disk: impl Fn(&Path) -> PathBuf) -> bool {
        let open = |path| Some(ScannedRoot { path, folder: tree::open(&on_disk(path)).ok()? });
        let Some(roots) = project.roots().map(open).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let is_same = |(path, inode): (&OsString, &Inode)| {
            let root = roots
                .iter()
                .find(|root| roots.len() == 1 || Path::new(path).starts_with(root.path));
            root.and_then(|root| root.inode(path.as_ref()).ok()) == Some(*inode)
        };
        self.lasts
            && self.others.iter().all(|(path, inode)| Inode::at(&on_disk(path)).ok() == *inode)
            && THREADS.install(|| self.sources.par_iter().all(is_same))
    }
}

impl ScannedRoot<'_> {
    fn inode(&self, path: &Path) -> io::Result<Inode> {
        let rest = &path.as_os_str().as_bytes()[self.path.as_os_str().len()..];
        Inode::within(&self.folder, OsStr::from_bytes(rest.strip_prefix(b"/").unwrap_or(rest)))
    }
}

impl TreeScan<'_> {
    fn all(&self) -> io::Result<TreeListing> {
        let mut listing = TreeListing::default();
        let index = self.project.index_path();
        listing.others.push((index.clone(), Inode::at(&self.on_disk(&index)).ok()));
        for path in self.project.roots() {
            let root = ScannedRoot { path, folder: tree::open(&self.on_disk(path))? };
            let is_git = self.project.is_in_git(path);
            let mut parts = Vec::new();
            let top = Inode::of(&root.folder)?;
            listing.others.push((path.to_owned(), Some(top)));
            THREADS.install(|| self.below(&root, path, top, is_git, &mut parts))?;
            listing.sources.reserve(parts.len());
            for (path, scanned) in parts {
                match scanned {
                    Scanned::Source(inode) => _ = listing.sources.insert(path.into(), inode),
                    Scanned::Cache(kind, inode) => {
                        listing.others.push((path.clone(), Some(inode)));
                        listing.caches.push((path, kind));
                    }
                    Scanned::Hidden => listing.hidden.push(path),
                }
            }
        }
        listing.lasts = self.lasts.load(Ordering::Relaxed);
        Ok(listing)
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        if self.original.is_some() { self.project.copy_of(path) } else { path.to_owned() }
    }

    fn names(&self, path: &Path, own: Inode) -> io::Result<Names> {
        if self.original.is_some() && own.mode & 0o700 != 0o700 {
            tree::set_mode(&self.on_disk(path), 0o755)?;
        }
        let read = self.names.of(path, own, || tree::open(&self.on_disk(path)));
        if !matches!(read, Ok((_, true))) {
            self.lasts.store(false, Ordering::Relaxed);
        }
        read.map(|(names, _)| names)
    }

    /// Adds a folder, unless it is a root, and all in it.
    fn below(
        &self,
        root: &ScannedRoot,
        path: &Path,
        own: Inode,
        is_git: bool,
        found: &mut Found,
    ) -> io::Result<()> {
        let (is_mirror, is_root) = (self.original.is_some(), path.as_os_str() == root.path);
        let names = match self.names(path, own) {
            Err(error) if !is_root && !is_mirror && tree::is_out_of_reach(&error) => {
                return Ok(());
            }
            names => names?,
        };
        if let Some(kind) = (!is_root && !is_git).then(|| self.cache_kind(path, &names)).flatten() {
            found.push((path.to_owned(), Scanned::Cache(kind, own)));
            return Ok(());
        }
        let mut folders = Vec::new();
        found.extend((!is_root).then(|| (path.to_owned(), Scanned::Source(own))));
        for name in names.iter() {
            let path = path.join(name);
            let inode = match root.inode(&path) {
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
                folders.push((path, inode, is_git || name == ".git"));
            } else {
                found.push((path, Scanned::Source(inode)));
            }
        }
        let descend = |mut found: Found, (path, inode, is_git): &(PathBuf, Inode, bool)| {
            self.below(root, path, *inode, *is_git, &mut found).map(|()| found)
        };
        // Sharing out a few folders costs more than it saves.
        if folders.len() < 4 {
            *found = folders.iter().try_fold(std::mem::take(found), descend)?;
            return Ok(());
        }
        let parts: io::Result<Vec<_>> = folders.par_iter().try_fold(Vec::new, descend).collect();
        found.extend(parts?.into_iter().flatten());
        Ok(())
    }

    fn is_seen(&self, path: &Path) -> bool {
        match self.project.sight.of(path) {
            Visibility::Visible => true,
            // Git would show it anyway.
            Visibility::HiddenByDefault => self.project.tracks(path),
            Visibility::Hidden => false,
        }
    }

    fn cache_kind(&self, path: &Path, names: &[OsString]) -> Option<CacheKind> {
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
        let is_beside = |file: &str| self.on_disk(path).with_file_name(file).exists();
        let kind =
            CacheKind::of(path.strip_prefix(&self.project.root).ok()?, names, is_beside, named)?;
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
