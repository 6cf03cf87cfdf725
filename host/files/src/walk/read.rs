//! Reading a walk's files in batches, on spare cores, and handing them out in order.
//!
//! Whoever is free lists the next batch and then reads it: a helper thread, or the guest's own
//! while it waits. So a walk also works with no helper at all.
//!
//! A batch is a bounded piece of work. Between two, a helper sees that its walk has been dropped,
//! and the guest's thread that its call is over.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::list::Lister;
use super::load::{FileLoader, ReadFile};
use super::{PassedOver, WalkedFile};
use crate::disk::Disk;

const BATCH_FILES: usize = 48;
/// A batch stops listing after this many entries, even if it yields none of them.
const BATCH_ENTRIES: usize = 10_000;
/// A batch stops reading at either. The guest's thread reads the rest when it comes to them.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_TIME: Duration = Duration::from_millis(250);
/// Reading ahead stops at either. Batches of files that were ruled out hold next to nothing.
const BATCHES_AHEAD: usize = 64;
const BYTES_AHEAD: usize = 8 << 20;
/// A guest that looks at every file itself could not keep up with more.
const READING_HELPERS: usize = 3;
const SIFTING_HELPERS: usize = 11;

/// How many more helper threads this process may start.
static SPARE_CORES: LazyLock<AtomicUsize> =
    LazyLock::new(|| thread::available_parallelism().map_or(0, |cores| cores.get() - 1).into());

/// What one thread reads with.
struct Worker {
    disk: Box<dyn Disk>,
    loader: FileLoader,
}

#[derive(Default)]
struct Batch {
    loaded: Vec<ReadFile>,
    /// The size of their contents.
    bytes: usize,
    unread: VecDeque<WalkedFile>,
    skipped: PassedOver,
    is_last: bool,
}

impl Batch {
    fn read(&mut self, worker: &mut Worker) {
        let started = Instant::now();
        self.bytes = 0;
        while self.bytes < BATCH_BYTES
            && started.elapsed() < BATCH_TIME
            && let Some(item) = self.unread.pop_front()
        {
            match worker.loader.load(&mut *worker.disk, item) {
                Ok(loaded) => {
                    self.bytes += loaded.contents.as_ref().map_or(0, Vec::len);
                    self.loaded.push(loaded);
                }
                Err(_) => self.skipped.unreadable += 1,
            }
        }
    }
}

struct ReadAhead {
    /// With the number of the next batch to list.
    lister: Mutex<(Lister, usize)>,
    queue: Mutex<BatchQueue>,
    changed: Condvar,
}

#[derive(Default)]
struct BatchQueue {
    ready: HashMap<usize, Batch>,
    ready_bytes: usize,
    begun: usize,
    taken: usize,
    /// There is nothing more to list, or nobody wants it.
    is_over: bool,
}

impl BatchQueue {
    /// Whether it holds less than that share of what it may.
    fn is_below(&self, share: usize) -> bool {
        self.begun - self.taken < BATCHES_AHEAD / share && self.ready_bytes < BYTES_AHEAD / share
    }
}

impl ReadAhead {
    /// Makes one batch, or waits for the queue to change if it needs none.
    fn work(&self, queue: &mut MutexGuard<BatchQueue>, worker: &mut Worker) {
        if queue.is_over || !queue.is_below(1) {
            return self.changed.wait(queue);
        }
        queue.begun += 1;
        let (number, batch) = MutexGuard::unlocked(queue, || {
            let (number, mut batch) = self.list();
            batch.read(worker);
            (number, batch)
        });
        queue.is_over |= batch.is_last;
        queue.ready_bytes += batch.bytes;
        queue.ready.insert(number, batch);
        self.changed.notify_all();
    }

    fn list(&self) -> (usize, Batch) {
        let (lister, next) = &mut *self.lister.lock();
        let mut batch = Batch::default();
        for _ in 0..BATCH_ENTRIES {
            batch.unread.extend(lister.step(&mut batch.skipped));
            batch.is_last = lister.is_done();
            if batch.is_last || batch.unread.len() == BATCH_FILES {
                break;
            }
        }
        *next += 1;
        (*next - 1, batch)
    }

    fn help(&self, worker: &mut Worker) {
        let mut queue = self.queue.lock();
        while !queue.is_over {
            self.work(&mut queue, worker);
        }
    }
}

pub(super) struct Pipeline {
    shared: Arc<ReadAhead>,
    worker: Worker,
    helpers: usize,
    current: Batch,
}

impl Pipeline {
    pub fn new(lister: Lister, loader: FileLoader) -> Self {
        let (queue, changed) = Default::default();
        // A guest that searches goes on to compile its pattern, which is time to get ahead.
        let has_head_start = loader.sifts() && lister.is_in_folder();
        let worker = Worker { disk: lister.another_disk(), loader };
        let shared = Arc::new(ReadAhead { lister: Mutex::new((lister, 0)), queue, changed });
        let mut pipeline = Self { shared, worker, helpers: 0, current: Batch::default() };
        pipeline.start_helpers(has_head_start.into());
        pipeline
    }

    /// The next few files, which may be none. None at the end.
    pub fn next(&mut self, skipped: &mut PassedOver) -> Option<Vec<ReadFile>> {
        if !self.current.unread.is_empty() {
            self.current.read(&mut self.worker);
        } else if self.current.is_last {
            return None;
        } else {
            self.current = self.take();
        }
        skipped.absorb(std::mem::take(&mut self.current.skipped));
        Some(std::mem::take(&mut self.current.loaded))
    }

    fn take(&mut self) -> Batch {
        let mut queue = self.shared.queue.lock();
        let number = queue.taken;
        let batch = loop {
            match queue.ready.remove(&number) {
                Some(batch) => break batch,
                None => self.shared.work(&mut queue, &mut self.worker),
            }
        };
        queue.taken += 1;
        queue.ready_bytes -= batch.bytes;
        // Helpers that are far ahead sleep until there is room for several batches.
        if queue.is_below(2) {
            self.shared.changed.notify_all();
        }
        drop(queue);
        if number == 0 && !batch.is_last && self.worker.loader.opens_files() {
            self.start_helpers(if self.worker.loader.sifts() {
                SIFTING_HELPERS
            } else {
                READING_HELPERS
            });
        }
        batch
    }

    fn start_helpers(&mut self, in_all: usize) {
        while self.helpers < in_all
            && let Some(core) = SpareCore::take()
        {
            self.helpers += 1;
            let shared = self.shared.clone();
            let mut worker =
                Worker { disk: self.worker.disk.another(), loader: self.worker.loader.clone() };
            _ = thread::Builder::new().name("toolyard-walk".into()).spawn(move || {
                shared.help(&mut worker);
                drop(core);
            });
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.shared.queue.lock().is_over = true;
        self.shared.changed.notify_all();
    }
}

struct SpareCore(());

impl SpareCore {
    fn take() -> Option<Self> {
        SPARE_CORES
            .fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1))
            .ok()
            .map(|_| Self(()))
    }
}

impl Drop for SpareCore {
    fn drop(&mut self) {
        SPARE_CORES.fetch_add(1, Relaxed);
    }
}
