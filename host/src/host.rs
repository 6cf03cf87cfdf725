//! The host: one registry, one workspace and one runtime, shared by every scope.

use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use serde_json::Value;

use crate::audit::AuditLog;
use crate::home::Home;
use crate::net::Redactor;
use crate::plugin::Plugins;
use crate::registry::Registry;
use crate::settings::Settings;
use crate::skills::Skill;
use crate::tool::Origin;
use crate::wasm::Runtime;
use crate::workers::Workers;
use crate::workspace::Workspace;
use crate::{
    Call, Error, HostBuilder, LogEntry, NativeTool, Plugin, Scope, ScopeBuilder, Secret, ToolList,
};

const MOST_WARNINGS: usize = 256;

/// Holds every tool and runs their calls. Cheap to clone.
///
/// It needs a Tokio runtime with I/O and time enabled. Guests run on threads of the host's own.
#[derive(Clone)]
pub struct Host {
    pub(crate) root: Scope,
}

/// What the host and all of its scopes have in common.
pub(crate) struct Shared {
    /// Its folders are absolute and real.
    pub settings: Settings,
    pub home: Home,
    pub workspace: Workspace,
    pub registry: Registry,
    pub runtime: Arc<Runtime>,
    pub workers: Workers,
    pub commit_turn: Arc<tokio::sync::Mutex<()>>,
    pub audit: AuditLog,
    pub skills: Arc<[Skill]>,
    pub plugins: Plugins,
    #[cfg(feature = "mcp")]
    pub upstreams: OnceLock<crate::upstream::Upstreams>,
    pub secrets: RwLock<Secrets>,
    pub warnings: Mutex<Vec<String>>,
}

/// Every secret that the host has been given, even by a plugin that is gone.
#[derive(Default)]
pub(crate) struct Secrets {
    all: Vec<Secret>,
    redactor: Redactor,
}

impl Host {
    /// Starts to set up a host. It has no tools and grants nothing until it is told to.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The widest scope, which has every tool.
    pub fn scope(&self) -> Scope {
        self.root.clone()
    }

    /// A new scope with the rules of a profile in the configuration.
    pub fn profile(&self, name: &str) -> Result<Scope, Error> {
        let profiles = &self.shared().settings.profiles;
        let Some(profile) = profiles.get(name) else {
            let known =
                profiles.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            return Err(Error::Config(format!(
                "no profile `{name}`: the configuration has {known}"
            )));
        };
        ScopeBuilder::new(self.scope(), profile.clone()).name(name).build()
    }

    /// Short for `scope().tools()`.
    pub fn tools(&self) -> ToolList {
        self.root.tools()
    }

    /// Short for `scope().call(…)`.
    pub fn call(&self, tool: impl Into<String>, arguments: Value) -> Call {
        self.root.call(tool, arguments)
    }

    /// Adds a native tool. Fails if its name is taken.
    pub fn register(&self, tool: NativeTool) -> Result<(), Error> {
        self.shared().registry.add(vec![tool.into_tool()?])
    }

    /// Adds a native tool, in the place of the one of that name. Running calls finish on the old one.
    pub fn replace(&self, tool: NativeTool) -> Result<(), Error> {
        let tool = tool.into_tool()?;
        self.shared().registry.replace(&tool.origin.clone(), vec![tool])
    }

    /// Removes a native tool. False if there is none of this name.
    pub fn unregister(&self, name: &str) -> bool {
        self.shared().registry.remove(&Origin::Native(name.to_owned()))
    }

    /// Loads a plugin. Fails, changing nothing, if it is broken, or its name or a tool's is taken.
    pub async fn add_plugin(&self, plugin: Plugin) -> Result<(), Error> {
        Plugins::add(self.shared(), plugin.name, plugin.settings).await
    }

    /// Loads a plugin in the place of the one of that name, which stays if the new one is broken.
    /// Running calls finish on the old one.
    pub async fn replace_plugin(&self, plugin: Plugin) -> Result<(), Error> {
        Plugins::replace(self.shared(), plugin.name, plugin.settings).await
    }

    /// Removes a plugin and its tools. False if there is none of this name.
    pub fn remove_plugin(&self, name: &str) -> bool {
        Plugins::remove(self.shared(), name)
    }

    /// Compiles, in the background and at low priority, the plugins that are not in the cache.
    /// Without this, each is compiled when it is first called.
    pub fn warm_up(&self) {
        self.shared().warm_up();
    }

    /// Waits until every upstream server has connected or failed, but no more than a few seconds.
    pub async fn settled(&self) {
        self.shared().settled().await;
    }

    /// What was skipped or looks wrong so far. Each is also a `tracing` warning.
    pub fn warnings(&self) -> Vec<String> {
        self.shared().warnings.lock().clone()
    }

    /// The last `limit` calls in this workspace, from any process, newest first.
    pub async fn log(&self, limit: usize) -> Result<Vec<LogEntry>, Error> {
        let shared = self.shared().clone();
        self.shared().workers.run(move || shared.audit.read(limit)).await?
    }

    /// Cancels every call, waits for commits that have begun, stops the upstream servers and removes
    /// every tool.
    pub async fn shutdown(&self) {
        // First, so that no call starts meanwhile.
        self.shared().plugins.clear();
        self.shared().registry.clear();
        self.root.cancel_all();
        self.root.idle().await;
        #[cfg(feature = "mcp")]
        if let Some(upstreams) = self.shared().upstreams.get() {
            upstreams.shutdown().await;
            self.shared().registry.clear();
        }
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        self.root.shared()
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("workspace", &self.root.workspace()).finish_non_exhaustive()
    }
}

impl Shared {
    pub fn warn(&self, mut message: String) {
        self.redactor().text(&mut message);
        tracing::warn!("{message}");
        let mut warnings = self.warnings.lock();
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    pub fn redactor(&self) -> Redactor {
        self.secrets.read().redactor.clone()
    }

    /// Has these values removed from every answer and log line from now on.
    pub fn keep_secret<'a>(&self, new: impl IntoIterator<Item = &'a Secret>) {
        let mut secrets = self.secrets.write();
        let known = secrets.all.len();
        secrets.all.extend(new.into_iter().cloned());
        if secrets.all.len() > known {
            secrets.redactor = Redactor::new(&secrets.all);
        }
    }

    /// Does its work once, however often it is called.
    pub fn warm_up(&self) {
        self.plugins.warm_up();
    }

    /// Runs `check` once the upstream servers have had their moment to connect.
    pub fn when_settled(self: &Arc<Self>, check: impl FnOnce(&Self) + Send + 'static) {
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if self.has_upstreams() => {
                let shared = self.clone();
                runtime.spawn(async move {
                    shared.settled().await;
                    check(&shared);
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
