//! The steps of a call, in order.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::record::Record;
use super::{Call, finish};
use crate::answer::list_files;
use crate::audit::CallOutcome;
use crate::limits::{self, exceeded, size};
use crate::tool::{Containment, Object, Outcome, Run};
use crate::workspace::{CommitError, Locks, Staged};
use crate::{Answer, ApprovalRequest, Change, Decision, Effect, Error, Limits, Scope, Tool};

/// Each further run holds the locks of every file that has conflicted, so more than two runs need a
/// tool that changes other files each time, or an editor outside toolyard that keeps saving.
const MOST_RUNS: usize = 8;

pub(super) async fn execute(mut call: Call) -> Result<Answer, Error> {
    let record = Arc::new(Record::begin(&call.scope, &call.tool));
    let Some(tool) = call.scope.find(&call.tool) else {
        record.refused("The scope has no such tool.");
        return Err(Error::UnknownTool(call.tool));
    };
    record.runs(tool.runner.digest());
    if !call.scope.offers(tool.stability) {
        let message = format!(
            "`{}` is preliminary and may change. Start toolyard with `--preliminary` to use it.",
            tool.name
        );
        record.refused(&message);
        return Ok(Answer::failure(message));
    }

    let span = tracing::debug_span!("call", tool = tool.name, scope = call.scope.name());
    let arguments = call.arguments.take();
    let limits = tool.runner.limits().unwrap_or(&call.scope.shared().settings.limits);
    let steps = Steps { call: &call, tool: &tool, limits, record: &record };
    let (Ok(mut answer) | Err(mut answer)) = steps.all(arguments).instrument(span).await;
    let redactor = call.scope.shared().redactor();
    finish::finish(&mut answer, &tool, limits, &record.trail().facts(), &redactor, call.dry_run);
    Ok(answer)
}

/// An early end is the answer that explains it.
type Step<T> = Result<T, Answer>;

struct Steps<'a> {
    call: &'a Call,
    tool: &'a Arc<Tool>,
    limits: &'a Limits,
    record: &'a Arc<Record>,
}

impl Steps<'_> {
    async fn all(&self, arguments: Value) -> Step<Answer> {
        let arguments = Arc::new(self.check(arguments)?);
        let mut approved = self.unless_cancelled(self.approve_first(&arguments)).await?;
        let (mut contested, mut wanted) = (Vec::new(), BTreeSet::new());
        let mut locks = None;
        for _ in 0..MOST_RUNS {
            let Outcome { mut answer, staged } =
                self.unless_cancelled(self.run(&arguments)).await?;
            if let Some(request) = self.request_after(&arguments, staged.as_ref(), approved) {
                locks = None;
                self.unless_cancelled(self.ask(request)).await?;
                approved = true;
            }
            let Some(staged) = staged else {
                self.record.ended(if self.call.dry_run {
                    CallOutcome::DryRun
                } else {
                    CallOutcome::Ok
                });
                return Ok(answer);
            };
            if self.call.dry_run {
                self.record.ended(CallOutcome::DryRun);
                return Ok(Answer { change: staged.change(), ..answer });
            }
            // Locking all that it changes spares the next run a conflict over some other file.
            wanted.extend(staged.paths());
            match commit(&self.call.scope, staged, &self.tool.name, locks.take(), self.record).await
            {
                Ok(change) => {
                    answer.change = change;
                    return Ok(answer);
                }
                Err(CommitError::Failed(error)) => {
                    return Err(self.fail(format!("Nothing was changed: {error}")));
                }
                Err(CommitError::Conflict(files)) => contested = files,
            }
            if approved || self.record.trail().facts().irreversible {
                break;
            }
            locks = Some(self.unless_cancelled(self.lock(wanted.iter().cloned().collect())).await?);
        }
        Err(self.fail(conflict(&self.call.scope, &contested)))
    }

    fn check(&self, arguments: Value) -> Step<Object> {
        let arguments = match arguments {
            Value::Null => Object::new(),
            Value::Object(object) => object,
            // Model APIs deliver arguments as JSON text.
            Value::String(text) if text.trim().is_empty() => Object::new(),
            Value::String(text) => serde_json::from_str(&text)
                .map_err(|error| self.fail(format!("The arguments are no JSON object: {error}")))?,
            _ => return Err(self.fail("The arguments must be a JSON object.")),
        };
        if serde_json::to_writer(Budget(self.limits.request), &arguments).is_err() {
            let limit = size(self.limits.request);
            return Err(self.refuse(exceeded("The request is larger than", limit, "request")));
        }
        self.tool.runner.check(self.tool, arguments).map_err(|message| self.fail(message))
    }

    /// What cannot be staged is approved before it runs. True if someone was asked.
    async fn approve_first(&self, arguments: &Object) -> Step<bool> {
        let containment = self.tool.runner.containment();
        if self.call.dry_run && containment == Containment::Unsandboxed {
            let name = &self.tool.name;
            return Err(
                self.refuse(format!("`{name}` runs outside the sandbox, so it has no dry run."))
            );
        }
        let is_due = containment != Containment::Staged && self.requires(self.tool.effect);
        if is_due {
            self.ask(self.request(arguments, self.tool.effect, None)).await?;
        }
        Ok(is_due)
    }

    /// A run that succeeded and may be committed.
    async fn run(&self, arguments: &Arc<Object>) -> Step<Outcome> {
        let trail = self.record.fresh_trail();
        let running = self.tool.runner.clone().run(Run {
            tool: self.tool.clone(),
            arguments: arguments.clone(),
            scope: self.call.scope.clone(),
            limits: self.limits.clone(),
            trail: trail.clone(),
            progress: self.call.progress.clone(),
            log: self.call.log.clone(),
            dry_run: self.call.dry_run,
            typed_by_person: self.call.typed_by_person,
        });
        let mut outcome = match self.tool.runner.deadline(self.limits) {
            Some(timeout) => tokio::time::timeout(timeout, running)
                .await
                .unwrap_or_else(|_| Outcome::failure(limits::timed_out(timeout))),
            None => running.await,
        };
        let facts = trail.facts();
        let is_partial = facts.write_refused && outcome.staged.is_some();
        if let Some(message) = facts.exceeded {
            outcome.answer = Answer::failure(message);
        } else if is_partial {
            outcome.answer.is_error = true;
        } else if !outcome.answer.is_error {
            return Ok(outcome);
        }
        let dropped = outcome.staged.map(|staged| staged.change());
        if let Some(dropped) = dropped.filter(|change| !change.files().is_empty()) {
            let files = list_files(&dropped);
            outcome
                .answer
                .note(format!("Nothing was changed. These changes were dropped: {files}."));
        }
        let was_refused = !facts.refusals.is_empty();
        self.record.ended(if was_refused { CallOutcome::Refused } else { CallOutcome::Error });
        Err(outcome.answer)
    }

    /// The approval that is due once a run's change is known, if any.
    fn request_after(
        &self,
        arguments: &Object,
        staged: Option<&Staged>,
        approved: bool,
    ) -> Option<ApprovalRequest> {
        if !self.requires(Effect::Destructive) {
            return None;
        }
        let change = staged.map(Staged::change);
        let effect = match &change {
            None => Effect::Read,
            Some(change) if change.deletes() => Effect::Destructive,
            Some(_) => self.tool.effect.max(Effect::Write),
        };
        let is_news = change.is_some() || !approved;
        (is_news && self.requires(effect)).then(|| self.request(arguments, effect, change))
    }

    fn requires(&self, effect: Effect) -> bool {
        !self.call.dry_run && self.call.scope.approval().covers(effect)
    }

    fn request(
        &self,
        arguments: &Object,
        effect: Effect,
        change: Option<Change>,
    ) -> ApprovalRequest {
        ApprovalRequest {
            tool: self.tool.name.clone(),
            scope: self.call.scope.name().to_owned(),
            effect,
            arguments: arguments.clone(),
            change,
        }
    }

    async fn ask(&self, request: ApprovalRequest) -> Step<()> {
        let scope = &self.call.scope;
        let expiry = scope.shared().settings.limits.approval;
        let decision = match scope.approver_for(request.effect).or(self.call.approver.as_ref()) {
            Some(approver) => tokio::time::timeout(expiry, approver.ask(&request)).await.ok(),
            None => Some(Decision::Unavailable),
        };
        let why = match decision {
            Some(Decision::Approved) => return Ok(()),
            Some(Decision::Declined) => "The call was declined.".to_owned(),
            Some(Decision::Unavailable) => format!(
                "The call needs an approval, by the `approve` setting of scope `{}`, and nobody can be asked.",
                scope.name()
            ),
            None => {
                format!(
                    "The request for approval expired after {}.",
                    humantime::format_duration(expiry)
                )
            }
        };
        Err(self.refuse(format!("{why} Nothing was changed.")))
    }

    async fn lock(&self, files: Vec<PathBuf>) -> Step<Locks> {
        let given_up = CancellationToken::new();
        let _on_drop = given_up.clone().drop_guard();
        let shared = self.call.scope.shared().clone();
        let wait = move || shared.workspace.lock(&files, &|| given_up.is_cancelled());
        let locks = self.call.scope.shared().workers.run(wait).await;
        locks
            .map_err(Error::from)
            .flatten()
            .map_err(|e| self.fail(format!("Nothing was changed: {e}")))
    }

    async fn unless_cancelled<T>(&self, step: impl Future<Output = Step<T>>) -> Step<T> {
        tokio::select! {
            biased;
            () = self.record.running.cancelled() => {
                Err(Answer::failure("The call was cancelled. It changed no file."))
            }
            result = step => result,
        }
    }

    fn fail(&self, message: impl Into<String>) -> Answer {
        self.record.ended(CallOutcome::Error);
        Answer::failure(message)
    }

    fn refuse(&self, message: String) -> Answer {
        self.record.refused(&message);
        Answer::failure(message)
    }
}

/// A commit runs to its end even if its caller leaves, so it takes the record along.
async fn commit(
    scope: &Scope,
    staged: Staged,
    tool: &str,
    locks: Option<Locks>,
    record: &Arc<Record>,
) -> Result<Change, CommitError> {
    let (tool, record) = (tool.to_owned(), record.clone());
    let land =
        move || staged.commit(&tool, locks.as_ref()).inspect(|change| record.committed(change));
    let committed = scope.shared().workers.run(land).await;
    committed.unwrap_or_else(|failure| Err(CommitError::Failed(failure.into())))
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

fn conflict(scope: &Scope, files: &[PathBuf]) -> String {
    let shown = files.iter().take(10).map(|file| {
        let relative = scope.workspace().and_then(|root| file.strip_prefix(root).ok());
        relative.unwrap_or(file).display().to_string()
    });
    let files = shown.collect::<Vec<_>>().join(", ");
    format!("A conflict: {files} changed after the call read it. Nothing was changed; try again.")
}

/// A writer that fails once it has been given more than this many bytes.
struct Budget(u64);

impl io::Write for Budget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
