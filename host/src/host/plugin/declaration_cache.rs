//! What was read from a component, kept by its digest: reading its WIT takes milliseconds each time.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolyard_files::create_private_dir;

use super::outline::{PluginOutline, ToolOutline};
use crate::support::check_private;

/// Another release may read a component otherwise, so each has entries of its own. The number
/// goes up with any change to how a [`PluginOutline`] or a function in it is written.
const ENDING: &str = concat!(env!("CARGO_PKG_VERSION"), ".v2");
/// Past this many, they all go.
const MOST_ENTRIES: usize = 2000;

#[derive(Serialize, Deserialize)]
pub(super) struct Reading {
    pub outline: PluginOutline,
    pub code_digest: String,
}

/// A cache that fails or is damaged only costs time.
pub(super) fn kept_or_read(
    cache: &Path,
    digest: &str,
    read: impl FnOnce() -> Result<Reading, String>,
) -> Result<Reading, String> {
    let name = format!("{}-{ENDING}", digest.trim_start_matches("sha256:"));
    let path: PathBuf = cache.join("declarations").join(name);
    if let Some(kept) = load(&path) {
        return Ok(kept);
    }
    let mut reading = read()?;
    reading.outline.tools.iter_mut().for_each(ToolOutline::write_schemas);
    _ = store(&path, &reading);
    Ok(reading)
}

/// An entry is JSON, then its CRC-32.
fn load(path: &Path) -> Option<Reading> {
    let (mut file, mut bytes) = (fs::File::open(path).ok()?, Vec::new());
    check_private(&file.metadata().ok()?, path).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    let (json, _) = bytes
        .split_last_chunk()
        .filter(|(json, sum)| crc32fast::hash(json).to_le_bytes() == **sum)?;
    serde_json::from_slice(json).ok()
}

fn store(path: &Path, reading: &Reading) -> io::Result<()> {
    // JSON cannot tell a default of null from none.
    if !reading.outline.tools.iter().all(|tool| tool.function.survives()) {
        return Ok(());
    }
    let json = serde_json::to_vec(reading)?;
    let folder = path.parent().expect("an entry is in the cache folder");
    if fs::read_dir(folder).is_ok_and(|entries| entries.count() >= MOST_ENTRIES) {
        fs::remove_dir_all(folder)?;
    }
    create_private_dir(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&[&json[..], &crc32fast::hash(&json).to_le_bytes()].concat())?;
    Ok(draft.persist(path).map(drop)?)
}
