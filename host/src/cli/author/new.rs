//! `toolyard new`: a project that builds as it is.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use toolyard_files::ReadablePath;

use crate::authoring::{Language, create_project, prefix};
use crate::support::status;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard new notes
  toolyard new tools/weather --lang python")]
pub(in crate::cli) struct NewArgs {
    /// The folder to create. Its name is the plugin's
    path: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub(super) fn run(NewArgs { path, lang }: &NewArgs) -> Result<ExitCode> {
    let name = create_project(path, *lang)?;
    status::end();
    println!("Created {}. In that folder, run:\n", path.readable());
    lang.project_setup().iter().for_each(|command| println!("  {command}"));
    println!("  toolyard build");
    println!("  toolyard call --plugin {name}.wasm {}_greet name=world", prefix(&name));
    Ok(ExitCode::SUCCESS)
}
