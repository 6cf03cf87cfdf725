//! What a host and all of its scopes have in common. Nothing outside `host` sees it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::plugin::Plugins;
use super::registry::Registry;
use super::settings::Settings;
use crate::call::CallServices;
use crate::policy::SecretStore;
use crate::runners::wasm::Runtime;
use crate::support::Home;

const MOST_WARNINGS: usize = 256;

pub(super) struct HostState {
    /// Its folders are absolute and real.
    pub settings: Settings,
    pub home: Home,
    pub calls: CallServices,
    pub registry: Registry,
    pub runtime: Arc<Runtime>,
    pub plugins: Plugins,
    #[cfg(feature = "mcp")]
    pub upstreams: std::sync::OnceLock<super::upstreams::Upstreams>,
    pub warnings: Arc<Warnings>,
    pub has_shut_down: AtomicBool,
}

impl HostState {
    pub fn new(settings: Settings, home: Home, calls: CallServices) -> Self {
        let runtime = Runtime::new(&settings.limits, home.cache.clone(), calls.workers.clone());
        Self {
            registry: Registry::new(settings.tools.clone()),
            runtime: Arc::new(runtime),
            plugins: Plugins::default(),
            #[cfg(feature = "mcp")]
            upstreams: Default::default(),
            warnings: Arc::new(Warnings { secrets: calls.secrets.clone(), kept: Mutex::default() }),
            has_shut_down: AtomicBool::new(false),
            settings,
            home,
            calls,
        }
    }

    pub fn warn(&self, message: String) {
        self.warnings.add(message);
    }

    /// Runs `check` once the upstream servers have had their moment to connect.
    pub fn when_settled(self: &Arc<Self>, check: impl FnOnce(&Self) + Send + 'static) {
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if self.has_upstreams() => {
                let state = self.clone();
                runtime.spawn(async move {
                    state.settled().await;
                    check(&state);
                });
            }
            _ => check(self),
        }
    }

    fn has_upstreams(&self) -> bool {
        #[cfg(feature = "mcp")]
        return self.upstreams.get().is_some();
        #[cfg(not(feature = "mcp"))]
        false
    }

    pub async fn settled(&self) {
        #[cfg(feature = "mcp")]
        if let Some(upstreams) = self.upstreams.get() {
            upstreams.settled().await;
        }
    }
}

/// What was skipped or looks wrong.
pub(super) struct Warnings {
    secrets: Arc<SecretStore>,
    kept: Mutex<Vec<String>>,
}

impl Warnings {
    pub fn add(&self, mut message: String) {
        self.secrets.redactor().text(&mut message);
        tracing::warn!("{message}");
        let mut kept = self.kept.lock();
        if kept.len() < MOST_WARNINGS && !kept.contains(&message) {
            kept.push(message);
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.kept.lock().clone()
    }
}
