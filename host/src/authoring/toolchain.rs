//! What all languages' compilers share: running one, and saying how to install it.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use toolyard_files::ReadablePath;
use toolyard_wit::Section;

use super::{javascript, python};
use crate::support::status;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    Python,
    Js,
    Ts,
}

/// A compiler that ran and failed, and has said why.
#[derive(Debug, thiserror::Error)]
#[error("{0} could not build the plugin")]
pub(crate) struct BuildFailed(pub(super) String);

impl Language {
    pub fn of(project: &Path) -> Result<Self> {
        let markers = [
            ("Cargo.toml", Self::Rust),
            ("app.py", Self::Python),
            ("app.ts", Self::Ts),
            ("app.js", Self::Js),
        ];
        let found = markers.into_iter().find(|(file, _)| project.join(file).is_file());
        found.map(|(_, language)| language).with_context(|| {
            format!(
                "{} holds no Cargo.toml, app.py, app.js or app.ts: start a project with `toolyard \
                 new`, or use `toolyard pack` for another language",
                project.readable()
            )
        })
    }

    /// Its folder among the SDK's templates.
    pub fn template(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::Ts => "ts",
        }
    }

    /// The command that installs its compiler into a project, if that is where it goes.
    pub fn project_setup(self) -> Option<&'static str> {
        match self {
            Self::Rust => None,
            Self::Python => Some(python::INSTALL),
            Self::Js | Self::Ts => Some(javascript::INSTALL),
        }
    }
}

/// For a program that shows its own progress.
pub(super) fn run(command: &mut Command, project: &Path, install: &str) -> Result<Output> {
    let _pause = status::pause();
    run_with_stderr(command, Stdio::inherit(), project, install)
}

/// For one that works in silence, under the status line. What it prints is held until it ends, and
/// goes through `tidy` to stderr.
pub(super) fn run_quietly(
    command: &mut Command,
    project: &Path,
    install: &str,
    tidy: fn(&str) -> String,
) -> Result<Output> {
    let mut log = tempfile::tempfile().context("cannot create a temporary file")?;
    command.stdout(log.try_clone()?);
    let ran = run_with_stderr(command, log.try_clone()?.into(), project, install);
    let mut printed = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut printed))?;
    if !printed.is_empty() {
        let _pause = status::pause();
        eprint!("{}", tidy(&String::from_utf8_lossy(&printed)));
    }
    ran
}

fn run_with_stderr(
    command: &mut Command,
    stderr: Stdio,
    project: &Path,
    install: &str,
) -> Result<Output> {
    let program = Path::new(command.get_program()).file_stem().unwrap_or_default();
    let program = program.to_string_lossy().into_owned();
    match command.current_dir(project).stderr(stderr).output() {
        Ok(output) if output.status.success() => Ok(output),
        Ok(_) => Err(BuildFailed(program).into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let elsewhere = env::current_dir().is_ok_and(|current| current != project);
            let place =
                if elsewhere { format!(" in {}", project.readable()) } else { String::new() };
            bail!("{program} is not installed. Run{place}:\n\n  {install}")
        }
        Err(error) => Err(error).with_context(|| format!("cannot start {program}")),
    }
}

/// Gives a compiler the declaration as a WIT folder, with the packages that toolyard supplies,
/// and a place for its component.
pub(super) fn with_staged_wit(
    section: &Section,
    compile: impl FnOnce(&Path, &Path) -> Result<Output>,
) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (wit, component) = (scratch.path().join("wit"), scratch.path().join("plugin.wasm"));
    for (index, files) in section.packages.iter().rev().enumerate() {
        let folder = if index == 0 { wit.clone() } else { wit.join(format!("deps/{index}")) };
        fs::create_dir_all(&folder)?;
        for file in files {
            fs::write(
                folder.join(&file.name).with_extension("wit"),
                without_unstable_gates(&file.text),
            )?;
        }
    }
    compile(&wit, &component)?;
    Ok(fs::read(component)?)
}

/// Compilers leave out what is `@unstable`, and componentize-js has no flag against that.
fn without_unstable_gates(wit: &str) -> String {
    let mut pieces = wit.split("@unstable");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_feature = |gate: &str| {
            let words = gate.trim_start().strip_prefix('(');
            words.is_some_and(|words| words.trim_start().starts_with("feature"))
        };
        kept += piece.split_once(')').filter(|(gate, _)| is_feature(gate)).map_or(piece, |it| it.1);
    }
    kept
}
