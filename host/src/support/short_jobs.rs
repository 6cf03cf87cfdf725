//! Jobs that are likely to be over in a moment take turns on as many threads as there are cores.
//!
//! A thread for each would spend more time switching than working. Any of them may turn out to be
//! long, so whenever the line has not moved for a moment, those that run no longer count.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;

use super::workers::{Job, WorkerFailed, Workers, cores};

const PATIENCE: Duration = Duration::from_millis(1);

static LINE: Mutex<JobLine> = Mutex::new(JobLine {
    waiting: VecDeque::new(),
    running: 0,
    round: 0,
    has_moved: false,
    is_watched: false,
});

struct JobLine {
    waiting: VecDeque<Job>,
    /// Of the jobs that were started in this round.
    running: usize,
    round: u64,
    has_moved: bool,
    is_watched: bool,
}

/// A job whose turn has come, and the round in which it did.
type AdmittedJob = (Job, u64);

impl JobLine {
    fn admit(&mut self) -> Option<AdmittedJob> {
        let job = self.waiting.pop_front_if(|_| self.running < cores())?;
        self.running += 1;
        self.has_moved = true;
        Some((job, self.round))
    }
}

pub(super) fn start(job: Job) -> Result<(), WorkerFailed> {
    let mut line = LINE.lock();
    line.waiting.push_back(job);
    let admitted = line.admit();
    let needs_watching = !line.waiting.is_empty() && !std::mem::replace(&mut line.is_watched, true);
    drop(line);
    if needs_watching && Workers.detach(watch).is_err() {
        // Their callers hear that no thread has run them.
        let mut line = LINE.lock();
        line.is_watched = false;
        let unrun = std::mem::take(&mut line.waiting);
        drop((line, unrun));
    }
    admitted.map_or(Ok(()), work)
}

pub(crate) fn are_jobs_waiting() -> bool {
    LINE.lock().is_watched
}

/// Has one thread run this job, and then any whose turn comes as it ends.
fn work(first: AdmittedJob) -> Result<(), WorkerFailed> {
    Workers.start(Box::new(move |become_idle| {
        let next = Cell::new(Some(first));
        while let Some((job, round)) = next.take() {
            job(&|| {
                let mut line = LINE.lock();
                line.running -= usize::from(round == line.round);
                match line.admit() {
                    None => become_idle(),
                    admitted => next.set(admitted),
                }
            });
        }
    }))
}

fn watch() {
    loop {
        std::thread::sleep(PATIENCE);
        let mut line = LINE.lock();
        if line.waiting.is_empty() {
            line.is_watched = false;
            return;
        }
        if !std::mem::take(&mut line.has_moved) {
            (line.round, line.running) = (line.round + 1, 0);
        }
        let admitted = Vec::from_iter(std::iter::from_fn(|| line.admit()));
        line.has_moved = false;
        drop(line);
        admitted.into_iter().for_each(|job| _ = work(job));
    }
}
