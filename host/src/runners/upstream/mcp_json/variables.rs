//! `${NAME}`, `${NAME:-default}` and the editors' spellings of them.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path};

pub(super) struct Substitutions<'a> {
    workspace: Option<&'a Path>,
    used: BTreeMap<String, String>,
}

impl<'a> Substitutions<'a> {
    pub fn new(workspace: Option<&'a Path>) -> Self {
        Self { workspace, used: BTreeMap::new() }
    }

    /// Expands in one pass, so a value that holds `${…}` stays as it is. `$${` gives a plain `${`.
    pub fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                text = after;
            } else {
                let (reference, rest) = after.split_once('}').ok_or("a `${` is never closed")?;
                expanded.push_str(&self.value_of(reference)?);
                text = rest;
            }
        }
        Ok(expanded + text)
    }

    /// The environment variables that were expanded, with their values.
    pub fn into_used(self) -> BTreeMap<String, String> {
        self.used
    }

    fn value_of(&mut self, reference: &str) -> Result<String, String> {
        let folder = |path: Option<&Path>| {
            let path = path.ok_or_else(|| format!("there is no folder for `${{{reference}}}`"))?;
            Ok(path.display().to_string())
        };
        match reference {
            "workspaceFolder" | "workspaceRoot" => folder(self.workspace),
            "userHome" => folder(std::env::home_dir().as_deref()),
            "pathSeparator" | "/" => Ok(MAIN_SEPARATOR_STR.into()),
            _ if reference.starts_with("input:") => Err(format!(
                "only an editor can ask for `${{{reference}}}`: use an environment variable instead"
            )),
            _ => self.environment(reference.strip_prefix("env:").unwrap_or(reference)),
        }
    }

    fn environment(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        match (std::env::var(name), default) {
            (Ok(value), _) if !value.is_empty() || default.is_none() => {
                self.used.insert(name.into(), value.clone());
                Ok(value)
            }
            (_, Some(default)) => Ok(default.into()),
            (_, None) => Err(format!("the environment variable {name} is not set")),
        }
    }
}
