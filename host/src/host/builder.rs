//! Setting a host up.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolyard_files::{ReadablePath, Workspace, WorkspaceSettings};
use toolyard_wit::Access;

use crate::call::CallServices;
use crate::host::distribution::LockFile;
use crate::host::plugin::Plugins;
use crate::host::settings::{PluginSource, Settings};
use crate::host::state::HostState;
use crate::host::{Host, Plugin, Scope};
use crate::policy::{Approval, Approver, DynApprover, Exec, Grant, HostFolders, Limits, Skill};
use crate::runners::command::{self, CommandSetup};
use crate::support::{Error, Home, Workers, real_folder};

/// The settings of a [`Host`]. A later setting replaces an earlier one, or adds to its list.
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    pub(crate) settings: Settings,
    approver: Option<Arc<dyn DynApprover>>,
    skips_recovery: bool,
    /// The first mistake, which `build` reports.
    error: Option<Error>,
}

impl HostBuilder {
    /// The folder that the tools work in. Default: none, and file tools answer that they need one.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.workspace = Some(folder.into());
        self
    }

    /// Keeps the cache and the state below this folder. Default: `TOOLYARD_HOME`, or the platform's
    /// usual places.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.home = Some(folder.into());
        self
    }

    /// Reads a `toolyard.toml`, at most one. Default: none is read.
    pub fn config(mut self, file: impl AsRef<Path>) -> Self {
        let loaded = match &self.settings.config_file {
            Some(first) => Err(Error::Config(format!(
                "a host has one configuration file, and {} has been read",
                first.readable()
            ))),
            None => crate::host::config::load(file.as_ref(), &mut self.settings),
        };
        self.error = self.error.or(loaded.err());
        self
    }

    /// Adds the bundled tools, with every grant but the network and the camera.
    #[cfg(feature = "bundled")]
    pub fn bundled(mut self) -> Self {
        self.settings.bundled = true;
        self
    }

    /// Adds `run_command` and `wait_command`, which run the machine's own programs, confined.
    pub fn exec(mut self, exec: Exec) -> Self {
        self.settings.exec = Some(exec);
        self
    }

    /// Adds a plugin, before any grant or configuration for it. If it is broken, it is skipped with a warning.
    pub fn plugin(mut self, plugin: Plugin) -> Self {
        let name = plugin.name;
        if self.settings.plugins.insert(name.clone(), plugin.settings).is_some() {
            let twice =
                format!("the plugin `{name}` is added twice, or after its grants or configuration");
            self.error.get_or_insert(Error::Config(twice));
        }
        self
    }

    /// Grants something to a plugin that is bundled or has been added.
    pub fn grant(mut self, plugin: impl Into<String>, grant: Grant) -> Self {
        self.settings.plugins.entry(plugin.into()).or_default().grants.add(grant);
        self
    }

    /// Gives the bundled tools a further folder, which they reach by its own path.
    pub fn dir(mut self, folder: impl Into<PathBuf>, access: Access) -> Self {
        self.settings.dirs.push((folder.into(), access));
        self
    }

    /// Files that match are neither listed, read nor written. Adds to the defaults.
    pub fn hide(mut self, glob: impl Into<String>) -> Self {
        self.settings.hide.push(glob.into());
        self
    }

    /// Files that match are read but never written. Adds to the defaults.
    pub fn protect(mut self, glob: impl Into<String>) -> Self {
        self.settings.protect.push(glob.into());
        self
    }

    /// Lifts the defaults of `hide` and `protect` from files that match.
    pub fn expose(mut self, glob: impl Into<String>) -> Self {
        self.settings.expose.push(glob.into());
        self
    }

    /// Adds a skill, or a folder of skills.
    pub fn skills(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.skills.push(folder.into());
        self
    }

    /// Adds the upstream servers of an `mcp.json`. They connect in the background.
    #[cfg(feature = "mcp")]
    pub fn mcp_config(mut self, file: impl Into<PathBuf>) -> Self {
        self.settings.mcp_configs.push(file.into());
        self
    }

    /// What each call may use. Default: [`Limits::default`].
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Offers preliminary tools too.
    pub fn preliminary(mut self) -> Self {
        self.settings.preliminary = true;
        self
    }

    /// Offers only tools whose effect is `read`.
    pub fn read_only(mut self) -> Self {
        self.settings.read_only = true;
        self
    }

    /// Which calls need an approval, in every scope. Default: none.
    pub fn approve(mut self, approval: Approval) -> Self {
        self.settings.approve = approval;
        self
    }

    /// Who decides on approvals. Default: nobody, so a call that needs one is refused.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Whether the audit log keeps each call's command, URL, pattern or path, and a line of a failed
    /// answer. Default: true.
    pub fn log_subjects(mut self, is_kept: bool) -> Self {
        self.settings.omit_subjects = !is_kept;
        self
    }

    /// Lets a changed plugin file or `mcp.json` take effect while the host runs.
    pub fn reload(mut self) -> Self {
        self.settings.reload = true;
        self
    }

    /// Leaves out every tool, for a caller that needs only the workspace's files and history.
    pub(crate) fn without_tools(mut self) -> Self {
        let settings = &mut self.settings;
        settings.plugins.clear();
        settings.mcp_configs.clear();
        settings.skills.clear();
        settings.tools.clear();
        settings.bundled = false;
        settings.exec = None;
        for profile in settings.profiles.values_mut() {
            (profile.allow, profile.deny) = (None, Vec::new());
        }
        self
    }

    /// For a caller that goes on to recover, and to report on that, itself.
    pub(crate) fn without_recovery(mut self) -> Self {
        self.skips_recovery = true;
        self
    }

    /// Opens the workspace, settles a commit that a crash interrupted, and reads the plugins'
    /// declarations. It compiles and runs none of them.
    pub async fn build(self) -> Result<Host, Error> {
        Workers.drive(self.assemble()).await?
    }

    async fn assemble(self) -> Result<Host, Error> {
        let Self { mut settings, approver, skips_recovery, error } = self;
        error.map_or(Ok(()), Err)?;
        settings.limits.check().map_err(Error::Config)?;
        settings.exec.iter().try_for_each(Exec::check).map_err(Error::Config)?;
        settle_folders(&mut settings)?;
        // Each plugin's load reads it anew, but a damaged one should stop the start.
        LockFile::load(&settings)?;
        let home = Home::locate(settings.home.as_deref())?;

        let mut warnings = Vec::new();
        let skills =
            crate::host::skills::discover(&settings.skills, &mut |warning| warnings.push(warning));
        let skill_servers = skills.iter().map(|skill| skill.folder.join("mcp.json"));
        settings.mcp_configs.extend(skill_servers.filter(|file| file.is_file()));

        let workspace = Workspace::open(workspace_settings(&settings, &home, &skills))
            .map_err(Error::of_workspace)?;
        let folders = HostFolders {
            workspace: settings.workspace.clone(),
            further: settings.dirs.clone(),
            state: workspace.state_dir(),
            skills: skills.into(),
        };
        let mut calls = CallServices::new(workspace, folders, settings.limits.clone());
        calls.log_subjects = !settings.omit_subjects;
        if !skips_recovery {
            warnings.extend(calls.workspace.recover());
        }
        let state = Arc::new(HostState::new(settings, home, calls));
        warnings.into_iter().for_each(|warning| state.warn(warning));
        Plugins::load_configured(&state).await?;
        add_commands(&state)?;
        connect_upstreams(&state)?;
        warn_of_unmatched_overrides(&state);
        Ok(Host { root: Scope::root(state, approver) })
    }
}

impl fmt::Debug for HostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// Makes the paths absolute, so that they do not follow the process's current folder.
fn settle_folders(settings: &mut Settings) -> Result<(), Error> {
    let further = settings.dirs.iter_mut().map(|(folder, _)| ("folder", folder));
    for (what, folder) in settings.workspace.iter_mut().map(|f| ("workspace", f)).chain(further) {
        *folder = real_folder(folder)
            .map_err(Error::io(format!("open the {what} {}", folder.readable())))?;
    }
    let readable = settings.exec.iter_mut().flat_map(|exec| &mut exec.read);
    for path in settings.skills.iter_mut().chain(&mut settings.mcp_configs).chain(readable) {
        *path =
            std::path::absolute(&path).map_err(Error::io(format!("find {}", path.readable())))?;
    }
    Ok(())
}

fn workspace_settings(settings: &Settings, home: &Home, skills: &[Skill]) -> WorkspaceSettings {
    let config = settings.config_file.clone().unwrap_or_else(|| home.config_file());
    let mut loaded = vec![config.with_file_name("toolyard.lock"), config];
    loaded.extend(settings.mcp_configs.iter().chain(&settings.skills).cloned());
    loaded.extend(skills.iter().map(|skill| skill.folder.clone()));
    loaded.extend(settings.plugins.values().filter_map(|plugin| match &plugin.source {
        Some(PluginSource::File(file)) => std::path::absolute(file).ok(),
        _ => None,
    }));
    let mut private = vec![home.config.clone(), home.cache.clone(), home.state.clone()];
    private.extend(settings.config_file.clone());
    WorkspaceSettings {
        root: settings.workspace.clone(),
        further: settings.dirs.iter().map(|(folder, _)| folder.clone()).collect(),
        hide: settings.hide.clone(),
        protect: settings.protect.clone(),
        expose: settings.expose.clone(),
        loaded,
        private,
        state: home.state.clone(),
    }
}

fn add_commands(state: &HostState) -> Result<(), Error> {
    let HostState { settings, home, calls, .. } = state;
    let Some(exec) = &settings.exec else { return Ok(()) };
    state.registry.add(command::tools(CommandSetup {
        exec: exec.clone(),
        workspace: calls.workspace.clone(),
        mirrors: home.cache.join(command::MIRRORS),
        private: workspace_settings(settings, home, &[]).private,
        rules: [settings.hide.clone(), settings.expose.clone()],
        workers: calls.workers.clone(),
    }))
}

fn warn_of_unmatched_overrides(state: &Arc<HostState>) {
    if !state.settings.tools.is_empty() {
        state.when_settled(|state| {
            for name in
                state.settings.tools.keys().filter(|name| state.registry.get(name).is_none())
            {
                state.warn(format!("[tools.{name}] in the configuration matches no tool so far"));
            }
        });
    }
}

fn connect_upstreams(state: &Arc<HostState>) -> Result<(), Error> {
    let files = &state.settings.mcp_configs;
    if !files.is_empty() {
        #[cfg(feature = "mcp")]
        let _ =
            state.upstreams.set(crate::host::upstreams::Upstreams::start(state, files.clone())?);
        #[cfg(not(feature = "mcp"))]
        state.warn("upstream servers are skipped: this build lacks the `mcp` feature".into());
    }
    Ok(())
}
