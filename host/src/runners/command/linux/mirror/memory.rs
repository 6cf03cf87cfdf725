//! What a host knows of a mirror from its last command, which spares the next one a scan.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;

use super::names::FolderNames;
use super::pairs::FilePairs;
use super::scan::TreeListing;

const TURN: &str = "turn";
const MOST_MIRRORS: usize = 4;

pub(super) struct KnownMirror {
    pub real: TreeListing,
    pub listing: TreeListing,
    pub pairs: FilePairs,
    pub names: KnownNames,
}

#[derive(Default)]
pub(super) struct KnownNames {
    pub real: FolderNames,
    pub copy: FolderNames,
}

/// By slot, with the turn after which it held.
#[derive(Clone, Default)]
pub(crate) struct MirrorMemory(Arc<Mutex<HashMap<PathBuf, (u64, KnownMirror)>>>);

impl MirrorMemory {
    /// Starts a turn in a slot. What is known holds only if no other host has had one since.
    pub(super) fn begin(&self, slot: &Path) -> io::Result<(u64, Option<KnownMirror>)> {
        let last = fs::read(slot.join(TURN)).unwrap_or_default();
        let known = self.0.lock().remove(slot).filter(|(turn, _)| last == turn.to_le_bytes());
        let turn = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        super::slot::overwrite(&slot.join(TURN), &turn.to_le_bytes())?;
        Ok((turn, known.map(|(_, known)| known)))
    }

    pub(super) fn keep(&self, slot: &Path, turn: u64, known: KnownMirror) {
        let mut all = self.0.lock();
        if all.len() == MOST_MIRRORS {
            all.clear();
        }
        all.insert(slot.to_owned(), (turn, known));
    }
}
