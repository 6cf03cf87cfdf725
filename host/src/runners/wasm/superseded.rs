//! Drops the compiled code of a plugin file's earlier build, which an author replaces many times an
//! hour.
//!
//! `builds/` in the cache has a file for each plugin file, which holds the digest of its last code.
//! Code that is dropped wrongly, because another file has the same, is only compiled again.

use std::path::Path;
use std::{fs, io};

use toolyard_files::{create_private_dir, path_digest};

/// Notes that `file` now has the code with `digest`.
pub(crate) fn supersede(cache: &Path, file: &Path, digest: &str) -> io::Result<()> {
    let (builds, digest) = (cache.join("builds"), digest.trim_start_matches("sha256:"));
    let note = builds.join(format!("{}.v1", path_digest(file)));
    let earlier = fs::read_to_string(&note).unwrap_or_default();
    if earlier == digest {
        return Ok(());
    }
    create_private_dir(&builds)?;
    fs::write(note, digest)?;
    if earlier.len() == digest.len() {
        for entry in fs::read_dir(cache.join("compiled"))?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(earlier.as_bytes()) {
                fs::remove_file(entry.path())?;
            }
        }
    }
    Ok(())
}
