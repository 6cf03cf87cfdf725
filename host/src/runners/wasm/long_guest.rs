//! Keeps guests that compute for long from holding up short calls.
//!
//! Once such guests fill every core, they move to threads that run only when no other wants to.
//! A thread cannot get its priority back, so a guest that other programs starve moves back instead.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{future, panic, thread};

use tokio::runtime::Handle;
use wasmtime::UpdateDeadline;

use crate::support::{cores, lend_thread};

/// A guest is long once this many ticks have found it computing.
const LONG_TICKS: u32 = 5;
/// How often a lowered guest looks at who has had the processor.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

static LONG_GUESTS: AtomicUsize = AtomicUsize::new(0);

/// Whether a guest belongs on a lowered thread.
#[derive(Clone, Default)]
pub(super) struct GuestPriority(Arc<AtomicBool>);

/// Decides that at each tick.
pub(super) struct GuestPace {
    priority: GuestPriority,
    ticks: u32,
    /// When it last looked, and the processor time of this process then.
    lowered: Option<(Instant, Duration)>,
    was_starved: bool,
}

impl GuestPriority {
    pub fn pace(&self) -> GuestPace {
        GuestPace { priority: self.clone(), ticks: 0, lowered: None, was_starved: false }
    }

    /// Blocks this thread until `call` is done, here or on a lowered thread.
    pub fn block_on<F>(&self, reactor: &Handle, mut call: Pin<&mut F>) -> F::Output
    where
        F: Future<Output: Send> + Send,
    {
        loop {
            let is_lowered = self.0.load(Relaxed);
            let mut until_moved = || {
                reactor.block_on(future::poll_fn(|context| match call.as_mut().poll(context) {
                    Poll::Pending if self.0.load(Relaxed) != is_lowered => Poll::Ready(None),
                    other => other.map(Some),
                }))
            };
            let done = match is_lowered {
                false => until_moved(),
                true => on_lowered_thread(until_moved).unwrap_or_else(|| {
                    self.0.store(false, Relaxed);
                    None
                }),
            };
            if let Some(output) = done {
                return output;
            }
        }
    }
}

impl GuestPace {
    pub fn tick(&mut self) -> UpdateDeadline {
        self.ticks = self.ticks.saturating_add(1);
        if self.ticks == LONG_TICKS {
            LONG_GUESTS.fetch_add(1, Relaxed);
        }
        let was_lowered = self.lowered.is_some();
        match self.lowered {
            None if self.ticks < LONG_TICKS || self.was_starved => {}
            None if LONG_GUESTS.load(Relaxed) < cores() => {}
            Some((looked, _)) if looked.elapsed() < LOOK_INTERVAL => {}
            before => {
                let now = processor_time().map(|used| (Instant::now(), used));
                self.was_starved = before.zip(now).is_some_and(|(before, now)| {
                    now.1.saturating_sub(before.1) < (now.0 - before.0) * cores() as u32 / 2
                });
                self.lowered = now.filter(|_| !self.was_starved);
            }
        }
        if self.lowered.is_some() == was_lowered {
            return UpdateDeadline::Continue(1);
        }
        self.priority.0.store(!was_lowered, Relaxed);
        UpdateDeadline::Yield(1)
    }
}

impl Drop for GuestPace {
    fn drop(&mut self) {
        LONG_GUESTS.fetch_sub(usize::from(self.ticks >= LONG_TICKS), Relaxed);
    }
}

/// None if no thread could be started.
fn on_lowered_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    thread::scope(|scope| {
        let lowered =
            thread::Builder::new().name("toolyard-long".into()).spawn_scoped(scope, || {
                lend_thread();
                lower_this_thread();
                work()
            });
        Some(lowered.ok()?.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

/// None where threads are not lowered. Other systems favour a thread that has slept by themselves.
fn processor_time() -> Option<Duration> {
    #[cfg(target_os = "linux")]
    return rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().ok();
    #[cfg(not(target_os = "linux"))]
    None
}

#[allow(unsafe_code)]
fn lower_this_thread() {
    #[cfg(target_os = "linux")]
    // SAFETY: zeros are a valid `sched_param`, which outlives the call.
    unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_IDLE, &std::mem::zeroed());
    }
}
