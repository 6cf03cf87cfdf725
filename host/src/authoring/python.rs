//! Building a Python project. The work that needs Python is in `sdk/python`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use toolyard_wit::interpreted::{DISPATCH, SOURCE};
use toolyard_wit::source::{PluginWit, WitFile};
use toolyard_wit::{Section, guard_parser};

use super::project::{archived_below, write_files};
use super::read_wit;
use super::source::{attach, base_world, cached_base, packages_of};
use super::toolchain::{BuildFailed, run_quietly, with_staged_wit};
use crate::support::status::say;

pub(super) const INSTALL: &str = if cfg!(windows) {
    r"py -m venv .venv; .venv\Scripts\pip install -r requirements.txt"
} else {
    "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
};
const HTTP: &str = "wasi:http/outgoing-handler";
const GENERATED: &str = "tools.wit";

/// What `toolyard_build` has found in a project.
#[derive(Deserialize)]
struct Plan {
    wit: String,
    /// For each line of that, the place in the author's source that it comes from.
    places: Vec<String>,
    /// Where its packages are installed.
    folders: Vec<PathBuf>,
    /// What decides its base, beside the SDK.
    key: Vec<String>,
}

/// Whether its tools are decorated functions, and not declared in WIT.
pub(super) fn is_decorated(project: &Path) -> bool {
    project.join("app.py").is_file() && !project.join("wit").exists()
}

pub(super) fn compile(project: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (stage, sdk) = (scratch.path(), archived_below("python/")?);
    write_files(stage, sdk.clone())?;
    if !is_decorated(project) {
        return from_wit(project, stage);
    }

    let mut python = program(project, if cfg!(windows) { "python" } else { "python3" });
    python.arg("-B").arg(stage.join("plan_build.py"));
    run_quietly(&mut python, project, INSTALL, str::to_owned)?;
    let plan = fs::read(stage.join("plan.json")).context("app.py ended Python in the build")?;
    let plan: Plan = serde_json::from_slice(&plan)?;
    let declaration = plan.declaration()?;

    let items = format!(
        "import {SOURCE}; import {HTTP}@0.2.0; import toolyard:plugin/answer@0.1.1; export {DISPATCH};"
    );
    let key = sdk.iter().map(|(_, text)| text).chain(&plan.key).chain([&items]);
    let base = cached_base(project, &Vec::from_iter(key.map(String::as_bytes)), || {
        let folders = [stage].into_iter().chain(plan.folders.iter().map(PathBuf::as_path));
        componentize(project, &base_world(None, &items)?, &[], "decorated", folders)
    })?;
    attach(base, &fs::read(stage.join("source.zip"))?, declaration)
}

impl Plan {
    /// A mistake in a tag or a default is reported at the author's own line.
    fn declaration(&self) -> Result<Section, BuildFailed> {
        let file = WitFile { path: GENERATED.into(), text: self.wit.clone() };
        let parsed = guard_parser(|| PluginWit::parse(vec![vec![file]], None));
        parsed.map(|it| it.section).map_err(|problem| {
            let placed =
                problem.split_once(&format!("{GENERATED}:")).and_then(|(before, after)| {
                    let (line, after) = after.split_once(':')?;
                    let place = self.places.get(line.parse::<usize>().ok()?.checked_sub(1)?)?;
                    // The parser puts its message before the place, and the check of tags after it.
                    let message = before.lines().next().unwrap_or(after);
                    Some(format!("{place}: {}", message.trim()))
                });
            say!("error: {}", placed.unwrap_or(problem));
            BuildFailed("toolyard".into())
        })
    }
}

/// Its code runs in the build and is saved with the interpreter, so there is no base to keep.
fn from_wit(project: &Path, stage: &Path) -> Result<Vec<u8>> {
    let declaration = read_wit(&project.join("wit"), None)?;
    let own = imported_interfaces(&declaration)?;
    let version = own.iter().find_map(|it| it.strip_prefix("wasi:http/types@")).unwrap_or("0.2.0");
    let world = base_world(Some(&declaration), &format!("import {HTTP}@{version};"))?;

    // The added imports must not rename the author's bindings, as two interfaces of one name would.
    let short = |name: &str| name.split(['/', '@']).nth(1).map(|it| it.replace('-', "_"));
    let is_unique = |name: &&String| own.iter().filter(|it| short(it) == short(name)).count() == 1;
    let names = own.iter().filter(is_unique).filter_map(|name| {
        short(name).map(|short| format!("--import-interface-name={name}={short}"))
    });
    let component =
        componentize(project, &world, &Vec::from_iter(names), "wit_first", [project, stage])?;
    Ok(toolyard_wit::embed(component, declaration)?)
}

fn imported_interfaces(declaration: &Section) -> Result<Vec<String>> {
    let parsed = PluginWit::parse(packages_of(declaration), Some(&declaration.world));
    let PluginWit { resolve, world, .. } = parsed.map_err(|problem| anyhow!(problem))?;
    Ok(resolve.worlds[world].imports.keys().map(|key| resolve.name_world_key(key)).collect())
}

/// `entry` is a module of `toolyard_guest`, and `folders` are where imports are sought.
fn componentize<'a>(
    project: &Path,
    world: &Section,
    options: &[String],
    entry: &str,
    folders: impl IntoIterator<Item = &'a Path>,
) -> Result<Vec<u8>> {
    let mut command = program(project, "componentize-py");
    with_staged_wit(world, |wit, component| {
        command.args(["--quiet", "--world", &world.world, "--wit-path"]).arg(wit).args(options);
        command.args(["componentize", &format!("toolyard_guest.{entry}"), "--output"]);
        command.arg(component);
        folders.into_iter().for_each(|folder| _ = command.arg("--python-path").arg(folder));
        // Its own stack would bury the traceback that matters.
        command.env("RUST_BACKTRACE", "0");
        run_quietly(&mut command, project, INSTALL, without_traceback)
    })
}

/// A mistake that `toolyard_guest` has explained needs nothing around it.
fn without_traceback(printed: &str) -> String {
    let mistake = printed.lines().find_map(|line| line.split_once(".BuildMistake: "));
    mistake.map_or_else(|| printed.to_owned(), |(_, problem)| format!("error: {problem}\n"))
}

/// The one in the project's virtual environment, or else the one on `PATH`.
fn program(project: &Path, name: &str) -> Command {
    let venv = project.join(".venv");
    let own = match cfg!(windows) {
        true => venv.join(format!("Scripts/{name}.exe")),
        false => venv.join("bin").join(name),
    };
    if !own.is_file() {
        return Command::new(name);
    }
    let mut command = Command::new(own);
    // This is how componentize-py finds the packages that the project has installed.
    command.env("VIRTUAL_ENV", venv);
    command
}

#[test]
fn only_an_explained_mistake_loses_its_traceback() {
    let traceback = "Traceback:\n    raise BuildMistake(problem)\n";
    let explained =
        format!("{traceback}toolyard_guest.decorated.BuildMistake: app.py:2: no\n\nCaused by");
    assert_eq!(without_traceback(&explained), "error: app.py:2: no\n");
    assert_eq!(without_traceback(traceback), traceback);
}
