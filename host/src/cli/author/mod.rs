//! The commands for people who write plugins.

mod build;
mod check;
mod inspect;
mod new;
mod pack;
mod promise;
mod tag_check;
mod toolchain;
mod wit_source;

use std::fs;
use std::path::Path;
use std::process::{self, ExitCode};

use anyhow::{Context, Result, anyhow};

use self::wit_source::{PluginWit, WitFile};
use super::{Common, terminal};
use crate::declaration::{self, Declaration, Section};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Start a plugin project
    New(new::Args),
    /// Build a plugin project, and print its component's path
    Build(build::Args),
    /// Embed a declaration in a component that was built elsewhere
    Pack(pack::Args),
    /// Show a plugin's tools, needs and digest, without running it
    Inspect(inspect::Args),
    /// Fail if a plugin's new version breaks the old one's promises
    Check(check::Args),
}

pub(super) async fn run(command: Command, _: &Common) -> Result<ExitCode> {
    match command {
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::run(&args),
        Command::Pack(args) => pack::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Check(args) => check::run(&args),
    }
}

const OFFERED: [(&str, &str); 5] = [
    ("answer.wit", include_str!("../../../wit/answer.wit")),
    ("files.wit", include_str!("../../../wit/files.wit")),
    ("system.wit", include_str!("../../../wit/system.wit")),
    ("types.wit", include_str!("../../../wit/types.wit")),
    ("world.wit", include_str!("../../../wit/world.wit")),
];

/// Reads a WIT file or folder as the SDK's macro would.
fn read_wit(path: &Path, world: Option<&str>) -> Result<Section> {
    let offered = OFFERED.map(|(name, text)| WitFile { path: name.into(), text: text.into() });
    wit_source::read(path)
        .and_then(|packages| PluginWit::parse(offered.into(), packages, world))
        .map(|wit| wit.section)
        .map_err(|problem| anyhow!(problem))
}

fn read_component(path: &Path) -> Result<(Vec<u8>, Declaration)> {
    let unreadable = || format!("cannot read {}", path.display());
    let bytes = declaration::read_file(path).with_context(unreadable)?;
    let declaration = Declaration::read(&bytes).with_context(unreadable)?;
    Ok((bytes, declaration))
}

/// Replaces `path` in one step, so that a server which watches it never loads half a file.
fn write_component(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", process::id()));
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| _ = fs::remove_file(&partial))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Says what will keep a plugin, or some of its functions, from loading.
fn warn_about(declaration: &Declaration) {
    let foreign_import = declaration.check_imports().err().map(|error| error.to_string());
    for warning in declaration.warnings.iter().chain(&foreign_import) {
        eprintln!("warning: {}", terminal::defused(warning));
    }
}
