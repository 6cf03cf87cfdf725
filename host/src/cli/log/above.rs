//! The current folder is taken for the workspace, so a person in a subfolder finds nothing.
//! These hints name the folder above that they probably mean.

use std::path::{Path, PathBuf};

use toolyard_files::{ReadablePath, path_digest};

use crate::call::{AuditLog, RequestFolder};
use crate::cli::rewind::quoted;
use crate::host::Scope;
use crate::support::status::say;

/// Says nothing in a workspace that has a record of its own.
pub(in crate::cli) fn name_recorded_parent(scope: &Scope) {
    if !has_record(scope.state_dir())
        && let Some(parent) = nearest_parent(scope, has_record)
    {
        say!("A folder above this workspace has a record: add `--workspace {parent}`.");
    }
}

pub(in crate::cli) fn name_asking_parent(scope: &Scope) {
    let asks = |state: &Path| RequestFolder::of_state(state).list().is_ok_and(|it| !it.is_empty());
    match nearest_parent(scope, asks) {
        Some(parent) => {
            say!("A request waits in a folder above this workspace: add `--workspace {parent}`.");
        }
        None => name_recorded_parent(scope),
    }
}

/// An undo or a rewind that found nothing is logged too, and is no sign of work.
fn has_record(state: &Path) -> bool {
    let mut is_found = false;
    _ = AuditLog::new(state.to_owned()).visit(|entry| {
        is_found = entry.change.is_some() || !matches!(&*entry.tool, "undo" | "rewind");
        !is_found
    });
    is_found
}

/// The nearest whose state folder passes the test, as a word of a command.
fn nearest_parent(scope: &Scope, test: impl Fn(&Path) -> bool) -> Option<String> {
    let states = scope.state_dir().parent()?.read_dir().ok()?;
    let states: Vec<PathBuf> = states.flatten().map(|it| it.path()).collect();
    let parent = scope.file_layer().root()?.ancestors().skip(1).find(|folder| {
        let digest = path_digest(folder);
        states.iter().any(|state| state.to_string_lossy().ends_with(&digest) && test(state))
    })?;
    Some(quoted(&parent.readable()))
}
