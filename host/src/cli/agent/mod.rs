//! `toolyard agent`: a coding CLI that can write only through toolyard.
//!
//! Two fences hold it. Its own settings turn its native writes off (`table`, `dialect`), and the
//! kernel stops them even if a setting is ignored (`confine`).

mod arguments;
mod confine;
mod dialect;
mod environment;
mod hidden;
mod home;
mod hook;
mod launch;
mod login;
mod program;
mod session;
mod signals;
mod subagents;
mod table;
mod transcripts;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::dialect::Run;
use self::hidden::Hidden;
use self::launch::Launch;
use self::table::{Cli, Mode};
use super::common::Common;
use super::terminal;
use crate::Scope;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard agent claude
  toolyard agent claude --mode mcp_only -- -p 'Fix the typos in README.md'
  toolyard agent codex --profile reviewer -- exec 'Review src/'
  toolyard agent pi --print")]
pub(super) struct Args {
    /// The coding CLI to start
    cli: Cli,

    /// Which of its own tools it keeps [default: hybrid, unless the profile rules that out]
    #[arg(long)]
    mode: Option<Mode>,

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

/// What is known only once a run has begun. `--print` shows stand-ins.
struct Place {
    home: PathBuf,
    url: String,
    token: String,
}

pub(super) async fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let cli = args.cli;
    if args.hook {
        return hook::answer(cli, args.mode.unwrap_or(Mode::McpOnly), args.max_silence).await;
    }
    ensure!(
        common.preliminary || !cli.is_preliminary(),
        "support for {cli} has never been tried with the real program: add --preliminary to use it"
    );
    ensure!(!args.max_silence.is_zero(), "--max-silence must be more than 0");
    arguments::check(cli, &args.arguments)?;

    let name = cli.dialect().program;
    let program = program::find(name).or(args.print.then(|| name.into()));
    let program = program.with_context(|| format!("`{name}` is not on PATH: install it first"))?;

    let (host, scope) =
        if args.print { common.open_without_tools().await? } else { common.open().await? };
    let homes = host.shared().home.state.join("agents");
    let plan = |place| plan(&args, program, &scope, place);
    if args.print {
        let url = "http://127.0.0.1:PORT/mcp".to_owned();
        let launch = plan(Place { home: homes.join("RUN"), url, token: "TOKEN".to_owned() })?;
        terminal::print(&launch.to_string())?;
        return Ok(ExitCode::SUCCESS);
    }

    host.warm_up();
    // Not every CLI follows changes to the list of tools.
    host.settled().await;
    let outcome = session::run(&scope, &homes, plan).await;
    host.shutdown().await;
    outcome
}

fn plan(args: &Args, program: PathBuf, scope: &Scope, place: Place) -> Result<Launch> {
    let cli = args.cli;
    let folder = scope.dir().or(scope.workspace());
    let folder =
        folder.context("there is no workspace: start in a project, or pass --workspace DIR")?;
    let mode = match (args.mode, reason_against_hybrid(scope, folder)) {
        (Some(Mode::McpOnly), _) => Mode::McpOnly,
        (_, None) => Mode::Hybrid,
        (_, Some(reason)) => {
            say(format!("the mode is {}, because {reason}.", Mode::McpOnly));
            Mode::McpOnly
        }
    };

    let mut readable = program::installation(&program);
    for path in &args.allow_read {
        readable
            .push(path.canonicalize().with_context(|| format!("--allow-read {}", path.display()))?);
    }
    let hidden = if cli.reads_natively(mode) {
        Hidden::below(folder, scope)?
    } else {
        Hidden::unlisted(scope)
    };
    let Place { home, url, token } = place;
    let run = Run {
        cli,
        mode,
        folder: folder.to_owned(),
        home,
        conversations: conversations(scope, cli),
        readable,
        hidden,
        url,
        token,
        max_silence: args.max_silence,
        arguments: args.arguments.clone(),
    };
    Launch::new(program, run, args)
}

/// Apart for each workspace and profile, since a conversation holds what its tools read.
fn conversations(scope: &Scope, cli: Cli) -> PathBuf {
    let state = scope.shared().workspace.state_dir();
    state.join("conversations").join(scope.name()).join(cli.to_string())
}

fn reason_against_hybrid(scope: &Scope, folder: &Path) -> Option<&'static str> {
    let profile = scope.shared().settings.profiles.get(scope.name());
    if scope.is_read_only() {
        Some("the run is read-only")
    } else if scope.dir().is_some() {
        Some("the profile is limited to a folder")
    } else if profile.is_some_and(|profile| profile.native_agent_tools == Some(false)) {
        Some("the profile sets native_agent_tools = false")
    } else if program::holds_user_home(folder) {
        Some("the workspace holds your home folder, with every login in it")
    } else {
        None
    }
}

/// Standard output is the CLI's. A terminal that has gone away must not end the run.
fn say(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "toolyard: {message}");
}
