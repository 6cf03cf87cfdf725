//! `toolyard tools`.

use std::fmt::Write;
use std::process::ExitCode;

use super::{Common, terminal};
use crate::declaration::Need;
use crate::grant::Grants;
use crate::plugin::Loaded;
use crate::tool_list::{signature, summary};
use crate::{Access, Host, ToolList};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard tools
  toolyard tools --plugin notes.wasm --grant notes:workspace=read
  toolyard tools --profile reviewer --json")]
pub(super) struct Args {
    /// Print them as MCP's `tools/list` gives them
    #[arg(long, conflicts_with = "prompt")]
    json: bool,

    /// Print them as a section for a system prompt
    #[arg(long)]
    prompt: bool,
}

pub(super) async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let (host, scope) = common.open().await?;
    host.settled().await;
    let tools = scope.tools();
    let text = match args {
        Args { json: true, .. } => format!("{:#}", tools.to_mcp()),
        Args { prompt: true, .. } => tools.to_prompt(),
        Args { .. } => listing(&tools) + &reach(&host, &tools),
    };
    host.shutdown().await;
    terminal::print(&text)?;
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
    for plugin in host.shared().plugins.all() {
        if !tools.iter().any(|tool| tool.origin == plugin.origin) {
            continue;
        }
        let reached = reached(&plugin);
        let reached = if reached.is_empty() { "nothing".into() } else { reached.join(", ") };
        let _ = writeln!(text, "  {} reaches {reached}", plugin.name);
        for need in plugin.needs.iter().flatten().filter(|need| !is_met(need, &plugin.grants)) {
            let _ = writeln!(text, "      lacks {need}: {}", remedy(&plugin.name, need));
        }
    }
    text
}

fn reached(plugin: &Loaded) -> Vec<String> {
    let grants = &plugin.grants;
    let wants = |need: &Need| plugin.needs.as_ref().is_none_or(|needs| needs.contains(need));
    let mut reached = Vec::new();
    if let Some(most) =
        [Access::Write, Access::Read].into_iter().find(|a| wants(&Need::Workspace(*a)))
    {
        reached
            .extend(grants.workspace.map(|access| format!("the workspace ({})", access.min(most))));
        let dirs = grants.dirs.iter();
        reached
            .extend(dirs.map(|(dir, access)| format!("{} ({})", dir.display(), most.min(*access))));
    }
    for granted in &grants.net {
        let Some(needs) = &plugin.needs else {
            reached.push(format!("net {granted}"));
            continue;
        };
        for need in needs {
            match need {
                Need::Net(host) if crate::net::needs_cover(host, granted) => {
                    reached.push(format!(
                        "net {}",
                        if granted.contains('*') { host } else { granted }
                    ));
                }
                _ => {}
            }
        }
    }
    let secrets = grants.secrets.keys().cloned().map(Need::Secret);
    let switches = secrets.chain([Need::State, Need::Skills, Need::System, Need::Camera]);
    reached
        .extend(switches.filter(|need| wants(need) && grants.covers(need)).map(|n| n.to_string()));
    reached.dedup();
    reached
}

fn is_met(need: &Need, grants: &Grants) -> bool {
    match need {
        Need::Net(host) => grants.net.iter().any(|granted| crate::net::needs_cover(host, granted)),
        other => grants.covers(other),
    }
}

fn remedy(plugin: &str, need: &Need) -> String {
    match need {
        Need::Workspace(access) => format!("--grant {plugin}:workspace={access}"),
        Need::Net(host) => format!("--grant '{plugin}:net={host}'"),
        Need::Secret(name) => format!("secrets.{name} under [plugins.{plugin}] in toolyard.toml"),
        switch => format!("--grant {plugin}:{switch}"),
    }
}
