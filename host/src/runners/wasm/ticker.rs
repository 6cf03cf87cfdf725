//! Advances the engine's epoch while guests run, which makes each look at its deadline.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;
use std::{io, thread};

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);
/// It goes on for a while after the last call, so that a busy host need not wake it each time.
const IDLE_TICKS: u32 = 50;

pub(super) struct Ticker {
    state: Arc<TickerState>,
    thread: thread::Thread,
}

#[derive(Default)]
struct TickerState {
    guests: AtomicUsize,
    stopped: AtomicBool,
}

/// Keeps the ticker going until it is dropped.
pub(super) struct Ticking<'a>(&'a TickerState);

impl Ticker {
    pub fn start(engine: &Engine) -> io::Result<Self> {
        let state = Arc::<TickerState>::default();
        let (shared, engine) = (state.clone(), engine.weak());
        let tick = move || {
            while !shared.stopped.load(SeqCst) {
                let mut idle = 0;
                while idle < IDLE_TICKS && !shared.stopped.load(SeqCst) {
                    thread::sleep(TICK);
                    engine.upgrade().inspect(Engine::increment_epoch);
                    idle = if shared.guests.load(SeqCst) == 0 { idle + 1 } else { 0 };
                }
                // Returns at once if a guest has started since the last time.
                thread::park();
            }
        };
        let thread = thread::Builder::new().name("toolyard-epoch".into()).spawn(tick)?;
        Ok(Self { state, thread: thread.thread().clone() })
    }

    pub fn enter(&self) -> Ticking<'_> {
        self.state.guests.fetch_add(1, SeqCst);
        self.thread.unpark();
        Ticking(&self.state)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.guests.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
