//! Brings `toolyard.lock` in line with the configured plugins.

use std::path::PathBuf;

use super::lock::{LockFile, Pin};
use super::oci::{self, WantedVersion};
use crate::host::plugin::PluginComponent;
use crate::host::settings::{PluginSource, Settings};
use crate::support::{Error, Home};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PinChange {
    Pinned,
    Updated,
    /// It differs from its pin, which stays.
    Changed,
    Dropped,
}

pub(crate) struct PinReport {
    pub file: PathBuf,
    /// Each plugin that has news, with a phrase for each detail.
    pub changes: Vec<(PinChange, String, Vec<String>)>,
}

/// Pins the plugins that are not pinned. With `update`, pins them all anew.
pub(crate) async fn pin_all(settings: &Settings, update: bool) -> Result<PinReport, Error> {
    let file = LockFile::path(settings).ok_or_else(|| {
        let problem =
            "there is no configuration file to keep a lock beside: name one with --config";
        Error::Config(problem.into())
    })?;
    let home = Home::locate(settings.home.as_deref())?;
    let old = LockFile::load(settings)?;

    let mut new = if update { LockFile::default() } else { old.clone() };
    let mut changes = Vec::new();
    for (name, plugin) in &settings.plugins {
        let Some(source) = &plugin.source else { continue };
        let pin = examine(name, source, &new, &home).await.map_err(|cause| {
            Error::Config(format!("cannot pin `{name}`, so the lock is unchanged: {cause}"))
        })?;
        match old.plugins.get(name).map(|pinned| pinned.differences(&pin)) {
            None => changes.push((PinChange::Pinned, name.clone(), pin.facts())),
            Some(details) if details.is_empty() => {}
            Some(details) if update => changes.push((PinChange::Updated, name.clone(), details)),
            Some(details) => {
                changes.push((PinChange::Changed, name.clone(), details));
                continue;
            }
        }
        new.plugins.insert(name.clone(), pin);
    }
    let gone = old.plugins.keys().filter(|name| !new.plugins.contains_key(*name));
    changes.extend(gone.map(|name| (PinChange::Dropped, name.clone(), Vec::new())));

    if new.plugins != old.plugins || !file.exists() {
        new.save(&file)?;
    }
    Ok(PinReport { file, changes })
}

/// The pin for what a source holds. A tag that `kept` pins stands for the pinned version.
async fn examine(
    name: &str,
    source: &PluginSource,
    kept: &LockFile,
    home: &Home,
) -> Result<Pin, String> {
    let (component, source) = match source {
        PluginSource::File(file) => (PluginComponent::from_file(file, &home.cache)?, None),
        PluginSource::Bytes(bytes) => {
            (PluginComponent::from_bytes(bytes.clone(), &home.cache)?, None)
        }
        PluginSource::Oci(reference) => {
            let pinned = kept.digest_for(name, reference);
            let version = pinned.map_or(WantedVersion::Current, WantedVersion::Pinned);
            let file = oci::pull(reference, version, home).await.map_err(|it| it.to_string())?;
            (PluginComponent::from_file(&file, &home.cache)?, Some(format!("oci://{reference}")))
        }
    };
    let needs = component.outline.needs.iter().flatten().map(|need| need.to_string());
    Ok(Pin { source, digest: component.digest, needs: needs.collect() })
}
