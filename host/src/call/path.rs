//! The steps of a call, in order.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use serde_json::Value;
use toolyard_files::readable_size;
use tracing::Instrument;

use super::commit::{Committer, Unlanded, conflict, ran_again};
use super::record::AuditDraft;
use super::{Call, CallOutcome, NestedCalls, finish};
use crate::policy::Limits;
use crate::policy::limits::exceeded;
use crate::support::{Error, program};
use crate::tool::{Answer, Arguments, Containment, JsonObject, Outcome, Tool};

/// Each further run has claimed every file that has conflicted, so more than two runs need a
/// tool that changes other files each time, or an editor outside toolyard that keeps saving.
const MOST_RUNS: usize = 8;

pub(super) async fn execute(mut call: Call, record: Arc<AuditDraft>) -> Result<Answer, Error> {
    let Some(tool) = call.caller.find(&call.tool) else {
        record.refused("The scope has no such tool.");
        return Err(Error::UnknownTool(call.tool));
    };
    record.runs(tool.runner.digest());
    if !call.caller.terms().offers(tool.stability) {
        let remedy = program::worded(
            "Start toolyard with `--preliminary` to use it.",
            "A host with `preliminary` offers it.",
        );
        let message = format!("`{}` is preliminary and may change. {remedy}", tool.name);
        record.refused(&message);
        return Ok(Answer::ended(Outcome::Refused, message));
    }

    let span = tracing::debug_span!("call", tool = tool.name, scope = call.caller.terms().name);
    let arguments = call.arguments.take();
    let limits = tool.runner.limits().unwrap_or(&call.caller.services().limits);
    let committer = Committer::new(call.caller.services(), &record, limits.timeout);
    let nested = NestedCalls::new(call.dry_run, call.caller.nested_in().cloned());
    let steps = CallSteps { call: &call, tool: &tool, limits, record: &record, committer, nested };
    let mut answer = steps.all(arguments).instrument(span).await.unwrap_or_else(|early| *early);
    record.answered(&answer);
    let redactor = call.caller.services().secrets.redactor();
    finish::finish(&mut answer, &tool, limits, &record.observer().observed(), &redactor);
    let is_owed = (answer.is_error || call.dry_run) && tool.runner.reports_nested_calls();
    let nested = steps.nested.note().filter(|_| is_owed);
    for mut note in nested.into_iter().chain(steps.committer.notes()) {
        redactor.text(&mut note);
        answer.note(note);
    }
    Ok(answer)
}

/// An early end is the answer that explains it.
pub(super) type OrAnswer<T> = Result<T, Box<Answer>>;

pub(super) struct CallSteps<'a> {
    pub call: &'a Call,
    pub tool: &'a Arc<Tool>,
    pub limits: &'a Limits,
    pub record: &'a Arc<AuditDraft>,
    pub committer: Committer<'a>,
    pub nested: Arc<NestedCalls>,
}

impl CallSteps<'_> {
    async fn all(&self, arguments: Value) -> OrAnswer<Answer> {
        let arguments = Arc::new(self.decode(arguments)?);
        let mut approved = self.unless_cancelled(self.approve_first(&arguments.json)).await?;
        let (mut contested, mut wanted) = (Vec::new(), BTreeSet::new());
        let mut held = None;
        for _ in 0..MOST_RUNS {
            let (mut answer, staged) =
                self.unless_cancelled(async { Ok(self.run(&arguments).await) }).await?;
            self.record.observer().weigh_reads(&arguments.json, &answer);
            if answer.is_error && !self.record.observer().observed().refusals.is_empty() {
                answer.cause.get_or_insert(Outcome::Refused);
            }
            // A failed answer may quote a file too, so it is asked about like a read.
            if let Some(request) =
                self.request_after(&arguments.json, &answer, staged.as_ref(), approved)
            {
                held = None;
                let asked = self.unless_cancelled(self.ask(request)).await;
                asked.map_err(|end| self.after_output(&answer, end))?;
                approved = true;
            }
            let Some(staged) = staged else {
                self.record.ended(self.outcome_without_change(&answer));
                return Ok(answer);
            };
            if self.call.dry_run {
                let change = staged.change();
                self.record.withheld(&change);
                return Ok(Answer { change, ..answer });
            }
            // What was saved meanwhile is not what the caller meant to delete.
            if staged.deletes_any(&contested) {
                break;
            }
            // Claiming all that it changes spares the next run a conflict over some other file.
            wanted.extend(staged.paths());
            match self.committer.commit(staged, &self.tool.name, held.take()).await {
                Ok(change) => {
                    if !contested.is_empty() {
                        self.committer.note(ran_again(&*self.call.caller, &contested));
                    }
                    return Ok(Answer { change, ..answer });
                }
                Err(Unlanded::Conflict(files)) => contested = files,
                Err(unlanded) => return Err(self.after_output(&answer, self.explain(unlanded))),
            }
            if approved
                || self.nested.have_landed()
                || self.record.observer().observed().irreversible
            {
                let end = self.explain(Unlanded::Conflict(contested));
                return Err(self.after_output(&answer, end));
            }
            let claimed = self.committer.claim(wanted.iter().cloned().collect()).await;
            held = Some(claimed.map_err(|unlanded| self.explain(unlanded))?);
        }
        Err(self.explain(Unlanded::Conflict(contested)))
    }

    fn after_output(&self, answer: &Answer, mut end: Box<Answer>) -> Box<Answer> {
        if self.tool.runner.keeps_output() {
            self.record.answered(&end);
            end.content.splice(..0, answer.content.iter().cloned());
        }
        end
    }

    fn explain(&self, unlanded: Unlanded) -> Box<Answer> {
        let unchanged = self.nested.unchanged();
        match unlanded {
            Unlanded::Conflict(files) => {
                self.fail(Outcome::Conflict, conflict(&*self.call.caller, &files, unchanged))
            }
            Unlanded::Cancelled => self.cancelled(),
            Unlanded::Failed(error) => self.fail(Outcome::Failed, format!("{unchanged}: {error}")),
            Unlanded::Incomplete(what) => self.fail(Outcome::Failed, what),
        }
    }

    fn cancelled(&self) -> Box<Answer> {
        Box::new(Answer::ended(
            Outcome::Cancelled,
            match self.tool.containment() {
                Containment::Unsandboxed => "The call was cancelled. It may have taken effect.",
                _ if self.nested.have_landed() => "The call was cancelled.",
                _ => "The call was cancelled. It changed no file.",
            },
        ))
    }

    fn decode(&self, arguments: Value) -> OrAnswer<Arguments> {
        let arguments = match arguments {
            Value::Null => JsonObject::new(),
            Value::Object(object) => object,
            // Model APIs deliver arguments as JSON text.
            Value::String(text) if text.trim().is_empty() => JsonObject::new(),
            Value::String(text) => serde_json::from_str(&text).map_err(|error| {
                self.fail(
                    Outcome::InvalidArguments,
                    format!("The arguments are no JSON object: {error}"),
                )
            })?,
            _ => {
                return Err(
                    self.fail(Outcome::InvalidArguments, "The arguments must be a JSON object.")
                );
            }
        };
        if serde_json::to_writer(ByteBudget(self.limits.request), &arguments).is_err() {
            let limit = readable_size(self.limits.request);
            let message = exceeded("The request is larger than", limit, "request");
            return Err(self.refuse(Outcome::LimitExceeded, message));
        }
        self.record.is_about(&arguments);
        self.tool.runner.decode(self.tool, arguments).map_err(|message| {
            // The message may quote any of them.
            self.record.failed_because("Its arguments were wrong.");
            self.fail(Outcome::InvalidArguments, message)
        })
    }

    fn outcome_without_change(&self, answer: &Answer) -> CallOutcome {
        match answer.is_error {
            true if self.record.observer().observed().refusals.is_empty() => CallOutcome::Error,
            true => CallOutcome::Refused,
            false if self.call.dry_run => CallOutcome::DryRun,
            false => CallOutcome::Ok,
        }
    }

    async fn unless_cancelled<T>(&self, step: impl Future<Output = OrAnswer<T>>) -> OrAnswer<T> {
        tokio::select! {
            biased;
            () = self.record.running.cancelled() => Err(self.cancelled()),
            result = step => result,
        }
    }

    fn fail(&self, cause: Outcome, message: impl Into<String>) -> Box<Answer> {
        self.record.ended(CallOutcome::Error);
        Box::new(Answer::ended(cause, message))
    }

    pub fn refuse(&self, cause: Outcome, message: String) -> Box<Answer> {
        self.record.refused(&message);
        Box::new(Answer::ended(cause, message))
    }
}

/// A writer that fails once it has been given more than this many bytes.
struct ByteBudget(u64);

impl io::Write for ByteBudget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
