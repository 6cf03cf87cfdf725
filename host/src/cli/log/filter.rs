//! Which calls and changes `toolyard log` lists. It meets them newest first.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolyard_files::{Change, FileChangeKind, is_at_or_below, session_of};

use super::LogArgs;
use crate::call::LogEntry;
use crate::host::Scope;

pub(super) struct LogFilter {
    since: Option<SystemTime>,
    /// The start of a session's id. It is empty for the last session.
    prefix: Option<String>,
    /// The first session that was met and has that start.
    session: Option<String>,
    is_ambiguous: bool,
    /// The scope whose calls are listed, with its children's. History is narrowed by the scope itself.
    profile: Option<String>,
    root: PathBuf,
    /// Absolute.
    paths: Vec<PathBuf>,
}

impl LogFilter {
    pub fn new(args: &LogArgs, scope: &Scope, profile: Option<String>) -> Self {
        let root = scope.workspace().unwrap_or(Path::new("")).to_owned();
        let resolved =
            |path| toolyard_text::paths::resolve(&root.join(path)).unwrap_or(root.join(path));
        Self {
            since: args.since,
            prefix: args.session.clone().map(Option::unwrap_or_default),
            session: None,
            is_ambiguous: false,
            paths: args.paths.iter().map(resolved).collect(),
            profile,
            root,
        }
    }

    pub fn admits_call(&mut self, entry: &LogEntry) -> bool {
        if self.profile.as_ref().is_some_and(|name| !Path::new(&entry.scope).starts_with(name)) {
            return false;
        }
        let changed = entry.files.iter().chain(&entry.moved_from).map(Path::new);
        let named = entry.read.iter().chain(&entry.subject).map(Path::new);
        let has_path = self.has_path(changed, named);
        self.admits(Some(entry.time()), entry.session.as_deref()) && has_path
    }

    pub fn admits_change(&mut self, change: &Change) -> bool {
        let origins = change.files().iter().filter_map(|file| match &file.kind {
            FileChangeKind::MovedFrom(path) => Some(path.as_path()),
            _ => None,
        });
        let paths = change.files().iter().map(|file| file.path.as_path()).chain(origins);
        let has_path = self.has_path(paths, std::iter::empty());
        self.admits(change.time(), session_of(change)) && has_path
    }

    /// A changed folder stands for all that it holds, as when it is moved.
    fn has_path<'a>(
        &self,
        changed: impl Iterator<Item = &'a Path>,
        named: impl Iterator<Item = &'a Path>,
    ) -> bool {
        let mut paths = changed.map(|path| (path, true)).chain(named.map(|path| (path, false)));
        self.paths.is_empty()
            || paths.any(|(path, is_changed)| {
                let path = self.root.join(path);
                self.paths
                    .iter()
                    .any(|it| is_at_or_below(&path, it) || is_changed && is_at_or_below(it, &path))
            })
    }

    fn admits(&mut self, time: Option<SystemTime>, session: Option<&str>) -> bool {
        if let Some(prefix) = &self.prefix {
            let Some(session) = session.filter(|id| id.starts_with(prefix)) else { return false };
            if self.session.get_or_insert_with(|| session.to_owned()) != session {
                self.is_ambiguous |= !prefix.is_empty();
                return false;
            }
        }
        time >= self.since
    }

    pub fn check(&self) -> Result<(), String> {
        match &self.prefix {
            Some(prefix) if self.is_ambiguous => {
                Err(format!("the ids of several sessions start with `{prefix}`"))
            }
            _ => Ok(()),
        }
    }
}
