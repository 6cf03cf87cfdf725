//! A component's way from its bytes to something that can be instantiated.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use toolyard_files::readable_size;
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre};

use super::cache::CacheEntry;
use super::engine::LinkedEngine;
use super::{CallState, Runtime, Source, precompiled};
use crate::tool::{Progress, Reporter};

const MOST_CODE: u64 = 64 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
/// A client's first calls usually follow its list at once, and should have the machine to themselves.
const WARM_UP_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub(crate) enum Binary {
    Plain(Arc<[u8]>),
    #[cfg(feature = "bundled")]
    Xz(&'static [u8]),
}

type Linked = Result<InstancePre<CallState>, String>;

/// A component, as one host knows it.
pub(crate) struct PluginCode {
    pub(super) runtime: Arc<Runtime>,
    pub(super) plugin: String,
    pub(super) digest: String,
    pub(super) source: Source,
    shared: Arc<SharedCode>,
}

/// What all the hosts that have loaded one component share.
pub(super) struct SharedCode {
    /// Dropped once it is linked.
    binary: Mutex<Option<Binary>>,
    linking: Mutex<Option<Shared<BoxFuture<'static, Linked>>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Priority {
    Normal,
    Background,
}

impl PluginCode {
    pub fn new(
        runtime: Arc<Runtime>,
        plugin: &str,
        digest: String,
        source: Source,
        binary: Binary,
    ) -> Self {
        let unlinked =
            || SharedCode { binary: Mutex::new(Some(binary)), linking: Mutex::default() };
        let shared = runtime.shared.code.get_or_make(source.code_digest.clone(), unlinked);
        Self { runtime, plugin: plugin.to_owned(), digest, source, shared }
    }

    /// Compiles and links it now, to find out whether it can run.
    pub async fn check(self: &Arc<Self>) -> Result<(), String> {
        self.linked(None).await.map(drop)
    }

    /// The work goes on if the caller leaves, for the next one.
    pub(super) async fn linked(self: &Arc<Self>, reporter: Option<&Reporter>) -> Linked {
        let linking = {
            let mut latest = self.shared.linking.lock();
            match latest.as_ref().and_then(Shared::peek) {
                Some(Ok(linked)) => return Ok(linked.clone()),
                // What failed may have been the disk or the memory, so it is tried again.
                Some(Err(_)) => *latest = None,
                None => {}
            }
            latest.get_or_insert_with(|| self.start_linking()).clone()
        };
        // Below 1, so that the tool's own reports go on from here.
        let mut done = 0.0;
        loop {
            if let Ok(linked) = tokio::time::timeout(PROGRESS_INTERVAL, linking.clone()).await {
                return linked;
            }
            done += 1e-6;
            let message = Some(format!("Compiling `{}`, which happens only once.", self.plugin));
            reporter.inspect(|it| it.progress(Progress { done, total: None, message }));
        }
    }

    fn start_linking(self: &Arc<Self>) -> Shared<BoxFuture<'static, Linked>> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let code = self.clone();
        let _ = spawn(move || {
            let linked = code.link();
            drop(code);
            drop(sender.send(linked));
        });
        receiver
            .map(|sent| sent.unwrap_or_else(|_| Err("the compiler failed".into())))
            .boxed()
            .shared()
    }

    fn link(&self) -> Linked {
        let LinkedEngine { engine, linker, .. } = self.runtime.engine()?;
        let component = self.component(engine)?;
        let linked = linker.instantiate_pre(&component);
        linked
            .inspect(|_| *self.shared.binary.lock() = None)
            .map_err(|error| format!("it needs an import that toolyard does not offer: {error:#}"))
    }

    #[allow(unsafe_code)]
    fn component(&self, engine: &Engine) -> Result<Component, String> {
        if let Some(component) = precompiled::load(engine, &self.digest) {
            return Ok(component);
        }
        let entry = self.runtime.cache.entry(engine, &self.source.code_digest);
        let entry =
            entry.inspect_err(|error| tracing::warn!("compiled code is not cached: {error}")).ok();
        let cached = || entry.as_ref().and_then(CacheEntry::load);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let _lock = entry.as_ref().map(CacheEntry::lock);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let code = self.compile(entry.as_ref(), Priority::Normal)?;
        // A mapped file takes no memory until it is used.
        let component = match cached() {
            Some(component) => Ok(component),
            // SAFETY: this engine has just made these bytes.
            None => unsafe { Component::deserialize(engine, &code) },
        };
        drop(code);
        release_memory();
        component.map_err(|error| format!("{error:#}"))
    }

    /// Fills the cache, and keeps nothing in memory.
    fn precompile(&self) -> Option<()> {
        let engine = &self.runtime.engine().ok()?.engine;
        let entry = self
            .runtime
            .cache
            .entry(engine, &self.source.code_digest)
            .ok()
            .filter(|entry| !entry.exists())?;
        let _lock = entry.lock();
        if !entry.exists() && precompiled::load(engine, &self.digest).is_none() {
            // A call will meet the same error, and report it.
            let _ = self.compile(Some(&entry), Priority::Background);
            release_memory();
        }
        Some(())
    }

    fn compile(&self, entry: Option<&CacheEntry>, priority: Priority) -> Result<Vec<u8>, String> {
        let _span = tracing::debug_span!("compile", plugin = self.plugin).entered();
        let binary = self.shared.binary.lock().clone().ok_or("it is already linked")?;
        // A pool of its own, whose threads end with the work and leave the embedder's alone.
        let threads = rayon::ThreadPoolBuilder::new()
            .thread_name(|_| "toolyard-compile".into())
            .start_handler(move |_| set_priority(priority))
            .build()
            .map_err(|error| format!("cannot start the compiler: {error}"))?;
        let engine = self.runtime.engine()?;
        let code =
            threads.install(|| engine.compile(&super::command::as_component(binary.bytes()?)?));
        let code = code.map_err(|error| format!("it does not compile: {error:#}"))?;
        if let Some(Err(error)) = entry.map(|entry| entry.store(&code)) {
            tracing::warn!("cannot cache the compiled code of `{}`: {error}", self.plugin);
        }
        Ok(code)
    }
}

impl Binary {
    /// Refuses more code than compiles in reasonable time and memory.
    pub fn checked(bytes: Arc<[u8]>) -> Result<Self, String> {
        let payloads = wasmparser::Parser::new(0).parse_all(&bytes).map_while(Result::ok);
        let sections = payloads.filter_map(|payload| match payload {
            wasmparser::Payload::CodeSectionStart { size, .. } => Some(u64::from(size)),
            _ => None,
        });
        match sections.sum() {
            ..=MOST_CODE => Ok(Self::Plain(bytes)),
            code => Err(format!(
                "it has {} of code, and a plugin may have {}",
                readable_size(code),
                readable_size(MOST_CODE)
            )),
        }
    }

    pub(super) fn bytes(&self) -> std::io::Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Plain(bytes) => Cow::Borrowed(bytes),
            #[cfg(feature = "bundled")]
            Self::Xz(compressed) => Cow::Owned(liblzma::decode_all(*compressed)?),
        })
    }

    fn size(&self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            #[cfg(feature = "bundled")]
            Self::Xz(compressed) => compressed.len(),
        }
    }
}

/// Compiles into the cache, one after another and the smallest first.
pub(crate) fn warm_up<'a>(all: impl Iterator<Item = &'a Arc<PluginCode>>) {
    let mut waiting: Vec<_> = all.collect();
    waiting.sort_by_key(|code| code.shared.binary.lock().as_ref().map(Binary::size));
    let waiting: Vec<_> = waiting.into_iter().map(Arc::downgrade).collect();
    let _ = spawn(move || {
        std::thread::sleep(WARM_UP_DELAY);
        for code in waiting.iter().filter_map(std::sync::Weak::upgrade) {
            if code.shared.linking.lock().is_none() {
                code.precompile();
            }
        }
    });
}

fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name("toolyard-load".into()).spawn(work).map(drop)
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
