//! The steps of a call, in order.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use futures::TryFutureExt;
use serde_json::Value;
use tracing::Instrument;

use super::commit::{commit, conflict, lock};
use super::record::Record;
use super::{Call, finish};
use crate::answer::list_files;
use crate::audit::CallOutcome;
use crate::limits::{self, exceeded, size};
use crate::tool::{Containment, Object, Outcome, Run};
use crate::workspace::CommitError;
use crate::{Answer, Error, Limits, Tool};

/// Each further run holds the locks of every file that has conflicted, so more than two runs need a
/// tool that changes other files each time, or an editor outside toolyard that keeps saving.
const MOST_RUNS: usize = 8;

pub(super) async fn execute(mut call: Call, record: Arc<Record>) -> Result<Answer, Error> {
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
    let mut answer = steps.all(arguments).instrument(span).await.unwrap_or_else(|early| *early);
    let redactor = call.scope.shared().redactor();
    finish::finish(&mut answer, &tool, limits, &record.trail().facts(), &redactor, call.dry_run);
    Ok(answer)
}

/// An early end is the answer that explains it.
pub(super) type Step<T> = Result<T, Box<Answer>>;

pub(super) struct Steps<'a> {
    pub call: &'a Call,
    pub tool: &'a Arc<Tool>,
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
                self.unless_cancelled(async { Ok(self.run(&arguments).await) }).await?;
            // A failed answer may quote a file too, so it is asked about like a read.
            if let Some(request) = self.request_after(&arguments, staged.as_ref(), approved) {
                locks = None;
                self.unless_cancelled(self.ask(request)).await?;
                approved = true;
            }
            let Some(staged) = staged else {
                self.record.ended(self.outcome_without_change(&answer));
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
            let waiting = lock(&self.call.scope, wanted.iter().cloned().collect())
                .map_err(|error| self.fail(format!("Nothing was changed: {error}")));
            locks = Some(self.unless_cancelled(waiting).await?);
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

    /// Only a run that succeeded keeps its staged changes.
    async fn run(&self, arguments: &Arc<Object>) -> Outcome {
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
            return outcome;
        }
        let dropped = outcome.staged.map(|staged| staged.change());
        if let Some(dropped) = dropped.filter(|change| !change.files().is_empty()) {
            let files = list_files(&dropped);
            outcome
                .answer
                .note(format!("Nothing was changed. These changes were dropped: {files}."));
        }
        outcome.answer.into()
    }

    fn outcome_without_change(&self, answer: &Answer) -> CallOutcome {
        match answer.is_error {
            true if self.record.trail().facts().refusals.is_empty() => CallOutcome::Error,
            true => CallOutcome::Refused,
            false if self.call.dry_run => CallOutcome::DryRun,
            false => CallOutcome::Ok,
        }
    }

    async fn unless_cancelled<T>(&self, step: impl Future<Output = Step<T>>) -> Step<T> {
        tokio::select! {
            biased;
            () = self.record.running.cancelled() => {
                Err(Box::new(Answer::failure(match self.tool.runner.containment() {
                    Containment::Unsandboxed => "The call was cancelled. It may have taken effect.",
                    _ => "The call was cancelled. It changed no file.",
                })))
            }
            result = step => result,
        }
    }

    fn fail(&self, message: impl Into<String>) -> Box<Answer> {
        self.record.ended(CallOutcome::Error);
        Box::new(Answer::failure(message))
    }

    pub fn refuse(&self, message: String) -> Box<Answer> {
        self.record.refused(&message);
        Box::new(Answer::failure(message))
    }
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
