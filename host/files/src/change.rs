//! A call's changes as a value.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::diff;
use super::edit::Edit;
use super::paths::shown;
use super::record::Reversal;
use crate::ReadablePath;

/// The files that one call changed, or would change, and their diff.
///
/// It serialises as `{"version": 1, "id", "tool", "time", "files": [{"path", "kind"}], "diff"}`.
/// A kind is `created`, `modified`, `deleted`, or `moved` beside a `from`. Only `files` is needed
/// to deserialise one.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub(crate) landing: Option<Arc<Landing>>,
    pub(crate) files: Arc<[FileChange]>,
    pub(crate) diff: Arc<str>,
}

/// What a change has once it is committed.
#[derive(Debug)]
pub(crate) struct Landing {
    pub id: String,
    pub tool: String,
    pub time: SystemTime,
    pub session: Option<String>,
    pub reversal: Option<Reversal>,
}

/// One entry of a [`Change`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the scope's workspace, or absolute for a file outside it.
    pub path: PathBuf,
    /// What happened to it.
    pub kind: FileChangeKind,
}

/// What happened to a file, link or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileChangeKind {
    /// It is new.
    Created,
    /// It has new contents.
    Modified,
    /// It is gone.
    Deleted,
    /// It came from this path, unchanged. A folder brought all that it holds.
    MovedFrom(PathBuf),
}

impl Change {
    pub(crate) fn new(edits: &[Edit], diff: &str, root: Option<&Path>) -> Self {
        let public = || edits.iter().filter(|edit| !edit.is_private);
        // A folder that comes or goes with its files needs no line of its own.
        let parents: HashSet<_> = public().flat_map(Edit::paths).filter_map(Path::parent).collect();
        let is_implied =
            |edit: &Edit| edit.is_folder() && !edit.is_move && parents.contains(edit.path());
        let describe = |edit: &Edit| FileChange {
            path: shown(edit.path(), root).to_owned(),
            kind: match (&edit.old, &edit.new) {
                (Some(old), _) if edit.is_move => {
                    FileChangeKind::MovedFrom(shown(&old.path, root).into())
                }
                (Some(_), Some(_)) => FileChangeKind::Modified,
                (Some(_), None) => FileChangeKind::Deleted,
                (None, _) => FileChangeKind::Created,
            },
        };
        let (mut files, mut repositories) = (Vec::new(), HashSet::new());
        for edit in public().filter(|edit| !is_implied(edit)) {
            match edit.repository() {
                None => files.push(describe(edit)),
                Some(git) if repositories.insert(git.clone()) => {
                    files.push(FileChange {
                        path: shown(&git, root).into(),
                        kind: FileChangeKind::Modified,
                    });
                }
                Some(_) => {}
            }
        }
        Self { landing: None, files: files.into(), diff: diff.into() }
    }

    /// What `Scope::undo` takes. None if the change was not committed.
    pub fn id(&self) -> Option<&str> {
        self.landing.as_ref().map(|landing| landing.id.as_str())
    }

    /// The tool that made it. None if the change was not committed.
    pub fn tool(&self) -> Option<&str> {
        self.landing.as_ref().map(|landing| landing.tool.as_str())
    }

    /// When it was committed, if it was.
    pub fn time(&self) -> Option<SystemTime> {
        self.landing.as_ref().map(|landing| landing.time)
    }

    /// Sorted by path. A folder is listed if it moved, or came or went empty. Git's data is one
    /// entry, `.git`.
    pub fn files(&self) -> &[FileChange] {
        &self.files
    }

    /// A unified diff, with paths from the host's workspace. Binary and very large files get one
    /// line each, and a long diff is cut.
    pub fn diff(&self) -> String {
        self.diff.to_string()
    }

    /// Whether no file is changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }
}

impl fmt::Display for FileChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Created => f.pad("created"),
            Self::Modified => f.pad("modified"),
            Self::Deleted => f.pad("deleted"),
            Self::MovedFrom(path) => write!(f, "moved from {}", path.readable()),
        }
    }
}

/// The id of the session that committed it.
pub fn session_of(change: &Change) -> Option<&str> {
    change.landing.as_ref()?.session.as_deref()
}

/// What it takes back, if it is a committed undo or rewind.
pub fn reversal_of(change: &Change) -> Option<&Reversal> {
    change.landing.as_ref()?.reversal.as_ref()
}

/// How many lines it adds and removes. None if its diff is cut.
pub fn lines_changed(change: &Change) -> Option<(usize, usize)> {
    (!diff::is_cut(&change.diff)).then(|| diff::count_lines(&change.diff))
}

/// The most files that [`list_files`] names.
pub const MOST_LISTED: usize = 20;

/// A change's files in one bounded line: `a.txt (deleted), b.txt (created)`.
pub fn list_files(change: &Change) -> String {
    let is_deleted = |file: &FileChange| file.kind == FileChangeKind::Deleted;
    let mut files: Vec<_> = change.files().iter().collect();
    if files.len() > MOST_LISTED {
        // A deletion must not hide behind the cut.
        files.sort_by_key(|file| !is_deleted(file));
    }
    let (named, rest) = files.split_at(files.len().min(MOST_LISTED));
    let named =
        named.iter().map(|file| diff::quote(&format!("{} ({})", file.path.readable(), file.kind)));
    let list = named.collect::<Vec<_>>().join(", ");
    match (rest.len(), rest.iter().filter(|file| is_deleted(file)).count()) {
        (0, _) => list,
        (more, 0) => format!("{list} and {more} more"),
        (more, deleted) => format!("{list} and {more} more, {deleted} of them deleted"),
    }
}
