//! Landing a call's changes, waiting for files that another call has claimed, and undoing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use toolyard_files::{
    Change, Claim, CommitError, StagedChange, Transaction, WorkspaceError, shown,
};

use super::record::AuditDraft;
use super::{CallOutcome, CallServices, Caller};
use crate::support::Error;
use crate::tool::RunObserver;

const LONGEST_PAUSE: Duration = Duration::from_millis(16);

/// Runs `work`, which takes the lock between processes. That admits one at a time, so the others
/// wait here, where they need no thread.
async fn in_turn<T: Send + 'static>(
    services: &CallServices,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, WorkspaceError> {
    let turn = services.commit_turn.clone().lock_owned().await;
    let work = move || {
        let _turn = turn;
        work()
    };
    services.workers.run(work).await.map_err(|failure| WorkspaceError::Files(failure.to_string()))
}

/// A commit that has begun runs to its end even if its caller leaves, so it takes the record along.
pub(super) async fn commit(
    services: &CallServices,
    staged: StagedChange,
    tool: &str,
    held: Option<Claim>,
    record: &Arc<AuditDraft>,
) -> Result<Change, CommitError> {
    let (tool, record) = (tool.to_owned(), record.clone());
    let land =
        move || staged.commit(&tool, held.as_ref()).inspect(|change| record.committed(change));
    in_turn(services, land).await?
}

/// Waits for the files' holder, whose own deadline bounds the wait.
pub(super) async fn claim(
    services: &CallServices,
    files: Arc<[PathBuf]>,
) -> Result<Claim, WorkspaceError> {
    let mut pause = LONGEST_PAUSE / 16;
    loop {
        let (workspace, files) = (services.workspace.clone(), files.clone());
        if let Some(claim) = in_turn(services, move || workspace.try_claim(&files)).await?? {
            return Ok(claim);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// The changes within a scope's folders, newest first.
pub(crate) async fn history(caller: &dyn Caller) -> Result<Vec<Change>, Error> {
    let files = begin(caller, RunObserver::default());
    let listed = caller.services().on_disk(move || files.history(None, usize::MAX)).await?;
    listed.map_err(Error::of_workspace)
}

/// An undo that the embedding program or a person asks for, and that so needs no approval.
pub(crate) async fn undo(caller: Arc<dyn Caller>, id: Option<&str>) -> Result<Change, Error> {
    const NAME: &str = "undo";
    let record = Arc::new(AuditDraft::begin(&caller, NAME));
    record.ended(CallOutcome::Error);
    let (mut files, id) = (begin(&*caller, record.observer()), id.map(str::to_owned));
    let stage = move || files.undo(id.as_deref()).and_then(|()| files.finish());
    let staged = caller.services().on_disk(stage).await?.map_err(Error::of_workspace)?;
    let staged = staged.expect("an undo that changes nothing is an error");
    commit(caller.services(), staged, NAME, None, &record).await.map_err(|error| match error {
        CommitError::Failed(error) => Error::of_workspace(error),
        CommitError::Conflict(files) => Error::Files(conflict(&*caller, &files)),
    })
}

fn begin(caller: &dyn Caller, observer: RunObserver) -> Transaction {
    let CallServices { workspace, folders, limits, .. } = caller.services();
    workspace.begin(folders.scope_view(caller.terms()), limits.file_quota(), Arc::new(observer))
}

pub(super) fn conflict(caller: &dyn Caller, files: &[PathBuf]) -> String {
    let cwd = caller.services().folders.cwd(caller.terms());
    let names = files.iter().take(10).map(|file| shown(file, cwd).display().to_string());
    let files = names.collect::<Vec<_>>().join(", ");
    format!("A conflict: {files} changed after the call read it. Nothing was changed; try again.")
}
