//! Looking back over a task and taking it back, for the embedding program or a person.

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use toolyard_files::{Change, Point, Transaction, WorkspaceError};

use super::commit::{begin, land};
use super::record::{AuditDraft, logged};
use super::{CallOutcome, Caller};
use crate::support::Error;
use crate::tool::RunObserver;

/// Does `work` on the history that a scope sees.
pub(crate) async fn with_history<T: Send + 'static>(
    caller: &dyn Caller,
    work: impl FnOnce(Transaction) -> Result<T, WorkspaceError> + Send + 'static,
) -> Result<T, Error> {
    let files = begin(caller, RunObserver::default());
    caller.services().on_disk(move || work(files)).await?.map_err(Error::of_workspace)
}

/// A rewind that starts when it is awaited, from [`Scope::rewind`](crate::Scope::rewind).
///
/// It gives the one change that takes the others back, which is empty if they came to nothing.
#[must_use = "a rewind does nothing until it is awaited"]
pub struct Rewind {
    caller: Arc<dyn Caller>,
    point: Point,
    paths: Vec<String>,
    dry_run: bool,
    force: bool,
}

impl Rewind {
    pub(crate) fn new(caller: Arc<dyn Caller>, point: Point) -> Self {
        Self { caller, point, paths: Vec::new(), dry_run: false, force: false }
    }

    /// Takes back only what was done to this file or folder, and to the others that are named so.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Gives the change, and does not commit it.
    pub fn dry_run(mut self) -> Self {
        self.dry_run = true;
        self
    }

    /// Overwrites later edits that cannot be merged. An undo of the rewind brings them back.
    pub fn force(mut self) -> Self {
        self.force = true;
        self
    }

    async fn run(self) -> Result<Change, Error> {
        const NAME: &str = "rewind";
        let Self { caller, point, paths, dry_run, force } = self;
        let record = Arc::new(AuditDraft::begin(&caller, NAME));
        record.ended(CallOutcome::Error);
        let mut files = begin(&*caller, record.observer());
        let stage = move || files.rewind(&point, &paths, force).and_then(|_| files.finish());
        let staged = caller.services().on_disk(stage).await?;
        let staged = staged.inspect_err(|error| record.failed_because(&error.to_string()));
        let staged = match staged.map_err(Error::of_workspace)? {
            Some(staged) if !dry_run => staged,
            uncommitted => {
                record.ended(if dry_run { CallOutcome::DryRun } else { CallOutcome::Ok });
                return Ok(uncommitted.map(|staged| staged.change()).unwrap_or_default());
            }
        };
        land(&*caller, staged, NAME, &record).await
    }
}

impl IntoFuture for Rewind {
    type Output = Result<Change, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(logged(self.caller.clone(), self.run()))
    }
}

impl fmt::Debug for Rewind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewind").field("point", &self.point).finish_non_exhaustive()
    }
}
