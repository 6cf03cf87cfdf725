//! Content hashes.

use sha2::{Digest, Sha256};

/// SHA-256, in hexadecimal.
pub(crate) fn hex(bytes: &[u8]) -> String {
    hex_of_all([bytes])
}

/// The same of several parts, one after another.
pub(crate) fn hex_of_all(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), Sha256::chain_update);
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A component's digest, as OCI registries write it.
pub(crate) fn of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex(bytes))
}
