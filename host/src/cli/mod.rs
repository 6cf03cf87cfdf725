//! The `toolyard` command. This is no part of the library's interface.

mod agent;
mod approve;
mod author;
mod call;
mod common;
mod connect;
mod doctor;
#[cfg(debug_assertions)]
mod fuzz;
mod lock;
mod log;
mod logging;
mod login;
pub mod packaging;
mod push;
mod recover;
mod rewind;
mod serve;
mod terminal;
mod time;
mod tools;
mod undo;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::common::CommonFlags;
#[cfg(debug_assertions)]
pub use self::fuzz::fuzz;
pub use crate::support::lend_thread;
pub use crate::support::program::Script;
use crate::support::{program, status};

/// The exit status for misuse. A tool that fails gives 1.
const MISUSE: u8 = 2;

/// Runs an AI agent's tools in a sandbox, and serves them over MCP.
#[derive(Parser)]
#[command(name = "toolyard", version, max_term_width = 100, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonFlags,
}

const EXAMPLES: &str = "\
Examples:
  toolyard connect claude-code              Print the settings for an MCP client
  toolyard call search_files pattern=TODO   Call one tool
  toolyard diff                             Show what the last session changed
  toolyard undo                             Take back the last change";

#[derive(Subcommand)]
enum Command {
    /// Serve the tools over MCP, on stdio or HTTP
    Serve(serve::ServeArgs),
    /// Print the settings that point an MCP client at toolyard
    Connect(connect::ConnectArgs),
    /// List the tools, and what each plugin can reach
    Tools(tools::ToolsArgs),
    /// Call one tool
    Call(call::CallArgs),
    /// Show past calls and their changes
    Log(log::LogArgs),
    /// Take back a change
    Undo(undo::UndoArgs),
    /// Name this moment, to come back to it
    Checkpoint(rewind::CheckpointArgs),
    /// Show the net effect of many changes, as a patch
    Diff(rewind::DiffArgs),
    /// Take back many changes at once
    Rewind(rewind::RewindArgs),
    /// Approve a call that waits, from any terminal
    Approve(approve::ApproveArgs),
    /// Decline a call that waits
    Decline(approve::DeclineArgs),
    /// Check what works here and what is stored
    Doctor(doctor::DoctorArgs),
    /// Free the caches
    Clean(doctor::CleanArgs),
    /// Settle a change that was interrupted
    Recover(recover::RecoverArgs),
    /// Log in to an upstream MCP server, in a browser
    Login(login::LoginArgs),
    /// Forget the login to an upstream MCP server
    Logout(login::LogoutArgs),
    /// Run a coding agent that can write only through toolyard
    Agent(agent::AgentArgs),
    #[command(flatten)]
    Author(author::AuthorCommand),
    /// Publish a plugin to an OCI registry
    Push(push::PushArgs),
    /// Pin every configured plugin in toolyard.lock
    Lock(lock::LockArgs),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(toolyard completions bash)")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// What the status line calls it. None if it begins a line of its own, or is never slow.
    fn title(&self) -> Option<&'static str> {
        Some(match self {
            // The client that starts a server may be drawing on the same terminal.
            Self::Serve(args) if args.is_started_by_client() => return None,
            Self::Call(_) | Self::Agent(_) | Self::Completions { .. } => return None,
            Self::Serve(_) => "Starting",
            Self::Connect(_) => "Checking the settings",
            Self::Tools(_) => "Listing the tools",
            Self::Log(_) => "Reading the log",
            Self::Undo(_) => "Undoing",
            Self::Checkpoint(_) => "Making the checkpoint",
            Self::Diff(_) => "Comparing",
            Self::Rewind(_) => "Rewinding",
            Self::Approve(_) | Self::Decline(_) => "Reading the requests",
            Self::Doctor(_) => "Checking",
            Self::Clean(_) => "Cleaning",
            Self::Recover(_) => "Recovering",
            Self::Login(_) => "Logging in",
            Self::Logout(_) => "Logging out",
            Self::Author(command) => command.title(),
            Self::Push(_) => "Pushing",
            Self::Lock(_) => "Pinning the plugins",
        })
    }
}

/// Runs the command that the process's arguments ask for.
pub fn main() -> ExitCode {
    start(std::env::args_os(), None)
}

/// The same, in a process that an interpreter has started for `script`.
pub fn main_of_script(script: Script, arguments: Vec<OsString>) -> ExitCode {
    start(["toolyard".into()].into_iter().chain(arguments), Some(script))
}

fn start(words: impl Iterator<Item = OsString>, script: Option<Script>) -> ExitCode {
    program::become_the_command(script);
    let cli = CommandLine::parse_from(words);
    let is_server = matches!(cli.command, Command::Serve(_) | Command::Agent(_));
    logging::start_log(
        matches!(
            cli.command,
            Command::Call(_) | Command::Undo(_) | Command::Rewind(_) | Command::Agent(_)
        ),
        is_server,
    );
    if let Some(title) = cli.command.title() {
        status::begin(title);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(run(cli));
        // A blocking read of a terminal cannot be cancelled, so nothing waits for one.
        runtime.shutdown_background();
        result
    });
    status::end();
    let is_log_read = logging::finish_log();
    result.unwrap_or_else(|error| {
        if is_log_read {
            terminal::report(&error);
        }
        ExitCode::from(MISUSE)
    })
}

async fn run(CommandLine { command, common }: CommandLine) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args, &common).await,
        Command::Connect(args) => connect::run(args, &common).await,
        Command::Tools(args) => tools::run(args, &common).await,
        Command::Call(args) => call::run(args, &common).await,
        Command::Log(args) => log::run(args, &common).await,
        Command::Undo(args) => undo::run(args, &common).await,
        Command::Recover(args) => recover::run(args, &common).await,
        Command::Checkpoint(args) => rewind::checkpoint(args, &common).await,
        Command::Diff(args) => rewind::diff(args, &common).await,
        Command::Rewind(args) => rewind::rewind(args, &common).await,
        Command::Approve(args) => approve::approve(args, &common).await,
        Command::Decline(args) => approve::decline(args, &common).await,
        Command::Doctor(args) => doctor::doctor(args, &common).await,
        Command::Clean(args) => doctor::clean(args, &common).await,
        Command::Login(args) => login::log_in(args, &common).await,
        Command::Logout(args) => login::log_out(args, &common).await,
        Command::Agent(args) => agent::run(args, &common).await,
        Command::Author(command) => author::run(command, &common).await,
        Command::Push(args) => push::run(args, &common).await,
        Command::Lock(args) => lock::run(args, &common).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "toolyard", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
