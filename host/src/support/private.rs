//! Whether a file or folder of the cache can be trusted.

use std::path::Path;
use std::{fs, io};

#[cfg(unix)]
pub(crate) fn check_private(metadata: &fs::Metadata, path: &Path) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    use toolyard_files::ReadablePath;
    if metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0 {
        return Ok(());
    }
    Err(io::Error::other(format!("other users can write to {}", path.readable())))
}

/// A user's local application data is private by default.
#[cfg(not(unix))]
pub(crate) fn check_private(_: &fs::Metadata, _: &Path) -> io::Result<()> {
    Ok(())
}
