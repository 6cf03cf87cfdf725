//! One call's files: an ordinary disk to the guest, judged at every step and changed only in the
//! overlay. Operations take absolute paths as the guest spelled them, and fail as POSIX says.

mod arguments;
mod handle;
mod modify;
mod read;
mod resolve;
mod typed;

use std::collections::BTreeSet;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::arguments::PathArgument;
pub use self::handle::{HandleSlot, OpenEntry, OpenFile, OpenOptions};
pub use self::read::Stat;
use self::resolve::Follow;
use super::disk::EntryKind;
use super::errno::{Errno, Result};
use super::overlay::{NodeId, Overlay};
use super::record::Reversal;
use super::rules::RefusalReason;
use super::seen::{SeenFiles, Watch};
use super::spool::Spool;
use super::view::{Gatekeeper, Intent};
use super::{
    FileObserver, Overrun, Quota, Refusal, StagedChange, View, Workspace, WorkspaceError,
    host_path, paths, plan,
};
use crate::ReadablePath;

/// Past this many entries, letting go of an overlay takes long enough to notice.
const SMALL_OVERLAY: usize = 1000;

pub struct Transaction {
    /// Whether the guest resolves relative paths itself. None until it has shown.
    pub has_entered_cwd: Option<bool>,
    pub(super) gatekeeper: Arc<Gatekeeper>,
    pub(super) overlay: Overlay,
    pub(super) spool: Arc<Spool>,
    pub(super) observer: Arc<dyn FileObserver>,
    /// The scope that it works for, after those above it: `host/reviewer`.
    pub author: Option<String>,
    pub(super) reversal: Option<Reversal>,
    /// An undo that comes to nothing is an error. A rewind may.
    pub(super) must_change: bool,
    pub(super) quota: Quota,
    watch: Option<Watch>,
    /// Each open handle holds a clone.
    handles: HandleSlot,
    has_state_folder: bool,
    /// The files among the call's arguments.
    named_files: Vec<PathBuf>,
    /// The folders that were made so that those can be written.
    made_for_files: BTreeSet<PathBuf>,
}

/// What a guest is trying to do, for the refusal that it may get.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    operation: &'static str,
    path: &'a Path,
    intent: Intent,
    /// It asks only what is there, and opens nothing.
    is_look: bool,
    /// The path may be a new one.
    may_create: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(operation: &'static str, path: &'a Path, intent: Intent) -> Self {
        Self { operation, path, intent, is_look: false, may_create: intent >= Intent::Write }
    }

    fn delete(path: &'a Path) -> Self {
        Self { may_create: false, ..Self::new("delete", path, Intent::Relink) }
    }

    fn look(path: &'a Path) -> Self {
        Self { is_look: true, ..Self::new("read", path, Intent::Metadata) }
    }
}

impl Transaction {
    pub(super) fn new(
        workspace: Workspace,
        view: View,
        quota: Quota,
        observer: Arc<dyn FileObserver>,
    ) -> Self {
        Self {
            spool: Spool::new(workspace.clone(), quota.writes, observer.clone()),
            overlay: Overlay::new(workspace.disk()),
            gatekeeper: Arc::new(Gatekeeper::new(workspace, view)),
            has_entered_cwd: None,
            observer,
            quota,
            author: None,
            reversal: None,
            must_change: false,
            watch: None,
            handles: HandleSlot::default(),
            has_state_folder: false,
            named_files: Vec::new(),
            made_for_files: BTreeSet::new(),
        }
    }

    /// Keeps track in `seen` of what it reads and writes. If it `is_blind`, because it writes whole
    /// files without looking at them, it cannot finish over one that has changed since it was seen.
    pub fn watch(&mut self, seen: &SeenFiles, is_blind: bool) {
        self.watch = Some(Watch::new(seen.clone(), is_blind));
    }

    /// Notes that its caller has been shown what it read.
    pub fn remember_reads(&mut self) {
        let Some(watch) = &mut self.watch else { return };
        let touched = self.overlay.touched().iter();
        let changed: HashSet<_> = touched
            .filter_map(|id| Some(self.overlay[*id].origin.as_ref()?.path.as_path()))
            .collect();
        watch.remember_reads(|path| changed.contains(path));
    }

    /// Notes that its caller has been told only which files are not there.
    pub fn remember_misses(&mut self) {
        if let Some(watch) = &mut self.watch {
            watch.forget_contents();
            watch.remember_reads(|_| false);
        }
    }

    pub fn cwd(&self) -> Option<&Path> {
        self.gatekeeper.view.cwd.as_deref()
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
            && here.is_none_or(|here| self.overlay.find(&here) == Ok(None))
            && self.leads_to_folder(&host_path(&format!("/{first}/")))
    }

    fn leads_to_folder(&mut self, path: &Path) -> bool {
        let disk = &mut self.overlay.disk;
        let end = disk.trace(path).end;
        disk.stat(&end).is_ok_and(|meta| meta.is_some_and(|meta| meta.kind == EntryKind::Folder))
    }

    /// The current folder, and the outermost reachable folders beside it.
    pub fn roots(&self) -> Vec<PathBuf> {
        let reachable = |folder: &&Path| self.gatekeeper.check(folder, Intent::Read).is_ok();
        let mut roots: Vec<_> = self.cwd().map(Path::to_owned).into_iter().collect();
        for folder in self.gatekeeper.granted().filter(reachable) {
            let is_file = self.named_files.iter().any(|file| file == folder);
            if !is_file && !roots.iter().any(|root| paths::within(folder, root)) {
                roots.push(folder.to_owned());
            }
        }
        roots
    }

    /// Whether it has changed nothing and holds little, so that dropping it is as good as finishing
    /// it, and as quick.
    pub fn is_trivial(&self) -> bool {
        self.overlay.touched().is_empty()
            && self.reversal.is_none()
            && self.overlay.dated.is_empty()
            && self.overlay.size() < SMALL_OVERLAY
    }

    /// Its changes, or None if it made none.
    pub fn finish(mut self) -> Result<Option<StagedChange>, WorkspaceError> {
        self.drop_unused_folders();
        let mut staged = plan::stage(&mut self.overlay, &self.gatekeeper, self.watch.as_ref())?;
        match (&mut staged, self.reversal) {
            (Some(staged), reversal) => (staged.author, staged.reversal) = (self.author, reversal),
            (None, Some(Reversal { ids, .. })) if self.must_change => {
                let ids = ids.join(", ");
                return Err(WorkspaceError::Files(format!("undoing {ids} would change nothing")));
            }
            (None, _) => {}
        }
        Ok(staged)
    }

    /// Finds what `attempt` names, which may be a folder that only leads to reachable ones.
    pub(super) fn enter(&mut self, attempt: Attempt) -> Result<(PathBuf, NodeId)> {
        let found = self.resolve(attempt, Follow::Yes)?;
        self.judge(attempt, self.gatekeeper.check_folder(&found.path, attempt.intent))?;
        let node = found.existing(&self.overlay)?;
        Ok((found.path, node))
    }

    fn require_folder(&self, node: NodeId) -> Result<()> {
        if self.overlay[node].kind == EntryKind::Folder { Ok(()) } else { Err(Errno::NotFolder) }
    }

    /// Records a denial, which the guest sees only as an error code.
    pub(super) fn judge(&self, attempt: Attempt, verdict: Result<(), RefusalReason>) -> Result<()> {
        verdict.map_err(|denial| self.refuse(attempt, denial))
    }

    fn refuse(&self, attempt: Attempt, denial: RefusalReason) -> Errno {
        let refusal = Refusal {
            operation: attempt.operation.into(),
            target: self
                .gatekeeper
                .workspace
                .shown(&paths::tidy(attempt.path))
                .readable()
                .into_owned(),
            layer: denial.layer.into(),
            remedy: denial.remedy.into(),
        };
        match attempt.intent {
            _ if attempt.is_look => self.observer.refused_look(refusal),
            Intent::Metadata | Intent::Read => self.observer.refused(refusal),
            Intent::Write | Intent::Relink => self.observer.refused_write(refusal),
        }
        Errno::Access
    }

    /// Counts a node among those that the call changes.
    pub(super) fn touch(&mut self, node: NodeId) -> Result<()> {
        self.require_movable(node)?;
        self.overlay.touch(node);
        self.within_files_limit()
    }

    /// Every change to an entry is a rename, which a sticky folder allows only its owner.
    fn require_movable(&mut self, node: NodeId) -> Result<()> {
        let Some(origin) = &self.overlay[node].origin else { return Ok(()) };
        let (path, folder) = (origin.path.clone(), origin.place.0);
        let user = self.overlay.disk.user();
        match (self.overlay.meta(node)?, self.overlay.meta(folder)?) {
            (Some(entry), Some(folder))
                if !entry.attributes.is_movable(folder.attributes, user) =>
            {
                let reason = "It belongs to another user, and its folder is sticky.";
                let attempt = Attempt::new("change", &path, Intent::Write);
                Err(self.refuse(attempt, RefusalReason::new("the folder's permissions", reason)))
            }
            _ => Ok(()),
        }
    }

    fn within_files_limit(&self) -> Result<()> {
        if self.overlay.touched().len() > self.quota.files {
            self.observer.overran(Overrun::Files(self.quota.files));
            return Err(Errno::Quota);
        }
        Ok(())
    }

    /// A new node, not yet attached.
    pub(super) fn create(&mut self, kind: EntryKind) -> Result<NodeId> {
        self.within_files_limit()?;
        let node = self.overlay.add(kind);
        self.touch(node).map(|()| node)
    }
}
