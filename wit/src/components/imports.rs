//! Which imports the host offers.

use wit_parser::{Resolve, TypeDefKind, WorldId, WorldItem};

const WASI_PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// The versions of `wasi:config/store` that components are built against.
pub const CONFIG_STORES: [&str; 2] =
    ["wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1"];

/// The imports that the host would have to provide. An interface of plain types needs nothing.
pub(super) fn of(resolve: &Resolve, world: WorldId) -> Vec<String> {
    let is_resource = |id: &_| matches!(resolve.types[*id].kind, TypeDefKind::Resource);
    let imports = resolve.worlds[world].imports.iter().filter(|(_, item)| match item {
        WorldItem::Function(_) => true,
        WorldItem::Type { id, .. } => is_resource(id),
        WorldItem::Interface { id, .. } => {
            let interface = &resolve.interfaces[*id];
            !interface.functions.is_empty() || interface.types.values().any(is_resource)
        }
    });
    imports.map(|(key, _)| resolve.name_world_key(key)).collect()
}

/// Judges by package and version. A function that such a package lacks is found at linking.
pub(super) fn is_offered(import: &str) -> bool {
    let (name, version) = import.split_once('@').unwrap_or_default();
    let (package, _) = name.split_once('/').unwrap_or_default();
    let is_release = |series: &str| version.starts_with(series) && !version.contains('-');
    match package.split_once(':') {
        Some(("wasi", package)) if WASI_PACKAGES.contains(&package) => is_release("0.2."),
        Some(("toolyard", "plugin")) => is_release("0.1."),
        _ => {
            CONFIG_STORES.contains(&import)
                || [super::PREVIEW_1, super::interpreted::SOURCE].contains(&import)
        }
    }
}
