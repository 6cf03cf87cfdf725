//! `toolyard recover`.

use std::process::ExitCode;

use super::{CommonFlags, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Every start settles an interrupted change if it can. This is for one that it had to set aside.
Exits with 1 if one is still left.

Examples:
  toolyard recover           Try again, and say what is in the way
  toolyard recover --keep    Leave the workspace as it is, and keep every version of the files")]
pub(super) struct RecoverArgs {
    /// Give up on what cannot be settled, and keep every version of its files
    #[arg(long)]
    keep: bool,
}

pub(super) async fn run(args: RecoverArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let host = common.builder()?.without_tools().without_recovery().build().await?;
    let (notes, unsettled) = host.recover(args.keep).await?;
    notes.iter().try_for_each(|note| terminal::print(note))?;
    unsettled.iter().try_for_each(|commit| terminal::print(&commit.to_string()))?;
    if !unsettled.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    terminal::print("No change is unsettled.")?;
    Ok(ExitCode::SUCCESS)
}
