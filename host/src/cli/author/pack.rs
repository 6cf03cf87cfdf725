//! `toolyard pack`: gives a component the docs, tags and gates that its compiler dropped.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolyard_files::ReadablePath;
use toolyard_wit::{Declaration, embed};

use super::warn_about;
use crate::authoring::{read_component, read_wit, write_component};
use crate::cli::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard pack main.wasm --wit wit --output notes.wasm")]
pub(in crate::cli) struct PackArgs {
    /// The component
    file: PathBuf,
    /// The WIT folder, or file, that it was built from
    #[arg(long, value_name = "DIR")]
    wit: PathBuf,
    /// The world that it implements, if the package has several
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// Where to write the plugin
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub(super) fn run(args: &PackArgs) -> Result<ExitCode> {
    let (component, _) = read_component(&args.file)?;
    let section = read_wit(&args.wit, args.world.as_deref())?;
    let plugin = embed(component, section).with_context(|| {
        format!("{} was not built from {}", args.file.readable(), args.wit.readable())
    })?;
    warn_about(&Declaration::read(&plugin)?);
    write_component(&args.output, &plugin)?;
    terminal::print(&args.output.readable())?;
    Ok(ExitCode::SUCCESS)
}
