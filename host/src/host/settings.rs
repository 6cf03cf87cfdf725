//! Everything that a host is built from, whether it came from code, flags or `toolyard.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use toolyard_wit::{Access, Effect, Stability};

use crate::policy::{Approval, Exec, Grants, Limits};

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub workspace: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// The configuration file that was read.
    pub config_file: Option<PathBuf>,
    pub hide: Vec<String>,
    pub protect: Vec<String>,
    pub expose: Vec<String>,
    /// Further folders for the bundled tools.
    pub dirs: Vec<(PathBuf, Access)>,
    pub skills: Vec<PathBuf>,
    pub mcp_configs: Vec<PathBuf>,
    pub limits: Limits,
    pub bundled: bool,
    /// None if real commands are off.
    pub exec: Option<Exec>,
    pub preliminary: bool,
    pub read_only: bool,
    pub approve: Approval,
    /// `log_subjects = false`.
    pub omit_subjects: bool,
    /// Whether a changed plugin file or `mcp.json` takes effect while the host runs.
    pub reload: bool,
    pub plugins: BTreeMap<String, PluginSettings>,
    pub tools: BTreeMap<String, ToolOverride>,
    pub profiles: BTreeMap<String, Profile>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PluginSettings {
    /// None for a bundled plugin.
    pub source: Option<PluginSource>,
    /// What its tools' names start with, in place of the plugin's name. May be empty.
    pub prefix: Option<String>,
    /// What the one tool of a WASI command does.
    pub description: Option<String>,
    pub grants: Grants,
    /// In place of the host's.
    pub limits: Option<Limits>,
}

#[derive(Clone, Debug)]
pub(crate) enum PluginSource {
    File(PathBuf),
    /// `registry/name:tag`, without the `oci://`.
    Oci(String),
    Bytes(Arc<[u8]>),
}

/// What the operator says of a tool, in place of what it says of itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct ToolOverride {
    pub stability: Option<Stability>,
    pub effect: Option<Effect>,
}

/// The rules of a scope. The configuration gives some a name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    /// None admits everything.
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
    pub read_only: bool,
    /// Starts at the parent scope's folder.
    pub dir: Option<PathBuf>,
    pub isolated: bool,
    pub approve: Approval,
    pub token_env: Option<String>,
    pub native_agent_tools: Option<bool>,
}
