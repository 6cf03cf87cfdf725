//! Which files a walk yields, and in what order.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::snapshot::{EntrySource, ListedEntry, Snapshot};
use super::{SkipCounts, WalkedFile, read};
use crate::disk::{Disk, EntryKind};
use crate::paths::shown;
use crate::view::{Gatekeeper, Intent};

pub(super) const GIT: &str = ".git";
pub(super) const GITIGNORE: &str = ".gitignore";
const LARGEST_GITIGNORE: u64 = 1 << 20;

pub(super) struct WalkFilter {
    pub gatekeeper: Arc<Gatekeeper>,
    /// With whether it is for paths rather than names.
    pub glob: Option<(GlobSet, bool)>,
    /// Whether links are yielded. A walk that reads meets their targets under their own names.
    pub links: bool,
    pub start: PathBuf,
}

impl WalkFilter {
    fn matches(&self, path: &Path) -> bool {
        match &self.glob {
            None => true,
            Some((glob, false)) => glob.is_match(path.file_name().unwrap_or_default()),
            Some((glob, true)) => [Some(&*self.start), self.gatekeeper.view.cwd.as_deref(), None]
                .into_iter()
                .any(|from| glob.is_match(shown(path, from))),
        }
    }
}

/// A folder on the way down.
struct OpenLevel {
    path: PathBuf,
    entries: std::vec::IntoIter<ListedEntry>,
    gitignore: Option<Gitignore>,
    /// Rules from above do not reach into a repository of its own.
    is_repository: bool,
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
    pub fn add_parent(&mut self, path: &Path, is_repository: bool, gitignore: Option<EntrySource>) {
        let gitignore = gitignore.and_then(|source| self.gitignore(path, source));
        self.levels.push(OpenLevel {
            path: path.to_owned(),
            entries: Default::default(),
            gitignore,
            is_repository,
        });
    }

    pub fn enter(&mut self, path: PathBuf, source: EntrySource) -> io::Result<()> {
        let entries = self.snapshot.list(&mut *self.disk, &path, &source)?;
        let is_repository = entries.iter().any(|entry| entry.name == GIT);
        let gitignore =
            entries.iter().find(|entry| entry.name == GITIGNORE && entry.kind == EntryKind::File);
        let gitignore = gitignore.and_then(|entry| self.gitignore(&path, entry.source.clone()));
        self.levels.push(OpenLevel {
            path,
            entries: entries.into_iter(),
            gitignore,
            is_repository,
        });
        Ok(())
    }

    fn gitignore(&mut self, folder: &Path, source: EntrySource) -> Option<Gitignore> {
        let item = WalkedFile { path: folder.join(GITIGNORE), source };
        let bytes = read::load(&mut *self.disk, item, LARGEST_GITIGNORE).ok()?.contents?;
        let mut builder = GitignoreBuilder::new(folder);
        for line in encoding_rs::UTF_8.decode(&bytes).0.lines() {
            // Like git, pass over a line that is no pattern.
            _ = builder.add_line(None, line);
        }
        builder.build().ok()
    }

    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        for level in self.levels.iter().rev() {
            match level.gitignore.as_ref().map(|rules| rules.matched(path, is_folder)) {
                Some(found) if !found.is_none() => return found.is_ignore(),
                _ if level.is_repository => break,
                _ => {}
            }
        }
        false
    }

    pub fn next(&mut self, skipped: &mut SkipCounts) -> Option<WalkedFile> {
        while let Some(level) = self.levels.last_mut() {
            let Some(ListedEntry { name, kind, source }) = level.entries.next() else {
                self.levels.pop();
                continue;
            };
            let path = level.path.join(&name);
            let is_wanted =
                kind != EntryKind::Special && (kind != EntryKind::Link || self.filter.links);
            let intent = if kind == EntryKind::Folder { Intent::Metadata } else { Intent::Read };
            if !is_wanted || self.filter.gatekeeper.check(&path, intent).is_err() {
                continue;
            }
            if self.is_ignored(&path, kind == EntryKind::Folder) {
                skipped.ignored += 1;
            } else if name.to_str().is_none() {
                skipped.unreadable += 1;
            } else if kind == EntryKind::Folder {
                skipped.unreadable += u64::from(self.enter(path, source).is_err());
            } else if self.filter.matches(&path) {
                return Some(WalkedFile { path, source });
            } else {
                skipped.unmatched += 1;
            }
        }
        self.single.take()
    }
}
