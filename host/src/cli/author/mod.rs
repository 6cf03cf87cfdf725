//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
#[derive(clap::Subcommand)]
pub(super) enum Command {
    New,
}
pub(super) async fn run(_: Command, _: &super::Common) -> anyhow::Result<std::process::ExitCode> {
    unimplemented!()
}
