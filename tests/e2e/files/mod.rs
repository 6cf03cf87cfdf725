//! The file layer, through a real guest that runs scripts of `std::fs` operations.
#![cfg(unix)]

mod conflicts;
mod crashes;
mod history;
mod links;
mod model;
mod reach;
mod rules;
mod safety;
mod scale;
mod staging;
mod walk;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tokio::task::JoinHandle;
use toolyard::{Access, Answer, Grant, Host, HostBuilder, Limits, Plugin, Scope};

use crate::support::{Yard, assert_has, guest};

/// The test guest, with no grants.
fn plugin() -> Plugin {
    Plugin::file(guest("files")).name("files")
}

/// A host whose test guest may write the whole workspace.
fn writer(yard: &Yard) -> HostBuilder {
    // Other tests may keep the machine busy.
    let mut limits = Limits::default();
    limits.timeout *= 10;
    yard.builder().limits(limits).plugin(plugin().grant(Grant::Workspace(Access::Write)))
}

async fn start(builder: HostBuilder) -> (Host, Scope) {
    let host = builder.build().await.unwrap();
    let scope = host.scope();
    (host, scope)
}

async fn run(scope: &Scope, script: &str) -> Answer {
    scope.call("files_run", json!({ "script": script })).await.unwrap()
}

/// The binary, about to run a script.
fn command(yard: &Yard, script: &str) -> Command {
    let mut command = yard.command();
    command.args(["call", "files_run", &format!("script={script}"), "--plugin"]);
    command.arg(format!("files={}", guest("files").display()));
    command.args(["--grant", "files:workspace=write"]);
    command
}

/// Asserts what the steps gave, as `a; b; c`, and that nothing was refused.
#[track_caller]
fn assert_steps(answer: &Answer, expected: &str) {
    let text = answer.text();
    assert!(!answer.is_error() && !text.contains("Refused"), "{text}");
    let steps: Vec<_> = text.lines().take_while(|line| !line.starts_with("Change ")).collect();
    assert_eq!(steps.join("; ").trim_end_matches("; "), expected);
}

/// Runs a script whose last step must be refused, and checks that it changed nothing.
async fn refused(yard: &Yard, scope: &Scope, script: &str, explanation: &[&str]) {
    let before = snapshot(&yard.workspace);
    let text = run(scope, script).await.text();
    assert_has(
        &format!("{script}\n{text}"),
        &[&["PermissionDenied", "Refused: "], explanation].concat(),
    );
    assert_eq!(snapshot(&yard.workspace), before, "{script}");
}

/// A call that has come to its `wait gate` step.
struct Paused {
    call: JoinHandle<Answer>,
    gate: PathBuf,
}

impl Paused {
    async fn start(yard: &Yard, scope: &Scope, script: &str) -> Self {
        let gate = yard.path("gate");
        fs::create_dir_all(&gate).unwrap();
        let (arrive, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
        let call = scope.call("files_run", json!({ "script": script }));
        let call = call.on_progress(move |_| _ = arrive.send(()));
        let call = tokio::spawn(async { call.await.unwrap() });
        arrivals.recv().await.expect("the call ended before it waited");
        Self { call, gate }
    }

    async fn finish(self) -> Answer {
        fs::write(self.gate.join("open"), "").unwrap();
        self.call.await.unwrap()
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    contents: String,
    mode: u32,
}

/// Everything below a folder, hidden or not.
fn snapshot(root: &Path) -> BTreeMap<PathBuf, Entry> {
    let mut entries = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = path.symlink_metadata().unwrap();
            let contents = match metadata.file_type() {
                kind if kind.is_file() => fs::read(&path).unwrap().escape_ascii().to_string(),
                kind if kind.is_symlink() => format!("-> {}", path.read_link().unwrap().display()),
                _ => String::new(),
            };
            folders.extend(metadata.is_dir().then(|| path.clone()));
            let entry = Entry { contents, mode: metadata.mode() };
            entries.insert(path.strip_prefix(root).unwrap().to_owned(), entry);
        }
    }
    entries
}

/// A workspace of files that each hold their own path.
fn yard_with(paths: &[&str]) -> Yard {
    let yard = Yard::new();
    for path in paths {
        yard.write(path, path);
    }
    yard
}

fn link(yard: &Yard, path: &str, target: impl AsRef<Path>) {
    symlink(target, yard.path(path)).unwrap();
}

fn chmod(yard: &Yard, path: &str, mode: u32) {
    fs::set_permissions(yard.path(path), fs::Permissions::from_mode(mode)).unwrap();
}

fn mode(yard: &Yard, path: &str) -> u32 {
    yard.path(path).metadata().unwrap().mode() & 0o7777
}

/// The names of the changed files, with what happened to each.
fn changed(answer: &Answer) -> Vec<String> {
    let files = answer.change().files().iter();
    files.map(|file| format!("{} {}", file.path.display(), file.kind)).collect()
}
