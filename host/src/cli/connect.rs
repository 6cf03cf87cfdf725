//! `toolyard connect`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::{Value, json};

use super::{CommonFlags, terminal};

const EXAMPLES: &str = "\
Examples:
  toolyard connect claude-desktop          Tools for the current folder
  toolyard connect cursor --read-only      The common options carry over";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ConnectArgs {
    /// The application to print the settings for
    #[arg(ignore_case = true)]
    client: McpClient,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum McpClient {
    ClaudeDesktop,
    ClaudeCode,
    #[value(alias = "vs-code")]
    Vscode,
    Cursor,
    Codex,
}

impl McpClient {
    fn settings(self, mut server: Value) -> anyhow::Result<String> {
        Ok(match self {
            Self::Codex => toml::to_string(&json!({ "mcp_servers": { "toolyard": server } }))?,
            Self::Vscode => {
                server["type"] = "stdio".into();
                format!("{:#}\n", json!({ "servers": { "toolyard": server } }))
            }
            _ => format!("{:#}\n", json!({ "mcpServers": { "toolyard": server } })),
        })
    }

    fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config)"
            }
            Self::ClaudeCode => ".mcp.json in the project's folder",
            Self::Vscode => ".vscode/mcp.json in the project's folder",
            Self::Cursor => ".cursor/mcp.json in the project's folder",
            Self::Codex => "~/.codex/config.toml",
        }
    }
}

pub(super) async fn run(
    ConnectArgs { client }: ConnectArgs,
    common: &CommonFlags,
) -> anyhow::Result<ExitCode> {
    // A mistake is better found here than in the client's log.
    let (host, _) = common.open_without_tools().await?;
    let scope = host.scope();
    let workspace = scope.workspace().context(
        "the current folder is too wide to be a workspace: run this in a project, or pass --workspace",
    )?;

    let program = std::env::current_exe().context("cannot find toolyard's own path")?;
    let mut server =
        json!({ "command": absolute(program)?, "args": arguments(workspace, common)? });
    if let Some(home) = std::env::var_os("TOOLYARD_HOME").filter(|home| !home.is_empty()) {
        server["env"] = json!({ "TOOLYARD_HOME": absolute(home)? });
    }
    eprintln!("Add this to {}, then restart the client:", client.settings_file());
    terminal::print(&client.settings(server)?)?;
    Ok(ExitCode::SUCCESS)
}

/// `serve` with the same options, in a form that works from any folder.
fn arguments(workspace: &Path, common: &CommonFlags) -> anyhow::Result<Vec<String>> {
    // Taken apart whole, so that a new option cannot be forgotten here.
    let CommonFlags {
        workspace: _,
        config,
        plugin,
        grant,
        hide,
        mcp_config,
        profile,
        exec,
        read_only,
        approve,
        preliminary,
    } = common;
    let valued = [
        ("--workspace", vec![absolute(workspace)?]),
        ("--config", config.iter().map(absolute).collect::<Result<_, _>>()?),
        ("--plugin", plugin.iter().map(|flag| absolute_plugin(flag)).collect::<Result<_, _>>()?),
        ("--grant", grant.clone()),
        ("--hide", hide.clone()),
        ("--mcp-config", mcp_config.iter().map(absolute).collect::<Result<_, _>>()?),
        ("--profile", Vec::from_iter(profile.clone())),
        ("--approve", Vec::from_iter(approve.clone())),
    ];
    let mut words = vec!["serve".to_owned()];
    for (flag, values) in valued {
        words.extend(values.iter().map(|value| format!("{flag}={value}")));
    }
    words.extend(exec.then(|| "--exec".to_owned()));
    words.extend(read_only.then(|| "--read-only".to_owned()));
    words.extend(preliminary.then(|| "--preliminary".to_owned()));
    Ok(words)
}

/// `[NAME=]FILE`, where the file may also be an `oci://` reference.
fn absolute_plugin(flag: &str) -> anyhow::Result<String> {
    match flag.split_once('=') {
        _ if flag.contains("oci://") => Ok(flag.to_owned()),
        Some((name, file)) if !Path::new(flag).exists() => {
            Ok(format!("{name}={}", absolute(file)?))
        }
        _ => absolute(flag),
    }
}

fn absolute(path: impl AsRef<Path>) -> anyhow::Result<String> {
    let path = std::path::absolute(path)?;
    let text = path.to_str().map(str::to_owned);
    text.with_context(|| format!("{} is not Unicode, so settings cannot name it", path.display()))
}
