//! The plugins that are built into the library.
//!
//! Each has its digest and declaration beside it, so that none is unpacked until it must be compiled.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use toolyard_bundled::COMPONENTS;
use toolyard_wit::{Access, Declaration, Section};

use super::loaded::PluginComponent;
use crate::host::settings::{PluginSettings, Settings};
use crate::runners::wasm::{Binary, Source};

/// The user's time zone, found without reading the zone database.
static ZONE: LazyLock<Option<String>> = LazyLock::new(|| {
    let chosen = std::env::var("TZ").ok().map(|zone| zone.trim_start_matches(':').to_owned());
    let named = chosen.filter(|zone| !zone.is_empty() && !zone.starts_with('/'));
    named.or_else(|| iana_time_zone::get_timezone().ok())
});

#[derive(Deserialize)]
struct BundledRecord {
    plugin: String,
    digest: String,
    declaration: Section,
}

/// The components of each bundled plugin.
pub(crate) fn all() -> BTreeMap<String, Vec<PluginComponent>> {
    static READ_ONCE: LazyLock<BTreeMap<String, Vec<PluginComponent>>> = LazyLock::new(read_all);
    READ_ONCE.clone()
}

fn read_all() -> BTreeMap<String, Vec<PluginComponent>> {
    let mut plugins = BTreeMap::<_, Vec<_>>::new();
    for (description, compressed) in COMPONENTS {
        let BundledRecord { plugin, digest, declaration } =
            serde_json::from_str(description).expect("a bundled plugin has a description");
        let declaration = Declaration::from_section(declaration)
            .expect("a bundled plugin's declaration is valid");
        plugins.entry(plugin).or_default().push(PluginComponent {
            source: Source::none(&digest),
            digest,
            outline: declaration.into(),
            binary: Binary::Bundled(compressed),
        });
    }
    plugins
}

/// The names of the bundled tools that are preliminary.
#[cfg(feature = "cli")]
pub(crate) fn preliminary_tools() -> Vec<String> {
    let tools = all().into_values().flatten().flat_map(|part| part.outline.tools);
    tools
        .filter(|tool| tool.stability == toolyard_wit::Stability::Preliminary)
        .map(|tool| tool.name)
        .collect()
}

/// What the operator configured, with the grants that bundled plugins come with.
pub(super) fn settings(name: &str, host: &Settings) -> PluginSettings {
    let mut settings = host.plugins.get(name).cloned().unwrap_or_default();
    // Whoever has narrowed `read_file` must not find the same files open to `read_document`.
    if let Some(editing) = host.plugins.get("editing").filter(|_| name == "documents")
        && settings.grants.workspace.is_none()
        && settings.grants.dirs.is_empty()
    {
        settings.grants.workspace = editing.grants.workspace;
        settings.grants.dirs = editing.grants.dirs.clone();
    }
    let grants = &mut settings.grants;
    // Folders inside the workspace stand in its place; one outside adds to it.
    let root = host.workspace.as_ref();
    let is_inside = |folder: &std::path::Path| {
        root.is_some_and(|root| root.join(folder).canonicalize().is_ok_and(|f| f.starts_with(root)))
    };
    if grants.workspace.is_none() && !grants.dirs.iter().any(|(folder, _)| is_inside(folder)) {
        grants.workspace = Some(Access::Write);
    }
    grants.dirs.extend(host.dirs.iter().cloned());
    (grants.state, grants.skills, grants.system) = (true, true, true);
    if let Some(zone) = &*ZONE {
        grants.env.entry("TZ".into()).or_insert_with(|| zone.clone());
    }
    settings.prefix.get_or_insert_default();
    settings
}
