//! `toolyard lock`

use std::process::ExitCode;

use toolyard_files::ReadablePath;

use super::CommonFlags;
use super::terminal::print;
use crate::host::distribution::{PinChange, PinReport, pin_all};
use crate::support::status::say;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard lock --config toolyard.toml    pins the plugins that are not pinned yet
  toolyard lock --update                  accepts those that have changed, and shows how

toolyard.lock is kept beside the configuration file. Exits with 1 if a pinned plugin has changed.")]
pub(super) struct LockArgs {
    /// Pin what each file and tag holds now, and drop the pins of plugins that are gone
    #[arg(long)]
    update: bool,
}

pub(super) async fn run(args: LockArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let PinReport { file, changes } = pin_all(&common.builder()?.settings, args.update).await?;
    if changes.is_empty() {
        print(&format!("{} is up to date.", file.readable()))?;
    }
    for (change, plugin, details) in &changes {
        print(&format!("{change:?} {plugin}"))?;
        details.iter().try_for_each(|detail| print(&format!("  {detail}")))?;
    }
    if changes.iter().any(|(change, ..)| *change == PinChange::Changed) {
        say!("A changed plugin is refused until you run `toolyard lock --update`.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
