//! Where plugins come from, and how they are kept from changing unnoticed.

mod lock;
#[cfg(feature = "oci")]
mod oci;
#[cfg(feature = "oci")]
mod pinning;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::support::Home;
pub(super) use lock::LockFile;
#[cfg(feature = "oci")]
pub(crate) use pinning::{PinChange, PinReport, pin_all};

/// The file of a plugin whose source is `oci://<reference>`.
#[cfg(feature = "oci")]
pub(super) async fn fetch(
    name: &str,
    reference: &str,
    home: &Home,
    lock: &LockFile,
) -> Result<PathBuf, String> {
    let wanted = lock
        .digest_for(name, reference)
        .map_or(oci::WantedVersion::Any, oci::WantedVersion::Pinned);
    oci::pull(reference, wanted, home).await.map_err(|error| error.to_string())
}

/// Publishes a plugin, once it is known to load. Gives its manifest's digest.
#[cfg(feature = "oci")]
pub(crate) async fn publish(file: &Path, reference: &str) -> Result<String, String> {
    let component = toolyard_wit::read_file(file).map_err(|error| error.to_string())?;
    let declaration = toolyard_wit::Declaration::read(&component);
    declaration.and_then(|it| it.check_imports()).map_err(|error| error.to_string())?;
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    oci::push(component, &file_name, reference).await.map_err(|error| error.to_string())
}

#[cfg(not(feature = "oci"))]
pub(super) async fn fetch(_: &str, _: &str, _: &Home, _: &LockFile) -> Result<PathBuf, String> {
    Err("this build cannot pull plugins: turn on toolyard's `oci` feature".into())
}

/// Writes a file so that a reader sees all of it or none.
fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut draft = tempfile::Builder::new();
    #[cfg(unix)]
    draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = draft.tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The hexadecimal part of a SHA-256 digest, if that is what `digest` is.
fn hex_of(digest: &str) -> Option<&str> {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    digest.strip_prefix("sha256:").filter(|hex| hex.len() == 64 && is_hex(hex))
}
