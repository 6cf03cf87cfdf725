//! A lasting private copy of the workspace, in which a command works.
//!
//! It is brought up to date before each command (`sync`, `caches`) and compared after it (`land`).
//! Hidden files are never copied, so they need no mask, and both kinds of confinement stage alike.

mod caches;
mod git;
mod land;
mod memory;
mod names;
mod pairs;
mod relocation;
mod scan;
mod slot;
mod sync;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io, mem};

use toolyard_files::{FileObserver, GitIndex, LinkedWorktree, Sight, Transaction};

use self::caches::CacheRecords;
pub(super) use self::caches::linked_downloads;
use self::land::{Differences, LandingError};
pub(super) use self::memory::MirrorMemory;
use self::memory::{KnownMirror, KnownNames};
use self::pairs::FilePairs;
pub(super) use self::relocation::Relocation;
use self::scan::TreeListing;
pub(super) use self::slot::MirrorSlot;
pub(crate) use self::slot::empty_idle_slots;

/// What a command sees, and where the copy of it is.
struct Project {
    root: PathBuf,
    linked: Option<LinkedWorktree>,
    sight: Sight,
    slot: PathBuf,
    /// Whether the command sees the copy at the copy's own path.
    is_displaced: bool,
    named_caches: Vec<String>,
    index: OnceLock<Option<GitIndex>>,
}

impl Project {
    /// The scope's folder, and a linked worktree's repository.
    fn roots(&self) -> impl Iterator<Item = &Path> {
        let linked = self.linked.as_ref().map(|linked| &*linked.common);
        std::iter::once(&*self.root).chain(linked)
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        slot::copy_in(&self.slot, path)
    }

    /// For a copy that a command has left unreadable, as with folders nested too deep for a path.
    fn start_afresh(&self) -> io::Result<TreeListing> {
        for copy in self.roots().map(|root| self.copy_of(root)) {
            tree::remove(&copy).and_then(|()| fs::create_dir(&copy))?;
        }
        Ok(TreeListing::default())
    }

    /// From real paths to those that the command sees.
    fn relocation(&self) -> Relocation {
        self.relocation_from(None)
    }

    /// The same, or from the paths that commands see in another slot.
    fn relocation_from(&self, other: Option<&Path>) -> Relocation {
        let from = |root: &Path| other.map_or(root.to_owned(), |other| slot::copy_in(other, root));
        let roots = self.roots().filter(|_| self.is_displaced);
        Relocation::new(roots.map(|root| (from(root), self.copy_of(root))))
    }
}

pub(super) struct Mirror {
    project: Project,
    real: TreeListing,
    pairs: FilePairs,
    names: KnownNames,
    caches: CacheRecords,
    differences: Differences,
    /// The copy as the last command left it, unless the workspace has changed since.
    before: Option<TreeListing>,
    /// The copy, once the command has ended.
    after: Option<TreeListing>,
    memory: MirrorMemory,
    turn: u64,
    pub slot: MirrorSlot,
}

impl Mirror {
    /// Makes the slot's copy like the folder `root`.
    pub fn prepare(
        slot: MirrorSlot,
        memory: MirrorMemory,
        root: PathBuf,
        sight: Sight,
        is_displaced: bool,
        named_caches: Vec<String>,
    ) -> io::Result<Self> {
        let project = Project {
            linked: sight.linked_worktree().cloned(),
            root,
            sight,
            slot: slot.folder().to_owned(),
            is_displaced,
            named_caches,
            index: OnceLock::new(),
        };
        for root in project.roots() {
            let copy = project.copy_of(root);
            tree::make_folder(
                &project.slot,
                copy.strip_prefix(&project.slot).map_err(io::Error::other)?,
            )?;
        }
        let (turn, known) = memory.begin(&project.slot)?;
        let (earlier, present, mut pairs, mut names) = match known {
            Some(KnownMirror { real, listing, pairs, names }) => {
                (Some(real), Some(listing), pairs, names)
            }
            None => {
                let stored = fs::read(project.slot.join(pairs::FILE)).unwrap_or_default();
                (None, None, pairs::decode(&stored).unwrap_or_default(), KnownNames::default())
            }
        };
        let earlier = earlier.filter(|it| it.still_holds(&project, Path::to_owned));
        let is_unchanged = earlier.is_some();
        let real = earlier.map_or_else(|| scan::workspace(&project, &mut names.real), Ok)?;
        let present = match present {
            Some(present) => present,
            None => scan::mirror(&project, &mut names.copy, &real)
                .or_else(|_| project.start_afresh())?,
        };
        if sync::sync(&project, &real, &present, &mut pairs)? {
            slot.store(pairs::FILE, &pairs::encode(&pairs))?;
        }
        let mut caches = CacheRecords::load(&project.slot);
        caches.renew(&project, &slot, &real, &present)?;
        caches.add_downloads(&project, &slot, &real)?;
        Ok(Self {
            project,
            real,
            pairs,
            names,
            caches,
            differences: Differences::default(),
            before: is_unchanged.then_some(present),
            after: None,
            memory,
            turn,
            slot,
        })
    }

    /// Each copied folder, with the real one's path.
    pub fn folders(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        self.project.roots().map(|root| (self.project.copy_of(root), root.to_owned()))
    }

    pub fn relocation(&self) -> Relocation {
        self.project.relocation()
    }

    /// The files that the command does not see.
    pub fn hidden(&self) -> &[PathBuf] {
        &self.real.hidden
    }

    /// Gives a way to ask how many bytes have been written from now on.
    pub fn meter(&self) -> impl Fn() -> u64 + use<> {
        let folder = self.project.slot.clone();
        let since = slot::disk_time(&folder).unwrap_or_else(|_| tree::now());
        move || tree::written_since(&folder, since)
    }

    /// Finds what the command changed, once it has ended. True if it wrote to a cache folder.
    pub fn compare(&mut self) -> io::Result<bool> {
        let Self { project, real, slot, .. } = self;
        let is_open =
            |copy: &PathBuf| tree::Inode::at(copy).is_ok_and(|it| it.permissions() == 0o755);
        let mut closed =
            project.roots().map(|root| project.copy_of(root)).filter(|it| !is_open(it));
        closed.try_for_each(|copy| tree::set_mode(&copy, 0o755))?;
        let before =
            self.before.take().filter(|it| it.still_holds(project, |path| project.copy_of(path)));
        let after = before.map_or_else(|| scan::mirror(project, &mut self.names.copy, real), Ok)?;
        self.differences = Differences::find(project, &self.pairs, &after)?;
        let is_removed = |cache: &Path| !after.caches.iter().any(|(path, _)| path == cache);
        for (cache, _) in real.caches.iter().filter(|it| it.1.is_copied() && is_removed(&it.0)) {
            let what = "is a cache, so only a copy was removed, and the next command has a new one";
            self.differences.depart(cache, what);
        }
        self.caches.note_changes(project, slot, real, self.after.insert(after))
    }

    /// Says what has not landed as the command left it. After an error, the transaction must be dropped.
    pub fn land(
        &self,
        files: &mut Transaction,
        observer: &dyn FileObserver,
    ) -> Result<Vec<String>, LandingError> {
        self.differences.land(&self.project, files, observer)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if let Some(listing) = self.after.take() {
            let (pairs, names) = (mem::take(&mut self.pairs), mem::take(&mut self.names));
            self.memory.keep(
                &self.project.slot,
                self.turn,
                KnownMirror { real: mem::take(&mut self.real), listing, pairs, names },
            );
        }
    }
}
