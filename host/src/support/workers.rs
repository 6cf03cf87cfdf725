//! The threads on which guests run and files are read and written, so that neither can hold up the
//! protocol or another call.
//!
//! Waking a sleeping thread takes longer than a small call does. So the thread that was idle last is
//! used first, and while there is only one job each side briefly spins before it sleeps.
//! An embedder's executor never does: it has other work.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// Covers a small call after a pause, when the processor's caches are cold.
const SPIN: Duration = Duration::from_micros(500);
const IDLE_LIFE: Duration = Duration::from_secs(10);

/// Calls its argument between its work and handing over the result. The thread is then free by the
/// time that the result brings the next job.
pub(super) type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

static POOL: Pool = Pool { idle: Mutex::new(Vec::new()), busy: AtomicUsize::new(0) };

thread_local! {
    static IS_OWN: Cell<bool> = const { Cell::new(false) };
    static HAS_BACKLOG: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Says whether this thread has further requests to serve, which is better than to spin.
#[cfg(feature = "mcp")]
pub(crate) fn note_backlog(has_backlog: bool) {
    HAS_BACKLOG.set(has_backlog);
}

/// Says that this thread does nothing else while it waits for toolyard, and so may spin and block.
pub fn lend_thread() {
    IS_OWN.set(true);
}

pub(crate) fn is_own_thread() -> bool {
    IS_OWN.get()
}

/// The process's one pool, which grows with the jobs. Those are bounded by the limits on calls.
#[derive(Clone)]
pub(crate) struct Workers;

struct Pool {
    idle: Mutex<Vec<Arc<Mailbox>>>,
    busy: AtomicUsize,
}

struct Mailbox {
    job: Mutex<Option<Job>>,
    filled: AtomicBool,
    thread: thread::Thread,
}

/// A job that panicked, or for which no thread could be started.
#[derive(Debug, thiserror::Error)]
#[error("toolyard failed internally: {0}")]
pub(crate) struct WorkerFailed(String);

impl From<WorkerFailed> for crate::support::Error {
    fn from(failure: WorkerFailed) -> Self {
        Self::io("finish")(std::io::Error::other(failure))
    }
}

impl Workers {
    /// Runs `job` on a thread of its own. It runs to its end even if the future is dropped.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, WorkerFailed> {
        self.run_by(|job| self.start(job), move || (job(), || ())).await
    }

    /// Like [`Self::run`], for a job that is likely to be short: many of those take turns. What it
    /// gives beside its result is run once that is on its way.
    pub async fn run_short<T: Send + 'static, A: FnOnce()>(
        &self,
        job: impl FnOnce() -> (T, A) + Send + 'static,
    ) -> Result<T, WorkerFailed> {
        self.run_by(super::short_jobs::start, job).await
    }

    async fn run_by<T: Send + 'static, A: FnOnce()>(
        &self,
        start: impl FnOnce(Job) -> Result<(), WorkerFailed>,
        job: impl FnOnce() -> (T, A) + Send + 'static,
    ) -> Result<T, WorkerFailed> {
        let (sender, receiver) = oneshot::channel();
        start(Box::new(move |become_idle| {
            let result = catch_unwind(AssertUnwindSafe(job));
            become_idle();
            match result {
                Ok((result, afterwards)) => {
                    let _ = sender.send(Ok(result));
                    let _ = catch_unwind(AssertUnwindSafe(afterwards));
                }
                Err(panic) => _ = sender.send(Err(panic)),
            }
        }))?;
        if is_own_thread() && !HAS_BACKLOG.get() {
            POOL.spin(1, || !receiver.is_empty());
        }
        match receiver.await {
            Ok(result) => result.map_err(|panic| WorkerFailed(panic_text(&*panic).to_owned())),
            Err(_) => Err(WorkerFailed("no thread could run the work".into())),
        }
    }

    /// Awaits `work`, which blocks now and then, on a thread that may. Dropping the future stops it.
    pub async fn drive<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, WorkerFailed> {
        let work = Box::pin(work);
        if is_own_thread() {
            return Ok(work.await);
        }
        let (runtime, stop) = (Handle::current(), CancellationToken::new());
        let _stop_on_drop = stop.clone().drop_guard();
        let log = tracing::dispatcher::get_default(Clone::clone);
        let finish = move || runtime.block_on(stop.run_until_cancelled(work));
        let done = self.run(move || tracing::dispatcher::with_default(&log, finish)).await?;
        Ok(done.expect("it is stopped only once nobody waits for it"))
    }

    /// Wakes the thread that would get the next job, so that it is up by the time that comes.
    #[cfg(feature = "mcp")]
    pub fn expect_job(&self) {
        if POOL.busy.load(Ordering::Relaxed) == 0 && cores() > 1 {
            POOL.idle.lock().last().inspect(|mailbox| mailbox.thread.unpark());
        }
    }

    /// Starts `job`, and does not wait for it.
    pub fn detach(&self, job: impl FnOnce() + Send + 'static) -> Result<(), WorkerFailed> {
        self.start(Box::new(move |become_idle| {
            let _ = catch_unwind(AssertUnwindSafe(job));
            become_idle();
        }))
    }

    pub(super) fn start(&self, job: Job) -> Result<(), WorkerFailed> {
        POOL.busy.fetch_add(1, Ordering::Relaxed);
        let mailbox = POOL.idle.lock().pop();
        if let Some(mailbox) = mailbox {
            *mailbox.job.lock() = Some(job);
            mailbox.filled.store(true, Ordering::Release);
            mailbox.thread.unpark();
            return Ok(());
        }
        let spawned =
            thread::Builder::new().name("toolyard-call".into()).spawn(move || POOL.work(job));
        spawned.map(drop).map_err(|error| {
            POOL.busy.fetch_sub(1, Ordering::Relaxed);
            WorkerFailed(format!("cannot start a thread: {error}"))
        })
    }
}

impl Pool {
    fn work(&self, first: Job) {
        lend_thread();
        let mailbox = Arc::new(Mailbox {
            job: Mutex::new(None),
            filled: AtomicBool::new(false),
            thread: thread::current(),
        });
        let mut next = Some(first);
        while let Some(job) = next {
            job(&|| {
                self.idle.lock().push(mailbox.clone());
                self.busy.fetch_sub(1, Ordering::Relaxed);
            });
            next = self.wait_for_job(&mailbox);
        }
    }

    fn wait_for_job(&self, mailbox: &Arc<Mailbox>) -> Option<Job> {
        let idle_since = Instant::now();
        loop {
            self.spin(0, || mailbox.filled.load(Ordering::Acquire));
            if mailbox.filled.swap(false, Ordering::Acquire) {
                return mailbox.job.lock().take();
            }
            if idle_since.elapsed() >= IDLE_LIFE {
                let mut idle = self.idle.lock();
                // A mailbox that is not on the list has been taken, and its job is on the way.
                if let Some(place) = idle.iter().position(|other| Arc::ptr_eq(other, mailbox)) {
                    idle.remove(place);
                    return None;
                }
            }
            thread::park_timeout(IDLE_LIFE);
        }
    }

    /// Waits a moment for `ready`, unless that would take a core from more than `jobs` running jobs.
    fn spin(&self, jobs: usize, ready: impl Fn() -> bool) {
        let started = Instant::now();
        while cores() > 1
            && !ready()
            && self.busy.load(Ordering::Relaxed) <= jobs
            && started.elapsed() < SPIN
        {
            thread::yield_now();
        }
    }
}

/// The message of a caught panic.
pub(crate) fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
