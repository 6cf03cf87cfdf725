//! The built `python` plugin, in a crate of its own because of its size.

/// Its description in JSON, and its component compressed with zstd.
pub const COMPONENT: (&str, &[u8]) =
    (include_str!("../data/python.json"), include_bytes!("../data/python.wasm.zst"));
