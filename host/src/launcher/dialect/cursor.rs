//! Cursor's CLI. Written from its documentation, and never run against the real program.

use anyhow::{Result, bail};
use serde_json::json;
use toolyard_files::ReadablePath;

use super::super::table::{SERVER, ToolMode};
use super::{AgentRun, CliSetup, Dialect, LoginFile};

pub(super) const DIALECT: Dialect = Dialect {
    program: "cursor-agent",
    login: LoginFile { variable: "XDG_CONFIG_HOME", folder: ".config", file: "cursor/auth.json" },
    conversations: None,
    options: "-p --print --model= --output-format= --stream-partial-output -h --help -v --version",
    config_keys: "",
    other_commands: "acp create-chat generate-rule install-shell-integration login logout ls mcp \
                     resume sandbox status update upgrade worker",
    variables: "CURSOR_API_KEY CURSOR_AUTH_TOKEN",
    configure,
    gave_up: |_| false,
};

const SERVERS: &str = ".cursor/mcp.json";

/// cursor has no switch that keeps these from loading.
const PROJECT_SETTINGS: [&str; 3] = [SERVERS, ".cursor/cli.json", ".cursor/hooks.json"];

fn configure(run: &AgentRun) -> Result<CliSetup> {
    if let Some(file) =
        PROJECT_SETTINGS.map(|file| run.folder.join(file)).iter().find(|it| it.exists())
    {
        bail!(
            "cursor would load {}, which can give it a shell, writes or other MCP servers: move \
             the file away for this run, and hand its servers to toolyard with --mcp-config",
            file.readable()
        );
    }

    let mut deny =
        ["Shell(*)", "Write(**)", "Write(/**)", "WebFetch(*)"].map(String::from).to_vec();
    deny.extend(run.read_rules("", &[".config/cursor/auth.json", SERVERS]));
    if run.mode == ToolMode::McpOnly {
        deny.push("Read(**)".to_owned());
    }
    let config = json!({
        "version": 1,
        "editor": { "vimMode": false },
        "permissions": { "allow": [format!("Mcp({SERVER}:*)")], "deny": deny },
    });
    let servers = json!({ "mcpServers": { SERVER: { "url": run.url, "headers": run.headers() } } });
    let hooks = json!({
        "version": 1,
        "hooks": { "preToolUse": [{ "command": run.hook_command()?, "failClosed": true }] },
    });
    Ok(CliSetup {
        arguments: run.arguments_with(["--approve-mcps"]),
        variables: vec![("CURSOR_CONFIG_DIR", run.home.join(".cursor").into())],
        files: vec![
            (".cursor/cli-config.json", format!("{config:#}")),
            (SERVERS, format!("{servers:#}")),
            (".cursor/hooks.json", format!("{hooks:#}")),
        ],
        hides: true,
        ..CliSetup::default()
    })
}
