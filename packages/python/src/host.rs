//! The host, and what changes its tools.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::Value;
use toolyard::{McpServer, NativeTool};

use crate::convert::{choice, exception, json, mistake, seconds};
use crate::question::ask;
use crate::scope::Scope;
use crate::settings::{HostSettings, PluginSettings, each, when};
use crate::task::{Task, runtime};

#[pyclass(frozen, module = "toolyard._native")]
pub struct Host(toolyard::Host);

#[derive(FromPyObject)]
struct ToolSettings {
    key: u64,
    name: String,
    description: String,
    /// As JSON.
    schema: String,
    effect: String,
    group: Option<String>,
    timeout: Option<f64>,
    staged: bool,
    top_level: bool,
}

#[derive(FromPyObject)]
struct ServerSettings {
    /// A program and its arguments, unless there is a URL.
    command: Vec<String>,
    url: Option<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    headers: BTreeMap<String, String>,
}

#[pyfunction]
pub fn open_host(settings: HostSettings) -> PyResult<Task> {
    let builder = settings.builder()?;
    Task::new(async move {
        let host = builder.build().await?;
        host.settled().await;
        Ok(Host(host))
    })
}

#[pymethods]
impl Host {
    fn scope(&self) -> Scope {
        Scope(self.0.scope())
    }

    fn profile(&self, name: &str) -> PyResult<Scope> {
        let _inside = runtime()?.enter();
        self.0.profile(name).map(Scope).map_err(exception)
    }

    fn register(&self, settings: ToolSettings, replace: bool) -> PyResult<()> {
        let ToolSettings { key, name, description, .. } = settings;
        let schema = serde_json::from_str(&settings.schema)
            .map_err(|error| mistake(format!("the schema of `{name}` is no JSON: {error}")))?;
        let run = move |arguments: Value, call| ask(key, arguments, Some(call));
        let mut tool = NativeTool::with_schema(name, description, schema, run)
            .effect(choice("effect", &settings.effect)?);
        tool = each(tool, settings.group, NativeTool::group);
        let timeout = settings.timeout.map(|it| seconds("timeout", it)).transpose()?;
        tool = each(tool, timeout, NativeTool::timeout);
        tool = when(tool, settings.staged, NativeTool::staged);
        tool = when(tool, settings.top_level, NativeTool::top_level);
        if replace { self.0.replace(tool) } else { self.0.register(tool) }.map_err(exception)
    }

    fn unregister(&self, name: &str) -> bool {
        self.0.unregister(name)
    }

    fn add_plugin(&self, plugin: PluginSettings, replace: bool) -> PyResult<Task> {
        let (host, plugin) = (self.0.clone(), plugin.read()?);
        Task::new(async move {
            if replace { host.replace_plugin(plugin).await } else { host.add_plugin(plugin).await }
        })
    }

    fn remove_plugin(&self, name: &str) -> bool {
        self.0.remove_plugin(name)
    }

    fn add_mcp_server(&self, name: String, settings: ServerSettings) -> PyResult<Task> {
        let mut server = match (settings.url, settings.command.split_first()) {
            (Some(url), None) => McpServer::url(url),
            (None, Some((program, arguments))) => McpServer::command(program, arguments),
            _ => return Err(mistake(format!("give `{name}` either a `command` or a `url`"))),
        };
        server = each(server, settings.env, |server, (name, value)| server.env(name, value));
        server = each(server, settings.headers, |server, (name, value)| server.header(name, value));
        server = each(server, settings.cwd, McpServer::cwd);
        let host = self.0.clone();
        Task::new(async move { host.add_mcp_server(&name, server).await })
    }

    fn remove_mcp_server(&self, name: String) -> PyResult<Task> {
        let host = self.0.clone();
        Task::new(async move { Ok(host.remove_mcp_server(&name).await) })
    }

    fn warm_up(&self) {
        self.0.warm_up();
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn log(&self, limit: usize) -> PyResult<Task> {
        let host = self.0.clone();
        Task::new(async move { Ok(json(&host.log(limit).await?)) })
    }

    fn shutdown(&self) -> PyResult<Task> {
        let host = self.0.clone();
        Task::new(async move {
            host.shutdown().await;
            Ok(())
        })
    }
}
