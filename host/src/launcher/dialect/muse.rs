//! Muse Code. Written from what others have published, and never run against the real program.

use anyhow::Result;
use serde_json::json;

use super::super::table::SERVER;
use super::{AgentRun, CliSetup, Dialect, LoginFile};

pub(super) const DIALECT: Dialect = Dialect {
    program: "muse",
    login: LoginFile { variable: "XDG_CONFIG_HOME", folder: ".config", file: "muse/auth.json" },
    conversations: None,
    options: "--model= --provider= --reasoning-effort= --prompt-file= --output-schema= \
              --max-model-steps= --json -h --help --version",
    config_keys: "",
    other_commands: "auth exec login logout mcp plugins resume serve update",
    variables: "META_API_KEY",
    configure,
    gave_up: |_| false,
};

fn configure(run: &AgentRun) -> Result<CliSetup> {
    let ours = format!("mcp__{SERVER}__*");
    let toolset = [run.native_tools(), vec![&ours]].concat();
    let server =
        json!({ "transport": "streamable_http", "url": run.url, "headers": run.headers() });
    let settings = json!({
        "schema_version": 1,
        "run": { "toolset": toolset },
        "mcp_servers": { SERVER: server },
    });
    Ok(CliSetup {
        arguments: run.arguments_with(["--disable-shell", "--disable-write"]),
        files: vec![(".config/muse/settings.json", format!("{settings:#}"))],
        ..CliSetup::default()
    })
}
