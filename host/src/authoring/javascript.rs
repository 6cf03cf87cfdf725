//! Building a JavaScript or TypeScript project. The work on its code is done by `sdk/js/`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use toolyard_files::ReadablePath;
use toolyard_wit::Section;
use toolyard_wit::source::{PluginWit, read_packages};

use super::project::{archived_below, write_files};
use super::source::{attach, base_world, cached_base};
use super::toolchain::{BuildFailed, run_quietly, with_staged_wit};
use crate::support::status::{self, say};

pub(super) const INSTALL: &str = "npm install";
const INSTALL_NODE: &str = "the installer from https://nodejs.org";

/// Where a project gets `sdk/js/`. Its `package.json` names this folder.
const SDK: &str = "target/toolyard";
/// Nothing here depends on the plugin's own WIT, so a change there needs no new base.
const BASE_ITEMS: &str = "
    export toolyard:source/dispatch@0.1.0;
    import toolyard:source/source@0.1.0;
    include toolyard:plugin/imports@0.1.1;
    import wasi:cli/environment@0.2.0;
    import wasi:filesystem/preopens@0.2.0;";

pub(super) fn compile(project: &Path) -> Result<Vec<u8>> {
    let read = || PluginWit::parse(read_packages(&project.join("wit"))?, None);
    let wit = toolyard_wit::guard_parser(read).map_err(|problem| anyhow!(problem))?;
    match module_to_bundle(project)? {
        Some(app) => bundled(project, app, wit),
        None => unbundled(project, wit.section),
    }
}

/// None for a project that hands its `app.js` straight to componentize-js. Such a one may well
/// make that file from an `app.ts`, with an esbuild of its own, so only `#toolyard` tells.
fn module_to_bundle(project: &Path) -> Result<Option<&'static str>> {
    let manifest = fs::read_to_string(project.join("package.json")).unwrap_or_default();
    let manifest: Value = match manifest.trim_start_matches('\u{feff}') {
        "" => Value::Null,
        text => serde_json::from_str(text).context("package.json is not JSON")?,
    };
    let has = |file| project.join(file).is_file();
    let is_bundled = manifest["imports"].get("#toolyard").is_some() || !has("app.js");
    Ok(is_bundled.then(|| if has("app.ts") { "app.ts" } else { "app.js" }))
}

fn bundled(project: &Path, app: &str, wit: PluginWit) -> Result<Vec<u8>> {
    if !project.ancestors().any(|folder| folder.join("node_modules/esbuild").is_dir()) {
        let manifest = fs::read_to_string(project.join("package.json")).unwrap_or_default();
        let package = if manifest.contains("\"esbuild\"") { "" } else { " --save-dev esbuild" };
        bail!("esbuild is not installed. Run in {}:\n\n  {INSTALL}{package}", project.readable());
    }
    write_sdk(project)?;
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let scratch = scratch.path();
    let described = json!({ "resolve": wit.resolve, "world": wit.world.index() });
    fs::write(scratch.join("wit.json"), described.to_string())?;

    let mut node = Command::new("node");
    node.arg(format!("{SDK}/build/main.js")).arg(app).arg(scratch);
    run_quietly(&mut node, project, INSTALL_NODE, str::to_owned).map_err(|error| {
        if error.is::<BuildFailed>() { BuildFailed("esbuild".into()).into() } else { error }
    })?;

    let engine = fs::read(scratch.join("engine.js"))?;
    let base = cached_base(project, &[&engine, BASE_ITEMS.as_bytes()], || {
        componentize(project, &scratch.join("engine.js"), &base_world(None, BASE_ITEMS)?)
    })?;
    attach(base, &fs::read(scratch.join("source"))?, wit.section)
}

/// Writes only what differs, so that an editor or a test run that watches the folder is not woken.
pub(super) fn write_sdk(project: &Path) -> Result<()> {
    let folder = project.join(SDK);
    let mut files = archived_below("js/")?;
    files.retain(|(path, text)| !fs::read_to_string(folder.join(path)).is_ok_and(|it| it == *text));
    write_files(&folder, files)
}

fn unbundled(project: &Path, section: Section) -> Result<Vec<u8>> {
    let component = componentize(project, Path::new("app.js"), &section).inspect_err(|error| {
        // It reports a syntax error without saying where. Node does.
        if error.is::<BuildFailed>() {
            let _pause = status::pause();
            _ = Command::new("node").args(["--check", "app.js"]).current_dir(project).status();
            say!("note: npm packages are bundled only if package.json imports `#toolyard`.");
        }
    })?;
    Ok(toolyard_wit::embed(component, section)?)
}

fn componentize(project: &Path, module: &Path, section: &Section) -> Result<Vec<u8>> {
    let program = format!("componentize-js{}", if cfg!(windows) { ".cmd" } else { "" });
    let mut local = project.ancestors().map(|it| it.join("node_modules/.bin").join(&program));
    let mut command =
        Command::new(local.find(|it| it.is_file()).unwrap_or_else(|| (&program).into()));
    with_staged_wit(section, |wit, component| {
        command.arg(module).args(["--world-name", &section.world, "--wit"]).arg(wit);
        // Otherwise the component would also export an HTTP server.
        command.arg("--out").arg(component).args(["--disable", "fetch-event"]);
        run_quietly(&mut command, project, INSTALL, str::to_owned)
    })
}
