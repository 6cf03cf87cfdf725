//! One host's share of the engine: its cache of compiled code, and the slots in which its calls run.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::cache::CodeCache;
use super::engine::{LinkedEngine, SharedEngine, Tier};
use crate::policy::Limits;
use crate::policy::limits::exceeded;
use crate::support::Workers;

pub(crate) struct Runtime {
    pub(super) shared: Arc<SharedEngine>,
    pub(super) limits: Limits,
    slots: Arc<Semaphore>,
    queue: Semaphore,
    pub(super) cache: CodeCache,
    pub(super) workers: Workers,
}

impl Runtime {
    pub fn new(limits: &Limits, cache: PathBuf, workers: Workers) -> Self {
        Self {
            shared: SharedEngine::with(limits),
            limits: limits.clone(),
            slots: Arc::new(Semaphore::new(limits.calls)),
            queue: Semaphore::new(limits.queue.min(Semaphore::MAX_PERMITS)),
            cache: CodeCache::new(cache),
            workers,
        }
    }

    pub(super) fn engine(&self, tier: Tier) -> Result<&Arc<LinkedEngine>, String> {
        self.shared.linked(tier)
    }

    /// Waits for one of the host's slots, if its queue has room, and then for one of the engine's.
    pub(super) async fn slot(&self) -> Result<[OwnedSemaphorePermit; 2], String> {
        let own = self.own_slot().await?;
        let shared = self.shared.slots.clone().acquire_owned().await;
        Ok([shared.expect("the slots are never closed"), own])
    }

    async fn own_slot(&self) -> Result<OwnedSemaphorePermit, String> {
        if let Ok(slot) = self.slots.clone().try_acquire_owned() {
            return Ok(slot);
        }
        let Ok(_place) = self.queue.try_acquire() else {
            let what = format!(
                "Too many calls at once; try again. {} are running, and the queue is at",
                self.limits.calls
            );
            return Err(exceeded(&what, self.limits.queue, "queue"));
        };
        Ok(self.slots.clone().acquire_owned().await.expect("the slots are never closed"))
    }
}
