//! One call's files: an ordinary disk to the guest, judged at every step and changed only in the
//! overlay. Operations take absolute paths as the guest spelled them, and fail as POSIX says.

mod handle;
mod modify;
mod read;
mod resolve;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::handle::{Handle, OpenFile, OpenOptions, Ticket};
pub(crate) use self::read::Stat;
use self::resolve::Follow;
use super::disk::Kind;
use super::errno::{Errno, Result};
use super::rules::Denial;
use super::spool::Spool;
use super::tree::{NodeId, Tree};
use super::view::{Guard, Want};
use super::{Fence, Staged, View, Workspace, host_path, paths, plan};
use crate::trail::{Refusal, Trail};
use crate::{Access, Error, Limits, limits};

pub(crate) struct Files {
    /// Whether the guest resolves relative paths itself. None until it has shown.
    pub has_entered_cwd: Option<bool>,
    pub(super) guard: Arc<Guard>,
    pub(super) tree: Tree,
    pub(super) spool: Arc<Spool>,
    trail: Trail,
    most_files: usize,
    pub(super) most_handles: usize,
    /// Each open handle holds a clone.
    handles: Ticket,
    has_state_folder: bool,
}

/// What a guest is trying to do, for the refusal that it may get.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    operation: &'static str,
    path: &'a Path,
    want: Want,
}

impl<'a> Attempt<'a> {
    pub fn new(operation: &'static str, path: &'a Path, want: Want) -> Self {
        Self { operation, path, want }
    }
}

impl Files {
    pub(super) fn new(workspace: Workspace, view: View, limits: &Limits, trail: Trail) -> Self {
        Self {
            spool: Spool::new(workspace.state_dir(), limits.writes, trail.clone()),
            guard: Arc::new(Guard::new(workspace, view)),
            has_entered_cwd: None,
            tree: Tree::new(),
            trail,
            most_files: limits.files,
            most_handles: limits.handles,
            handles: Ticket::default(),
            has_state_folder: false,
        }
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.guard.view.cwd.as_deref()
    }

    /// A path from a tool's caller or a guest, made absolute.
    pub fn absolute(&self, path: &str) -> PathBuf {
        self.cwd().unwrap_or(Path::new("/")).join(host_path(path))
    }

    /// Whether a path that may have lost its leading slash had one, as far as can be told: its first
    /// name is a folder at the root of the disk, and is not in the current folder.
    pub fn looks_absolute(&mut self, path: &str) -> bool {
        let first = path.split('/').next().unwrap_or(path);
        let here = self.cwd().map(|cwd| cwd.join(first));
        !matches!(first, "." | "..")
            && here.is_none_or(|here| self.tree.find(&here) == Ok(None))
            && host_path(&format!("/{first}/")).is_dir()
    }

    /// The current folder, and the outermost reachable folders beside it.
    pub fn roots(&self) -> Vec<PathBuf> {
        let reachable = |folder: &&Path| self.guard.check(folder, Want::Read).is_ok();
        let mut roots: Vec<_> = self.cwd().map(Path::to_owned).into_iter().collect();
        for folder in self.guard.granted().filter(reachable) {
            if !roots.iter().any(|root| paths::within(folder, root)) {
                roots.push(folder.to_owned());
            }
        }
        roots
    }

    /// Resolves a call's directory arguments. From then on it sees those folders alone.
    pub fn narrow(&mut self, folders: &[(String, Access)]) -> Result<Vec<PathBuf>, String> {
        let mut opened = Vec::new();
        for (typed, access) in folders {
            let path = self.respell(&self.absolute(typed));
            let (folder, _) = self
                .enter(Attempt::new("open the folder", &path, (*access).into()))
                .and_then(|found| self.require_folder(found.1).map(|()| found))
                .map_err(|errno| format!("Cannot open the folder `{typed}`: {errno}."))?;
            opened.push((folder, *access));
        }
        let resolved = opened.iter().map(|(folder, _)| folder.clone()).collect();
        let mut view = self.guard.view.clone();
        view.fences.push(Fence {
            layer: "the call's directory arguments".into(),
            folders: opened,
            read_remedy: "The tool sees only the folders that it is passed.".into(),
            write_remedy: "The tool changes only a folder passed as a `writable-directory`.".into(),
        });
        self.guard = Arc::new(Guard::new(self.guard.workspace.clone(), view));
        Ok(resolved)
    }

    /// The call's changes, or None if it made none.
    pub fn finish(&mut self) -> Result<Option<Staged>, Error> {
        plan::stage(&mut self.tree, &self.guard)
    }

    /// Finds what `attempt` names, which may be a folder that only leads to reachable ones.
    pub(super) fn enter(&mut self, attempt: Attempt) -> Result<(PathBuf, NodeId)> {
        let found = self.resolve(attempt, Follow::Yes)?;
        self.judge(attempt, self.guard.check_folder(&found.path, attempt.want))?;
        let node = found.existing(&self.tree)?;
        Ok((found.path, node))
    }

    fn require_folder(&self, node: NodeId) -> Result<()> {
        if self.tree[node].kind == Kind::Folder { Ok(()) } else { Err(Errno::NotFolder) }
    }

    /// Records a denial, which the guest sees only as an error code.
    pub(super) fn judge(&self, attempt: Attempt, verdict: Result<(), Denial>) -> Result<()> {
        verdict.map_err(|denial| self.refuse(attempt, denial))
    }

    fn refuse(&self, attempt: Attempt, denial: Denial) -> Errno {
        let refusal = Refusal {
            operation: attempt.operation.into(),
            target: self.guard.workspace.shown(&paths::tidy(attempt.path)).display().to_string(),
            layer: denial.layer.into(),
            remedy: denial.remedy.into(),
        };
        if attempt.want >= Want::Write {
            self.trail.refuse_write(refusal);
        } else {
            self.trail.refuse(refusal);
        }
        Errno::Access
    }

    /// Counts a node among those that the call changes.
    pub(super) fn touch(&mut self, node: NodeId) -> Result<()> {
        self.tree.touch(node);
        self.within_files_limit()
    }

    fn within_files_limit(&self) -> Result<()> {
        if self.tree.touched().len() > self.most_files {
            let what = "The call changed more files than";
            self.trail.exceed(limits::exceeded(what, self.most_files, "files"));
            return Err(Errno::Quota);
        }
        Ok(())
    }

    /// A new node, not yet attached.
    pub(super) fn create(&mut self, kind: Kind) -> Result<NodeId> {
        self.within_files_limit()?;
        let node = self.tree.add(kind);
        self.touch(node).map(|()| node)
    }
}
