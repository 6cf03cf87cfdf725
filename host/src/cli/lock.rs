//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
#[derive(clap::Args)]
pub(super) struct Args {}
pub(super) async fn run(_: Args, _: &super::Common) -> anyhow::Result<std::process::ExitCode> {
    unimplemented!()
}
