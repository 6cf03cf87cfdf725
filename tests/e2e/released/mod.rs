//! What toolyard 0.1.0 promised, and what users stored with it.
//!
//! The scripts in `tests/record` had that release write `tests/fixtures/0.1.0`. Those files never
//! change: if a test here fails, an upgrade breaks somebody.

mod commands;
#[cfg(unix)]
mod disk;
#[cfg(unix)]
mod format_1;
#[cfg(unix)]
mod history;
#[path = "../../fixtures/0.1.0/library.rs"]
mod library;
mod plugins;
#[cfg(unix)]
mod stored;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::support::{Yard, repo};

fn fixture(path: impl AsRef<Path>) -> PathBuf {
    repo().join("tests/fixtures/0.1.0").join(path)
}

fn recorded<T: DeserializeOwned>(path: impl AsRef<Path>) -> T {
    serde_json::from_slice(&fs::read(fixture(path)).unwrap()).unwrap()
}

/// What a command that must succeed prints.
#[track_caller]
fn printed(yard: &Yard, args: &[&str]) -> String {
    let ran = yard.run(args);
    assert_eq!(ran.code, Some(0), "{args:?}: {ran:?}");
    ran.stdout
}
