//! A folder that tools work in, with its rules and its state.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use crate::disk::{self, Disk};
use crate::rules::PathRules;
use crate::{FileObserver, Quota, Transaction, View, WorkspaceError, paths};

/// What holds for every call in a workspace.
#[derive(Clone, Debug, Default)]
pub struct WorkspaceSettings {
    /// Absolute and canonical, like `further`.
    pub root: Option<PathBuf>,
    /// The other folders that a call may be granted. Rules match from each.
    pub further: Vec<PathBuf>,
    pub hide: Vec<String>,
    pub protect: Vec<String>,
    pub expose: Vec<String>,
    /// What toolyard loads: unwritable even before it exists.
    pub loaded: Vec<PathBuf>,
    /// toolyard's own folders: hidden.
    pub private: Vec<PathBuf>,
    /// The state folder of all workspaces.
    pub state: PathBuf,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Workspace(pub(crate) Arc<WorkspaceState>);

pub(crate) struct WorkspaceState {
    pub disk: Box<dyn Disk>,
    root: Option<PathBuf>,
    pub rules: PathRules,
    /// `loaded` and `private`, as they were given.
    pub guarded: RwLock<Vec<PathBuf>>,
    pub state: PathBuf,
    /// Shared with other workspaces, since their folders may overlap.
    pub locks: PathBuf,
    session: String,
    pub has_changes: AtomicBool,
}

impl Workspace {
    /// This writes nothing. [`Self::recover`] should come next.
    pub fn open(settings: WorkspaceSettings) -> Result<Self, WorkspaceError> {
        Self::open_on(disk::of_this_machine(), settings)
    }

    pub(crate) fn open_on(
        disk: Box<dyn Disk>,
        settings: WorkspaceSettings,
    ) -> Result<Self, WorkspaceError> {
        let rules = PathRules::new(&settings, &*disk)?;
        let WorkspaceSettings { root, loaded, private, state, .. } = settings;
        Ok(Self(Arc::new(WorkspaceState {
            rules,
            guarded: RwLock::new([loaded, private].concat()),
            locks: disk.trace(&state.join("locks")).end,
            state: disk.trace(&state.join("workspaces").join(state_name(root.as_deref()))).end,
            session: crate::random_id().map_err(WorkspaceError::io("make up a session id"))?,
            has_changes: AtomicBool::new(false),
            root,
            disk,
        })))
    }

    pub(crate) fn disk(&self) -> Box<dyn Disk> {
        self.0.disk.another()
    }

    pub fn root(&self) -> Option<&Path> {
        self.0.root.as_deref()
    }

    /// The id that this opening of the workspace gives its changes.
    pub fn session(&self) -> &str {
        &self.0.session
    }

    /// Whether this session has a change in history.
    pub fn has_changes(&self) -> bool {
        self.0.has_changes.load(Ordering::SeqCst)
    }

    /// This workspace's own folder of state. It may not exist yet.
    pub fn state_dir(&self) -> PathBuf {
        self.0.state.clone()
    }

    /// Makes one more loaded file unwritable.
    pub fn guard(&self, path: impl Into<PathBuf>) {
        let path = path.into();
        let mut guarded = self.0.guarded.write();
        if !guarded.contains(&path) {
            guarded.push(path);
        }
    }

    /// Opens a transaction. This does not touch the disk.
    pub fn begin(&self, view: View, quota: Quota, observer: Arc<dyn FileObserver>) -> Transaction {
        Transaction::new(self.clone(), view, quota, observer)
    }

    /// Whether the rules hide a canonical path. Does not look at the disk.
    pub fn hides(&self, path: &Path) -> bool {
        let path = paths::Folded::new(path);
        self.0.rules.not_private(&path).and_then(|()| self.0.rules.not_hidden(&path)).is_err()
    }

    /// A path as people are shown it: relative to the workspace if it lies inside.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        paths::shown(path, self.root())
    }
}

/// A name that people recognise and that no other workspace has.
fn state_name(root: Option<&Path>) -> String {
    let Some(root) = root else { return "none".to_owned() };
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
    format!("{name}-{}", paths::path_digest(root))
}
