//! The commands for people who write plugins.

mod build;
mod check;
mod inspect;
mod new;
mod pack;

use std::process::ExitCode;

use anyhow::Result;
use toolyard_wit::Declaration;

use super::{CommonFlags, terminal};
use crate::support::status::say;

#[derive(clap::Subcommand)]
pub(super) enum AuthorCommand {
    /// Start a plugin project
    New(new::NewArgs),
    /// Build a plugin project, and print its component's path
    Build(build::BuildArgs),
    /// Embed a declaration in a component that was built elsewhere
    Pack(pack::PackArgs),
    /// Show a plugin's tools, needs and digest, without running it
    Inspect(inspect::InspectArgs),
    /// Fail if a plugin's new version breaks the old one's promises
    Check(check::CheckArgs),
}

impl AuthorCommand {
    /// What the status line calls it.
    pub fn title(&self) -> &'static str {
        match self {
            Self::New(_) => "Creating the project",
            Self::Build(_) => "Building",
            Self::Pack(_) => "Packing",
            Self::Inspect(_) => "Reading the plugin",
            Self::Check(_) => "Comparing the plugins",
        }
    }
}

pub(super) async fn run(command: AuthorCommand, _: &CommonFlags) -> Result<ExitCode> {
    match command {
        AuthorCommand::New(args) => new::run(&args),
        AuthorCommand::Build(args) => build::run(&args),
        AuthorCommand::Pack(args) => pack::run(&args),
        AuthorCommand::Inspect(args) => inspect::run(&args),
        AuthorCommand::Check(args) => check::run(&args),
    }
}

/// Says what will keep a plugin, or some of its functions, from loading.
fn warn_about(declaration: &Declaration) {
    let foreign_import = declaration.check_imports().err().map(|error| error.to_string());
    for warning in declaration.warnings.iter().chain(&foreign_import) {
        say!("warning: {}", terminal::defused(warning));
    }
}
