//! What one run of a tool met on its way. A guest may swallow an error code, so the host keeps its
//! own account for the answer and the audit log.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// A guest in a loop must not fill the host's memory, an answer or the log.
const MOST_ITEMS: usize = 16;
const LONGEST_TARGET: usize = 300;

/// Something that a call tried and may not do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub operation: String,
    pub target: String,
    /// Completes "by …".
    pub layer: String,
    /// A sentence on what would allow it.
    pub remedy: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operation, target, layer, remedy } = self;
        write!(f, "Refused: {operation} {target}, by {layer}. {remedy}")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub refusals: Vec<Refusal>,
    /// Refusals past those that are kept.
    pub more_refusals: u64,
    /// The first limit that the call went past.
    pub exceeded: Option<String>,
    /// Whether the call's other writes are only a part of what it meant to do.
    pub write_refused: bool,
    pub opened: Vec<PathBuf>,
    pub hosts: Vec<String>,
    /// Whether the call did something that running it again would do twice.
    pub irreversible: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trail(Arc<Mutex<Facts>>);

impl Trail {
    pub fn refuse(&self, mut refusal: Refusal) {
        refusal.target.truncate(refusal.target.floor_char_boundary(LONGEST_TARGET));
        let mut facts = self.0.lock();
        if !keep(&mut facts.refusals, refusal) {
            facts.more_refusals += 1;
        }
    }

    /// A refusal after which none of the call's changes may land.
    pub fn refuse_write(&self, refusal: Refusal) {
        self.refuse(refusal);
        self.0.lock().write_refused = true;
    }

    /// Fails the call, whatever the guest goes on to return.
    pub fn exceed(&self, message: impl Into<String>) {
        self.0.lock().exceeded.get_or_insert_with(|| message.into());
    }

    /// Notes a file that the call opened for reading.
    pub fn opened(&self, path: &Path) {
        keep(&mut self.0.lock().opened, path.to_owned());
    }

    pub fn contacted(&self, host: impl Into<String>) {
        keep(&mut self.0.lock().hosts, host.into());
        self.irreversible();
    }

    pub fn irreversible(&self) {
        self.0.lock().irreversible = true;
    }

    pub fn facts(&self) -> Facts {
        self.0.lock().clone()
    }
}

/// Adds `item` once. False if there is no room for it.
fn keep<T: PartialEq>(items: &mut Vec<T>, item: T) -> bool {
    if items.contains(&item) {
        return true;
    }
    let has_room = items.len() < MOST_ITEMS;
    if has_room {
        items.push(item);
    }
    has_room
}
