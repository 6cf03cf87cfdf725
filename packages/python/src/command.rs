//! The `toolyard` command, so that the wheel need not hold the host twice.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use pyo3::prelude::*;
use toolyard::cli::{Script, main_of_script};

/// Runs the command, and ends the process as its executable would.
#[pyfunction]
pub fn run_command(
    py: Python<'_>,
    arguments: Vec<OsString>,
    path: PathBuf,
    words: Vec<String>,
    files: Vec<PathBuf>,
) {
    let code = py.detach(|| main_of_script(Script { path, words, files }, arguments));
    let _ = std::io::stdout().flush();
    let status = (0..=u8::MAX).find(|status| ExitCode::from(*status) == code);
    std::process::exit(status.unwrap_or(1).into())
}
