//! `toolyard log`.

mod above;
mod filter;
mod lines;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use toolyard_files::{Change, list_files};

pub(super) use self::above::{name_asking_parent, name_recorded_parent};
use self::filter::LogFilter;
use self::lines::{Undone, plain, story, story_line};
use super::terminal::{self, Colour, one_line, paint};
use super::{CommonFlags, rewind, time};
use crate::call::{AuditLog, LogEntry};
use crate::host::Scope;
use crate::support::Error;
use crate::support::status::{self, say};

const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard log                     The last calls in this workspace, newest first
  toolyard log --changes           Only the changes that can be undone
  toolyard log ID                  One change, with its diff
  toolyard log --since 1h -- src   What touched src in the last hour
  toolyard log --follow            Each call as it ends")]
pub(super) struct LogArgs {
    /// Show the change with this id
    #[arg(conflicts_with_all = ["changes", "json", "since", "session", "follow", "paths"])]
    id: Option<String>,

    /// List the changes that can be undone, and no other calls
    #[arg(long, conflicts_with_all = ["json", "follow"])]
    changes: bool,

    /// How many to list
    #[arg(short = 'n', long, default_value_t = 30, value_name = "COUNT")]
    limit: usize,

    /// Print the audit log's own lines
    #[arg(long)]
    json: bool,

    /// Only since a time, such as 10m, 14:30 or "2026-03-01 14:30"
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<SystemTime>,

    /// Only one session [default: the last one]
    #[arg(long, value_name = "ID")]
    session: Option<Option<String>>,

    /// List them oldest first, and go on as calls end
    #[arg(short, long)]
    follow: bool,

    /// Only what touched these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub(super) async fn run(args: LogArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    if let Some(id) = args.id {
        let advice = if id.chars().all(|it| it.is_ascii_hexdigit()) {
            "`toolyard log --changes` lists them".to_owned()
        } else {
            let path = rewind::quoted(&id);
            format!(
                "`toolyard log --changes` lists them, and `toolyard log -- {path}` takes a path"
            )
        };
        let found = scope.with_history(move |files| files.find_change(&id)).await;
        let found = found.inspect_err(|_| name_recorded_parent(&scope));
        let change = found.map_err(|error| anyhow!("{error}: {advice}"))?;
        terminal::page_diff(&format!("{}\n{}", change_line(&change), change.diff()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let filter = LogFilter::new(&args, &scope, common.profile.clone());
    let text = if args.changes {
        changes(&scope, filter, args.limit).await?
    } else {
        let Some(text) = calls(&scope, filter, &args).await? else { return Ok(ExitCode::SUCCESS) };
        text
    };
    if text.is_empty() && args.limit > 0 {
        let is_filtered = args.since.is_some()
            || args.session.is_some()
            || !args.paths.is_empty()
            || common.profile.is_some();
        say!(
            "Nothing {}is on record for this workspace.",
            if is_filtered { "like that " } else { "" }
        );
    }
    terminal::page_styled(&text)?;
    name_recorded_parent(&scope);
    Ok(ExitCode::SUCCESS)
}

/// Keeps a line of each change and never its diff, so that memory does not grow with history.
async fn changes(scope: &Scope, mut filter: LogFilter, limit: usize) -> anyhow::Result<String> {
    let listed = scope.with_history(move |files| {
        let (mut lines, mut undone) = (Vec::new(), Undone::default());
        files.visit_changes(|change| {
            let note = undone.of_change(&change);
            if lines.len() < limit && filter.admits_change(&change) {
                let line = change_line(&change);
                lines.push(match line.split_once(' ').filter(|_| terminal::is_terminal()) {
                    Some((id, rest)) => {
                        let counts = lines::counts(toolyard_files::lines_changed(&change));
                        format!("{} {rest}{counts}{note}", paint(Colour::Yellow, id))
                    }
                    None => line,
                });
            }
            lines.len() < limit
        })?;
        filter.check().map_err(toolyard_files::WorkspaceError::Files)?;
        Ok(lines.join("\n"))
    });
    Ok(listed.await?)
}

/// With `--follow` it prints them itself, and gives None once nobody reads them.
async fn calls(
    scope: &Scope,
    mut filter: LogFilter,
    args: &LogArgs,
) -> anyhow::Result<Option<String>> {
    let log = AuditLog::new(scope.state_dir().to_owned());
    let follower = args.follow.then(|| log.follow()).transpose()?;
    let (mut entries, mut undone) = (Vec::new(), Undone::default());
    let damage = log.visit(|entry| {
        let note = undone.of_call(&entry);
        if entries.len() < args.limit && filter.admits_call(&entry) {
            entries.push((entry, note));
        }
        entries.len() < args.limit
    })?;
    damage.iter().for_each(|damage| tracing::warn!("{damage}"));
    filter.check().map_err(anyhow::Error::msg)?;

    let is_story = terminal::is_terminal() && !args.json;
    let line = |(entry, note): &(LogEntry, String)| match serde_json::to_string(entry) {
        Ok(json) if args.json && terminal::is_terminal() => one_line(&json),
        Ok(json) if args.json => json,
        _ if is_story => story_line(entry, note),
        _ => plain(entry),
    };
    let Some(mut follower) = follower else {
        let lines = || entries.iter().map(line).collect::<Vec<_>>().join("\n");
        return Ok(Some(if is_story { story(&entries) } else { lines() }));
    };
    status::end();
    // A call that ended while the log was read has been met already.
    let met: Vec<_> = entries.iter().map(|(entry, _)| (entry.time, entry.micros)).collect();
    entries.reverse();
    let mut session = None;
    loop {
        for told in &entries {
            if is_story && session.replace(told.0.session.clone()).as_ref() != Some(&told.0.session)
            {
                terminal::print_styled(&lines::heading(&[&told.0]))?;
            }
            if writeln!(io::stdout(), "{}", line(told)).is_err() {
                // The reader has left.
                return Ok(None);
            }
        }
        tokio::time::sleep(POLL).await;
        let mut new = follower.new_entries()?;
        new.retain(|entry| !met.contains(&(entry.time, entry.micros)) && filter.admits_call(entry));
        entries = new.into_iter().map(|entry| (entry, String::new())).collect();
    }
}

fn change_line(change: &Change) -> String {
    let (id, tool) = (change.id().unwrap_or_default(), change.tool().unwrap_or_default());
    let time = change.time().map(time::local).unwrap_or_default();
    one_line(&format!("{id}  {time}  {tool}  {}", list_files(change)))
}

/// Reports why history could not be used, and where there is one if this workspace has none.
pub(super) fn failure(error: Error, scope: &Scope) -> ExitCode {
    let status = terminal::failure(error);
    name_recorded_parent(scope);
    status
}
