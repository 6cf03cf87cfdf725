//! Which files a walk yields, and in what order.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::snapshot::{Entry, Snapshot, Source};
use super::{Item, Skipped, read};
use crate::workspace::disk::{Disk, Kind};
use crate::workspace::paths::shown;
use crate::workspace::view::{Guard, Want};

pub(super) const GIT: &str = ".git";
pub(super) const GITIGNORE: &str = ".gitignore";
const LARGEST_GITIGNORE: u64 = 1 << 20;

pub(super) struct Filter {
    pub guard: Arc<Guard>,
    /// With whether it is for paths rather than names.
    pub glob: Option<(GlobSet, bool)>,
    /// Whether links are yielded. A walk that reads meets their targets under their own names.
    pub links: bool,
    pub start: PathBuf,
}

impl Filter {
    fn matches(&self, path: &Path) -> bool {
        match &self.glob {
            None => true,
            Some((glob, false)) => glob.is_match(path.file_name().unwrap_or_default()),
            Some((glob, true)) => [Some(&*self.start), self.guard.view.cwd.as_deref(), None]
                .into_iter()
                .any(|from| glob.is_match(shown(path, from))),
        }
    }
}

/// A folder on the way down.
struct Level {
    path: PathBuf,
    entries: std::vec::IntoIter<Entry>,
    gitignore: Option<Gitignore>,
    /// Rules from above do not reach into a repository of its own.
    is_repository: bool,
}

pub(super) struct Lister {
    filter: Filter,
    snapshot: Snapshot,
    disk: Disk,
    levels: Vec<Level>,
    /// The whole of a walk that starts at a file.
    single: Option<Item>,
}

impl Lister {
    pub fn new(filter: Filter, snapshot: Snapshot) -> Self {
        Self { filter, snapshot, disk: Disk::default(), levels: Vec::new(), single: None }
    }

    pub fn add_file(&mut self, path: PathBuf, source: Source) {
        self.single = Some(Item { path, source });
    }

    /// Adds a folder above the start, for its rules alone.
    pub fn add_parent(&mut self, path: &Path, is_repository: bool, gitignore: Option<Source>) {
        let gitignore = gitignore.and_then(|source| self.gitignore(path, source));
        self.levels.push(Level {
            path: path.to_owned(),
            entries: Default::default(),
            gitignore,
            is_repository,
        });
    }

    pub fn enter(&mut self, path: PathBuf, source: Source) -> io::Result<()> {
        let entries = self.snapshot.list(&mut self.disk, &path, &source)?;
        let is_repository = entries.iter().any(|entry| entry.name == GIT);
        let gitignore =
            entries.iter().find(|entry| entry.name == GITIGNORE && entry.kind == Kind::File);
        let gitignore = gitignore.and_then(|entry| self.gitignore(&path, entry.source.clone()));
        self.levels.push(Level { path, entries: entries.into_iter(), gitignore, is_repository });
        Ok(())
    }

    fn gitignore(&mut self, folder: &Path, source: Source) -> Option<Gitignore> {
        let item = Item { path: folder.join(GITIGNORE), source };
        let bytes = read::load(&mut self.disk, item, LARGEST_GITIGNORE).ok()?.contents?;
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

    pub fn next(&mut self, skipped: &mut Skipped) -> Option<Item> {
        while let Some(level) = self.levels.last_mut() {
            let Some(Entry { name, kind, source }) = level.entries.next() else {
                self.levels.pop();
                continue;
            };
            let path = level.path.join(&name);
            let is_wanted = kind != Kind::Special && (kind != Kind::Link || self.filter.links);
            let want = if kind == Kind::Folder { Want::Glance } else { Want::Read };
            if !is_wanted || self.filter.guard.check(&path, want).is_err() {
                continue;
            }
            if self.is_ignored(&path, kind == Kind::Folder) {
                skipped.ignored += 1;
            } else if name.to_str().is_none() {
                skipped.unreadable += 1;
            } else if kind == Kind::Folder {
                skipped.unreadable += u64::from(self.enter(path, source).is_err());
            } else if self.filter.matches(&path) {
                return Some(Item { path, source });
            } else {
                skipped.unmatched += 1;
            }
        }
        self.single.take()
    }
}
