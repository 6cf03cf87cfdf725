//! The built `shell` plugin, in a crate of its own because of its size.

/// Its description in JSON, and its component compressed with zstd.
pub const COMPONENT: (&str, &[u8]) =
    (include_str!("../data/shell.json"), include_bytes!("../data/shell.wasm.zst"));
