//! A plugin as an embedder describes it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::host::settings::{PluginSettings, PluginSource};
use crate::policy::{Grant, Limits};

/// A component to load, and what it is granted. By default that is nothing.
///
/// ```
/// use toolyard::{Access, Grant, Plugin};
///
/// let notes = Plugin::file("notes.wasm").grant(Grant::Workspace(Access::Read));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Plugin {
    pub(crate) name: String,
    pub(crate) settings: PluginSettings,
}

impl Plugin {
    /// The component in a file, named after the file's stem.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self::new(name, PluginSource::File(path))
    }

    /// A component in memory.
    pub fn bytes(name: impl Into<String>, component: impl Into<Arc<[u8]>>) -> Self {
        Self::new(name.into(), PluginSource::Bytes(component.into()))
    }

    /// The component in an OCI registry, named after the last part of its repository.
    /// The reference is `REGISTRY/NAME:TAG` or `REGISTRY/NAME@DIGEST`, with or without `oci://`.
    #[cfg(feature = "oci")]
    pub fn oci(reference: impl AsRef<str>) -> Self {
        let reference = reference.as_ref();
        Self::in_registry(reference.strip_prefix("oci://").unwrap_or(reference))
    }

    fn in_registry(reference: &str) -> Self {
        let repository = reference.split('@').next().and_then(|name| name.rsplit('/').next());
        let name = repository.and_then(|name| name.split(':').next()).unwrap_or_default();
        Self::new(name.to_owned(), PluginSource::Oci(reference.to_owned()))
    }

    /// From `[NAME=]FILE`, where the file may be an `oci://` reference.
    pub(crate) fn from_flag(flag: &str) -> Self {
        let named = flag.split_once('=').filter(|(name, _)| crate::tool::is_valid_name(name));
        let (name, source) = match named {
            Some((name, source)) if !std::path::Path::new(flag).exists() => (Some(name), source),
            _ => (None, flag),
        };
        let plugin =
            source.strip_prefix("oci://").map_or_else(|| Self::file(source), Self::in_registry);
        match name {
            Some(name) => plugin.name(name),
            None => plugin,
        }
    }

    fn new(name: String, source: PluginSource) -> Self {
        Self { name, settings: PluginSettings { source: Some(source), ..Default::default() } }
    }

    /// The name that its grants, state and tools go by.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// What its tools' names start with, in place of its name. May be empty.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.settings.prefix = Some(prefix.into());
        self
    }

    /// What it does, for a WASI command, which cannot say so itself.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.settings.description = Some(description.into());
        self
    }

    /// Adds a grant.
    pub fn grant(mut self, grant: Grant) -> Self {
        self.settings.grants.add(grant);
        self
    }

    /// Limits for its calls, in place of the host's.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = Some(limits);
        self
    }
}
