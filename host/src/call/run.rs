//! One run of a tool: make its permit, open its transaction, run it, close the transaction.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use toolyard_files::{StagedChange, Transaction, WorkspaceError, list_files};

use super::path::CallSteps;
use super::typed::typed_grants;
use crate::policy::limits::timed_out;
use crate::policy::{Entitlement, Permit};
use crate::runners::command::{RUN_COMMAND, point_to_commands};
use crate::support::Error;
use crate::tool::{
    Answer, Arguments, Origin, Outcome, Reach, Reporter, Run, RunObserver, RunOutput,
};

impl CallSteps<'_> {
    /// Only a run that succeeded keeps its changes.
    pub async fn run(&self, arguments: &Arc<Arguments>) -> (Answer, Option<StagedChange>) {
        let observer = self.record.fresh_observer();
        let ran = self.run_in_transaction(arguments, &observer).await;
        let (mut answer, staged) = ran.unwrap_or_else(|problem| (Answer::failure(problem), None));
        let observed = observer.observed();
        if let Some(message) = observed.exceeded {
            if self.tool.runner.keeps_output() {
                answer.is_error = true;
                self.record.failed_because(&message);
                answer.note(message);
            } else {
                answer = Answer::failure(message);
            }
        } else if observed.write_refused {
            answer.is_error = true;
        } else if !answer.is_error {
            return (answer, staged);
        }
        answer.cause = observed.cause.or(answer.cause);
        if let Some(dropped) = staged.map(|staged| staged.change()).filter(|it| !it.is_empty()) {
            let (unchanged, files) = (self.nested.unchanged(), list_files(&dropped));
            answer.note(format!("{unchanged}. These changes were dropped: {files}."));
        }
        (answer, None)
    }

    async fn run_in_transaction(
        &self,
        arguments: &Arc<Arguments>,
        observer: &RunObserver,
    ) -> Result<(Answer, Option<StagedChange>), String> {
        let (call, runner) = (self.call, &self.tool.runner);
        let permit = self.permit();
        let (files, paths) = self.open(&permit, arguments, observer).await?;
        let redactor = call.caller.services().secrets.redactor();
        let run = Run {
            arguments: arguments.clone(),
            input: Default::default(),
            paths,
            limits: self.limits.clone(),
            permit,
            observer: observer.clone(),
            reporter: Reporter::new(call.progress.clone(), call.log.clone(), redactor),
            caller: call.caller.clone().nest(self.nested.clone()),
        };
        let running = runner.clone().run(run, files);
        let RunOutput { answer, mut files } = match runner.deadline(self.limits) {
            Some(timeout) => {
                let effect = match runner.reach() {
                    Reach::Unsandboxed => " It may have taken effect.",
                    _ => "",
                };
                let ended = tokio::time::timeout(timeout, running).await;
                ended.map_err(|_| self.overran(timeout) + effect)?
            }
            None => running.await,
        };
        match &mut files {
            Some(files) if answer.is_error => files.remember_misses(),
            Some(files) => files.remember_reads(),
            None => {}
        }
        let answer =
            point_to_commands(answer, self.tool, || call.caller.find(RUN_COMMAND).is_some());
        Ok((answer, self.close(files).await?))
    }

    fn permit(&self) -> Permit {
        let entitlement = match self.tool.runner.reach() {
            Reach::Plugin(entitlement) => entitlement,
            _ => &Entitlement::default(),
        };
        let (scope, host) = (self.call.caller.terms(), &self.call.caller.services().folders);
        Permit::new(entitlement, self.tool.effect, scope, host, self.call.dry_run)
    }

    /// The run's transaction, and where its file and directory arguments really are.
    async fn open(
        &self,
        permit: &Permit,
        arguments: &Arguments,
        observer: &RunObserver,
    ) -> Result<(Transaction, Vec<PathBuf>), String> {
        let (scope, services) = (self.call.caller.terms(), self.call.caller.services());
        let named = arguments.paths.clone();
        let view = match self.tool.runner.reach() {
            Reach::Plugin(_) => {
                let typed = if self.call.typed_by_person { &named[..] } else { &[] };
                let typed = typed_grants(services.folders.cwd(scope), typed)?;
                services.folders.plugin_view(permit, self.tool.effect, scope, typed)
            }
            Reach::Scope | Reach::ScopeAndNetwork(_) => services.folders.scope_view(scope),
            Reach::NativeFiles | Reach::Unsandboxed => {
                services.folders.native_view(self.tool.effect, scope)
            }
        };
        let quota = self.limits.file_quota();
        let mut files = services.workspace.begin(view, quota, Arc::new(observer.clone()));
        files.author = Some(scope.author.clone());
        files.watch(self.call.caller.seen_files(), self.tool.writes_blind);
        if named.is_empty() {
            return Ok((files, Vec::new()));
        }
        self.on_disk(move || files.narrow(&named).map(|paths| (files, paths))).await?
    }

    async fn close(&self, files: Option<Transaction>) -> Result<Option<StagedChange>, String> {
        let Some(files) = files.filter(|files| !files.is_trivial()) else { return Ok(None) };
        let staged = self.on_disk(|| files.finish()).await?;
        if let Err(WorkspaceError::Stale(_)) = staged {
            self.record.observer().blame(Outcome::Conflict);
        }
        staged.map_err(|error| format!("{}: {error}", self.nested.unchanged()))
    }

    /// A native tool's time is its own, which no configuration raises.
    fn overran(&self, timeout: Duration) -> String {
        let by_the_limits = self.time_out(timeout);
        let Origin::Native(_) = self.tool.origin else { return by_the_limits };
        let timeout = humantime::format_duration(timeout);
        format!("The call timed out: it ran past the tool's own `timeout` of {timeout}.")
    }

    fn time_out(&self, timeout: Duration) -> String {
        self.record.observer().blame(Outcome::TimedOut);
        timed_out(timeout)
    }

    /// A disk that hangs must not hold a call past its time.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let (timeout, services) = (self.limits.timeout, self.call.caller.services());
        let done = tokio::time::timeout(timeout, services.on_disk(work)).await;
        done.map_err(|_| self.time_out(timeout))?.map_err(|error: Error| error.to_string())
    }
}
