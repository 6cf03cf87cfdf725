//! Reading a walk's files in batches, on spare cores, and handing them out in order.
//!
//! Whoever is free lists the next batch and then reads it: a helper thread, or the guest's own
//! while it waits. So a walk also works with no helper at all.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::list::Lister;
use super::snapshot::EntrySource;
use super::{PassedOver, WalkedFile};
use crate::disk::{Disk, Stamp};

const BATCH_FILES: usize = 48;
/// A batch stops reading here. The guest's thread reads the rest when it comes to them.
const BATCH_BYTES: usize = 1 << 20;
const BATCHES_AHEAD: usize = 8;
const HELPERS_PER_WALK: usize = 3;

/// How many more helper threads this process may start.
static SPARE_CORES: LazyLock<AtomicUsize> =
    LazyLock::new(|| thread::available_parallelism().map_or(0, |cores| cores.get() - 1).into());

pub(super) struct ReadFile {
    pub item: WalkedFile,
    pub contents: Option<Vec<u8>>,
    pub stamp: Option<Stamp>,
}

/// Reads a file, unless it is larger than `most`.
pub(super) fn load(disk: &mut dyn Disk, item: WalkedFile, most: u64) -> io::Result<ReadFile> {
    let (mut contents, mut stamp) = (None, None);
    if let EntrySource::Staged(draft) = &item.source {
        if draft.len() <= Some(most) {
            draft.reader().read_to_end(contents.insert(Vec::new()))?;
        }
    } else {
        let (file, meta) = disk.open(item.source.on_disk(&item.path))?;
        if meta.stamp.size <= most {
            contents = Some(file.read_vec(meta.stamp.size as usize, 0)?);
            stamp = Some(meta.stamp);
        }
    }
    Ok(ReadFile { item, contents, stamp })
}

#[derive(Default)]
struct Batch {
    loaded: Vec<ReadFile>,
    unread: VecDeque<WalkedFile>,
    skipped: PassedOver,
    is_last: bool,
}

impl Batch {
    fn read(&mut self, disk: &mut dyn Disk, most: Option<u64>) {
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(item) = self.unread.pop_front()
        {
            let loaded = match most {
                Some(most) => load(disk, item, most),
                None => Ok(ReadFile { item, contents: None, stamp: None }),
            };
            match loaded {
                Ok(loaded) => {
                    bytes += loaded.contents.as_ref().map_or(0, Vec::len);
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
    contents_up_to: Option<u64>,
    queue: Mutex<BatchQueue>,
    changed: Condvar,
}

#[derive(Default)]
struct BatchQueue {
    ready: HashMap<usize, Batch>,
    begun: usize,
    taken: usize,
    /// There is nothing more to list, or nobody wants it.
    is_over: bool,
}

impl ReadAhead {
    /// Makes one batch, or waits for the queue to change if it needs none.
    fn work(&self, queue: &mut MutexGuard<BatchQueue>, disk: &mut dyn Disk) {
        if queue.is_over || queue.begun - queue.taken >= BATCHES_AHEAD {
            return self.changed.wait(queue);
        }
        queue.begun += 1;
        let (number, batch) = MutexGuard::unlocked(queue, || {
            let (number, mut batch) = self.list();
            batch.read(disk, self.contents_up_to);
            (number, batch)
        });
        queue.is_over |= batch.is_last;
        queue.ready.insert(number, batch);
        self.changed.notify_all();
    }

    fn list(&self) -> (usize, Batch) {
        let (lister, next) = &mut *self.lister.lock();
        let mut batch = Batch::default();
        batch
            .unread
            .extend(std::iter::from_fn(|| lister.next(&mut batch.skipped)).take(BATCH_FILES));
        batch.is_last = batch.unread.len() < BATCH_FILES;
        *next += 1;
        (*next - 1, batch)
    }

    fn help(&self, disk: &mut dyn Disk) {
        let mut queue = self.queue.lock();
        while !queue.is_over {
            self.work(&mut queue, disk);
        }
    }
}

pub(super) struct Pipeline {
    shared: Arc<ReadAhead>,
    disk: Box<dyn Disk>,
    current: Batch,
}

impl Pipeline {
    pub fn new(lister: Lister, contents_up_to: Option<u64>) -> Self {
        let (queue, changed) = Default::default();
        let disk = lister.another_disk();
        let shared =
            Arc::new(ReadAhead { lister: Mutex::new((lister, 0)), contents_up_to, queue, changed });
        Self { shared, disk, current: Batch::default() }
    }

    /// The next few files. Empty at the end.
    pub fn next(&mut self, skipped: &mut PassedOver) -> Vec<ReadFile> {
        loop {
            let batch = &mut self.current;
            if batch.loaded.is_empty() {
                batch.read(&mut *self.disk, self.shared.contents_up_to);
            }
            skipped.absorb(std::mem::take(&mut batch.skipped));
            if !batch.loaded.is_empty() || batch.is_last {
                return std::mem::take(&mut batch.loaded);
            }
            self.current = self.take();
        }
    }

    fn take(&mut self) -> Batch {
        let mut queue = self.shared.queue.lock();
        let number = queue.taken;
        let batch = loop {
            match queue.ready.remove(&number) {
                Some(batch) => break batch,
                None => self.shared.work(&mut queue, &mut *self.disk),
            }
        };
        queue.taken += 1;
        // Helpers that are far ahead sleep until there is room for several batches.
        if queue.begun - queue.taken <= BATCHES_AHEAD / 2 {
            self.shared.changed.notify_all();
        }
        drop(queue);
        if number == 0 && !batch.is_last && self.shared.contents_up_to.is_some() {
            self.start_helpers();
        }
        batch
    }

    fn start_helpers(&self) {
        for _ in 0..HELPERS_PER_WALK {
            let Some(core) = SpareCore::take() else { return };
            let (shared, mut disk) = (self.shared.clone(), self.disk.another());
            _ = thread::Builder::new().name("toolyard-walk".into()).spawn(move || {
                shared.help(&mut *disk);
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
