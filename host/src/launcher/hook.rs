//! What codex and cursor call back. Neither takes a list of the tools to offer, so the allowlist
//! is applied to each call.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::subagents;
use super::table::{CodingCli, SERVER, ToolMode};

/// How codex reaches tools and speaks to the user. They touch nothing themselves.
const CODEX_PLUMBING: [&str; 7] = [
    "exec",
    "wait",
    "tool_search",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
    "send_message_to_user_async",
];

#[derive(Deserialize)]
struct HookEvent {
    hook_event_name: String,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    session_id: String,
}

/// Any error ends in exit status 2, which both CLIs take as a refusal and show to the model.
pub(crate) async fn answer(
    cli: CodingCli,
    mode: ToolMode,
    max_silence: Duration,
) -> Result<ExitCode> {
    let event: HookEvent = serde_json::from_reader(std::io::stdin().lock())?;
    let home = std::env::home_dir().context("the hook has no home folder")?;

    if event.hook_event_name == "Stop" {
        // A refusal here would send the model back to work, again and again.
        if let Err(error) = subagents::wait(&home, &event.session_id, max_silence).await {
            eprintln!("cannot wait for the subagents: {error}");
            return Ok(ExitCode::FAILURE);
        }
    } else if cli == CodingCli::Codex {
        let tool = without_namespace(&event.tool_name);
        let ours = tool.starts_with(&format!("mcp__{SERVER}__"));
        admit(cli, mode, tool, ours || CODEX_PLUMBING.contains(&tool))?;
        subagents::note_call(&home, tool)?;
    } else {
        admit(cli, mode, &event.tool_name, event.tool_name.starts_with("MCP:"))?;
        println!(r#"{{"permission":"allow"}}"#);
    }
    Ok(ExitCode::SUCCESS)
}

fn admit(cli: CodingCli, mode: ToolMode, tool: &str, is_exempt: bool) -> Result<()> {
    if !is_exempt && !cli.native_tools(mode).contains(&tool) {
        bail!(
            "the native tool `{tool}` is off in this run: use the tools of the `{SERVER}` server"
        );
    }
    Ok(())
}

/// codex joins a namespace to a tool's name with nothing in between.
fn without_namespace(tool: &str) -> &str {
    if tool == "webrun" {
        return "web_search";
    }
    ["collaboration", "multi_agent_v1"].iter().find_map(|it| tool.strip_prefix(it)).unwrap_or(tool)
}
