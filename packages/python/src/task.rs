//! A future of the library's, which Python waits for with a thread or with an event loop.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::convert::exception;

/// How long a waiting thread goes without looking for Ctrl-C.
const TICK: Duration = Duration::from_millis(50);

/// False once the interpreter is about to end, when a foreign thread must not enter it.
static MAY_WAKE: RwLock<bool> = RwLock::new(true);

tokio::task_local! {
    /// That of the task which is being polled.
    pub static MAILBOX: Mailbox;
}

/// Makes a Python value, on the thread that receives it.
type Payload = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;
/// Its kind is `done`, `progress`, `question` or `withdrawn`.
type Event = (&'static str, Payload);

/// Where a task's events go.
#[derive(Clone)]
pub struct Mailbox {
    events: mpsc::UnboundedSender<Event>,
    wake: Arc<OnceLock<Py<PyAny>>>,
}

impl Mailbox {
    pub fn send(&self, kind: &'static str, value: impl ToPython) {
        self.post(kind, Box::new(move |py| value.into_py_any(py)));
    }

    /// The thread must not hold the GIL, for which the holder of the lock may be waiting.
    fn post(&self, kind: &'static str, payload: Payload) {
        if self.events.send((kind, payload)).is_ok()
            && let Some(wake) = self.wake.get()
            && let may_wake = MAY_WAKE.read()
            && *may_wake
        {
            // It fails only if its event loop has closed, and then nobody waits.
            Python::attach(|py| drop(wake.call0(py)));
        }
    }
}

pub trait ToPython: for<'py> IntoPyObject<'py> + Send + 'static {}

impl<T: for<'py> IntoPyObject<'py> + Send + 'static> ToPython for T {}

#[pyclass(frozen, module = "toolyard._native")]
pub struct Task {
    runtime: &'static Runtime,
    wake: Arc<OnceLock<Py<PyAny>>>,
    state: Mutex<TaskState>,
}

struct TaskState {
    /// Until it is spawned or has ended.
    work: Option<BoxFuture<'static, ()>>,
    spawned: Option<AbortHandle>,
    events: mpsc::UnboundedReceiver<Event>,
}

impl Task {
    pub fn new<T: ToPython>(
        work: impl Future<Output = Result<T, toolyard::Error>> + Send + 'static,
    ) -> PyResult<Self> {
        Self::raising(work, exception)
    }

    pub fn raising<T: ToPython, E: Send + 'static>(
        work: impl Future<Output = Result<T, E>> + Send + 'static,
        raise: fn(E) -> PyErr,
    ) -> PyResult<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let mailbox = Mailbox { events: sender, wake: Arc::default() };
        let wake = mailbox.wake.clone();
        let work = async move {
            let ended = AssertUnwindSafe(MAILBOX.scope(mailbox.clone(), work)).catch_unwind().await;
            let result: Payload = Box::new(move |py| match ended {
                Ok(result) => result.map_err(raise)?.into_py_any(py),
                Err(_) => Err(PyRuntimeError::new_err("toolyard failed internally: see stderr")),
            });
            mailbox.post("done", result);
        };
        let state = TaskState { work: Some(work.boxed()), spawned: None, events };
        Ok(Self { runtime: runtime()?, wake, state: Mutex::new(state) })
    }

    fn spawn(&self, state: &mut TaskState) {
        if let Some(work) = state.work.take() {
            state.spawned = Some(self.runtime.spawn(work).abort_handle());
        }
    }
}

#[pymethods]
impl Task {
    /// Blocks until the next event, or gives None after a moment.
    ///
    /// The work runs on this thread, which spares it two hand-overs, until Python has something
    /// else to do. From then on the runtime keeps its time.
    fn wait(&self, py: Python<'_>) -> PyResult<Option<(&'static str, Py<PyAny>)>> {
        let event = py.detach(|| {
            toolyard::cli::lend_thread();
            let state = &mut *self.state.lock();
            let next = async {
                if let Some(work) = &mut state.work {
                    tokio::select! {
                        biased;
                        () = work => state.work = None,
                        event = state.events.recv() => return event,
                    }
                }
                state.events.recv().await
            };
            let event = self.runtime.block_on(async { tokio::time::timeout(TICK, next).await });
            event.ok().flatten().inspect(|_| self.spawn(state))
        });
        event.map(|(kind, payload)| Ok((kind, payload(py)?))).transpose()
    }

    /// Runs it in the background, and calls `wake` from there after each event.
    fn start(&self, wake: Py<PyAny>) {
        let _ = self.wake.set(wake);
        self.spawn(&mut self.state.lock());
    }

    /// The next event, if there is one.
    fn poll(&self, py: Python<'_>) -> PyResult<Option<(&'static str, Py<PyAny>)>> {
        let event = self.state.lock().events.try_recv().ok();
        event.map(|(kind, payload)| Ok((kind, payload(py)?))).transpose()
    }

    fn cancel(&self, py: Python<'_>) {
        let mut state = self.state.lock();
        state.events.close();
        let (work, spawned) = (state.work.take(), state.spawned.take());
        drop(state);
        spawned.inspect(AbortHandle::abort);
        if work.is_some() {
            py.detach(|| {
                let _inside = self.runtime.enter();
                drop(work);
            });
        }
    }
}

/// Waits for the threads that are waking an event loop, and lets no more do so.
#[pyfunction]
pub fn stop_waking(py: Python<'_>) {
    py.detach(|| *MAY_WAKE.write() = false);
}

pub fn runtime() -> PyResult<&'static Runtime> {
    static STARTED: OnceLock<(u32, Runtime)> = OnceLock::new();
    let (process, runtime) = match STARTED.get() {
        Some(started) => started,
        None => {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            // Guests and files have threads of their own, so these only pass messages on.
            let runtime = builder.worker_threads(2).thread_name("toolyard").enable_all().build()?;
            STARTED.get_or_init(|| (std::process::id(), runtime))
        }
    };
    if *process != std::process::id() {
        return Err(PyRuntimeError::new_err(
            "this process was forked from one that had opened a host, and lacks toolyard's \
             threads: open hosts only after the fork, or start processes with `spawn`",
        ));
    }
    Ok(runtime)
}
