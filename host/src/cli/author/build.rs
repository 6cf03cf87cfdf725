//! `toolyard build`: from a project to its component.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolyard_files::ReadablePath;
use toolyard_wit::Declaration;

use super::warn_about;
use crate::authoring::{BuildFailed, SdkCopy, compile, write_component};
use crate::cli::terminal;
use crate::support::status::say;

#[derive(clap::Args)]
#[command(after_help = "\
The component is written into the project, and named after its folder. A server that has loaded it
picks up the new one. The exit status is 1 if the compiler fails.

Examples:
  toolyard build
  toolyard inspect \"$(toolyard build notes)\"")]
pub(in crate::cli) struct BuildArgs {
    /// The project's folder
    #[arg(default_value = ".")]
    path: PathBuf,
    /// First replace the project's copy of the SDK with this toolyard's
    #[arg(long)]
    update_sdk: bool,
}

pub(super) fn run(BuildArgs { path, update_sdk }: &BuildArgs) -> Result<ExitCode> {
    let real = path.canonicalize().with_context(|| format!("cannot open {}", path.readable()))?;
    let name = real.file_name().context("a project cannot be the root folder")?;
    // Not the canonical path: on Windows that has a form which compilers refuse.
    let project = path::absolute(path)?;

    tend_sdk(&project, *update_sdk)?;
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
    terminal::print(&output.readable())?;
    Ok(ExitCode::SUCCESS)
}

fn tend_sdk(project: &Path, update: bool) -> Result<()> {
    let copy = SdkCopy::of(project)?;
    if update || copy == SdkCopy::Missing {
        if let Some(replaced) = copy.renew(project)? {
            say!("The SDK is updated. The copy before is now in {}.", replaced.readable());
        }
    } else if copy == SdkCopy::Older {
        say!(
            "note: the project's copy of the SDK is older than this toolyard's, or was edited. \
             `toolyard build --update-sdk` renews it."
        );
    }
    Ok(())
}
