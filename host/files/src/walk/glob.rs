//! The glob that narrows a walk.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::paths::{IGNORES_CASE, ReadablePath, guest_path, shown};

#[derive(Clone)]
pub(super) struct WalkGlob {
    readings: GlobSet,
    /// Whether it is for whole paths rather than names.
    has_folders: bool,
    /// It starts with `!`, and names what to leave out.
    is_negated: bool,
}

impl WalkGlob {
    /// Real folders are called `[id]` and `{{name}}`, so brackets and braces also match themselves.
    pub fn new(typed: &str) -> Result<Self, String> {
        let (glob, is_negated) = match typed.strip_prefix('!') {
            Some(rest) => (rest.trim_end_matches('/'), true),
            None => (typed, false),
        };
        let (has_folders, glob) = (glob.contains('/'), glob.trim_start_matches("./"));
        let mut readings = vec![glob.to_owned()];
        if glob.contains('[') && glob.contains(']') {
            readings.push(with_literal(glob, "[]"));
        }
        if glob.contains('{') && glob.contains('}') {
            readings.push(with_literal(glob, "[]{}"));
        }
        let compiled = readings.iter().map(|it| {
            GlobBuilder::new(it).literal_separator(true).case_insensitive(IGNORES_CASE).build()
        });
        let (valid, mut wrong): (Vec<_>, Vec<_>) = compiled.partition(Result::is_ok);
        let set = match valid.is_empty() {
            true => wrong.swap_remove(0).map(|_| GlobSet::empty()),
            false => GlobSet::new(valid.into_iter().flatten()),
        };
        let readings =
            set.map_err(|error| format!("The glob `{typed}` is wrong: {}.", error.kind()))?;
        Ok(Self { readings, has_folders, is_negated })
    }

    pub fn matches(&self, path: &Path, start: &Path, cwd: Option<&Path>) -> bool {
        if !self.is_negated {
            return self.names(path, start, cwd);
        }
        !path.ancestors().take_while(|it| *it != start).any(|it| self.names(it, start, cwd))
    }

    /// A glob with folders may start at the walk's start, at the current folder or at the root.
    fn names(&self, path: &Path, start: &Path, cwd: Option<&Path>) -> bool {
        if !self.has_folders {
            return self.readings.is_match(path.file_name().unwrap_or_default());
        }
        [Some(start), cwd].into_iter().any(|from| self.readings.is_match(shown(path, from)))
            || self.readings.is_match(&*guest_path(path))
            || cfg!(windows) && self.readings.is_match(&*path.readable())
    }
}

/// Puts each of `marks` in a class of its own. A backslash would not do on Windows.
fn with_literal(glob: &str, marks: &str) -> String {
    glob.chars().map(|c| if marks.contains(c) { format!("[{c}]") } else { c.into() }).collect()
}
