//! The pi coding agent.

use anyhow::Result;
use serde_json::json;

use super::super::table::SERVER;
use super::{AgentRun, CALL_TIMEOUT, CliSetup, Dialect, LoginFile};

pub(super) const DIALECT: Dialect = Dialect {
    program: "pi",
    login: LoginFile { variable: "PI_CODING_AGENT_DIR", folder: ".pi/agent", file: "auth.json" },
    conversations: Some(".pi/agent/sessions"),
    options: "-p --print -c --continue -r --resume --session= --fork= --no-session -n= --name= \
              --provider= --model= --models= --thinking= --mode= --system-prompt= \
              --append-system-prompt= --exclude-tools= -xt= --no-context-files -nc --use-theme= \
              --tui-mode= --list-models --verbose -h --help -v --version",
    config_keys: "",
    other_commands: "auth config install list mcp remove uninstall update",
    variables: "*_API_KEY ANTHROPIC_* AZURE_OPENAI_*",
    configure,
    gave_up: |_| false,
};

fn configure(run: &AgentRun) -> Result<CliSetup> {
    let ours = format!("mcp__{SERVER}__*");
    let tools = [run.native_tools(), vec![&ours]].concat().join(",");
    let flags = "--offline --no-approve --no-extensions --no-skills --no-builtin-tools \
                 --extension builtin:mcp --tools";
    let server = json!({
        "url": run.url,
        "headers": run.headers(),
        "exposure": "direct",
        "timeout": CALL_TIMEOUT.as_secs(),
    });
    let servers = json!({ "mcpServers": { SERVER: server } });
    Ok(CliSetup {
        arguments: run.arguments_with(flags.split_whitespace().chain([tools.as_str()])),
        files: vec![(".pi/agent/mcp.json", format!("{servers:#}"))],
        ..CliSetup::default()
    })
}
