//! Writing plugins: the SDK, and `toolyard new`, `build`, `pack`, `inspect` and `check`.

mod check;
mod code_first;
mod commands;
mod declarations;
#[cfg(unix)]
mod examples;
mod file_parameters;
mod frozen;
mod interpreted;
#[cfg(unix)]
pub mod javascript;
mod loading;
mod modules;
mod pack;
#[cfg(unix)]
mod projects;
#[cfg(unix)]
mod python;

use std::path::Path;
use std::process::Command;

use crate::support::{Ran, Yard, guest};

/// Runs a command that must succeed, and gives its stdout.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.code, Some(0), "{command:?}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

/// Has scratch projects build in one folder, so that the SDK's dependencies are compiled once.
pub fn share_builds(command: &mut Command) -> &mut Command {
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects"))
}

/// Calls a tool of `tests/guests/modules` as a person would.
fn call_modules(yard: &Yard, tool: &str, arguments: &[&str]) -> Ran {
    let plugin = format!("--plugin=it={}", guest("modules").display());
    yard.run(&[&["call", &plugin, &format!("it_{tool}")], arguments].concat())
}

/// A package whose one interface holds `items`, which start on line 3.
fn wit(items: &str) -> String {
    format!(
        "package a:b@1.0.0;\ninterface tools {{\n{items}\n}}\nworld plugin {{ export tools; }}\n"
    )
}
