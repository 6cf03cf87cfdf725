//! `toolyard serve` and `toolyard connect`.

mod approvals;
mod back_pressure;
mod batches;
pub mod client;
mod conformance;
mod connect;
#[cfg(unix)]
mod embedded;
mod http;
mod http_client;
mod http_limits;
mod instructions;
mod loose_arguments;
mod notices;
mod official;
#[cfg(target_os = "linux")]
mod replicas;
mod service;
mod stdio;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Yard, guest};

/// `toolyard serve` with this configuration.
fn serve_with(yard: &Yard, config: &str) -> Command {
    let mut command = yard.command();
    command.arg("serve").arg("--config").arg(yard.write("../toolyard.toml", config));
    command
}

/// The configuration that loads the fixture tools, as `test_*`.
fn fixtures() -> String {
    let source = toml::Value::from(guest("conformance").to_str().unwrap());
    format!("[plugins.test]\nsource = {source}\nworkspace = \"write\"\n")
}

/// A call that reports "started", and writes `path` after a while.
fn slow_write(path: &str, milliseconds: u32) -> Value {
    let arguments = json!({ "path": path, "milliseconds": milliseconds });
    json!({ "name": "test_write_slowly", "arguments": arguments, "_meta": { "progressToken": path } })
}

#[cfg(unix)]
fn terminate(server: &std::process::Child) {
    use rustix::process::{Pid, Signal, kill_process};
    kill_process(Pid::from_child(server), Signal::TERM).unwrap();
}
