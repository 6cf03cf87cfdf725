//! A plugin as an embedder describes it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::settings::{PluginSettings, Source};
use crate::{Grant, Limits};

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
        Self::new(name, Source::File(path))
    }

    /// A component in memory.
    pub fn bytes(name: impl Into<String>, component: impl Into<Arc<[u8]>>) -> Self {
        Self::new(name.into(), Source::Bytes(component.into()))
    }

    fn new(name: String, source: Source) -> Self {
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
