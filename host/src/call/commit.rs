//! Landing a call's changes, and waiting for files that another call holds.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::record::Record;
use crate::audit::CallOutcome;
use crate::workspace::{CommitError, Locks, Staged};
use crate::{Change, Error, Scope};

const LONGEST_PAUSE: Duration = Duration::from_millis(16);

/// Runs `work`, which takes the lock between processes. That admits one at a time, so the others
/// wait here, where they need no thread.
async fn in_turn<T: Send + 'static>(
    scope: &Scope,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let turn = scope.shared().commit_turn.clone().lock_owned().await;
    let work = move || {
        let _turn = turn;
        work()
    };
    Ok(scope.shared().workers.run(work).await?)
}

/// A commit that has begun runs to its end even if its caller leaves, so it takes the record along.
pub(super) async fn commit(
    scope: &Scope,
    staged: Staged,
    tool: &str,
    locks: Option<Locks>,
    record: &Arc<Record>,
) -> Result<Change, CommitError> {
    let (tool, record) = (tool.to_owned(), record.clone());
    let land =
        move || staged.commit(&tool, locks.as_ref()).inspect(|change| record.committed(change));
    in_turn(scope, land).await?
}

/// Waits for the files' holder, whose own deadline bounds the wait.
pub(super) async fn lock(scope: &Scope, files: Arc<[PathBuf]>) -> Result<Locks, Error> {
    let mut pause = LONGEST_PAUSE / 16;
    loop {
        let (workspace, files) = (scope.shared().workspace.clone(), files.clone());
        if let Some(locks) = in_turn(scope, move || workspace.try_lock(&files)).await?? {
            return Ok(locks);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// An undo that the embedding program or a person asks for, and that so needs no approval.
pub(crate) async fn undo(scope: &Scope, id: Option<&str>) -> Result<Change, Error> {
    const NAME: &str = "undo";
    let record = Arc::new(Record::begin(scope, NAME));
    record.ended(CallOutcome::Error);
    let (shared, view, trail) = (scope.shared().clone(), scope.view(), record.trail());
    let id = id.map(str::to_owned);
    let stage =
        move || shared.workspace.stage_undo(view, id.as_deref(), &shared.settings.limits, trail);
    let staged = scope.shared().workers.run(stage).await??;
    commit(scope, staged, NAME, None, &record).await.map_err(|error| match error {
        CommitError::Failed(error) => error,
        CommitError::Conflict(files) => Error::Files(conflict(scope, &files)),
    })
}

pub(super) fn conflict(scope: &Scope, files: &[PathBuf]) -> String {
    let shown = files.iter().take(10).map(|file| {
        let relative = scope.workspace().and_then(|root| file.strip_prefix(root).ok());
        relative.unwrap_or(file).display().to_string()
    });
    let files = shown.collect::<Vec<_>>().join(", ");
    format!("A conflict: {files} changed after the call read it. Nothing was changed; try again.")
}
