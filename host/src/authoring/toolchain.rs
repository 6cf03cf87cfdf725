//! Each language's compiler: finding it, running it, and saying how to install it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use toolyard_wit::Section;

const TARGET: &str = "wasm32-wasip2";
const INSTALL_RUST: &str = if cfg!(windows) {
    "winget install Rustlang.Rustup"
} else {
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh"
};
const INSTALL_COMPONENTIZE_PY: &str = if cfg!(windows) {
    r"py -m venv .venv; .venv\Scripts\pip install -r requirements.txt"
} else {
    "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
};
const INSTALL_COMPONENTIZE_JS: &str = "npm install";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    Python,
    Js,
}

/// A compiler that ran and failed, and has said why.
#[derive(Debug, thiserror::Error)]
#[error("{0} could not build the plugin")]
pub(crate) struct BuildFailed(String);

impl Language {
    pub fn of(project: &Path) -> Result<Self> {
        let markers = [("Cargo.toml", Self::Rust), ("app.py", Self::Python), ("app.js", Self::Js)];
        let found = markers.into_iter().find(|(file, _)| project.join(file).is_file());
        found.map(|(_, language)| language).with_context(|| {
            format!(
                "{} holds no Cargo.toml, app.py or app.js: start a project with `toolyard new`, or \
                 use `toolyard pack` for another language",
                project.display()
            )
        })
    }

    /// Its folder among the SDK's templates.
    pub fn template(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
        }
    }

    /// The command that installs its compiler into a project, if that is where it goes.
    pub fn project_setup(self) -> Option<&'static str> {
        match self {
            Self::Rust => None,
            Self::Python => Some(INSTALL_COMPONENTIZE_PY),
            Self::Js => Some(INSTALL_COMPONENTIZE_JS),
        }
    }
}

pub(super) fn cargo(project: &Path) -> Result<Vec<u8>> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", TARGET]).stdout(Stdio::piped());
    let library = run(&mut rustc, project, INSTALL_RUST)?.stdout;
    if !Path::new(String::from_utf8_lossy(&library).trim_end()).is_dir() {
        bail!("Rust's {TARGET} target is not installed. Run:\n\n  rustup target add {TARGET}");
    }

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let messages = run(&mut cargo, project, INSTALL_RUST)?.stdout;
    let component = String::from_utf8_lossy(&messages)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter_map(|message| message["filenames"].as_array().cloned())
        .flatten()
        .filter_map(|file| file.as_str().map(PathBuf::from))
        .rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo made no component: set `crate-type = [\"cdylib\"]` under `[lib]`")?;
    Ok(fs::read(component)?)
}

pub(super) fn componentize_py(project: &Path, section: &Section) -> Result<Vec<u8>> {
    let venv = project.join(".venv");
    let program = if cfg!(windows) { "Scripts/componentize-py.exe" } else { "bin/componentize-py" };
    let mut command = Command::new("componentize-py");
    if venv.join(program).is_file() {
        command = Command::new(venv.join(program));
        // This is how it finds the packages that the project has installed.
        command.env("VIRTUAL_ENV", venv);
    }
    with_staged_wit(section, |wit, component| {
        command.args(["--quiet", "--world", &section.world, "--wit-path"]).arg(wit);
        command.args(["componentize", "app", "--output"]).arg(component);
        run(command.stdout(io::stderr()), project, INSTALL_COMPONENTIZE_PY)
    })
}

pub(super) fn componentize_js(project: &Path, section: &Section) -> Result<Vec<u8>> {
    let program = format!("componentize-js{}", if cfg!(windows) { ".cmd" } else { "" });
    let local = project.join("node_modules/.bin").join(&program);
    let mut command = Command::new(if local.is_file() { local } else { program.into() });
    with_staged_wit(section, |wit, component| {
        command.args(["app.js", "--world-name", &section.world, "--wit"]).arg(wit);
        // Otherwise the component would also export an HTTP server.
        command.arg("--out").arg(component).args(["--disable", "fetch-event"]);
        run(command.stdout(io::stderr()), project, INSTALL_COMPONENTIZE_JS).inspect_err(|error| {
            // It reports a syntax error without saying where. Node does.
            if error.is::<BuildFailed>() {
                _ = Command::new("node").args(["--check", "app.js"]).current_dir(project).status();
            }
        })
    })
}

fn run(command: &mut Command, project: &Path, install: &str) -> Result<Output> {
    let program = Path::new(command.get_program()).file_stem().unwrap_or_default();
    let program = program.to_string_lossy().into_owned();
    match command.current_dir(project).stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(output),
        Ok(_) => Err(BuildFailed(program).into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let elsewhere = env::current_dir().is_ok_and(|current| current != project);
            let place =
                if elsewhere { format!(" in {}", project.display()) } else { String::new() };
            bail!("{program} is not installed. Run{place}:\n\n  {install}")
        }
        Err(error) => Err(error).with_context(|| format!("cannot start {program}")),
    }
}

/// Gives a compiler the declaration as a WIT folder, with the packages that toolyard supplies,
/// and a place for its component.
fn with_staged_wit(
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
