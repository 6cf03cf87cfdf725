//! `toolyard agent`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::{CommonFlags, rewind, terminal};
use crate::launcher::{AgentOptions, CodingCli, ToolMode, answer_hook};
use crate::support::status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard agent claude
  toolyard agent claude --mode mcp_only -- -p 'Fix the typos in README.md'
  toolyard agent codex --profile reviewer -- exec 'Review src/'
  toolyard agent pi --print")]
pub(super) struct AgentArgs {
    /// The coding CLI to start
    cli: CodingCli,

    /// Which of its own tools it keeps [default: hybrid, unless the profile rules that out]
    #[arg(long)]
    mode: Option<ToolMode>,

    /// Show the command, its settings and its rules, and start nothing
    #[arg(long)]
    print: bool,

    /// Do without Landlock, as on a system that lacks it
    #[arg(long)]
    unconfined: bool,

    /// Let it read one more file or folder, such as a version manager's
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,

    /// Pass one more environment variable on to it
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,

    /// Give up on a subagent that is silent for this long, or a call that outlasts the CLI by it
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration)]
    max_silence: Duration,

    /// Answer the CLI's hook
    #[arg(long, hide = true)]
    hook: bool,

    /// Arguments for the CLI
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub(super) async fn run(args: AgentArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let AgentArgs { cli, mode, print, unconfined, allow_read, env, max_silence, hook, arguments } =
        args;
    if hook {
        return answer_hook(cli, mode.unwrap_or(ToolMode::McpOnly), max_silence).await;
    }
    let options = AgentOptions { cli, mode, unconfined, allow_read, env, max_silence, arguments };
    options.check(common.preliminary)?;
    status::begin("Starting");
    if print {
        let (_host, scope) = common.open_without_tools().await?;
        terminal::print(&options.describe(&scope)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let program = options.find_program()?;
    let (host, scope) = common.open().await?;
    status::end();
    let exit = options.run(program, &scope).await;
    status::begin("Summing up the session");
    host.shutdown().await;
    if exit.is_ok() || scope.file_layer().has_changes() {
        rewind::sum_up(&scope, common).await;
    }
    exit
}
