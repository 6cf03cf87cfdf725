//! `toolyard undo`.

use std::process::ExitCode;

use toolyard_files::{list_files, reversal_of};

use super::{CommonFlags, log, terminal};
use crate::support::status::say;

#[derive(clap::Args)]
#[command(after_help = "\
An undo is a change too, so undoing it brings the first one back. `toolyard rewind` takes back many.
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
            if let Some(undone) = reversal_of(&change).and_then(|it| it.ids.first()).cloned() {
                let undone = scope.with_history(move |files| files.find_change(&undone)).await;
                if undone.is_ok_and(|undone| matches!(undone.tool(), Some("undo" | "undo_change")))
                {
                    say!(
                        "That reversed an undo, so the change before it is back. \
                         To take back several changes, use `toolyard rewind`."
                    );
                }
            }
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => Ok(log::failure(error, &scope)),
    }
}
