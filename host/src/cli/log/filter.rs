//! Which calls and changes `toolyard log` lists. It meets them newest first.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toolyard_files::{Change, FileChangeKind, session_of};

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
    root: PathBuf,
    /// Absolute.
    paths: Vec<PathBuf>,
}

impl LogFilter {
    pub fn new(args: &LogArgs, scope: &Scope) -> Self {
        let root = scope.workspace().unwrap_or(Path::new("")).to_owned();
        let resolved =
            |path| toolyard_text::paths::resolve(&root.join(path)).unwrap_or(root.join(path));
        Self {
            since: args.since,
            prefix: args.session.clone().map(Option::unwrap_or_default),
            session: None,
            is_ambiguous: false,
            paths: args.paths.iter().map(resolved).collect(),
            root,
        }
    }

    pub fn admits_call(&mut self, entry: &LogEntry) -> bool {
        let names = entry.files.iter().chain(&entry.read).chain(&entry.subject);
        self.admits(Some(entry.time()), entry.session.as_deref(), names.map(Path::new))
    }

    pub fn admits_change(&mut self, change: &Change) -> bool {
        let origins = change.files().iter().filter_map(|file| match &file.kind {
            FileChangeKind::MovedFrom(path) => Some(path.as_path()),
            _ => None,
        });
        let paths = change.files().iter().map(|file| file.path.as_path()).chain(origins);
        self.admits(change.time(), session_of(change), paths)
    }

    fn admits<'a>(
        &mut self,
        time: Option<SystemTime>,
        session: Option<&str>,
        mut paths: impl Iterator<Item = &'a Path>,
    ) -> bool {
        if let Some(prefix) = &self.prefix {
            let Some(session) = session.filter(|id| id.starts_with(prefix)) else { return false };
            if self.session.get_or_insert_with(|| session.to_owned()) != session {
                self.is_ambiguous |= !prefix.is_empty();
                return false;
            }
        }
        let is_wanted = |path| self.paths.iter().any(|it| self.root.join(path).starts_with(it));
        time >= self.since && (self.paths.is_empty() || paths.any(is_wanted))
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
