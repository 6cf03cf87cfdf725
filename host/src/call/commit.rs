//! Landing a call's changes, waiting for files that another call has claimed, and undoing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use toolyard_files::{Change, Claim, CommitError, ReadablePath, StagedChange, Transaction, shown};

use super::record::{AuditDraft, logged};
use super::{CallOutcome, CallServices, Caller};
use crate::support::Error;
use crate::tool::RunObserver;

const LONGEST_PAUSE: Duration = Duration::from_millis(16);
/// The least that a call waits for other calls, whose own work no short time limit bounds.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);

/// Why a change has not landed.
pub(super) enum Unlanded {
    Conflict(Vec<PathBuf>),
    Cancelled,
    /// Nothing was changed.
    Failed(Error),
    /// A sentence on what was.
    Incomplete(String),
}

/// Lands one call's changes, and keeps what its answer must say of that.
pub(super) struct Committer<'a> {
    services: &'a CallServices,
    record: &'a Arc<AuditDraft>,
    /// How long it waits for another process.
    timeout: Duration,
    notes: parking_lot::Mutex<Vec<String>>,
}

impl<'a> Committer<'a> {
    pub fn new(services: &'a CallServices, record: &'a Arc<AuditDraft>, timeout: Duration) -> Self {
        Self { services, record, timeout, notes: Default::default() }
    }

    /// A commit that has begun runs to its end even if its caller leaves, so it takes the record along.
    pub async fn commit(
        &self,
        mut staged: StagedChange,
        tool: &str,
        mut held: Option<Claim>,
    ) -> Result<Change, Unlanded> {
        let mut wait = Wait::new(self.timeout, "another toolyard process to finish its commit");
        loop {
            let (tool, record) = (tool.to_owned(), self.record.clone());
            let land = move || {
                let mut notes = Vec::new();
                let result = staged.commit(&tool, held.as_ref(), &mut notes);
                let result = result.inspect(|change| record.committed(change));
                let again = matches!(result, Err(CommitError::Busy)).then_some((staged, held));
                (result, notes, again)
            };
            let (result, notes, again) = self.in_turn(land).await?;
            self.notes.lock().extend(notes);
            let Some(unused) = again else {
                return result.map_err(|error| match error {
                    CommitError::Conflict(files) => Unlanded::Conflict(files),
                    CommitError::Failed(error) => Unlanded::Failed(Error::of_workspace(error)),
                    other => Unlanded::Incomplete(other.to_string()),
                });
            };
            (staged, held) = unused;
            self.pause(&mut wait).await?;
        }
    }

    /// Keeps other calls from `files`, once whoever has claimed them is done.
    pub async fn claim(&self, files: Arc<[PathBuf]>) -> Result<Claim, Unlanded> {
        let patience = self.timeout.max(LEAST_PATIENCE);
        let mut wait = Wait::new(patience, "another call that is changing the same files");
        loop {
            let (workspace, files) = (self.services.workspace.clone(), files.clone());
            match self.in_turn(move || workspace.try_claim(&files)).await? {
                Ok(Some(claim)) => return Ok(claim),
                Ok(None) => self.pause(&mut wait).await?,
                Err(error) => return Err(Unlanded::Failed(Error::of_workspace(error))),
            }
        }
    }

    pub fn note(&self, note: String) {
        self.notes.lock().push(note);
    }

    /// What the commits found that the user should know, in a few sentences.
    pub fn notes(&self) -> Vec<String> {
        const MOST: usize = 20;
        let mut notes = std::mem::take(&mut *self.notes.lock());
        if notes.len() > MOST {
            let rest = notes.split_off(MOST);
            rest.iter().for_each(|note| tracing::warn!("{note}"));
            notes.push(format!("{} more such notes are in toolyard's own log.", rest.len()));
        }
        notes
    }

    /// Runs `work`, which takes the workspace's lock. That admits one at a time, so this host's
    /// other calls wait here, where they need no thread.
    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Unlanded> {
        let wait = Wait::new(self.timeout.max(LEAST_PATIENCE), "other calls to commit");
        let turn = self.bounded(&wait, self.services.commit_turn.clone().lock_owned()).await?;
        let work = move || {
            let _turn = turn;
            work()
        };
        let done = self.services.workers.run(work).await;
        done.map_err(|failure| Unlanded::Incomplete(format!("{failure}. Check the call's files.")))
    }

    async fn pause(&self, wait: &mut Wait) -> Result<(), Unlanded> {
        wait.pause = (wait.pause * 2).min(LONGEST_PAUSE);
        // Past the deadline, since a sleep that has ended would win against it.
        let pause = if Instant::now() < wait.deadline { wait.pause } else { wait.patience };
        self.bounded(wait, sleep(pause)).await
    }

    async fn bounded<T>(&self, wait: &Wait, work: impl Future<Output = T>) -> Result<T, Unlanded> {
        tokio::select! {
            biased;
            () = self.record.running.cancelled() => Err(Unlanded::Cancelled),
            done = timeout_at(wait.deadline, work) => done.map_err(|_| {
                let (patience, what) = (humantime::format_duration(wait.patience), wait.what);
                Unlanded::Failed(Error::Files(format!("gave up after waiting {patience} for {what}")))
            }),
        }
    }
}

struct Wait {
    patience: Duration,
    deadline: Instant,
    pause: Duration,
    /// Completes "waiting for …".
    what: &'static str,
}

impl Wait {
    fn new(patience: Duration, what: &'static str) -> Self {
        let patience = patience.min(Duration::from_secs(u32::MAX.into()));
        Self { patience, deadline: Instant::now() + patience, pause: LONGEST_PAUSE / 32, what }
    }
}

/// The changes within a scope's folders, newest first.
pub(crate) async fn history(caller: &dyn Caller) -> Result<Vec<Change>, Error> {
    let files = begin(caller, RunObserver::default());
    let listed = caller.services().on_disk(move || files.history(None, usize::MAX)).await?;
    let listed = listed.map_err(Error::of_workspace)?;
    listed.damage.iter().for_each(|damage| tracing::warn!("{damage}"));
    Ok(listed.changes)
}

/// An undo that the embedding program or a person asks for, and that so needs no approval.
pub(crate) async fn undo(caller: Arc<dyn Caller>, id: Option<&str>) -> Result<Change, Error> {
    logged(caller.clone(), take_back(caller, id)).await
}

async fn take_back(caller: Arc<dyn Caller>, id: Option<&str>) -> Result<Change, Error> {
    const NAME: &str = "undo";
    let record = Arc::new(AuditDraft::begin(&caller, NAME));
    record.ended(CallOutcome::Error);
    let (mut files, id) = (begin(&*caller, record.observer()), id.map(str::to_owned));
    let stage = move || files.undo(id.as_deref()).and_then(|()| files.finish());
    let staged = caller.services().on_disk(stage).await?;
    let staged = staged
        .inspect_err(|error| record.failed_because(&error.to_string()))
        .map_err(Error::of_workspace)?;
    let staged = staged.expect("an undo that changes nothing is an error");
    land(&*caller, staged, NAME, &record).await
}

/// Commits a change that is no tool's. `name` says what it is.
pub(super) async fn land(
    caller: &dyn Caller,
    staged: StagedChange,
    name: &str,
    record: &Arc<AuditDraft>,
) -> Result<Change, Error> {
    if caller.is_dry() {
        let change = staged.change();
        record.withheld(&change);
        return Ok(change);
    }
    let committer = Committer::new(caller.services(), record, caller.services().limits.timeout);
    let landed = committer.commit(staged, name, None).await;
    committer.notes().iter().for_each(|note| tracing::warn!("{note}"));
    landed.map_err(|unlanded| match unlanded {
        Unlanded::Conflict(files) => Error::Files(conflict(caller, &files, "Nothing was changed")),
        Unlanded::Cancelled => {
            Error::Files(format!("the {name} was cancelled, and changed no file"))
        }
        Unlanded::Failed(error) => error,
        Unlanded::Incomplete(what) => Error::Files(what),
    })
}

pub(super) fn begin(caller: &dyn Caller, observer: RunObserver) -> Transaction {
    let CallServices { workspace, folders, limits, .. } = caller.services();
    let view = folders.scope_view(caller.terms());
    let mut files = workspace.begin(view, limits.file_quota(), Arc::new(observer));
    files.author = Some(caller.terms().author.clone());
    files.watch(caller.seen_files(), false);
    files
}

pub(super) fn conflict(caller: &dyn Caller, files: &[PathBuf], unchanged: &str) -> String {
    let files = listed(caller, files);
    format!("A conflict: {files} changed after the call read it. {unchanged}; try again.")
}

pub(super) fn ran_again(caller: &dyn Caller, files: &[PathBuf]) -> String {
    let files = listed(caller, files);
    format!(
        "Someone else changed {files} meanwhile, so the call ran again. History has what it replaced."
    )
}

fn listed(caller: &dyn Caller, files: &[PathBuf]) -> String {
    let cwd = caller.services().folders.cwd(caller.terms());
    let names = files.iter().take(10).map(|file| shown(file, cwd).readable().into_owned());
    names.collect::<Vec<_>>().join(", ")
}
