//! `toolyard connect`.

mod lasting;
mod settings_file;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use etcetera::BaseStrategy;
use serde_json::{Value, json};
use toolyard_files::ReadablePath;

use self::settings_file::Syntax;
use super::{CommonFlags, terminal};
use crate::runners::upstream::mcp_json;
use crate::support::status::say;
use crate::support::{digest, read_text};

/// The variables that say where toolyard's own files are. Clients start a server without them.
const FOLDER_VARIABLES: [&str; 5] =
    ["TOOLYARD_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

const EXAMPLES: &str = "\
Examples:
  toolyard connect claude-desktop          Tools for the current folder
  toolyard connect cursor --read-only      The common options carry over
  toolyard connect vscode --write          Add it to .vscode/mcp.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ConnectArgs {
    /// The application to print the settings for
    #[arg(ignore_case = true)]
    client: McpClient,

    /// Add the entry to the client's settings file, and keep the rest of that file as it is
    #[arg(long)]
    write: bool,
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
    fn settings(self, mut server: Value, workspace: &Path) -> Value {
        match self {
            Self::Codex => json!({ "mcp_servers": { "toolyard": server } }),
            Self::Vscode => {
                server["type"] = "stdio".into();
                json!({ "servers": { "toolyard": server } })
            }
            // It has one file for all projects.
            Self::ClaudeDesktop => json!({ "mcpServers": { name_for(workspace): server } }),
            _ => json!({ "mcpServers": { "toolyard": server } }),
        }
    }

    fn syntax(self) -> Syntax {
        if matches!(self, Self::Codex) { Syntax::Toml } else { Syntax::Json }
    }

    fn settings_path(self, workspace: &Path) -> anyhow::Result<PathBuf> {
        Ok(match self {
            Self::ClaudeDesktop => {
                let folders = etcetera::base_strategy::choose_native_strategy()?;
                // On macOS that is Application Support.
                let base = if cfg!(target_os = "macos") {
                    folders.data_dir()
                } else {
                    folders.config_dir()
                };
                base.join("Claude").join("claude_desktop_config.json")
            }
            Self::ClaudeCode => workspace.join(".mcp.json"),
            Self::Vscode => workspace.join(".vscode").join("mcp.json"),
            Self::Cursor => workspace.join(".cursor").join("mcp.json"),
            Self::Codex => workspace.join(".codex").join("config.toml"),
        })
    }

    /// Has the client hand on these variables of its own. They may be secret, so no value is written.
    fn pass_on(self, variables: &BTreeSet<String>, server: &mut Value) {
        let prefix = match self {
            Self::Codex => {
                server["env_vars"] = json!(variables);
                return;
            }
            Self::ClaudeDesktop => return,
            Self::ClaudeCode => "",
            Self::Vscode | Self::Cursor => "env:",
        };
        for name in variables {
            server["env"][name] = format!("${{{prefix}{name}}}").into();
        }
    }

    fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config)"
            }
            Self::ClaudeCode => ".mcp.json in the project's folder",
            Self::Vscode => ".vscode/mcp.json in the project's folder",
            Self::Cursor => ".cursor/mcp.json in the project's folder",
            Self::Codex => ".codex/config.toml in the project's folder, which Codex must trust",
        }
    }
}

pub(super) async fn run(
    ConnectArgs { client, write }: ConnectArgs,
    common: &CommonFlags,
) -> anyhow::Result<ExitCode> {
    // A mistake is better found here than in the client's log.
    let (host, _) = common.open_without_tools().await?;
    let scope = host.scope();
    let workspace = scope.workspace().context(
        "the current folder is too wide to be a workspace: run this in a project, or pass --workspace",
    )?;

    let words = [lasting::words()?, arguments(workspace, common)?].concat();
    let mut server = json!({ "command": words[0], "args": words[1..] });
    for name in FOLDER_VARIABLES {
        let folder = std::env::var_os(name).filter(|folder| !folder.is_empty());
        // A relative XDG folder counts as none.
        if let Some(folder) =
            folder.filter(|it| !name.starts_with("XDG") || Path::new(it).is_absolute())
        {
            server["env"][name] = absolute(folder)?.into();
        }
    }
    let variables = variables_in_use(workspace, common)?;
    if !variables.is_empty() {
        client.pass_on(&variables, &mut server);
        let advice = match client {
            McpClient::ClaudeDesktop => "add each, with its value, under `env`",
            _ => "set each where the client is started",
        };
        let names = terminal::defused(&Vec::from_iter(variables).join(", "));
        say!("The configuration reads {names} from the environment: {advice}.");
    }
    let settings = client.settings(server, workspace);
    if write {
        let path = client.settings_path(workspace)?;
        let shown = terminal::defused(&path.readable()).to_string();
        let dropped = settings_file::add(&path, client.syntax(), &settings)
            .with_context(|| format!("{shown} is left as it was"))?;
        terminal::print(&match dropped.as_deref() {
            None => format!("{shown} has this entry already."),
            Some([]) => format!("Wrote {shown}. Restart the client."),
            Some(words) => format!(
                "Wrote {shown}. Its entry no longer has `{}`. Restart the client.",
                terminal::defused(&words.join(" "))
            ),
        })?;
    } else {
        say!("Add this to {}, then restart the client:", client.settings_file());
        terminal::print(&client.syntax().text_of(&settings)?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Short, since clients put it before every tool's name.
fn name_for(workspace: &Path) -> String {
    let folder = workspace.file_name().unwrap_or_default().to_string_lossy();
    let folder = String::from_iter(folder.chars().filter(char::is_ascii_alphanumeric).take(12));
    format!("toolyard-{folder}-{}", &digest::hex(workspace.as_os_str().as_encoded_bytes())[..4])
}

/// The environment variables that the plugins' secrets and the upstream servers come from.
fn variables_in_use(workspace: &Path, common: &CommonFlags) -> anyhow::Result<BTreeSet<String>> {
    let settings = common.builder()?.settings;
    let mut names = BTreeSet::new();
    if let Some(file) = &settings.config_file {
        let config: Value = toml::from_str(&read_text(file)?)?;
        let values = |table: &Value| table.as_object().cloned().unwrap_or_default().into_values();
        let secrets = values(&config["plugins"]).flat_map(|plugin| values(&plugin["secrets"]));
        names.extend(secrets.filter_map(|secret| secret["env"].as_str().map(str::to_owned)));
    }
    // The server warns of a file that is faulty.
    let files = settings.mcp_configs.iter().flat_map(|file| mcp_json::read(file, Some(workspace)));
    for (name, server) in files.flatten() {
        match server {
            Ok(server) => names.extend(server.variable_names().cloned()),
            Err(problem) => tracing::warn!(
                "the server `{name}` may need variables that are not passed on, since {problem}"
            ),
        }
    }
    // Every client passes these on.
    names.retain(|name| {
        !["HOME", "PATH"].contains(&name.as_str()) && !FOLDER_VARIABLES.contains(&name.as_str())
    });
    Ok(names)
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
    let text = path.to_str().map(|_| path.readable().into_owned());
    text.with_context(|| format!("{} is not Unicode, so settings cannot name it", path.readable()))
}
