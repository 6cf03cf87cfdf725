//! The package's settings, read from the attributes of its Python objects.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use toolyard::{Approval, Exec, Grant, HostBuilder, Limits, Plugin};

use crate::convert::{choice, seconds};
use crate::question::PythonApprover;

#[derive(FromPyObject)]
pub struct HostSettings {
    workspace: Option<PathBuf>,
    home: Option<PathBuf>,
    config: Option<PathBuf>,
    bundled: bool,
    exec: Option<ExecSettings>,
    limits: Option<LimitSettings>,
    grants: BTreeMap<String, GrantSettings>,
    mcp_config: Vec<PathBuf>,
    skills: Vec<PathBuf>,
    hide: Vec<String>,
    protect: Vec<String>,
    expose: Vec<String>,
    read_only: bool,
    preliminary: bool,
    approve: Option<String>,
    approver: Option<u64>,
}

impl HostSettings {
    pub fn builder(self) -> PyResult<HostBuilder> {
        let mut builder = toolyard::Host::builder();
        // These replace a whole table, so they come before the file, which sets single keys.
        builder = each(builder, self.exec.map(ExecSettings::read).transpose()?, HostBuilder::exec);
        let limits = self.limits.map(LimitSettings::read).transpose()?;
        builder = each(builder, limits, HostBuilder::limits);
        // Otherwise nobody might ask it. The file's level and `approve` both come later, and win.
        builder = each(builder, self.approver.map(|_| Approval::Writes), HostBuilder::approve);
        builder = each(builder, self.config, HostBuilder::config);
        builder = each(builder, self.workspace, HostBuilder::workspace);
        builder = each(builder, self.home, HostBuilder::home);
        builder = each(builder, self.mcp_config, HostBuilder::mcp_config);
        builder = each(builder, self.skills, HostBuilder::skills);
        builder = each(builder, self.hide, HostBuilder::hide);
        builder = each(builder, self.protect, HostBuilder::protect);
        builder = each(builder, self.expose, HostBuilder::expose);
        builder = when(builder, self.bundled, HostBuilder::bundled);
        builder = when(builder, self.read_only, HostBuilder::read_only);
        builder = when(builder, self.preliminary, HostBuilder::preliminary);
        let approve = self.approve.map(|level| choice("approve", &level)).transpose()?;
        builder = each(builder, approve, HostBuilder::approve);
        builder = each(builder, self.approver.map(PythonApprover), HostBuilder::approver);
        for (plugin, grants) in self.grants {
            builder = each(builder, grants.read()?, |builder, grant| builder.grant(&plugin, grant));
        }
        Ok(builder)
    }
}

#[derive(FromPyObject)]
struct ExecSettings {
    allow: Option<Vec<String>>,
    net: Vec<String>,
    read: Vec<PathBuf>,
    env: Vec<String>,
    caches: Vec<String>,
    timeout: Option<f64>,
}

impl ExecSettings {
    fn read(self) -> PyResult<Exec> {
        let mut exec = Exec::default();
        (exec.allow, exec.net, exec.read) = (self.allow, self.net, self.read);
        (exec.env, exec.caches) = (self.env, self.caches);
        exec.timeout = self.timeout.map_or(Ok(exec.timeout), |it| seconds("timeout", it))?;
        Ok(exec)
    }
}

#[derive(FromPyObject)]
struct LimitSettings {
    timeout: Option<f64>,
    approval: Option<f64>,
    memory: Option<u64>,
    output: Option<u64>,
    writes: Option<u64>,
    request: Option<u64>,
    files: Option<usize>,
    calls: Option<usize>,
}

impl LimitSettings {
    fn read(self) -> PyResult<Limits> {
        let mut limits = Limits::default();
        limits.timeout = self.timeout.map_or(Ok(limits.timeout), |it| seconds("timeout", it))?;
        limits.approval =
            self.approval.map_or(Ok(limits.approval), |it| seconds("approval", it))?;
        limits.memory = self.memory.unwrap_or(limits.memory);
        limits.output = self.output.unwrap_or(limits.output);
        limits.writes = self.writes.unwrap_or(limits.writes);
        limits.request = self.request.unwrap_or(limits.request);
        limits.files = self.files.unwrap_or(limits.files);
        limits.calls = self.calls.unwrap_or(limits.calls);
        Ok(limits)
    }
}

#[derive(FromPyObject)]
struct GrantSettings {
    workspace: Option<String>,
    dirs: BTreeMap<PathBuf, String>,
    net: Vec<String>,
    env: BTreeMap<String, String>,
    state: bool,
}

impl GrantSettings {
    fn read(self) -> PyResult<Vec<Grant>> {
        let workspace = self.workspace.map(|access| choice("workspace", &access)).transpose()?;
        let mut grants = Vec::from_iter(workspace.map(Grant::Workspace));
        for (folder, access) in self.dirs {
            grants.push(Grant::Dir(folder, choice("dirs", &access)?));
        }
        grants.extend(self.net.into_iter().map(Grant::Net));
        grants.extend(self.env.into_iter().map(|(name, value)| Grant::Env(name, value)));
        grants.extend(self.state.then_some(Grant::State));
        Ok(grants)
    }
}

#[derive(FromPyObject)]
pub struct PluginSettings {
    source: PathBuf,
    name: Option<String>,
    prefix: Option<String>,
    grants: GrantSettings,
}

impl PluginSettings {
    pub fn read(self) -> PyResult<Plugin> {
        let reference = self.source.to_str().filter(|source| source.starts_with("oci://"));
        let plugin = reference.map_or_else(|| Plugin::file(&self.source), Plugin::oci);
        let plugin = each(each(plugin, self.name, Plugin::name), self.prefix, Plugin::prefix);
        Ok(each(plugin, self.grants.read()?, Plugin::grant))
    }
}

/// Calls a builder's method with each of `values`, which may be an `Option`.
pub fn each<B, V>(builder: B, values: impl IntoIterator<Item = V>, set: impl Fn(B, V) -> B) -> B {
    values.into_iter().fold(builder, set)
}

pub fn when<B>(builder: B, is_wanted: bool, set: impl Fn(B) -> B) -> B {
    if is_wanted { set(builder) } else { builder }
}
