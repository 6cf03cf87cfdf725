//! `toolyard agent`: a coding CLI that can write only through toolyard.
//!
//! Two things hold it. Its own settings turn its native writes off (`table`, `dialect`), and the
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
mod subagents;
mod table;
mod transcripts;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use toolyard_files::ReadablePath;

pub(crate) use self::confine::obstacle;
use self::dialect::AgentRun;
use self::hidden::HiddenFiles;
pub(crate) use self::hook::answer as answer_hook;
use self::launch::Launch;
pub(crate) use self::table::{CodingCli, ToolMode};
use crate::host::Scope;

/// How a CLI is to be started.
pub(crate) struct AgentOptions {
    pub cli: CodingCli,
    /// None for hybrid, unless the profile rules that out.
    pub mode: Option<ToolMode>,
    /// Do without Landlock.
    pub unconfined: bool,
    /// Further files and folders that it may read.
    pub allow_read: Vec<PathBuf>,
    /// Further environment variables to pass on.
    pub env: Vec<String>,
    pub max_silence: Duration,
    pub arguments: Vec<String>,
}

/// What is known only once a run has begun. `--print` shows stand-ins.
struct RunAddresses {
    home: PathBuf,
    url: String,
    token: String,
}

impl AgentOptions {
    /// Refuses what could not start, or would take the CLI out of toolyard's hold.
    pub fn check(&self, allows_preliminary: bool) -> Result<()> {
        let cli = self.cli;
        ensure!(
            allows_preliminary || !cli.is_preliminary(),
            "support for {cli} has never been tried with the real program: add --preliminary to use it"
        );
        ensure!(!self.max_silence.is_zero(), "--max-silence must be more than 0");
        arguments::check(cli, &self.arguments)
    }

    pub fn find_program(&self) -> Result<PathBuf> {
        let name = self.cli.dialect().program;
        program::find(name).with_context(|| format!("`{name}` is not on PATH: install it first"))
    }

    /// The command, its settings and its rules, as a run would have them.
    pub fn describe(&self, scope: &Scope) -> Result<String> {
        let program = self.find_program().unwrap_or_else(|_| self.cli.dialect().program.into());
        let addresses = RunAddresses {
            home: homes(scope).join("RUN"),
            url: "http://127.0.0.1:PORT/mcp".to_owned(),
            token: "TOKEN".to_owned(),
        };
        Ok(plan(self, program, scope, addresses)?.to_string())
    }

    /// Runs the CLI to its end, and gives its exit status.
    pub async fn run(&self, program: PathBuf, scope: &Scope) -> Result<ExitCode> {
        scope.warm_up();
        // Not every CLI follows changes to the list of tools.
        scope.settled().await;
        session::run(scope, &homes(scope), |addresses| plan(self, program, scope, addresses)).await
    }
}

/// Where each run gets its private home folder.
fn homes(scope: &Scope) -> PathBuf {
    scope.home().state.join("agents")
}

fn plan(
    args: &AgentOptions,
    program: PathBuf,
    scope: &Scope,
    addresses: RunAddresses,
) -> Result<Launch> {
    let cli = args.cli;
    let folder = scope.workspace();
    let folder =
        folder.context("there is no workspace: start in a project, or pass --workspace DIR")?;
    let mode = match (args.mode, reason_against_hybrid(scope, folder)) {
        (Some(ToolMode::McpOnly), _) => ToolMode::McpOnly,
        (_, None) => ToolMode::Hybrid,
        (_, Some(reason)) => {
            say(format!("the mode is {}, because {reason}.", ToolMode::McpOnly));
            ToolMode::McpOnly
        }
    };

    let mut readable = program::installation(&program);
    for path in &args.allow_read {
        readable.push(
            path.canonicalize().with_context(|| format!("--allow-read {}", path.readable()))?,
        );
    }
    let hidden = if cli.reads_natively(mode) {
        HiddenFiles::below(folder, scope)?
    } else {
        HiddenFiles::unlisted(scope)
    };
    let RunAddresses { home, url, token } = addresses;
    let run = AgentRun {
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
fn conversations(scope: &Scope, cli: CodingCli) -> PathBuf {
    scope.state_dir().join("conversations").join(scope.name()).join(cli.to_string())
}

fn reason_against_hybrid(scope: &Scope, folder: &Path) -> Option<&'static str> {
    let profile = scope.settings().profiles.get(scope.name());
    if scope.terms().read_only {
        Some("the run is read-only")
    } else if scope.terms().dir.is_some() {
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
