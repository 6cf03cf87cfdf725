//! `${NAME}`, `${NAME:-default}` and the editors' spellings of them.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path};

use toolyard_files::ReadablePath;

pub(super) struct Substitutions<'a> {
    workspace: Option<&'a Path>,
    /// Whether the dialect expands `$NAME` wherever it stands.
    expands_bare_names: bool,
    is_literal: bool,
    used: BTreeMap<String, String>,
}

impl<'a> Substitutions<'a> {
    pub fn new(workspace: Option<&'a Path>, expands_bare_names: bool) -> Self {
        Self { workspace, expands_bare_names, is_literal: false, used: BTreeMap::new() }
    }

    /// Leaves every text as it is.
    pub fn none() -> Self {
        Self { is_literal: true, ..Self::new(None, false) }
    }

    /// Respells `{env:NAME}` and `$NAME` as `${NAME}`, if that variable is set.
    ///
    /// A `$` may also be part of a password or a pattern. So in most dialects `$NAME` counts only
    /// as the whole value, as the start of a path, or as a header's token.
    pub fn respelled(&self, text: &str) -> String {
        if self.is_literal {
            return text.to_owned();
        }
        let (mut respelled, mut rest) = (String::new(), text);
        while let Some(start) = rest.find(['$', '{']) {
            respelled.push_str(&rest[..start]);
            let (sign, after) = rest[start..].split_at(1);
            let reference = match sign {
                _ if respelled.ends_with('$') => None,
                "{" => after.strip_prefix("env:").and_then(|it| it.split_once('}')),
                _ => {
                    let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                    let (name, after) = after.split_at(end.unwrap_or(after.len()));
                    let stands_alone =
                        matches!(respelled.as_str(), "" | "Bearer " | "Token " | "token ")
                            && (after.is_empty() || after.starts_with('/'));
                    (self.expands_bare_names || stands_alone).then_some((name, after))
                }
            };
            rest = match reference.filter(|(name, _)| std::env::var_os(name).is_some()) {
                Some((name, after)) => {
                    respelled.push_str(&format!("${{{name}}}"));
                    after
                }
                None => {
                    respelled.push_str(sign);
                    after
                }
            };
        }
        respelled + rest
    }

    /// Expands in one pass, so a value that holds `${…}` stays as it is. `$${` gives a plain `${`.
    pub fn expand(&mut self, mut text: &str) -> Result<String, String> {
        if self.is_literal {
            return Ok(text.to_owned());
        }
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
            Ok(path.readable().into_owned())
        };
        match reference {
            "workspaceFolder" | "workspaceRoot" => folder(self.workspace),
            "workspaceFolderBasename" => {
                folder(self.workspace.and_then(Path::file_name).map(Path::new))
            }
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
