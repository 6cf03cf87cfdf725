//! `toolyard build`: from a project to its component.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::toolchain::{self, BuildFailed, Language};
use super::{pack, read_wit, warn_about, write_component};
use crate::cli::terminal;
use crate::declaration::Declaration;

#[derive(clap::Args)]
#[command(after_help = "\
The component is written into the project, and named after its folder. A server that has loaded it
picks up the new one. The exit status is 1 if the compiler fails.

Examples:
  toolyard build
  toolyard inspect \"$(toolyard build notes)\"")]
pub(in crate::cli) struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    path: PathBuf,
}

pub(super) fn run(Args { path }: &Args) -> Result<ExitCode> {
    let real = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
    let name = real.file_name().context("a project cannot be the root folder")?;
    // Not the canonical path: on Windows that has a form which compilers refuse.
    let project = path::absolute(path)?;

    let component = match compile(&project) {
        Err(error) if error.is::<BuildFailed>() => {
            terminal::report(&error);
            return Ok(ExitCode::FAILURE);
        }
        compiled => compiled?,
    };
    warn_about(&Declaration::read(&component).context("the compiler's output is no plugin")?);
    let output = project.join(name).with_added_extension("wasm");
    write_component(&output, &component)?;
    println!("{}", output.display());
    Ok(ExitCode::SUCCESS)
}

fn compile(project: &Path) -> Result<Vec<u8>> {
    let componentize = match Language::of(project)? {
        Language::Rust => return toolchain::cargo(project),
        Language::Python => toolchain::componentize_py,
        Language::Js => toolchain::componentize_js,
    };
    let section = read_wit(&project.join("wit"), None)?;
    pack::embed(componentize(project, &section)?, section)
}
