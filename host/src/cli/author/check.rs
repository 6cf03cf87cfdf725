//! `toolyard check`: holds a new version of a plugin to what the old one promised.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use toolyard_files::ReadablePath;
use toolyard_wit::compatibility;

use crate::authoring::read_declaration;
use crate::cli::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
It fails, with exit status 1, if a stable tool is removed or made preliminary, if its input or
output breaks, or if its effect or needs grow. Preliminary tools may change freely, and a tool may
be removed once it has been deprecated.

Examples:
  toolyard check notes-1.0.wasm notes.wasm
  toolyard check released.wit notes.wasm")]
pub(in crate::cli) struct CheckArgs {
    /// The released version: a plugin, or its WIT file or folder
    old: PathBuf,
    /// The new version, in any of the same forms
    new: PathBuf,
}

pub(super) fn run(args: &CheckArgs) -> Result<ExitCode> {
    let findings =
        compatibility::compare(&read_declaration(&args.old)?, &read_declaration(&args.new)?);
    for (kind, lines) in [("note", &findings.notes), ("breaking", &findings.breaks)] {
        lines.iter().try_for_each(|line| terminal::print(&format!("{kind}: {line}")))?;
    }
    if !findings.breaks.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    let (old, new) = (args.old.readable(), args.new.readable());
    terminal::print(&format!("{new} keeps the promises of {old}"))?;
    Ok(ExitCode::SUCCESS)
}
