//! `toolyard login` and `toolyard logout`.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, anyhow, bail};
use toolyard_files::ReadablePath;
use url::Url;

use super::{CommonFlags, terminal};
use crate::runners::upstream::mcp_json::{self, ServerAddress, ServerDefinition};
use crate::runners::upstream::oauth::{self, LoginStore};
use crate::support::status::say;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolyard login linear --mcp-config mcp.json")]
pub(super) struct LoginArgs {
    /// The server's name in mcp.json
    server: String,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolyard logout linear --mcp-config mcp.json")]
pub(super) struct LogoutArgs {
    /// The server's name in mcp.json
    server: String,
}

pub(super) async fn log_in(args: LoginArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let name = &args.server;
    let (server, file) = find(name, common).await?;
    let (ServerAddress::Http { url, headers }, Some(file)) = (&server.endpoint, file) else {
        bail!(
            "`{name}` takes no login: only a server with a `url` and no `Authorization` header does"
        );
    };
    match oauth::log_in(url, headers, &server.oauth, &file, show).await {
        Ok(()) => {
            terminal::print(&format!("Logged in to `{name}`.\n"))?;
            Ok(ExitCode::SUCCESS)
        }
        Err(cause) => {
            terminal::report(&anyhow!("cannot log in to `{name}`: {}", server.redact(&cause)));
            Ok(ExitCode::FAILURE)
        }
    }
}

pub(super) async fn log_out(args: LogoutArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let name = &args.server;
    let had_login = match find(name, common).await?.1 {
        Some(file) => oauth::log_out(&file).await.map_err(anyhow::Error::msg)?,
        None => false,
    };
    let what = if had_login { "Logged out of" } else { "There was no login to" };
    terminal::print(&format!("{what} `{name}`.\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// The server that a host would start under this name, and where its login is kept.
async fn find(
    name: &str,
    common: &CommonFlags,
) -> anyhow::Result<(ServerDefinition, Option<LoginStore>)> {
    let files = common.builder()?.settings.mcp_configs;
    let (host, _) = common.open_without_tools().await?;
    let scope = host.scope();
    let mut names = Vec::new();
    for file in files.iter().filter(|file| file.exists()) {
        let file = std::path::absolute(file)?;
        let mut servers = mcp_json::read(&file, scope.workspace()).map_err(anyhow::Error::msg)?;
        if let Some(server) = servers.remove(name) {
            let server = server.map_err(anyhow::Error::msg);
            let server = server.with_context(|| format!("`{name}` in {}", file.readable()))?;
            let login = server.login_file(&scope.home().state);
            return Ok((server, login));
        }
        names.extend(servers.into_keys());
    }
    match names.join("`, `").as_str() {
        "" => bail!("no MCP server is configured: name its file with --mcp-config"),
        names => bail!("no MCP server is named `{name}`. There are: `{names}`"),
    }
}

/// Prints the address and, for someone at a terminal, opens it.
fn show(page: &Url) {
    say!("Log in at this address, in a browser on this machine:\n\n{page}\n");
    let opener: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    if io::stderr().is_terminal() {
        let mut command = Command::new(opener[0]);
        command.args(&opener[1..]).arg(page.as_str());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        std::thread::spawn(move || command.status());
    }
}
