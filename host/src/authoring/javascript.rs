//! Building a JavaScript project.

use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use toolyard_wit::Section;

use super::read_wit;
use super::toolchain::{BuildFailed, run, with_staged_wit};

pub(super) const INSTALL: &str = "npm install";

pub(super) fn compile(project: &Path) -> Result<Vec<u8>> {
    let section = read_wit(&project.join("wit"), None)?;
    Ok(toolyard_wit::embed(componentize(project, &section)?, section)?)
}

fn componentize(project: &Path, section: &Section) -> Result<Vec<u8>> {
    let program = format!("componentize-js{}", if cfg!(windows) { ".cmd" } else { "" });
    let local = project.join("node_modules/.bin").join(&program);
    let mut command = Command::new(if local.is_file() { local } else { program.into() });
    with_staged_wit(section, |wit, component| {
        command.args(["app.js", "--world-name", &section.world, "--wit"]).arg(wit);
        // Otherwise the component would also export an HTTP server.
        command.arg("--out").arg(component).args(["--disable", "fetch-event"]);
        run(command.stdout(io::stderr()), project, INSTALL).inspect_err(|error| {
            // It reports a syntax error without saying where. Node does.
            if error.is::<BuildFailed>() {
                _ = Command::new("node").args(["--check", "app.js"]).current_dir(project).status();
            }
        })
    })
}
