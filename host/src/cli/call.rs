//! `toolyard call`.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;

use super::common::AWAITING_SERVERS;
use super::{CommonFlags, terminal};
use crate::host::Scope;
use crate::policy::{ApprovalRequest, Approver, Decision};
use crate::runners::command::RUN_COMMAND;
use crate::support::Error;
use crate::support::signals::{Catch, Signals};
use crate::support::spelling::did_you_mean;
use crate::support::status::{self, say};
use crate::tool::{Answer, Content, JsonObject, Progress};

/// The status of a process that SIGINT ended.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(after_help = r#"Exits with 0, with 1 if the tool failed, and with 2 for misuse.

Examples:
  toolyard call read_file path=README.md limit=20
  toolyard call edit_file path=a.txt old_text=cat new_text=dog --dry-run
  toolyard call search_files --args '{"pattern": "fn main", "glob": "*.rs"}'"#)]
pub(super) struct CallArgs {
    /// The tool's name
    tool: String,

    /// Its arguments. A value is read as JSON where the tool takes no string
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,

    /// Its arguments as a JSON object, or `-` to read that from stdin
    #[arg(long, value_name = "JSON")]
    args: Option<String>,

    /// Print the answer as MCP's `tools/call` gives it
    #[arg(long)]
    json: bool,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(args: CallArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let mut arguments = match args.args.as_deref() {
        Some("-") => parse_object(&io::read_to_string(io::stdin())?)?,
        Some(json) => parse_object(json)?,
        None => JsonObject::new(),
    };
    status::begin(&format!("Calling `{}`", args.tool));
    let (host, scope) = common.open().await?;
    let exit = async {
        if scope.find(&args.tool).is_none() {
            status::during(AWAITING_SERVERS, scope.settled_for(&args.tool)).await;
        }
        add_pairs(&mut arguments, &args, &scope)?;
        if args.tool == RUN_COMMAND && scope.find("wait_command").is_some() {
            // No later call could collect it. Its own time limit still holds.
            arguments.entry("wait").or_insert(u32::MAX.into());
        }
        call(&args, arguments, &scope).await
    };
    let exit = exit.await;
    status::begin("Stopping");
    host.shutdown().await;
    exit
}

async fn call(args: &CallArgs, arguments: JsonObject, scope: &Scope) -> anyhow::Result<ExitCode> {
    let mut call =
        scope.call(&args.tool, arguments.into()).typed_by_person().approver(TerminalApprover);
    call = call.public();
    if args.dry_run {
        call = call.dry_run();
    }
    if io::stderr().is_terminal() {
        call = call.on_progress(|progress| show_progress(&progress));
    }
    let mut signals = Signals::catch(Catch::Interrupt)?;
    let answer = tokio::select! {
        answer = call => answer,
        _ = signals.next() => return Ok(ExitCode::from(INTERRUPTED)),
    };
    let answer = answer.map_err(|error| match error {
        Error::UnknownTool(name) if scope.host_has(&name) => {
            anyhow!("unknown tool `{name}`: `--read-only` or the profile leaves it out")
        }
        Error::UnknownTool(name) if name == RUN_COMMAND && cfg!(target_os = "linux") => {
            anyhow!("unknown tool `{name}`: `--exec` adds it")
        }
        Error::UnknownTool(name) => {
            let nearest = did_you_mean(&name, scope.tools().iter().map(|tool| tool.name()));
            anyhow!("unknown tool `{name}`: `toolyard tools` lists them.{nearest}")
        }
        other => other.into(),
    })?;
    show(&answer, args)?;
    if answer.command.as_ref().is_some_and(|command| command.is_running) {
        say!("toolyard: the command had not ended, so it is stopped. Nothing was changed.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(if answer.is_error() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A message may be a piece of a program's output, of which the last line is the news.
fn show_progress(Progress { done, total, message }: &Progress) {
    let share = total.filter(|total| *total > 0.0);
    let share = share.map(|total| format!("{:.0}%", (100.0 * done / total).clamp(0.0, 100.0)));
    let lines = message.as_deref().unwrap_or_default().rsplit(['\n', '\r']);
    let line = lines.map(str::trim).find(|line| !line.is_empty());
    let parts: Vec<_> = share.as_deref().into_iter().chain(line).collect();
    if !parts.is_empty() {
        status::detail(&parts.join(" "));
    }
}

fn parse_object(json: &str) -> anyhow::Result<JsonObject> {
    serde_json::from_str(json.trim_start_matches('\u{feff}')).context("`--args` is no JSON object")
}

fn add_pairs(arguments: &mut JsonObject, args: &CallArgs, scope: &Scope) -> anyhow::Result<()> {
    let tool = scope.find(&args.tool);
    for pair in &args.pairs {
        let (key, text) =
            pair.split_once('=').with_context(|| format!("`{pair}` is not KEY=VALUE"))?;
        // The call path reads a string as the schema asks. Only where that says nothing is it guessed here.
        let schema = tool.as_ref().and_then(|tool| tool.input_schema().get("properties")?.get(key));
        let is_untyped = schema.is_some_and(|schema| schema.get("type").is_none());
        let guessed = is_untyped.then(|| serde_json::from_str(text).ok()).flatten();
        let earlier =
            arguments.insert(key.to_owned(), guessed.unwrap_or_else(|| Value::from(text)));
        ensure!(earlier.is_none(), "the argument `{key}` is given twice");
    }
    Ok(())
}

fn show(answer: &Answer, args: &CallArgs) -> io::Result<()> {
    let diff = if args.dry_run { answer.change().diff() } else { String::new() };
    if args.json {
        let mut result = answer.to_mcp();
        // A script wants the tool's own value, without the notes that are added for a model.
        if let Some(own) = &answer.structured {
            result["structuredContent"] = own.clone().into();
        }
        if args.dry_run {
            result["_meta"]["toolyard/diff"] = diff.into();
        }
        return terminal::print(&format!("{result:#}"));
    }
    let is_shown = repeats(&answer.text(), &diff);
    let print = if is_shown { terminal::print_diff } else { terminal::print };
    for part in answer.content() {
        let attached = |kind: &str| format!("[An attachment ({kind}). `--json` prints it.]");
        print(&match part {
            Content::Text(text) => text.clone(),
            Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => {
                attached(mime_type)
            }
            Content::Other(block) => attached(block["type"].as_str().unwrap_or("unknown")),
        })?;
    }
    if is_shown { Ok(()) } else { terminal::print_diff(&diff) }
}

/// Whether an answer has all that a diff says, as that of a tool which prints its own diff does.
fn repeats(answer: &str, diff: &str) -> bool {
    let frame = ["diff --git ", "index ", "--- ", "+++ ", "@@", " ", "\\"];
    let mut news = diff.lines().filter(|line| !frame.iter().any(|it| line.starts_with(it)));
    let shown: HashSet<_> = answer.lines().collect();
    answer.contains("\n@@ ") && news.clone().next().is_some() && news.all(|it| shown.contains(it))
}

/// Asks the person at the terminal.
struct TerminalApprover;

impl Approver for TerminalApprover {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Decision::Unavailable;
        }
        let _pause = status::pause();
        eprint!("{}\n[y/N] ", terminal::coloured_diff(request.to_string().trim_end()));
        let reply = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        match reply.ok().flatten().and_then(Result::ok) {
            Some(line) if terminal::is_yes(&line) => Decision::Approved,
            _ => Decision::Declined,
        }
    }
}
