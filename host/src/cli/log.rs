//! `toolyard log`.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use toolyard_files::{Change, list_files};

use super::{CommonFlags, terminal};
use crate::call::{CallOutcome, LogEntry};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard log              The last calls in this workspace, newest first
  toolyard log --changes    Only the changes that can be undone
  toolyard log ID           One change, with its diff")]
pub(super) struct LogArgs {
    /// Show the change with this id
    #[arg(conflicts_with_all = ["changes", "json"])]
    id: Option<String>,

    /// List the changes that can be undone, and no other calls
    #[arg(long, conflicts_with = "json")]
    changes: bool,

    /// How many to list
    #[arg(short = 'n', long, default_value_t = 30, value_name = "COUNT")]
    limit: usize,

    /// Print the audit log's own lines
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(args: LogArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (host, scope) = common.open_without_tools().await?;
    let lines: Vec<String> = if let Some(id) = &args.id {
        let history = scope.history().await?;
        let change = history.iter().find(|change| change.id() == Some(id));
        let change = change
            .with_context(|| format!("no change `{id}`: `toolyard log --changes` lists them"))?;
        change_line(change).into_iter().chain([change.diff()]).collect()
    } else if args.changes {
        scope.history().await?.iter().take(args.limit).filter_map(change_line).collect()
    } else if args.json {
        host.log(args.limit).await?.iter().map(serde_json::to_string).collect::<Result<_, _>>()?
    } else {
        host.log(args.limit).await?.iter().map(call_lines).collect()
    };
    if lines.is_empty() {
        eprintln!("Nothing is on record for this workspace.");
    }
    terminal::print(&lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn change_line(change: &Change) -> Option<String> {
    let (id, tool, time) = (change.id()?, change.tool()?, local_time(change.time()?));
    Some(format!("{id}  {time}  {tool}  {}", list_files(change)))
}

fn call_lines(entry: &LogEntry) -> String {
    let outcome = match entry.outcome {
        CallOutcome::Ok => "ok",
        CallOutcome::DryRun => "dry run",
        CallOutcome::Error => "error",
        CallOutcome::Refused => "refused",
        CallOutcome::Cancelled => "cancelled",
    };
    let (time, millis) = (local_time(entry.time()), entry.micros as f64 / 1000.0);
    let tool = entry.tool.escape_debug().to_string();
    let mut text = format!("{time}  {outcome:<9}  {tool:<20}  {millis:>8.1} ms  {}", entry.scope);
    if let Some(id) = &entry.change {
        let _ = write!(text, "\n    change {id}: {}", entry.files.join(", "));
    }
    if !entry.hosts.is_empty() {
        let _ = write!(text, "\n    contacted {}", entry.hosts.join(", "));
    }
    for refusal in &entry.refusals {
        let _ = write!(text, "\n    {refusal}");
    }
    text
}

fn local_time(time: SystemTime) -> String {
    let time = jiff::Timestamp::try_from(time).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
