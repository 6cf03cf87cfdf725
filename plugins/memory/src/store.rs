//! The file that holds the memories.
//!
//! It is simply read and written whole. The host commits a call's write atomically, and runs the
//! call again if another one changed the file in between.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Store {
    version: u32,
    pub next_id: u32,
    /// Oldest first.
    pub memories: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: u32,
    pub text: String,
    pub saved: String,
}

/// The one field that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Store {
    /// A file that cannot be understood is an error, so that it is never overwritten.
    pub fn load() -> Result<Self, String> {
        let path = path()?;
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: VERSION, next_id: 1, memories: Vec::new() });
            }
            Err(error) => return Err(format!("Cannot read {}: {error}", path.display())),
        };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let damaged = |error| format!("{} is damaged: {error}. Mend or remove it.", path.display());
        match serde_json::from_slice::<Header>(json).map_err(damaged)?.version {
            VERSION => serde_json::from_slice(json).map_err(damaged),
            other => Err(format!(
                "{} has format version {other}, and this toolyard reads {VERSION}. Update toolyard.",
                path.display()
            )),
        }
    }

    pub fn save(&self) -> Result<(), String> {
        let path = path()?;
        let json = serde_json::to_vec_pretty(self).map_err(|error| error.to_string())?;
        fs::write(&path, json).map_err(|error| format!("Cannot write {}: {error}", path.display()))
    }
}

fn path() -> Result<PathBuf, String> {
    let folder = toolyard_sdk::state_dir().ok_or("The memory plugin lacks the `state` grant.")?;
    Ok(folder.join("memories.json"))
}
