//! The file that holds the memories.
//!
//! It is simply read and written whole. The host commits a call's write atomically, and runs the
//! call again if another one changed the file in between.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::format;

const FILE: &str = "memories.json";
/// Starts the name of a damaged file's copy.
const COPY: &str = "damaged-memories-";

pub struct Store {
    pub next_id: u32,
    /// Oldest first.
    pub memories: Vec<Entry>,
    /// The file as it was read, if some of its memories could not be.
    damaged: Option<Vec<u8>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: u32,
    pub text: String,
    pub saved: String,
}

impl Store {
    pub fn new(next_id: u32, memories: Vec<Entry>) -> Self {
        Self { next_id, memories, damaged: None }
    }

    /// A file of which nothing can be understood is an error, so that it is never overwritten.
    pub fn load() -> Result<Self, String> {
        let path = folder()?.join(FILE);
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self::new(1, Vec::new()));
            }
            Err(error) => return Err(format!("Cannot read {}: {error}", path.display())),
        };
        let (store, has_loss) =
            format::decode(&bytes).map_err(|why| format!("{} {why}", path.display()))?;
        Ok(Self { damaged: has_loss.then_some(bytes), ..store })
    }

    /// Keeps a copy of a damaged file, from which a person may still read what is lost.
    pub fn save(&self) -> Result<(), String> {
        let folder = folder()?;
        if let Some(bytes) = &self.damaged {
            write(&folder.join(format!("{COPY}{:08x}.json", crc32fast::hash(bytes))), bytes)?;
        }
        write(&folder.join(FILE), format::encode(self).as_bytes())
    }

    /// Says that memories are lost, for as long as the damaged file or its copy is there.
    pub fn warning(&self) -> Option<String> {
        let folder = folder().ok()?;
        if self.damaged.is_some() {
            let file = folder.join(FILE);
            return Some(format!("{} is damaged, and memories may be missing.", file.display()));
        }
        let mut entries = fs::read_dir(folder).ok()?.flatten();
        let copy = entries.find(|entry| entry.file_name().to_string_lossy().starts_with(COPY))?;
        Some(format!(
            "Memories were damaged, and may be missing. What is left of them is in {}. Remove that \
             file to end this warning.",
            copy.path().display()
        ))
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), String> {
    fs::write(path, bytes).map_err(|error| format!("Cannot write {}: {error}", path.display()))
}

fn folder() -> Result<PathBuf, String> {
    toolyard_sdk::state_dir().ok_or_else(|| "The memory plugin lacks the `state` grant.".into())
}
