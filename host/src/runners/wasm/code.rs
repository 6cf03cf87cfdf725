//! A component's way from its bytes to something that can be instantiated.
//!
//! A bundled plugin's first calls run on quickly compiled code, until the optimised code is ready.
//! Other plugins wait for that: Winch has had less scrutiny than Cranelift, so it gets no stranger's code.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::compile::{Compilation, Priority};
use super::engine::Tier;
use super::instance::InstanceMaker;
use super::{Binary, Runtime, Source};
use crate::tool::{Progress, Reporter};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
/// A client's first calls usually follow its list at once, and should have the machine to themselves.
const BACKGROUND_DELAY: Duration = Duration::from_millis(300);

type Linked = Result<Arc<InstanceMaker>, String>;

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
    /// Dropped once its optimised code is linked.
    binary: Mutex<Option<Binary>>,
    linking: Mutex<Option<Shared<BoxFuture<'static, Linked>>>>,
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
        let report = |turn: u32, message: String| {
            let (done, message) = (f64::from(turn) * 1e-6, Some(message));
            reporter.inspect(|it| it.progress(Progress { done, total: None, message }));
        };
        let mut turn = 0;
        loop {
            turn += 1;
            match tokio::time::timeout(PROGRESS_INTERVAL, linking.clone()).await {
                Ok(Ok(linked)) if turn > 1 => {
                    report(turn, format!("Compiled `{}`.", self.plugin));
                    return Ok(linked);
                }
                Ok(linked) => return linked,
                Err(_) => {
                    report(turn, format!("Compiling `{}`, which happens only once.", self.plugin))
                }
            }
        }
    }

    fn start_linking(self: &Arc<Self>) -> Shared<BoxFuture<'static, Linked>> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let code = self.clone();
        spawn(move || {
            let linked = code.link();
            drop(code);
            drop(sender.send(linked));
        });
        receiver
            .map(|sent| sent.unwrap_or_else(|_| Err("the compiler failed".into())))
            .boxed()
            .shared()
    }

    fn compilation(&self) -> Result<Compilation, String> {
        Ok(Compilation {
            runtime: self.runtime.clone(),
            plugin: self.plugin.clone(),
            digest: self.source.code_digest.clone(),
            binary: self.shared.binary.lock().clone().ok_or("it is already linked")?,
        })
    }

    fn link(&self) -> Linked {
        let _awaited = AWAITED.read_recursive();
        let compilation = self.compilation()?;
        if compilation.binary.is_bundled() && !compilation.is_optimised() {
            match compilation.link(Tier::Quick, Priority::Normal) {
                Ok(quick) => {
                    let shared = Arc::downgrade(&self.shared);
                    in_background(move || _ = optimise(&shared, &compilation));
                    return Ok(quick);
                }
                Err(why) => tracing::debug!("`{}` has no quick code: {why}", self.plugin),
            }
        }
        let linked = compilation.link(Tier::Optimised, Priority::Normal);
        linked.inspect(|_| *self.shared.binary.lock() = None)
    }
}

/// Has the next calls use optimised code. Those that run meanwhile keep the quick code.
fn optimise(code: &Weak<SharedCode>, compilation: &Compilation) -> Option<()> {
    let _turn = background_turn();
    code.upgrade()?;
    let linked = compilation.link(Tier::Optimised, Priority::Background).ok()?;
    *code.upgrade()?.linking.lock() = Some(std::future::ready(Ok(linked)).boxed().shared());
    tracing::debug!("`{}` now runs on optimised code", compilation.plugin);
    Some(())
}

/// Compiles into the cache, one after another and the smallest first.
pub(crate) fn warm_up<'a>(all: impl Iterator<Item = &'a Arc<PluginCode>>) {
    let mut waiting: Vec<_> = all.collect();
    waiting.sort_by_key(|code| code.shared.binary.lock().as_ref().map(Binary::size));
    let waiting: Vec<_> = waiting.into_iter().map(Arc::downgrade).collect();
    in_background(move || {
        for code in waiting {
            let turn = background_turn();
            let unused = code.upgrade().filter(|code| code.shared.linking.lock().is_none());
            if let Some(Ok(compilation)) = unused.map(|code| code.compilation()) {
                compilation.fill_cache();
            }
            // A plugin that is in use goes next.
            MutexGuard::unlock_fair(turn);
        }
    });
}

/// Read while a call waits for code.
static AWAITED: RwLock<()> = RwLock::new(());

/// One at a time, as each takes hundreds of megabytes. None starts while a call waits for code:
/// even at a low priority it would slow that by a seventh.
fn background_turn() -> MutexGuard<'static, ()> {
    static BACKGROUND_COMPILER: Mutex<()> = Mutex::new(());
    let turn = BACKGROUND_COMPILER.lock();
    drop(AWAITED.write());
    turn
}

fn in_background(work: impl FnOnce() + Send + 'static) {
    spawn(move || {
        std::thread::sleep(BACKGROUND_DELAY);
        work();
    });
}

fn spawn(work: impl FnOnce() + Send + 'static) {
    let _ = std::thread::Builder::new().name("toolyard-load".into()).spawn(work);
}
