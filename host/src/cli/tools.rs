//! `toolyard tools`.

use std::fmt::Write;
use std::process::ExitCode;

use super::common::AWAITING_SERVERS;
use super::{CommonFlags, terminal};
use crate::host::{Host, Plugin};
use crate::support::status;
use crate::tool::{ToolList, signature, summary};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard tools
  toolyard tools --plugin notes.wasm --grant notes:workspace=read
  toolyard tools --profile reviewer --json")]
pub(super) struct ToolsArgs {
    /// Print them as MCP's `tools/list` gives them
    #[arg(long, conflicts_with = "prompt")]
    json: bool,

    /// Print them as a section for a system prompt
    #[arg(long)]
    prompt: bool,
}

pub(super) async fn run(args: ToolsArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (host, scope) = common.open().await?;
    status::during(AWAITING_SERVERS, host.settled()).await;
    let tools = scope.tools();
    let text = match args {
        ToolsArgs { json: true, .. } => format!("{:#}", tools.to_mcp()),
        ToolsArgs { prompt: true, .. } => tools.to_prompt(),
        ToolsArgs { .. } => listing(&tools) + &reach(&host, &tools),
    };
    let mut named = common.plugin.iter().map(|flag| Plugin::from_flag(flag).name);
    let missing = named.find(|name| !host.has_plugin(name));
    host.shutdown().await;
    terminal::print(&text)?;
    if let Some(name) = missing {
        anyhow::bail!("the plugin `{name}` did not load, so its tools are not in this list");
    }
    Ok(ExitCode::SUCCESS)
}

fn listing(tools: &ToolList) -> String {
    let mut text = String::new();
    for group in tools.groups() {
        let _ = writeln!(text, "{}", group[0].group);
        for tool in group {
            let _ =
                writeln!(text, "  {}  [{}]\n      {}", signature(tool), tool.effect, summary(tool));
        }
        text.push('\n');
    }
    text
}

/// What each plugin with a listed tool can reach, and what it needs but lacks.
fn reach(host: &Host, tools: &ToolList) -> String {
    let mut text = String::from("Plugins\n");
    for entitlement in host.entitlements(tools) {
        let (plugin, reached) = (&entitlement.plugin, entitlement.reached());
        let reached = if reached.is_empty() { "nothing".into() } else { reached.join(", ") };
        let _ = writeln!(text, "  {plugin} reaches {reached}");
        for need in entitlement.lacking() {
            let _ = writeln!(text, "      lacks {need}: {}", entitlement.how_to_meet(need));
        }
    }
    text
}
