//! All that the call path knows of the host above it.

use std::any::Any;
use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};
use toolyard_files::{SeenFiles, Workspace};
use toolyard_wit::Effect;

use super::ActiveCall;
use super::NestedCalls;
use super::audit::AuditLog;
use super::audit_queue::AuditQueue;
use super::deferred::DeferredCalls;
use crate::policy::{DynApprover, HostFolders, Limits, ScopeTerms, SecretStore};
use crate::support::{Error, Workers};
use crate::tool::Tool;

/// The scope in which a call is made.
pub(crate) trait Caller: Any + Send + Sync {
    fn services(&self) -> &CallServices;

    fn terms(&self) -> &ScopeTerms;

    /// Its tool of this name, whatever the tool's stability.
    fn find(&self, name: &str) -> Option<Arc<Tool>>;

    /// Who decides on an approval of this effect.
    fn approver_for(&self, effect: Effect) -> Option<&Arc<dyn DynApprover>>;

    /// What its calls have read.
    fn seen_files(&self) -> &SeenFiles;

    /// Counts a call as running in it.
    fn enter(&self) -> ActiveCall;

    /// The same scope, for a tool that makes calls of its own.
    fn nest(self: Arc<Self>, nested: Arc<NestedCalls>) -> Arc<dyn Caller>;

    /// What its calls are a part of, if a tool makes them.
    fn nested_in(&self) -> Option<&Arc<NestedCalls>> {
        None
    }

    /// Whether it works for a dry run, and so commits nothing.
    fn is_dry(&self) -> bool {
        self.nested_in().is_some_and(|nested| nested.is_dry)
    }
}

/// What all of a host's calls share.
pub(crate) struct CallServices {
    pub workspace: Workspace,
    pub folders: HostFolders,
    pub limits: Limits,
    pub workers: Workers,
    pub secrets: Arc<SecretStore>,
    /// Whether the audit log says what each call was about, and why it failed.
    pub log_subjects: bool,
    pub(super) deferred: DeferredCalls,
    pub(super) audit: Arc<AuditQueue>,
    pub(super) commit_turn: Arc<Mutex<()>>,
    /// Bounds the threads that open and close transactions.
    file_work: Semaphore,
}

impl CallServices {
    pub fn new(workspace: Workspace, folders: HostFolders, limits: Limits) -> Self {
        Self {
            audit: AuditQueue::new(AuditLog::new(workspace.state_dir())),
            file_work: Semaphore::new(limits.calls),
            workspace,
            folders,
            limits,
            workers: Workers,
            secrets: Arc::default(),
            log_subjects: true,
            deferred: DeferredCalls::default(),
            commit_turn: Arc::default(),
        }
    }

    /// The audit log's last `limit` entries, newest first.
    pub async fn log(&self, limit: usize) -> Result<Vec<super::LogEntry>, Error> {
        let audit = self.audit.clone();
        audit.written().await;
        self.on_disk(move || audit.log.read(limit)).await?
    }

    /// Runs `work`, which blocks on the disk, off the caller's thread.
    pub(super) async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let _turn = self.file_work.acquire().await;
        Ok(self.workers.run(work).await?)
    }
}
