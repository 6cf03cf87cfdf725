//! A host's commands. One may outlive its call, and lands in the call that sees it end.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolyard_files::{EntryKind, Transaction};

use super::execution::{EndedCommand, Execution, STOPPED, SharedTranscript};
use super::hints::FailedCommand;
use super::machine::CommandMachine;
use super::proxy::CommandProxy;
use super::transcript::CommandTranscript;
use super::{CommandSetup, DEFAULT_WAIT};
use crate::policy::net::RequestPolicy;
use crate::policy::{Exec, no_workspace};
use crate::tool::{Answer, CommandState, Outcome, Progress, Run, RunObserver, RunOutput};

/// Each has a mirror to itself until its end has been collected.
const MOST_JOBS: usize = 8;
/// How long after its time limit a command's end can still be collected.
const KEPT: Duration = Duration::from_hours(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(1);
/// Linux takes no longer argument.
const LONGEST_LINE: usize = 120 << 10;
/// Room in an answer for what follows the output.
const NOTES: u64 = 2048;

const ABOUT_CACHES: &str = "What commands write to cache folders, such as target, node_modules, .venv \
    and any with a CACHEDIR.TAG, lasts for later commands. It is no part of the change, and other tools do not see it.";

pub(crate) struct CommandJobs {
    setup: Arc<CommandSetup>,
    exec: Arc<Exec>,
    machine: Arc<OnceLock<Result<CommandMachine, String>>>,
    jobs: Mutex<HashMap<String, Arc<CommandJob>>>,
    has_explained_caches: AtomicBool,
}

struct CommandJob {
    id: String,
    line: String,
    root: PathBuf,
    /// Only the scope that started it may wait for it.
    scope: String,
    output: Arc<Mutex<SharedTranscript>>,
    /// What its connections met.
    observer: RunObserver,
    /// How many of the refusals among that have been in an answer.
    refusals_told: AtomicUsize,
    started: Instant,
    ended: CancellationToken,
    result: Arc<Mutex<Option<Result<EndedCommand, String>>>>,
    /// So that it ends with its host.
    stop: DropGuard,
}

/// Forgets a job whose first call is cancelled, since nobody has its id.
struct UnannouncedJob<'a>(&'a CommandJobs, Option<String>);

impl Drop for UnannouncedJob<'_> {
    fn drop(&mut self) {
        self.1.as_ref().map(|id| self.0.jobs.lock().remove(id));
    }
}

impl CommandJobs {
    pub fn new(setup: CommandSetup) -> Self {
        Self {
            exec: Arc::new(setup.exec.clone()),
            setup: Arc::new(setup),
            machine: Arc::default(),
            jobs: Mutex::default(),
            has_explained_caches: AtomicBool::new(false),
        }
    }

    pub async fn run_command(
        self: &Arc<Self>,
        run: Run,
        mut files: Transaction,
    ) -> Result<RunOutput, String> {
        let root = files.cwd().ok_or_else(no_workspace)?.to_owned();
        let typed = text(&run, "cwd").unwrap_or(".").to_owned();
        let find = move || (folder(&mut files, &typed), files);
        let (cwd, files) = self.setup.workers.run(find).await.map_err(|it| it.to_string())?;
        let job = self.start(&run, &files, root, cwd?)?;
        let mut unannounced = UnannouncedJob(self, Some(job.id.clone()));
        let has_ended = job.wait(&run).await;
        if !has_ended && run.permit.safe_requests_only {
            job.stop.token().cancel();
            job.ended.cancelled().await;
        } else if !has_ended {
            unannounced.1 = None;
            return Ok(job.still_running(&run));
        }
        self.collect(job, run, files).await
    }

    pub async fn wait_command(
        self: &Arc<Self>,
        run: Run,
        files: Transaction,
    ) -> Result<RunOutput, String> {
        if run.permit.safe_requests_only {
            return Err(
                "`wait_command` has no dry run, since a command's end is collected only once."
                    .into(),
            );
        }
        let id = text(&run, "id").unwrap_or_default().trim();
        let is_own =
            |job: &Arc<CommandJob>| job.scope == run.permit.scope && files.cwd() == Some(&job.root);
        let job = self.jobs.lock().get(id).cloned().filter(is_own).ok_or_else(|| unknown(id))?;
        if run.arguments.json.get("stop") == Some(&Value::Bool(true)) {
            self.jobs.lock().remove(id).ok_or_else(|| unknown(id))?;
            job.stop.token().cancel();
            job.ended.cancelled().await;
            let text = format!("{}[{STOPPED} Nothing was changed.]", job.take_output(&run));
            return Ok(job.answer(text, false).into());
        }
        if job.wait(&run).await {
            self.collect(job, run, files).await
        } else {
            Ok(job.still_running(&run))
        }
    }

    fn start(
        &self,
        run: &Run,
        files: &Transaction,
        root: PathBuf,
        cwd: PathBuf,
    ) -> Result<Arc<CommandJob>, String> {
        let line = text(run, "command").unwrap_or_default().to_owned();
        if line.len() > LONGEST_LINE || line.contains('\0') {
            return Err("A command may have at most 120 KiB, and no NUL. Save it as a script, and run that.".into());
        }
        let words = self.exec.words(&line).inspect_err(|_| run.observer.blame(Outcome::Refused))?;
        let mut jobs = self.jobs.lock();
        // A client that has gone must not hold its places for good.
        jobs.retain(|_, job| job.started.elapsed() < self.exec.timeout.saturating_add(KEPT));
        if jobs.len() >= MOST_JOBS {
            let own = jobs.values().filter(|job| job.scope == run.permit.scope && job.root == root);
            return Err(format!(
                "{MOST_JOBS} commands are open, which is the limit. Wait for one or stop it, with `wait_command`: {}",
                own.map(|job| &*job.id).collect::<Vec<_>>().join(", ")
            ));
        }
        let room = run.limits.output - NOTES.min(run.limits.output / 2);
        let transcript = CommandTranscript::new(room.min(1 << 28) as usize);
        let (observer, stop) = (RunObserver::default(), CancellationToken::new());
        let job = Arc::new(CommandJob {
            id: format!("{:08x}", getrandom::u32().map_err(|error| error.to_string())?),
            line: line.clone(),
            root: root.clone(),
            scope: run.permit.scope.clone(),
            output: Arc::new(Mutex::new(SharedTranscript {
                transcript,
                reporter: Some(run.reporter.clone()),
                done: 0,
            })),
            observer: observer.clone(),
            refusals_told: AtomicUsize::new(0),
            started: Instant::now(),
            ended: CancellationToken::new(),
            result: Arc::default(),
            stop: stop.clone().drop_guard(),
        });
        let policy = RequestPolicy::for_commands(&self.exec.net, run.permit.safe_requests_only);
        let proxy = CommandProxy::new(policy, observer.clone());
        let (exec, sight, output) = (self.exec.clone(), files.sight(), job.output.clone());
        let execution =
            Execution { exec, line, words, root, cwd, sight, proxy, observer, output, stop };
        let (setup, machine, result) =
            (self.setup.clone(), self.machine.clone(), job.result.clone());
        let ended = job.ended.clone().drop_guard();
        let work = move || {
            let machine = machine.get_or_init(|| CommandMachine::examine(&setup)).as_ref();
            *result.lock() = Some(machine.map_err(String::clone).and_then(|it| execution.run(it)));
            // If nobody is left to collect it, its mirror is free before its end is known.
            drop(result);
            drop(ended);
        };
        let thread = std::thread::Builder::new().name("toolyard-command".into());
        thread.spawn(work).map_err(|error| format!("Cannot start the command: {error}."))?;
        jobs.insert(job.id.clone(), job.clone());
        Ok(job)
    }

    /// Answers for a command that has ended, and makes its changes in this call's transaction.
    async fn collect(
        self: &Arc<Self>,
        job: Arc<CommandJob>,
        run: Run,
        mut files: Transaction,
    ) -> Result<RunOutput, String> {
        self.jobs.lock().remove(&job.id).ok_or_else(|| unknown(&job.id))?;
        let output = job.take_output(&run);
        let result = job
            .result
            .lock()
            .take()
            .unwrap_or_else(|| Err("The command's thread has failed.".into()));
        job.observer.observed().cause.inspect(|cause| run.observer.blame(*cause));
        let ended = result.map_err(|why| format!("{output}{why} Nothing was changed."))?;
        let jobs = self.clone();
        let land = move || {
            let mut text = format!("{output}[exit status {}]", ended.status);
            let departures = match ended.mirror.land(&mut files, &run.observer) {
                Ok(departures) => departures,
                Err(error) => {
                    if error.is_conflict() {
                        run.observer.blame(Outcome::Conflict);
                    }
                    return RunOutput::failure(format!("{text}\n{error} Nothing was changed."));
                }
            };
            for note in departures.into_iter().chain(jobs.notes(&job, &ended, &output)) {
                text += &format!("\n[{note}]");
            }
            RunOutput { answer: job.answer(text, false), files: Some(files) }
        };
        self.setup.workers.run(land).await.map_err(|failure| failure.to_string())
    }

    fn notes(&self, job: &CommandJob, ended: &EndedCommand, output: &str) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(Ok(machine)) = self.machine.get().filter(|_| ended.status != 0) {
            let failed = FailedCommand {
                line: &job.line,
                output,
                exec: &self.exec,
                kind: machine.kind,
                root: &job.root,
                home: &ended.mirror.slot.home(),
                temporary: &ended.mirror.slot.temporary(),
                hidden: ended.mirror.hidden(),
                readable: &machine.readable,
                closed: &machine.closed,
            };
            notes = failed.hints();
        }
        if ended.has_cached && !self.has_explained_caches.swap(true, Ordering::Relaxed) {
            notes.push(ABOUT_CACHES.into());
        }
        notes
    }
}

impl CommandJob {
    /// True if it has ended within the call's `wait`.
    async fn wait(&self, run: &Run) -> bool {
        // Whatever comes of it, the call is not run again.
        run.observer.irreversible();
        let seconds =
            run.arguments.json.get("wait").and_then(Value::as_f64).unwrap_or(DEFAULT_WAIT.into());
        self.output.lock().reporter = Some(run.reporter.clone());
        let patience = Duration::from_secs_f64(seconds.clamp(0.0, 1e7));
        let ended = self.ended.run_until_cancelled(self.show_signs_of_life(run));
        tokio::time::timeout(patience, ended).await.is_ok()
    }

    /// Reports progress while the command prints nothing, since a client may give up on a silent call.
    async fn show_signs_of_life(&self, run: &Run) {
        loop {
            let before = self.output.lock().done;
            tokio::time::sleep(LONGEST_SILENCE).await;
            let mut output = self.output.lock();
            if output.done == before {
                output.done += 1;
                let progress = Progress { done: output.done as f64, total: None, message: None };
                drop(output);
                run.reporter.progress(progress);
            }
        }
    }

    fn still_running(&self, run: &Run) -> RunOutput {
        self.answer(format!("{}[still running: {}]", self.take_output(run), self.id), true).into()
    }

    fn answer(&self, text: String, is_running: bool) -> Answer {
        let command = CommandState { line: self.line.clone(), is_running };
        Answer { command: Some(Box::new(command)), ..Answer::from_text(text) }
    }

    /// Also tells the call what the command's connections have met.
    fn take_output(&self, run: &Run) -> String {
        let observed = self.observer.observed();
        observed.hosts.into_iter().for_each(|host| run.observer.contacted(host));
        let told = self.refusals_told.swap(observed.refusals.len(), Ordering::Relaxed);
        observed.refusals.into_iter().skip(told).for_each(|refusal| run.observer.refuse(refusal));
        let mut output = self.output.lock();
        output.reporter = None;
        output.transcript.take(&run.reporter.redactor)
    }
}

fn text<'a>(run: &'a Run, name: &str) -> Option<&'a str> {
    run.arguments.json.get(name).and_then(Value::as_str)
}

fn unknown(id: &str) -> String {
    format!(
        "There is no command `{id}` to wait for. Its end is given only once. If its change waits for an approval, `toolyard decline` drops that."
    )
}

/// The folder that `cwd` names, within the scope's.
fn folder(files: &mut Transaction, typed: &str) -> Result<PathBuf, String> {
    let (path, root) = (files.absolute(typed), files.cwd().map(Path::to_owned).unwrap_or_default());
    let stat =
        files.stat(&path, true).map_err(|errno| format!("Cannot enter `{typed}`: {errno}."))?;
    let real = path
        .canonicalize()
        .ok()
        .filter(|real| stat.kind == EntryKind::Folder && real.starts_with(root));
    real.ok_or_else(|| format!("Cannot enter `{typed}`: `cwd` must be a folder of the workspace."))
}
