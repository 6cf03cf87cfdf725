//! A call's line in the audit log. It is written on drop, so that no way of ending escapes it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use toolyard_files::{Change, FileChangeKind, ReadablePath};

use super::{Caller, subject};
use crate::call::{ActiveCall, CallOutcome, LogEntry, audit};
use crate::tool::{Answer, Content, JsonObject, RunObserver};

const MOST_FILES: usize = 32;
const LONGEST_NAME: usize = 128;

pub(super) struct AuditDraft {
    caller: Arc<dyn Caller>,
    started: Instant,
    entry: Mutex<LogEntry>,
    observer: Mutex<RunObserver>,
    runs_a_program: AtomicBool,
    /// Keeps the scope busy until the line is written.
    pub running: ActiveCall,
}

impl AuditDraft {
    pub fn begin(caller: &Arc<dyn Caller>, tool: &str) -> Self {
        let entry = LogEntry {
            version: audit::VERSION,
            time: Timestamp::now(),
            scope: caller.terms().name.clone(),
            tool: shortened(tool),
            digest: None,
            outcome: CallOutcome::Cancelled,
            micros: 0,
            change: None,
            files: Vec::new(),
            read: Vec::new(),
            hosts: Vec::new(),
            refusals: Vec::new(),
            probes: Vec::new(),
            session: Some(caller.services().workspace.session().to_owned()),
            client: None,
            subject: None,
            reason: None,
            lines: None,
            undoes: Vec::new(),
            undoes_part_of: Vec::new(),
            moved_from: Vec::new(),
            request: None,
            joined: None,
        };
        Self {
            caller: caller.clone(),
            started: Instant::now(),
            entry: Mutex::new(entry),
            observer: Mutex::default(),
            runs_a_program: AtomicBool::new(false),
            running: caller.enter(),
        }
    }

    pub fn comes_from(&self, client: Option<&str>) {
        self.entry.lock().client = client.map(shortened);
    }

    pub fn is_about(&self, arguments: &JsonObject) {
        let services = self.caller.services();
        self.runs_a_program.store(subject::runs_a_program(arguments), Relaxed);
        if services.log_subjects {
            self.entry.lock().subject = subject::subject(arguments, &services.secrets.redactor());
        }
    }

    /// Keeps a line of a failed answer, unless the log already has a reason.
    pub fn answered(&self, answer: &Answer) {
        // The tool's own words. The host's notes come after them.
        let Some(Content::Text(text)) = answer.content().first() else { return };
        let is_program = self.runs_a_program.load(Relaxed);
        let has_failed = answer.is_error || is_program && subject::failed_status(text).is_some();
        if has_failed && self.entry.lock().refusals.is_empty() {
            self.failed_because(text);
        }
    }

    /// The first reason stands.
    pub fn failed_because(&self, text: &str) {
        let (services, mut entry) = (self.caller.services(), self.entry.lock());
        if services.log_subjects && entry.reason.is_none() {
            let is_at_the_end = self.runs_a_program.load(Relaxed);
            entry.reason = subject::reason(text, is_at_the_end, &services.secrets.redactor());
        }
    }

    pub fn asks(&self, request: &str) {
        self.entry.lock().request = Some(request.to_owned());
    }

    pub fn joined(&self, request: &str, outcome: CallOutcome) {
        self.entry.lock().joined = Some(request.to_owned());
        self.ended(outcome);
    }

    pub fn runs(&self, digest: Option<&str>) {
        self.entry.lock().digest = digest.map(str::to_owned);
    }

    /// The observer of the next run, in place of that of a run that met a conflict.
    pub fn fresh_observer(&self) -> RunObserver {
        let observer = RunObserver::default();
        *self.observer.lock() = observer.clone();
        observer
    }

    pub fn observer(&self) -> RunObserver {
        self.observer.lock().clone()
    }

    pub fn ended(&self, outcome: CallOutcome) {
        self.entry.lock().outcome = outcome;
    }

    /// `reason` goes into the log, so it must hold nothing of the arguments.
    pub fn refused(&self, reason: &str) {
        self.entry.lock().refusals.push(reason.to_owned());
        self.ended(CallOutcome::Refused);
    }

    pub fn withheld(&self, change: &Change) {
        self.tell_outer_call(change);
        self.ended(CallOutcome::DryRun);
    }

    fn tell_outer_call(&self, change: &Change) {
        if let Some(nested) = self.caller.nested_in() {
            nested.made(change);
        }
    }

    pub fn committed(&self, change: &Change) {
        self.tell_outer_call(change);
        let mut entry = self.entry.lock();
        let files = change.files().iter().take(MOST_FILES);
        let origins = files.clone().filter_map(|file| match &file.kind {
            FileChangeKind::MovedFrom(path) => Some(path.readable().into_owned()),
            _ => None,
        });
        entry.moved_from = origins.collect();
        entry.files = files.map(|file| file.path.readable().into_owned()).collect();
        entry.change = change.id().map(str::to_owned);
        entry.lines = toolyard_files::lines_changed(change);
        match toolyard_files::reversal_of(change) {
            Some(reversal) if reversal.paths.is_empty() => entry.undoes = reversal.ids.clone(),
            Some(reversal) => entry.undoes_part_of = reversal.ids.clone(),
            None => {}
        }
        entry.outcome = CallOutcome::Ok;
    }
}

/// Awaits `work`, which drops a draft, and then that draft's line.
pub(super) async fn logged<T>(caller: Arc<dyn Caller>, work: impl Future<Output = T>) -> T {
    let result = work.await;
    caller.services().audit.written().await;
    result
}

fn shortened(name: &str) -> String {
    name[..name.floor_char_boundary(LONGEST_NAME)].to_owned()
}

impl Drop for AuditDraft {
    fn drop(&mut self) {
        let services = self.caller.services();
        let observed = self.observer.get_mut().observed();
        let entry = self.entry.get_mut();
        entry.micros = self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        entry.probes = observed.probes();
        entry.hosts = observed.hosts;
        entry.refusals.extend(observed.refusals.iter().map(ToString::to_string));
        entry.read.extend(observed.opened.iter().map(|path| path.readable().into_owned()));
        let redactor = services.secrets.redactor();
        entry.probes.iter_mut().chain(&mut entry.moved_from).for_each(|path| redactor.text(path));
        let texts = [&mut entry.refusals, &mut entry.files, &mut entry.read, &mut entry.hosts];
        texts.into_iter().flatten().chain([&mut entry.tool]).for_each(|text| redactor.text(text));
        for refusal in &entry.refusals {
            tracing::info!(tool = entry.tool, "{}", crate::support::one_line(refusal));
        }
        services.audit.add(entry.clone(), std::mem::take(&mut self.running));
    }
}
