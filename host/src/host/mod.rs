//! The host: its settings, its live set of tools, and the scopes through which agents see them.

mod builder;
pub(crate) mod config;
pub(crate) mod distribution;
mod native_call;
mod native_tool;
pub(crate) mod plugin;
mod recovery;
mod registry;
mod scope;
pub(crate) mod settings;
pub(crate) mod skills;
mod state;
#[cfg(feature = "mcp")]
mod upstreams;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;

pub use self::builder::HostBuilder;
pub use self::native_call::NativeCall;
pub use self::native_tool::NativeTool;
pub use self::plugin::Plugin;
use self::plugin::Plugins;
pub use self::scope::{Scope, ScopeBuilder, ToolChanges};
use self::settings::Profile;
use self::state::HostState;
#[cfg(feature = "mcp")]
pub use self::upstreams::McpServer;
use crate::call::{Call, LogEntry};
use crate::policy::Entitlement;
use crate::support::{Error, Workers};
use crate::tool::{Origin, ToolList};

/// Holds every tool and runs their calls. Cheap to clone.
///
/// It needs a Tokio runtime with I/O and time enabled. Guests run on threads of the host's own.
#[derive(Clone)]
pub struct Host {
    root: Scope,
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
        let profiles = self.profiles();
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
        self.state().registry.add(vec![tool.into_tool()?])
    }

    /// Adds a native tool, in the place of the one of that name. Running calls finish on the old one.
    pub fn replace(&self, tool: NativeTool) -> Result<(), Error> {
        let tool = tool.into_tool()?;
        self.state().registry.replace(&tool.origin.clone(), vec![tool])
    }

    /// Removes a native tool. False if there is none of this name.
    pub fn unregister(&self, name: &str) -> bool {
        self.state().registry.remove(&Origin::Native(name.to_owned()))
    }

    /// Loads a plugin. Fails, changing nothing, if it is broken, or its name or a tool's is taken.
    pub async fn add_plugin(&self, plugin: Plugin) -> Result<(), Error> {
        let (state, Plugin { name, settings }) = (self.state().clone(), plugin);
        Workers.drive(async move { Plugins::add(&state, name, settings).await }).await?
    }

    /// Loads a plugin in the place of the one of that name, which stays if the new one is broken.
    /// Running calls finish on the old one.
    pub async fn replace_plugin(&self, plugin: Plugin) -> Result<(), Error> {
        let (state, Plugin { name, settings }) = (self.state().clone(), plugin);
        Workers.drive(async move { Plugins::replace(&state, name, settings).await }).await?
    }

    /// Removes a plugin and its tools. False if there is none of this name.
    pub fn remove_plugin(&self, name: &str) -> bool {
        Plugins::remove(self.state(), name)
    }

    /// Compiles, in the background and at low priority, the plugins that are not in the cache.
    /// Without this, each is compiled when it is first called.
    pub fn warm_up(&self) {
        self.root.warm_up();
    }

    /// Waits until every upstream server has connected or failed, but no more than a few seconds.
    pub async fn settled(&self) {
        self.root.settled().await;
    }

    /// What was skipped or looks wrong so far. Each is also a `tracing` warning.
    pub fn warnings(&self) -> Vec<String> {
        self.state().warnings.all()
    }

    /// The last `limit` calls in this workspace, from any process, newest first.
    pub async fn log(&self, limit: usize) -> Result<Vec<LogEntry>, Error> {
        self.state().calls.log(limit).await
    }

    /// Cancels every call, waits for commits that have begun, stops the upstream servers and removes
    /// every tool.
    pub async fn shutdown(&self) {
        // First, so that no call starts meanwhile.
        self.state().has_shut_down.store(true, Ordering::SeqCst);
        self.state().plugins.clear();
        self.state().registry.clear();
        self.root.cancel_all();
        self.root.idle().await;
        #[cfg(feature = "mcp")]
        if let Some(upstreams) = self.state().upstreams.get() {
            upstreams.shutdown().await;
            self.state().registry.clear();
        }
    }

    pub(crate) fn profiles(&self) -> &BTreeMap<String, Profile> {
        &self.state().settings.profiles
    }

    /// The needs and grants of each plugin that has a tool among `tools`.
    pub(crate) fn entitlements(&self, tools: &ToolList) -> Vec<Entitlement> {
        let plugins = self.state().plugins.all().into_iter();
        let listed = plugins.filter(|plugin| tools.iter().any(|tool| tool.origin == plugin.origin));
        listed.map(|plugin| plugin.entitlement.clone()).collect()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_plugin(&self, name: &str) -> bool {
        let is_it = |origin: &_| matches!(origin, crate::tool::Origin::Plugin(own) if own == name);
        self.state().plugins.all().iter().any(|plugin| is_it(&plugin.origin))
    }

    fn state(&self) -> &Arc<HostState> {
        self.root.state()
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("workspace", &self.root.workspace()).finish_non_exhaustive()
    }
}
