//! `toolyard serve` and `toolyard connect`.

mod approvals;
pub mod client;
mod conformance;
mod connect;
#[cfg(unix)]
mod embedded;
mod http;
mod http_client;
mod notices;
mod official;
#[cfg(target_os = "linux")]
mod replicas;
mod stdio;

use std::process::Command;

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
