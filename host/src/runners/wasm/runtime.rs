//! The engine that every plugin of a host shares, and the slots in which their calls run.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use super::CallState;
use super::cache::CodeCache;
use super::ticker::Ticker;
use crate::policy::Limits;
use crate::policy::limits::exceeded;
use crate::support::Workers;

// The pool holds this many for each slot, so that no call can use up another's.
const MEMORIES: u32 = 4;
const TABLES: u32 = 16;
const CORE_INSTANCES: u32 = 256;
const TABLE_ELEMENTS: usize = 200_000;
/// Memory that is cleared and kept for a slot's next call, as that is cheaper than page faults.
const KEEP_RESIDENT: usize = 1 << 20;
/// Room for the host's own frames, below the guest's.
const HOST_STACK: usize = 1 << 20;

pub(crate) struct Runtime {
    /// Made when it is first needed, so that listing tools does not pay for it.
    engine: OnceLock<Result<LinkedEngine, String>>,
    pub(super) limits: Limits,
    slots: Arc<Semaphore>,
    queue: Semaphore,
    pub(super) cache: CodeCache,
    pub(super) workers: Workers,
}

pub(super) struct LinkedEngine {
    pub engine: Engine,
    pub linker: Linker<CallState>,
    pub ticker: Ticker,
    /// For an engine that makes the same code, but has no pool.
    compiling: Config,
}

impl Runtime {
    pub fn new(limits: &Limits, cache: PathBuf, workers: Workers) -> Self {
        Self {
            engine: OnceLock::new(),
            limits: limits.clone(),
            slots: Arc::new(Semaphore::new(limits.calls)),
            queue: Semaphore::new(limits.queue.min(Semaphore::MAX_PERMITS)),
            cache: CodeCache::new(cache),
            workers,
        }
    }

    pub(super) fn engine(&self) -> Result<&LinkedEngine, String> {
        let start =
            || LinkedEngine::new(&self.limits).map_err(|e| format!("cannot start wasmtime: {e:#}"));
        self.engine.get_or_init(start).as_ref().map_err(String::clone)
    }

    /// Waits for a slot, if the queue has room.
    pub(super) async fn slot(&self) -> Result<OwnedSemaphorePermit, String> {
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

impl LinkedEngine {
    fn new(limits: &Limits) -> wasmtime::Result<Self> {
        let (engine, compiling) = match Engine::new(&pooled(limits)) {
            Ok(engine) => (engine, common(limits)),
            Err(error) => {
                tracing::info!("running without the instance pool, which is slower: {error:#}");
                (Engine::new(&compact(limits))?, compact(limits))
            }
        };
        let mut linker = Linker::new(&engine);
        linker.allow_shadowing(true);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        super::sockets::link(&mut linker)?;
        super::filesystem::link(&mut linker)?;
        super::http::link(&mut linker)?;
        super::config::link(&mut linker)?;
        super::answer::link(&mut linker)?;
        super::system::link(&mut linker)?;
        Ok(Self { ticker: Ticker::start(&engine)?, engine, linker, compiling })
    }

    /// Uses an engine of its own, since one keeps its compiler's buffers for as long as it lives.
    pub fn compile(&self, component: &[u8]) -> wasmtime::Result<Vec<u8>> {
        Engine::new(&self.compiling)?.precompile_component(component)
    }
}

fn common(limits: &Limits) -> Config {
    let stack = limits.stack as usize;
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(stack).async_stack_size(stack + HOST_STACK);
    // Both only serve debuggers, and make up much of a compiled file.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    config
}

fn pooled(limits: &Limits) -> Config {
    let slots = limits.calls as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_memories(slots * MEMORIES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_tables(slots * TABLES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .table_elements(TABLE_ELEMENTS)
        .total_core_instances(slots * CORE_INSTANCES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_component_instance_size(16 << 20)
        .max_core_instance_size(8 << 20)
        .max_unused_warm_slots(slots.min(8))
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    let mut config = common(limits);
    config.allocation_strategy(pool);
    config
}

/// For a process whose address space is limited: bounds checks in place of reserved memory.
fn compact(limits: &Limits) -> Config {
    let mut config = common(limits);
    config
        .memory_reservation(0)
        .memory_guard_size(64 << 10)
        .memory_reservation_for_growth(16 << 20);
    config
}
