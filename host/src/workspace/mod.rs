//! The file layer: every file that a tool reads or changes goes through here.
//!
//! A call works on [`Files`], which judges each path ([`view`], [`rules`]) and keeps changes in an
//! overlay ([`tree`], [`spool`]). [`Files::finish`] turns the overlay into a list of edits
//! ([`plan`]), which [`commit`] lands whole and records for [`history`].

mod call;
mod change;
mod commit;
mod defaults;
mod diff;
mod disk;
mod edit;
mod errno;
mod history;
mod paths;
mod plan;
mod rules;
mod spool;
mod tree;
mod view;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

pub(crate) use self::call::{Files, Handle, OpenFile, OpenOptions, Stat, Ticket};
pub use self::change::{Change, FileChange, FileChangeKind};
pub(crate) use self::commit::{CommitError, Locks, Staged};
pub(crate) use self::disk::Kind;
pub(crate) use self::errno::Errno;
pub(crate) use self::paths::{guest_path, host_path};
use self::rules::Rules;
pub(crate) use self::view::{Fence, View};
pub(crate) use self::walk::Walk;
use crate::trail::Trail;
use crate::{Error, Limits};

/// What holds for every call in a workspace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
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

#[derive(Clone)]
pub(crate) struct Workspace(Arc<Shared>);

struct Shared {
    root: Option<PathBuf>,
    rules: Rules,
    /// `loaded` and `private`, as they were given.
    guarded: RwLock<Vec<PathBuf>>,
    state: PathBuf,
    /// Shared with other workspaces, since their folders may overlap.
    locks: PathBuf,
}

impl Workspace {
    /// Finishes or takes back a commit that was interrupted. Otherwise it writes nothing.
    pub fn open(layout: Layout) -> Result<Self, Error> {
        let rules = Rules::new(&layout)?;
        let Layout { root, loaded, private, state, .. } = layout;
        let state = paths::trace(&state).end;
        let workspace = Self(Arc::new(Shared {
            rules,
            guarded: RwLock::new([loaded, private].concat()),
            locks: state.join("locks"),
            state: state.join("workspaces").join(state_name(root.as_deref())),
            root,
        }));
        workspace.recover()?;
        Ok(workspace)
    }

    pub fn root(&self) -> Option<&Path> {
        self.0.root.as_deref()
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

    /// Starts a call's view of the files.
    pub fn begin(&self, view: View, limits: &Limits, trail: Trail) -> Files {
        Files::new(self.clone(), view, limits, trail)
    }

    /// Whether the rules hide a canonical path. Does not look at the disk.
    #[cfg(feature = "cli")]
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
    format!("{name}-{}", &crate::digest::hex(root.as_os_str().as_encoded_bytes())[..16])
}
