//! The one call path: find the tool, check its stability and arguments, run, approve, commit, audit.

mod activity;
mod approve;
mod audit;
mod audit_queue;
mod commit;
mod deferred;
mod finish;
mod nested;
mod path;
mod record;
mod requests;
mod review;
mod run;
mod services;
mod subject;
mod typed;

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::activity::{ActiveCall, Activity};
pub(crate) use self::audit::AuditLog;
pub use self::audit::{CallOutcome, LogEntry};
pub(crate) use self::commit::{history, undo};
pub(crate) use self::nested::NestedCalls;
use self::record::AuditDraft;
pub(crate) use self::requests::{OpenRequest, RequestFolder};
pub use self::review::Rewind;
pub(crate) use self::review::with_history;
pub(crate) use self::services::{CallServices, Caller};
use crate::policy::{Approver, DynApprover};
use crate::support::Error;
use crate::tool::{Answer, LogSink, Progress, ProgressSink};

/// A call that starts when it is awaited, from [`Scope::call`](crate::Scope::call).
///
/// It gives an error only if the scope has no such tool. Dropping the future cancels the call, and
/// its changes are dropped unless they are already being committed.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call {
    caller: Arc<dyn Caller>,
    tool: String,
    arguments: Value,
    progress: Option<ProgressSink>,
    log: Option<LogSink>,
    approver: Option<Arc<dyn DynApprover>>,
    dry_run: bool,
    typed_by_person: bool,
    /// Whether `toolyard approve` can answer its requests.
    is_public: bool,
    client: Option<String>,
    /// Fires when its client has left. Until then, a request can outlast the call's answer.
    served_until: Option<CancellationToken>,
    standing: Option<watch::Sender<deferred::Standing>>,
}

impl Call {
    pub(crate) fn new(caller: Arc<dyn Caller>, tool: String, arguments: Value) -> Self {
        Self {
            dry_run: caller.is_dry(),
            caller,
            tool,
            arguments,
            progress: None,
            log: None,
            approver: None,
            typed_by_person: false,
            is_public: false,
            client: None,
            served_until: None,
            standing: None,
        }
    }

    /// Runs the tool and shows its change, but commits nothing and sends only GET and HEAD.
    /// An upstream tool is refused, as is a native one that is not staged.
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Hands the tool's progress to `report`, which may be called on any thread and must not block.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(report));
        self
    }

    /// Hands the tool's log lines to `report`, on the same terms as its progress.
    #[cfg(feature = "mcp")]
    pub(crate) fn on_log(
        mut self,
        report: impl Fn(tracing::Level, &str) + Send + Sync + 'static,
    ) -> Self {
        self.log = Some(Arc::new(report));
        self
    }

    /// Who is asked if this call needs an approval and its scope has no approver.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Lets `toolyard approve` answer its requests too.
    #[cfg(feature = "mcp")]
    pub(crate) fn public(mut self) -> Self {
        self.is_public = true;
        self
    }

    /// For a client that can send it again, until `end`.
    #[cfg(feature = "mcp")]
    pub(crate) fn served(mut self, client: Option<String>, end: CancellationToken) -> Self {
        (self.client, self.served_until) = (client, Some(end));
        self.public()
    }

    /// Lets a folder among the arguments grant itself.
    #[cfg(feature = "cli")]
    pub(crate) fn typed_by_person(mut self) -> Self {
        self.typed_by_person = true;
        self
    }
}

impl IntoFuture for Call {
    type Output = Result<Answer, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        // Here and not at the first poll, so that `idle` sees a call that has only been spawned.
        let record = Arc::new(AuditDraft::begin(&self.caller, &self.tool));
        record.comes_from(self.client.as_deref());
        Box::pin(record::logged(self.caller.clone(), deferred::execute(self, record)))
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("tool", &self.tool).finish_non_exhaustive()
    }
}
