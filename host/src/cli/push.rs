//! `toolyard push`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use super::Common;
use super::terminal::print;
use crate::declaration::{self, Declaration};
use crate::distribution::oci;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard push notes.wasm ghcr.io/example/notes:1.0
  toolyard push notes.wasm localhost:5000/notes:dev

Credentials are those of `docker login`. A registry on loopback is reached by plain HTTP.")]
pub(super) struct Args {
    /// The plugin's component
    file: PathBuf,
    /// Where to publish it: REGISTRY/NAME:TAG
    #[arg(value_name = "REF")]
    reference: String,
}

pub(super) async fn run(args: Args, _: &Common) -> anyhow::Result<ExitCode> {
    let failed = || format!("cannot push {}", args.file.display());
    let component = declaration::read_file(&args.file).with_context(failed)?;
    Declaration::read(&component).and_then(|it| it.check_imports()).with_context(failed)?;

    let file_name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let manifest = oci::push(component, &file_name, &args.reference).await.with_context(failed)?;
    print(&format!("oci://{}@{manifest}", args.reference.trim_start_matches("oci://")))?;
    Ok(ExitCode::SUCCESS)
}
