//! The flags that every command takes, and the host that they describe.

use std::path::PathBuf;

use anyhow::ensure;

use crate::host::{Host, HostBuilder, Plugin, Scope, config};
use crate::support::{Home, is_too_wide, status};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct CommonFlags {
    /// The folder that the tools work in [default: the current one]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,

    /// The configuration file [default: toolyard.toml in the user's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Load a plugin, named after its file unless NAME is given
    #[arg(long, global = true, value_name = "[NAME=]FILE")]
    pub plugin: Vec<String>,

    /// Grant something: notes:workspace=read, notes:dir=src:read, research:net=*
    #[arg(long, global = true, value_name = "PLUGIN:KIND[=VALUE]")]
    pub grant: Vec<String>,

    /// Hide the files that match from every tool
    #[arg(long, global = true, value_name = "GLOB")]
    pub hide: Vec<String>,

    /// Add the upstream servers of an mcp.json
    #[arg(long, global = true, value_name = "FILE")]
    pub mcp_config: Vec<PathBuf>,

    /// Use a profile of the configuration
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,

    /// Offer real commands, such as tests, builds and git: confined, and undoable
    #[arg(long, global = true)]
    pub exec: bool,

    /// Offer only the tools that change nothing
    #[arg(long, global = true)]
    pub read_only: bool,

    /// Which calls need an approval
    #[arg(long, global = true, value_name = "LEVEL", value_parser = LEVELS)]
    pub approve: Option<String>,

    /// Also offer the tools that may still change
    #[arg(long, global = true)]
    pub preliminary: bool,
}

/// The step of the status line in which upstream servers start.
pub(super) const AWAITING_SERVERS: &str = "waiting for the upstream servers";

const LEVELS: [&str; 4] = ["never", "destructive", "writes", "always"];

impl CommonFlags {
    /// The configuration file, with the flags over it.
    pub fn builder(&self) -> anyhow::Result<HostBuilder> {
        let mut builder = Host::builder().bundled().reload();
        let settings = &mut builder.settings;
        // These come first, so that the file can hold their grants without a source of its own.
        for plugin in self.plugin.iter().map(|flag| Plugin::from_flag(flag)) {
            let name = plugin.name;
            ensure!(
                settings.plugins.insert(name.clone(), plugin.settings).is_none(),
                "two plugins are named `{name}`: rename one with `--plugin NAME=FILE`"
            );
        }
        let usual = Home::locate(None)?.config_file();
        if let Some(file) = self.config.as_ref().or(usual.exists().then_some(&usual)) {
            config::load(file, settings)?;
        }
        if self.exec {
            settings.exec.get_or_insert_default();
        }
        for flag in &self.grant {
            config::apply_grant(flag, settings)?;
        }
        let here = || std::env::current_dir().ok().filter(|folder| !is_too_wide(folder));
        settings.workspace = self.workspace.clone().or(settings.workspace.take()).or_else(here);
        settings.hide.extend(self.hide.iter().cloned());
        settings.mcp_configs.extend(self.mcp_config.iter().cloned());
        if let Some(level) = &self.approve {
            settings.approve = serde_json::from_value(level.as_str().into())?;
        }
        settings.read_only |= self.read_only;
        settings.preliminary |= self.preliminary;
        Ok(builder)
    }

    /// The host, and the scope that `--profile` names or else the widest.
    pub async fn open(&self) -> anyhow::Result<(Host, Scope)> {
        status::during("loading the plugins", self.scoped(self.builder()?)).await
    }

    /// The same for a command that needs the workspace's files and history, but no tools.
    pub async fn open_without_tools(&self) -> anyhow::Result<(Host, Scope)> {
        self.scoped(self.builder()?.without_tools()).await
    }

    async fn scoped(&self, builder: HostBuilder) -> anyhow::Result<(Host, Scope)> {
        let host = builder.build().await?;
        let scope =
            self.profile.as_ref().map_or_else(|| Ok(host.scope()), |name| host.profile(name))?;
        Ok((host, scope))
    }
}
