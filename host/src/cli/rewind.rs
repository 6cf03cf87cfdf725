//! `toolyard checkpoint`, `diff` and `rewind`.

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::ensure;
use toolyard_files::{NetEffect, Point, ReadablePath, list_files};

use super::terminal::{self, counted, one_line};
use super::{CommonFlags, log, time};
use crate::host::Scope;
use crate::support::status::say;

/// The most files that a summary names.
const MOST_SUMMED: usize = 20;

#[derive(clap::Args)]
#[group(id = "point", multiple = false)]
struct PointFlags {
    /// The last COUNT changes
    #[arg(long, value_name = "COUNT")]
    last: Option<usize>,

    /// Back to a checkpoint, or to just before a change
    #[arg(long, value_name = "NAME|ID")]
    to: Option<String>,

    /// Back to a time, such as 10m, 14:30 or "2026-03-01 14:30"
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<SystemTime>,

    /// The changes of one session [default: the last one]
    #[arg(long, value_name = "ID")]
    session: Option<Option<String>>,
}

impl PointFlags {
    fn point(self) -> Option<Point> {
        let Self { last, to, since, session } = self;
        let point = last.map(Point::Last).or(to.map(Point::To));
        point.or(since.map(Point::Since)).or(session.map(Point::Session))
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  toolyard checkpoint tests-pass
  toolyard rewind --to tests-pass")]
pub(super) struct CheckpointArgs {
    /// A name that is in use moves here [default: a made-up one]
    name: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard diff                        What the last session changed
  toolyard diff --since 10m src
  toolyard diff --last 5 > task.patch  For `git apply`")]
pub(super) struct DiffArgs {
    #[command(flatten)]
    point: PointFlags,

    /// Only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = "\
A rewind is one change, which `toolyard undo` reverses. What others have edited since is kept.
Exits with 1, and changes nothing, where their edits overlap.

Examples:
  toolyard rewind --session            All that the last session changed
  toolyard rewind --last 3 --dry-run
  toolyard rewind --to ID src/main.rs  One file, to just before that change")]
pub(super) struct RewindArgs {
    #[command(flatten)]
    point: PointFlags,

    /// Only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<String>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Overwrite edits that overlap. `toolyard undo` brings them back
    #[arg(long)]
    force: bool,
}

pub(super) async fn checkpoint(
    args: CheckpointArgs,
    common: &CommonFlags,
) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    log::name_recorded_parent(&scope);
    let name = scope.checkpoint(args.name.as_deref()).await?;
    terminal::print(&name)?;
    // As a word of its own, such a name would pass for a flag.
    let joint = if name.starts_with('-') { '=' } else { ' ' };
    say!("`toolyard rewind --to{joint}{}` comes back here.", quoted(&name));
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn diff(args: DiffArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    let paths: Vec<_> = args.paths.iter().map(String::as_str).collect();
    match scope.diff(args.point.point().unwrap_or(Point::Session(None)), &paths).await {
        Ok(patch) if patch.is_empty() => say!("No file differs."),
        Ok(patch) => terminal::page_diff(&patch)?,
        Err(error) => return Ok(log::failure(error, &scope)),
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn rewind(args: RewindArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let point = args.point.point();
    ensure!(point.is_some(), "say how far: `--last`, `--to`, `--since` or `--session`");
    let (_, scope) = common.open_without_tools().await?;
    let mut rewind = scope.rewind(point.unwrap_or(Point::Session(None)));
    for path in args.paths {
        rewind = rewind.path(path);
    }
    if args.dry_run {
        rewind = rewind.dry_run();
    }
    if args.force {
        rewind = rewind.force();
    }
    let change = match rewind.await {
        Ok(change) => change,
        Err(crate::support::Error::Files(text)) => {
            let text = text.replace("with `force`.", "with `--force`.");
            return Ok(log::failure(crate::support::Error::Files(text), &scope));
        }
        Err(error) => return Ok(log::failure(error, &scope)),
    };
    let files = list_files(&change);
    match change.id() {
        _ if change.is_empty() => terminal::print("There is nothing to take back.")?,
        Some(id) => terminal::print(&format!(
            "Rewound, as change {id}: {files}.\n`toolyard undo {id}` reverses this."
        ))?,
        None => terminal::page_diff(&format!(
            "A dry run, so nothing was changed: {files}.\n{}",
            change.diff()
        ))?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Says on stderr what this host's session has changed, and how to review it and take it back.
pub(super) async fn sum_up(scope: &Scope, common: &CommonFlags) {
    let workspace = scope.file_layer();
    if !workspace.has_changes() {
        return say!("toolyard: no file was changed.");
    }
    let session = workspace.session().to_owned();
    let point = Point::Session(Some(session.clone()));
    match scope.with_history(move |files| files.net_effect(&point, &[])).await {
        Ok(NetEffect { files, changes, .. }) => {
            let (added, removed) =
                files.iter().fold((0, 0), |sum, (_, lines)| (sum.0 + lines.0, sum.1 + lines.1));
            let (changes, count) = (counted(changes, "change"), counted(files.len(), "file"));
            say!("toolyard: {changes} to {count}, +{added} -{removed}");
            for (name, (added, removed)) in files.iter().take(MOST_SUMMED) {
                say!("  {}  +{added} -{removed}", one_line(name));
            }
            if files.len() > MOST_SUMMED {
                say!("  and {} more", files.len() - MOST_SUMMED);
            }
        }
        Err(error) => terminal::report(&error.into()),
    }
    let given = [("--workspace", &common.workspace), ("--config", &common.config)];
    let flags = given
        .into_iter()
        .filter_map(|(flag, path)| Some(format!(" {flag} {}", quoted(&path.as_ref()?.readable()))));
    let flags: String = flags.collect();
    say!("Review:     toolyard diff --session {session}{flags}");
    say!("Take back:  toolyard rewind --session {session}{flags}");
}

/// One word of a command that a person may paste.
pub(super) fn quoted(word: &str) -> String {
    one_line(&shlex::try_quote(word).unwrap_or(word.into()))
}
