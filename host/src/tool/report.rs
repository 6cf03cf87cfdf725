//! A running tool's progress and log lines, on their way to its caller.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use tracing::Level;

use crate::policy::Redactor;

const LONGEST_MESSAGE: usize = 16 << 10;

pub(crate) type LogSink = Arc<dyn Fn(Level, &str) + Send + Sync>;
pub(crate) type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

/// How far a running call has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far, in a unit of the tool's choice.
    pub done: f64,
    /// All of the work, if the tool knows it.
    pub total: Option<f64>,
    /// What it is doing.
    pub message: Option<String>,
}

/// Passes on what a run reports: without secrets, and no faster than a client can take it.
#[derive(Clone)]
pub(crate) struct Reporter {
    progress: Option<ProgressSink>,
    log: Option<LogSink>,
    pub redactor: Redactor,
    throttles: Arc<(Throttle, Throttle)>,
}

impl Default for Reporter {
    fn default() -> Self {
        Self::new(None, None, Redactor::default())
    }
}

impl Reporter {
    pub fn new(progress: Option<ProgressSink>, log: Option<LogSink>, redactor: Redactor) -> Self {
        Self { progress, log, redactor, throttles: Arc::new((Throttle::new(), Throttle::new())) }
    }

    pub fn wants_progress(&self) -> bool {
        self.progress.is_some()
    }

    /// JSON has no NaN or infinity, so those go no further.
    pub fn progress(&self, Progress { done, total, message }: Progress) {
        if let Some(report) = &self.progress
            && done.is_finite()
            && self.throttles.0.admits()
        {
            let total = total.filter(|total| total.is_finite());
            report(Progress { done, total, message: message.map(|text| self.cleaned(text)) });
        }
    }

    /// Gives the line as it was passed on, if it was.
    pub fn log(&self, level: Level, message: String) -> Option<String> {
        let message = self.throttles.1.admits().then(|| self.cleaned(message))?;
        self.log.as_ref().inspect(|report| report(level, &message));
        Some(message)
    }

    pub fn cleaned(&self, mut message: String) -> String {
        self.redactor.text(&mut message);
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        message
    }
}

/// Drops the reports of a tool that makes them in a tight loop.
struct Throttle {
    started: Instant,
    admitted: AtomicU64,
}

impl Throttle {
    const BURST: u64 = 200;
    const EACH_SECOND: f64 = 20.0;

    fn new() -> Self {
        Self { started: Instant::now(), admitted: AtomicU64::new(0) }
    }

    fn admits(&self) -> bool {
        let most = Self::BURST + (self.started.elapsed().as_secs_f64() * Self::EACH_SECOND) as u64;
        self.admitted.fetch_update(Relaxed, Relaxed, |n| (n < most).then_some(n + 1)).is_ok()
    }
}
