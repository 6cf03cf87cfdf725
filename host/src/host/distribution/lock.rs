//! `toolyard.lock`: the digest and needs that each plugin had when a person last accepted it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolyard_files::ReadablePath;

use crate::host::settings::Settings;
use crate::support::Error;

const VERSION: i64 = 1;
const HEADER: &str = "# Written by `toolyard lock`. Keep it with the configuration beside it.\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LockFile {
    version: i64,
    #[serde(default)]
    pub plugins: BTreeMap<String, Pin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    /// The `oci://` reference. A local file's path would differ from one machine to the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub digest: String,
    pub needs: BTreeSet<String>,
}

impl LockFile {
    /// Where the lock is: beside the configuration file, if there is one.
    pub fn path(settings: &Settings) -> Option<PathBuf> {
        Some(settings.config_file.as_ref()?.with_file_name("toolyard.lock"))
    }

    /// A missing file pins nothing. A damaged one is an error, lest it pin nothing in silence.
    pub fn load(settings: &Settings) -> Result<Self, Error> {
        let Some(path) = Self::path(settings) else { return Ok(Self::default()) };
        match crate::support::read_text(&path) {
            Ok(text) => Self::parse(&text).map_err(|problem| {
                Error::Config(format!("cannot use {}: {problem}", path.readable()))
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::io(format!("read {}", path.readable()))(error)),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let damaged = |problem: &str| {
            format!("{}\nRestore it, or delete it and run `toolyard lock`.", problem.trim_end())
        };
        let table: toml::Table = toml::from_str(text).map_err(|it| damaged(&it.to_string()))?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(VERSION) => {}
            Some(newer) if newer > VERSION => {
                return Err(format!("it has version {newer}, which needs a newer toolyard"));
            }
            _ => return Err(damaged(&format!("it lacks `version = {VERSION}`"))),
        }
        let lock: Self = toml::from_str(text).map_err(|it| damaged(&it.to_string()))?;
        match lock.plugins.iter().find(|(_, pin)| super::hex_of(&pin.digest).is_none()) {
            Some((name, _)) => Err(damaged(&format!("`{name}` has no valid sha256 digest"))),
            None => Ok(lock),
        }
    }

    pub fn save(mut self, path: &Path) -> Result<(), Error> {
        self.version = VERSION;
        let text = format!("{HEADER}{}", toml::to_string(&self).expect("a lock serialises"));
        // Through a link, not over it.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        super::write_whole(&target, text.as_bytes())
            .map_err(Error::io(format!("write {}", path.readable())))
    }

    /// Refuses a pinned plugin that has changed.
    pub fn verify(&self, name: &str, digest: &str, needs: &[String]) -> Result<(), String> {
        let Some(pin) = self.plugins.get(name) else { return Ok(()) };
        let needs = needs.iter().cloned().collect();
        let found = Pin { source: pin.source.clone(), digest: digest.into(), needs };
        if *pin == found {
            return Ok(());
        }
        Err(format!(
            "it has changed since it was pinned in toolyard.lock ({}). \
             To accept it, run `toolyard lock --update`",
            pin.differences(&found).join("; ")
        ))
    }

    /// The digest that a plugin is pinned to, unless its source has been changed since.
    pub fn digest_for(&self, name: &str, reference: &str) -> Option<&str> {
        let pin = self.plugins.get(name)?;
        (pin.source.as_ref()?.strip_prefix("oci://")? == reference).then_some(&pin.digest)
    }
}

impl Pin {
    /// What it pins, one phrase for each thing.
    pub fn facts(&self) -> Vec<String> {
        let needs = self.needs.iter().map(|need| format!("needs {need}"));
        std::iter::once(format!("digest {}", self.digest)).chain(needs).collect()
    }

    /// What would change if `new` took its place, one phrase for each thing.
    pub fn differences(&self, new: &Self) -> Vec<String> {
        let source = |pin: &Self| pin.source.clone().unwrap_or_else(|| "a local file".into());
        let mut phrases = Vec::new();
        if self.source != new.source {
            phrases.push(format!("source {} -> {}", source(self), source(new)));
        }
        if self.digest != new.digest {
            phrases.push(format!("digest {} -> {}", self.digest, new.digest));
        }
        phrases.extend(new.needs.difference(&self.needs).map(|need| format!("now needs {need}")));
        let dropped = self.needs.difference(&new.needs);
        phrases.extend(dropped.map(|need| format!("no longer needs {need}")));
        phrases
    }
}
