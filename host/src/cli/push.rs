//! `toolyard push`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use toolyard_files::ReadablePath;

use super::CommonFlags;
use super::terminal::print;
use crate::host::distribution::publish;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard push notes.wasm ghcr.io/example/notes:1.0
  toolyard push notes.wasm localhost:5000/notes:dev

Credentials are those of `docker login`. A registry on loopback is reached by plain HTTP.")]
pub(super) struct PushArgs {
    /// The plugin's component
    file: PathBuf,
    /// Where to publish it: REGISTRY/NAME:TAG
    #[arg(value_name = "REF")]
    reference: String,
}

pub(super) async fn run(args: PushArgs, _: &CommonFlags) -> anyhow::Result<ExitCode> {
    let manifest = publish(&args.file, &args.reference).await;
    let manifest =
        manifest.map_err(|why| anyhow!("cannot push {}: {why}", args.file.readable()))?;
    print(&format!("oci://{}@{manifest}", args.reference.trim_start_matches("oci://")))?;
    Ok(ExitCode::SUCCESS)
}
