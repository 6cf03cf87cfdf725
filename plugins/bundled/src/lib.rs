//! What `plugins/build` makes, for `toolyard` to embed.
//!
//! A published crate may hold 10 MiB, so each large plugin has a crate of its own below this one.

macro_rules! component {
    ($name:literal) => {
        (
            include_str!(concat!("../data/", $name, ".json")),
            include_bytes!(concat!("../data/", $name, ".wasm.zst")),
        )
    };
}

/// Each plugin's description in JSON, and its component compressed with zstd.
pub const COMPONENTS: &[(&str, &[u8])] = &[
    component!("docs"),
    component!("documents"),
    component!("editing"),
    component!("memory"),
    toolyard_bundled_python::COMPONENT,
    component!("research"),
    toolyard_bundled_shell::COMPONENT,
    component!("system"),
];

/// A tar archive of the SDK's source, with the project templates in `templates/`.
pub const SDK_ARCHIVE: &[u8] = include_bytes!("../data/sdk.tar");
