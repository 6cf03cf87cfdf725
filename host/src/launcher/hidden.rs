//! toolyard's hidden files, in a form that a CLI's own deny list can hold.
//!
//! No CLI can say "`.env.*` but not `.env.example`", so it is given the files themselves.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::host::Scope;

/// Each becomes a rule that the CLI checks on every read, or a mount in its sandbox.
const MOST: usize = 1000;

pub(super) struct HiddenFiles {
    scope: Scope,
    /// The hidden files and folders that exist now.
    pub paths: Vec<PathBuf>,
    /// The `hide` rules, from the workspace. They also cover files that appear later.
    pub globs: Vec<String>,
}

impl HiddenFiles {
    /// For a CLI with no native tool that reads, which is not worth a walk.
    pub fn unlisted(scope: &Scope) -> Self {
        Self { scope: scope.clone(), paths: Vec::new(), globs: Vec::new() }
    }

    pub fn below(folder: &Path, scope: &Scope) -> Result<Self> {
        let mut hidden = Self::unlisted(scope);
        let rules = &scope.settings().hide;
        hidden.globs = rules.iter().map(|rule| anchored(rule)).collect();

        let mut folders = vec![folder.to_owned()];
        while let Some(folder) = folders.pop() {
            // What we cannot list, the CLI cannot list either.
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let (path, kind) = (entry.path(), entry.file_type()?);
                // A link is judged by where it leads.
                if !kind.is_symlink() && hidden.covers(&path) {
                    hidden.paths.push(path);
                } else if kind.is_dir() {
                    folders.push(path);
                }
            }
            ensure!(
                hidden.paths.len() <= MOST,
                "the workspace holds more than {MOST} hidden files, too many to deny to native \
                 tools: hide their folders instead, or use --mode mcp_only"
            );
        }
        hidden.paths.sort();
        Ok(hidden)
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.scope.hides(path)
    }
}

/// A rule without a slash matches at any depth.
fn anchored(rule: &str) -> String {
    match rule.trim_end_matches('/') {
        rule if rule.contains('/') => rule.trim_start_matches("./").trim_start_matches('/').into(),
        rule => format!("**/{rule}"),
    }
}
