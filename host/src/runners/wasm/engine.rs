//! The engine, which the hosts of a process share together with the code that it has loaded.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, OptLevel, PoolingAllocationConfig, Strategy};

use super::CallState;
use super::code::SharedCode;
use super::ticker::Ticker;
use crate::policy::Limits;
use crate::support::program;

/// Guests at once in all of a program's hosts, so that a few busy ones do not hold up the rest.
const SHARED_SLOTS: usize = 256;
// The pool holds this many for each slot, so that no call can use up another's.
const MEMORIES: u32 = 4;
const TABLES: u32 = 16;
const CORE_INSTANCES: u32 = 256;
const TABLE_ELEMENTS: usize = 200_000;
/// Memory that is cleared and kept for a slot's next call, as that is cheaper than page faults.
const KEEP_RESIDENT: usize = 1 << 20;
/// The same, where the kernel says which pages were written, so that only those are cleared.
const KEEP_WRITTEN: usize = 16 << 20;
/// Instances that wait for a call, which the pool holds besides.
const MADE_AHEAD: usize = 8;
/// Winch's frames are larger, and a guest should get as deep with them.
const QUICK_STACK_FACTOR: u64 = 4;
/// Room for the host's own frames, below the guest's.
const HOST_STACK: usize = 1 << 20;

pub(super) struct SharedEngine {
    size: EngineSize,
    /// One for each tier, made when it is first needed, so that listing tools does not pay for it.
    linked: [OnceLock<Result<Arc<LinkedEngine>, String>>; 2],
    /// The pool's.
    pub slots: Arc<Semaphore>,
    /// By the digest of the component's code.
    pub code: WhileUsed<String, SharedCode>,
}

/// The limits that are built into an engine. Hosts that agree on them share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EngineSize {
    stack: u64,
    slots: usize,
}

/// Which compiler makes the code. Each needs an engine of its own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tier {
    /// Winch, which takes a fraction of the time, and makes slower code.
    Quick,
    /// Cranelift.
    Optimised,
}

/// Values that are shared for as long as someone holds them.
pub(super) struct WhileUsed<K, V>(Mutex<HashMap<K, Weak<V>>>);

pub(super) struct LinkedEngine {
    pub engine: Engine,
    pub linker: Linker<CallState>,
    pub ticker: Ticker,
    pub tier: Tier,
    /// For instances that are made ahead of their call. There are some only where there is a pool.
    pub places_ahead: Arc<Semaphore>,
    /// For an engine that makes the same code, but has no pool.
    compiling: Config,
}

impl SharedEngine {
    pub fn with(limits: &Limits) -> Arc<Self> {
        static ENGINES: LazyLock<WhileUsed<EngineSize, SharedEngine>> =
            LazyLock::new(WhileUsed::new);
        let least = if program::is_command() { 0 } else { SHARED_SLOTS };
        let size = EngineSize { stack: limits.stack, slots: limits.calls.max(least) };
        ENGINES.get_or_make(size, || Self {
            size,
            linked: Default::default(),
            slots: Arc::new(Semaphore::new(size.slots)),
            code: WhileUsed::new(),
        })
    }

    pub fn linked(&self, tier: Tier) -> Result<&Arc<LinkedEngine>, String> {
        let start = || {
            let started = match tier {
                Tier::Quick => LinkedEngine::quick(self.size),
                Tier::Optimised => LinkedEngine::optimised(self.size),
            };
            started.map(Arc::new).map_err(|error| format!("cannot start wasmtime: {error:#}"))
        };
        self.linked[tier as usize].get_or_init(start).as_ref().map_err(String::clone)
    }
}

impl<K: Eq + Hash, V> WhileUsed<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut all = self.0.lock();
        all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let value = Arc::new(make());
            all.retain(|_, other| other.strong_count() > 0);
            all.insert(key, Arc::downgrade(&value));
            value
        })
    }
}

impl LinkedEngine {
    fn optimised(size: EngineSize) -> wasmtime::Result<Self> {
        // Windows would charge all of the pool's tables to the process at once.
        if !cfg!(windows) && !is_reserving_slow() {
            match Engine::new(&pooled(size)) {
                Ok(engine) => return Self::new(engine, common(size), Tier::Optimised, MADE_AHEAD),
                Err(error) => {
                    tracing::info!("running without the instance pool, which is slower: {error:#}");
                }
            }
        }
        Self::new(Engine::new(&unpooled(size))?, unpooled(size), Tier::Optimised, 0)
    }

    /// It serves only a few calls, and so has no pool.
    fn quick(size: EngineSize) -> wasmtime::Result<Self> {
        let size = EngineSize { stack: size.stack.saturating_mul(QUICK_STACK_FACTOR), ..size };
        let mut config = unpooled(size);
        // Cranelift still makes the way into each function that is in a table.
        config.strategy(Strategy::Winch).cranelift_opt_level(OptLevel::None);
        Self::new(Engine::new(&config)?, config, Tier::Quick, 0)
    }

    fn new(engine: Engine, compiling: Config, tier: Tier, ahead: usize) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(&engine);
        linker.allow_shadowing(true);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        super::sockets::link(&mut linker)?;
        super::filesystem::link(&mut linker)?;
        super::http::link(&mut linker)?;
        super::config::link(&mut linker)?;
        super::answer::link(&mut linker)?;
        super::interpreted::link(&mut linker)?;
        super::system::link(&mut linker)?;
        let (ticker, places_ahead) = (Ticker::start(&engine)?, Arc::new(Semaphore::new(ahead)));
        Ok(Self { engine, linker, ticker, tier, places_ahead, compiling })
    }

    /// Uses an engine of its own, since one keeps its compiler's buffers for as long as it lives.
    pub fn compile(&self, component: &[u8]) -> wasmtime::Result<Vec<u8>> {
        Engine::new(&self.compiling)?.precompile_component(component)
    }
}

fn common(size: EngineSize) -> Config {
    let stack = size.stack as usize;
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(stack).async_stack_size(stack + HOST_STACK);
    // These only serve debuggers, and make up much of a compiled file.
    config.generate_address_map(false).debug_symbols(false).native_unwind_info(cfg!(windows));
    config
}

/// Makes code that the usual engine runs on nearly any processor of this kind.
#[allow(unsafe_code)]
pub(super) fn compiling_for_any_machine() -> wasmtime::Result<Config> {
    const X86_64_V2: &str = "sse3 ssse3 cmpxchg16b sse41 sse42 popcnt";
    let system = match std::env::consts::OS {
        "macos" => "apple-darwin",
        "windows" => "pc-windows",
        _ => "unknown-linux",
    };
    let mut config = common(EngineSize { stack: Limits::default().stack, slots: 0 });
    // Naming a target turns off what this processor happens to have.
    config.target(&format!("{}-{system}", std::env::consts::ARCH))?;
    for feature in X86_64_V2.split(' ').filter(|_| cfg!(target_arch = "x86_64")) {
        // SAFETY: wasmtime refuses to load code that needs what the processor lacks.
        unsafe { config.cranelift_flag_enable(&format!("has_{feature}")) };
    }
    Ok(config)
}

fn pooled(size: EngineSize) -> Config {
    let slots = (size.slots + MADE_AHEAD) as u32;
    let knows_written = PoolingAllocationConfig::is_pagemap_scan_available();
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
        .linear_memory_keep_resident(if knows_written { KEEP_WRITTEN } else { KEEP_RESIDENT })
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    let mut config = common(size);
    config.allocation_strategy(pool);
    config
}

/// An emulator such as qemu keeps a record for each reserved page, and would take many seconds
/// over the pool's hundreds of gigabytes. The kernel takes microseconds.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[allow(unsafe_code)]
fn is_reserving_slow() -> bool {
    use rustix::time::{ClockId, clock_gettime};
    const SAMPLE: usize = 4 << 30;
    // Not the time of day, which also passes while a busy machine runs other threads.
    let spent = || std::time::Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    (0..2).all(|_| {
        let (before, flags) =
            (spent().unwrap_or_default(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it makes a mapping where there was none, and removes only that.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), SAMPLE, libc::PROT_NONE, flags, -1, 0);
            if start != libc::MAP_FAILED {
                libc::munmap(start, SAMPLE);
            }
        }
        spent().unwrap_or_default().saturating_sub(before).as_millis() >= 5
    })
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn is_reserving_slow() -> bool {
    false
}

fn has_little_address_space() -> bool {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current.is_some();
    #[cfg(not(unix))]
    false
}

/// A process whose address space is limited gets bounds checks in place of reserved memory.
fn unpooled(size: EngineSize) -> Config {
    let mut config = common(size);
    if has_little_address_space() {
        config
            .memory_reservation(0)
            .memory_guard_size(64 << 10)
            .memory_reservation_for_growth(16 << 20);
    }
    config
}
