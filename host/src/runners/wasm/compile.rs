//! Getting one component's native code: from the cache, from the package, or from a compiler.

use std::io::{self, Read};
use std::sync::Arc;

use wasmtime::component::Component;

use super::cache::CacheEntry;
use super::engine::{LinkedEngine, Tier};
use super::instance::InstanceMaker;
use super::{Binary, Runtime, precompiled};

pub(super) struct Compilation {
    pub runtime: Arc<Runtime>,
    pub plugin: String,
    /// That of its code.
    pub digest: String,
    pub binary: Binary,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Priority {
    Normal,
    Background,
}

impl Compilation {
    /// Whether its optimised code can be had without compiling.
    pub fn is_optimised(&self) -> bool {
        self.runtime.engine(Tier::Optimised).is_ok_and(|engine| {
            self.entry(engine).is_ok_and(|entry| entry.exists())
                || precompiled::has(&engine.engine, &self.digest)
        })
    }

    pub fn link(&self, tier: Tier, priority: Priority) -> Result<Arc<InstanceMaker>, String> {
        let engine = self.runtime.engine(tier)?;
        let linked = engine.linker.instantiate_pre(&self.component(engine, priority)?);
        let linked = linked.map_err(|error| {
            format!("it needs an import that toolyard does not offer: {error:#}")
        })?;
        Ok(Arc::new(InstanceMaker::new(engine.clone(), linked, self.binary.has_start_function())))
    }

    /// Keeps nothing in memory. A call will meet any error again, and report it.
    pub fn fill_cache(&self) -> Option<()> {
        let engine = self.runtime.engine(Tier::Optimised).ok()?;
        let entry = self.entry(engine).ok().filter(|entry| !entry.exists())?;
        let _lock = entry.lock();
        if !entry.exists() && !self.unpack(engine, &entry) {
            let _ = self.compile(engine, Some(&entry), Priority::Background);
            release_memory();
        }
        Some(())
    }

    fn entry<'a>(&self, engine: &'a LinkedEngine) -> io::Result<CacheEntry<'a>> {
        self.runtime.cache.entry(engine, &self.digest)
    }

    #[allow(unsafe_code)]
    fn component(&self, engine: &LinkedEngine, priority: Priority) -> Result<Component, String> {
        let entry = self.entry(engine);
        let entry =
            entry.inspect_err(|error| tracing::warn!("compiled code is not cached: {error}")).ok();
        let cached = || entry.as_ref().and_then(CacheEntry::load);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let _lock = entry.as_ref().map(CacheEntry::lock);
        let unpacked = || entry.as_ref().filter(|entry| self.unpack(engine, entry))?.load();
        if let Some(component) = cached().or_else(unpacked) {
            return Ok(component);
        }
        let code = match self.shipped(engine) {
            Some(code) => code,
            None => self.compile(engine, entry.as_ref(), priority)?,
        };
        // A mapped file takes no memory until it is used.
        let component = match cached() {
            Some(component) => Ok(component),
            // SAFETY: wasmtime has made these bytes, just now or when the package was built.
            None => unsafe { Component::deserialize(&engine.engine, &code) },
        };
        drop(code);
        release_memory();
        component.map_err(|error| format!("{error:#}"))
    }

    /// Whether the package has its code, and that is now in the cache.
    fn unpack(&self, engine: &LinkedEngine, entry: &CacheEntry) -> bool {
        precompiled::open(&engine.engine, &self.digest).is_some_and(|it| self.store(entry, it))
    }

    fn store(&self, entry: &CacheEntry, code: impl Read) -> bool {
        let stored = entry.store(code).inspect_err(|error| {
            tracing::warn!("cannot cache the compiled code of `{}`: {error}", self.plugin);
        });
        stored.is_ok()
    }

    /// For a cache that cannot be written.
    fn shipped(&self, engine: &LinkedEngine) -> Option<Vec<u8>> {
        let mut code = Vec::new();
        precompiled::open(&engine.engine, &self.digest)?.read_to_end(&mut code).ok()?;
        Some(code)
    }

    fn compile(
        &self,
        engine: &LinkedEngine,
        entry: Option<&CacheEntry>,
        priority: Priority,
    ) -> Result<Vec<u8>, String> {
        let _span = tracing::debug_span!("compile", plugin = self.plugin).entered();
        let bytes = self.binary.bytes()?;
        // A pool of its own, whose threads end with the work and leave the embedder's alone.
        let threads = rayon::ThreadPoolBuilder::new()
            .thread_name(|_| "toolyard-compile".into())
            .start_handler(move |_| set_priority(priority))
            .build()
            .map_err(|error| format!("cannot start the compiler: {error}"))?;
        let code = threads.install(|| engine.compile(&super::command::as_component(bytes)?));
        let code = code.map_err(|error| format!("it does not compile: {error:#}"))?;
        if let Some(entry) = entry {
            self.store(entry, &code[..]);
        }
        Ok(code)
    }
}

/// Only Linux has a niceness for each thread.
fn set_priority(priority: Priority) {
    let niceness = if priority == Priority::Background { 10 } else { 0 };
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(niceness);
    let _ = niceness;
}

/// The compiler frees hundreds of megabytes, which glibc would keep.
#[allow(unsafe_code)]
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
