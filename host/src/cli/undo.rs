//! `toolyard undo`.

use std::process::ExitCode;

use toolyard_files::list_files;

use super::{CommonFlags, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
An undo is a change too, so undoing it brings the first one back.
Exits with 1, and changes nothing, if a file has changed since.

Examples:
  toolyard undo       The last change
  toolyard undo ID    One that `toolyard log` shows")]
pub(super) struct UndoArgs {
    /// The change to take back [default: the last one]
    id: Option<String>,
}

pub(super) async fn run(args: UndoArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    match scope.undo(args.id.as_deref()).await {
        Ok(change) => {
            let id = change.id().unwrap_or_default();
            terminal::print(&format!("Undone, as change {id}: {}.", list_files(&change)))?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => {
            terminal::report(&error.into());
            Ok(ExitCode::FAILURE)
        }
    }
}
