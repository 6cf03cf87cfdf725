//! Building a Rust project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::toolchain::run;

const TARGET: &str = "wasm32-wasip2";
const INSTALL: &str = if cfg!(windows) {
    "winget install Rustlang.Rustup"
} else {
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh"
};

pub(super) fn compile(project: &Path) -> Result<Vec<u8>> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", TARGET]).stdout(Stdio::piped());
    let library = run(&mut rustc, project, INSTALL)?.stdout;
    if !Path::new(String::from_utf8_lossy(&library).trim_end()).is_dir() {
        bail!("Rust's {TARGET} target is not installed. Run:\n\n  rustup target add {TARGET}");
    }

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let messages = run(&mut cargo, project, INSTALL)?.stdout;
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
