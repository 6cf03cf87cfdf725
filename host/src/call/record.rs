//! A call's line in the audit log. It is written on drop, so that no way of ending escapes it.

use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::audit::{self, CallOutcome, LogEntry};
use crate::scope::Running;
use crate::trail::Trail;
use crate::{Change, Scope};

const MOST_FILES: usize = 32;
const LONGEST_NAME: usize = 128;

pub(super) struct Record {
    scope: Scope,
    started: Instant,
    entry: Mutex<LogEntry>,
    trail: Mutex<Trail>,
    /// Keeps the scope busy until the line is written.
    pub running: Running,
}

impl Record {
    pub fn begin(scope: &Scope, tool: &str) -> Self {
        let entry = LogEntry {
            version: audit::VERSION,
            time: Timestamp::now(),
            scope: scope.name().to_owned(),
            tool: tool[..tool.floor_char_boundary(LONGEST_NAME)].to_owned(),
            digest: None,
            outcome: CallOutcome::Cancelled,
            micros: 0,
            change: None,
            files: Vec::new(),
            read: Vec::new(),
            hosts: Vec::new(),
            refusals: Vec::new(),
        };
        Self {
            scope: scope.clone(),
            started: Instant::now(),
            entry: Mutex::new(entry),
            trail: Mutex::default(),
            running: scope.enter(),
        }
    }

    pub fn runs(&self, digest: Option<&str>) {
        self.entry.lock().digest = digest.map(str::to_owned);
    }

    /// The trail of the next run, in place of that of a run that met a conflict.
    pub fn fresh_trail(&self) -> Trail {
        let trail = Trail::default();
        *self.trail.lock() = trail.clone();
        trail
    }

    pub fn trail(&self) -> Trail {
        self.trail.lock().clone()
    }

    pub fn ended(&self, outcome: CallOutcome) {
        self.entry.lock().outcome = outcome;
    }

    /// `reason` goes into the log, so it must hold nothing of the arguments.
    pub fn refused(&self, reason: &str) {
        self.entry.lock().refusals.push(reason.to_owned());
        self.ended(CallOutcome::Refused);
    }

    pub fn committed(&self, change: &Change) {
        let mut entry = self.entry.lock();
        let files = change.files().iter().take(MOST_FILES);
        entry.files = files.map(|file| file.path.display().to_string()).collect();
        entry.change = change.id().map(str::to_owned);
        entry.outcome = CallOutcome::Ok;
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let shared = self.scope.shared();
        let facts = self.trail.get_mut().facts();
        let entry = self.entry.get_mut();
        let root = shared.workspace.root();
        entry.micros = self.started.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        entry.hosts = facts.hosts;
        entry.refusals.extend(facts.refusals.iter().map(ToString::to_string));
        entry.read.extend(facts.opened.iter().map(|path| {
            root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path).display().to_string()
        }));
        let redactor = shared.redactor();
        let texts = [&mut entry.refusals, &mut entry.files, &mut entry.read, &mut entry.hosts];
        texts.into_iter().flatten().chain([&mut entry.tool]).for_each(|text| redactor.text(text));
        for refusal in &entry.refusals {
            tracing::info!(tool = entry.tool, "{refusal}");
        }
        shared.audit.append(entry);
    }
}
