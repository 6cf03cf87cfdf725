//! Building a Python project.

use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use toolyard_wit::Section;

use super::read_wit;
use super::toolchain::{run, with_staged_wit};

pub(super) const INSTALL: &str = if cfg!(windows) {
    r"py -m venv .venv; .venv\Scripts\pip install -r requirements.txt"
} else {
    "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
};

pub(super) fn compile(project: &Path) -> Result<Vec<u8>> {
    let section = read_wit(&project.join("wit"), None)?;
    Ok(toolyard_wit::embed(componentize(project, &section)?, section)?)
}

fn componentize(project: &Path, section: &Section) -> Result<Vec<u8>> {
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
        run(command.stdout(io::stderr()), project, INSTALL)
    })
}
