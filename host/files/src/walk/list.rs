//! Which files a walk yields, and in what order.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::glob::WalkGlob;
use super::ignores::{self, FolderIgnores, GIT, IGNORE_FILES};
use super::snapshot::{EntrySource, ListedEntry, Snapshot};
use super::{PassedOver, WalkedFile};
use crate::ReadablePath;
use crate::defaults;
use crate::disk::{Disk, EntryKind};
use crate::paths::shown;
use crate::view::{Gatekeeper, Intent};

pub(super) struct WalkFilter {
    pub gatekeeper: Arc<Gatekeeper>,
    pub glob: Option<WalkGlob>,
    /// Whether links are yielded. A walk that reads meets their targets under their own names.
    pub links: bool,
    /// How many levels to go down. A walk that has this yields folders too.
    pub depth: Option<u32>,
    pub start: PathBuf,
}

impl WalkFilter {
    fn matches(&self, path: &Path) -> bool {
        let cwd = self.gatekeeper.view.cwd.as_deref();
        self.glob.as_ref().is_none_or(|glob| glob.matches(path, &self.start, cwd))
    }

    fn shown(&self, path: &Path) -> String {
        shown(path, self.gatekeeper.view.cwd.as_deref()).readable().into_owned()
    }
}

/// A folder on the way down.
struct OpenLevel {
    path: PathBuf,
    entries: std::vec::IntoIter<ListedEntry>,
    ignores: FolderIgnores,
    /// That of its entries. The start's own are at 1.
    depth: u32,
    /// See [`Gatekeeper::is_plain`]. Most of its entries then need no check but of their name.
    is_plain: bool,
}

pub(super) struct Lister {
    filter: WalkFilter,
    snapshot: Snapshot,
    disk: Box<dyn Disk>,
    levels: Vec<OpenLevel>,
    /// The whole of a walk that starts at a file.
    single: Option<WalkedFile>,
}

impl Lister {
    pub fn new(filter: WalkFilter, snapshot: Snapshot) -> Self {
        let disk = filter.gatekeeper.workspace.disk();
        Self { filter, snapshot, disk, levels: Vec::new(), single: None }
    }

    pub fn another_disk(&self) -> Box<dyn Disk> {
        self.disk.another()
    }

    pub fn add_file(&mut self, path: PathBuf, source: EntrySource) {
        self.single = Some(WalkedFile { path, source });
    }

    /// Adds a folder above the start, for its rules alone.
    pub fn add_parent(&mut self, path: &Path, ignores: FolderIgnores) {
        let (path, entries) = (path.to_owned(), Default::default());
        self.levels.push(OpenLevel { path, entries, ignores, depth: 0, is_plain: false });
    }

    /// Returns whether the folder is empty. `is_plain` is false if that is not known.
    pub fn enter(
        &mut self,
        path: PathBuf,
        source: EntrySource,
        is_plain: bool,
    ) -> io::Result<bool> {
        let entries = self.snapshot.list(&mut *self.disk, &path, &source)?;
        let find = |name: &str| {
            let at = entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name.as_ref()));
            at.ok().map(|at| &entries[at])
        };
        let files = IGNORE_FILES.map(|name| {
            find(name).filter(|it| it.kind == EntryKind::File).map(|it| it.source.clone())
        });
        let ignores = FolderIgnores::load(&mut *self.disk, &path, files, find(GIT).is_some());
        let depth = self.levels.last().map_or(0, |level| level.depth) + 1;
        let is_empty = entries.is_empty();
        let is_plain = is_plain || self.filter.gatekeeper.is_plain(&path);
        self.levels.push(OpenLevel {
            path,
            entries: entries.into_iter(),
            ignores,
            depth,
            is_plain,
        });
        Ok(is_empty)
    }

    fn is_ignored(&self, path: &Path, kind: EntryKind) -> bool {
        let folders = self.levels.iter().map(|level| &level.ignores);
        ignores::is_ignored(folders, path, kind == EntryKind::Folder)
    }

    pub fn is_in_folder(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn is_done(&self) -> bool {
        !self.is_in_folder() && self.single.is_none()
    }

    /// Goes on by one entry, and returns it if the walk yields it.
    pub fn step(&mut self, passed: &mut PassedOver) -> Option<WalkedFile> {
        let Some(level) = self.levels.last_mut() else { return self.single.take() };
        let Some(ListedEntry { name, kind, source }) = level.entries.next() else {
            self.levels.pop();
            return None;
        };
        let mut path = PathBuf::with_capacity(level.path.as_os_str().len() + 1 + name.len());
        path.as_mut_os_string().push(&level.path);
        path.push(&name);
        let depth = level.depth;
        let is_plain = level.is_plain && name.to_str().is_some_and(defaults::never_hide);
        let intent = if kind == EntryKind::Folder { Intent::Metadata } else { Intent::Read };
        if !is_plain && let Err(reason) = self.filter.gatekeeper.check(&path, intent) {
            let looks_like_key = reason.layer.starts_with("the default hide rule")
                && defaults::has_key_extension(&name.to_string_lossy().to_lowercase());
            let is_missed =
                looks_like_key && self.filter.matches(&path) && !self.is_ignored(&path, kind);
            passed.hidden_keys += u64::from(is_missed);
        } else if kind == EntryKind::Special {
        } else if self.is_ignored(&path, kind) {
            passed.ignored += 1;
        } else if name.to_str().is_none() {
            passed.unreadable += 1;
        } else if kind == EntryKind::Folder {
            return self.meet_folder(path, source, depth, is_plain, passed);
        } else if kind == EntryKind::Link && !self.meet_link(&path, passed) {
        } else if self.filter.matches(&path) {
            return Some(WalkedFile { path, source });
        } else {
            passed.unmatched += 1;
        }
        None
    }

    /// Enters a folder unless it is too deep. Returns it, with a slash, if the walk yields it.
    fn meet_folder(
        &mut self,
        path: PathBuf,
        source: EntrySource,
        depth: u32,
        is_plain: bool,
        passed: &mut PassedOver,
    ) -> Option<WalkedFile> {
        let is_yielded = self.filter.depth.is_some() && self.filter.matches(&path);
        let yielded =
            is_yielded.then(|| WalkedFile { path: path.join(""), source: source.clone() });
        if self.filter.depth.is_none_or(|deepest| depth < deepest) {
            match self.enter(path.clone(), source, is_plain) {
                Ok(true) if !is_yielded && self.filter.matches(&path) => {
                    passed.empty_folders.add(self.filter.shown(&path));
                }
                Ok(_) => {}
                Err(_) => passed.unreadable += 1,
            }
        }
        yielded
    }

    /// Notes a link behind which there may be something of interest. Returns whether links are yielded.
    fn meet_link(&mut self, path: &Path, passed: &mut PassedOver) -> bool {
        let end = self.disk.trace(path).end;
        // What a link leads to outside the call's reach is not the call's to know.
        let may_be_folder = self.filter.gatekeeper.check(&end, Intent::Read).is_err()
            || matches!(self.disk.stat(&end), Ok(Some(meta)) if meta.kind == EntryKind::Folder);
        if may_be_folder || !self.filter.links && self.filter.matches(path) {
            passed.links.add(self.filter.shown(path));
        }
        self.filter.links
    }
}
