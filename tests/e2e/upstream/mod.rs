//! Upstream MCP servers. The servers themselves are in tests/upstreams.

mod bad_answers;
mod calls;
#[cfg(target_os = "linux")]
mod conformance;
mod example_agent;
mod file;
mod from_code;
mod http;
mod login;
mod model_apis;
#[cfg(unix)]
mod processes;
mod real_servers;
mod reload;
mod stress;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use toolyard::{Host, HostBuilder};

use crate::support::{Yard, assert_has, installed, repo};

const PATIENCE: Duration = Duration::from_secs(90);

/// The entry that runs one of the test servers.
fn node(script: &str, flags: &[&str]) -> Value {
    let script = installed("upstreams").join(script).display().to_string();
    let args = [&[script.as_str()], flags].concat();
    json!({ "command": installed("node").join("bin/node"), "args": args })
}

/// The same for a server that needs no package.
fn standalone(script: &str, flags: &[&str]) -> Value {
    node(repo().join("tests/upstreams").join(script).to_str().unwrap(), flags)
}

fn scripted(flags: &[&str]) -> Value {
    node("scripted.mjs", flags)
}

/// Writes the workspace's mcp.json. Its servers start in the workspace, and keep a journal there.
fn write_servers(yard: &Yard, servers: Value) {
    yard.write("mcp.json", json!({ "mcpServers": servers }).to_string());
}

fn builder(yard: &Yard, servers: Value) -> HostBuilder {
    write_servers(yard, servers);
    yard.builder().mcp_config(yard.path("mcp.json"))
}

/// Builds the host, and waits until it has this tool.
async fn serving(builder: HostBuilder, tool: &str) -> Host {
    let host = builder.build().await.unwrap();
    offered(&host, tool).await;
    host
}

async fn offered(host: &Host, tool: &str) {
    let missing = || format!("{tool}, despite {:#?}", host.warnings());
    until(missing, || host.tools().find(tool).is_some()).await;
}

/// The first warning that holds `words`, once there is one.
pub async fn warning(host: &Host, words: &str) -> String {
    let find = || host.warnings().into_iter().find(|warning| warning.contains(words));
    until(|| format!("`{words}` among {:#?}", host.warnings()), || find().is_some()).await;
    find().unwrap()
}

fn journal(yard: &Yard) -> Vec<String> {
    let text = std::fs::read_to_string(yard.path("journal")).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

async fn noted(yard: &Yard, line: &str) {
    let missing = || format!("`{line}` in {:?}", journal(yard));
    until(missing, || journal(yard).iter().any(|noted| noted == line)).await;
}

async fn until(awaited: impl Fn() -> String, holds: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain for {}", awaited());
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The text of a call that succeeds.
async fn succeed(host: &Host, tool: &str, arguments: Value) -> String {
    let answer = host.call(tool, arguments).await.unwrap();
    assert!(!answer.is_error(), "{tool}: {}", answer.text());
    answer.text()
}

/// The text of a call that fails.
async fn fail(host: &Host, tool: &str, arguments: Value) -> String {
    let answer = host.call(tool, arguments).await.unwrap();
    assert!(answer.is_error(), "{tool}: {}", answer.text());
    answer.text()
}

/// A call's text, and how far each of its progress reports had come.
async fn with_progress(host: &Host, tool: &str, arguments: Value) -> (String, Vec<f64>) {
    let (sender, reports) = std::sync::mpsc::channel();
    let call = host.call(tool, arguments).on_progress(move |it| sender.send(it.done).unwrap());
    (call.await.unwrap().text(), reports.try_iter().collect())
}

/// A test server that listens on loopback until it is dropped.
struct HttpServer {
    process: Child,
    port: String,
}

impl HttpServer {
    fn start(yard: &Yard, entry: Value) -> Self {
        let args = entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
        let mut command = Command::new(entry["command"].as_str().unwrap());
        command.args(args).current_dir(yard.path(".")).stdout(Stdio::piped());
        let mut server = Self { process: command.spawn().unwrap(), port: String::new() };
        let stdout = BufReader::new(server.process.stdout.as_mut().unwrap());
        server.port = stdout.lines().next().expect("the server prints its port").unwrap();
        server
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
