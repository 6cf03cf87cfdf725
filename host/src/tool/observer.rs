//! What one run of a tool met on its way. A guest may swallow an error code, so the host keeps its
//! own account for the answer and the audit log.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use toolyard_files::{FileObserver, Overrun, Refusal, readable_size};

use crate::policy::limits::exceeded;

/// A guest in a loop must not fill the host's memory, an answer or the log.
const MOST_ITEMS: usize = 16;
const LONGEST_TARGET: usize = 300;

#[derive(Clone, Debug, Default)]
pub(crate) struct Observations {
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
pub(crate) struct RunObserver(Arc<Mutex<Observations>>);

impl RunObserver {
    pub fn refuse(&self, mut refusal: Refusal) {
        refusal.target.truncate(refusal.target.floor_char_boundary(LONGEST_TARGET));
        let mut observed = self.0.lock();
        if !keep(&mut observed.refusals, refusal) {
            observed.more_refusals += 1;
        }
    }

    /// Fails the call, whatever the guest goes on to return.
    pub fn exceed(&self, message: impl Into<String>) {
        self.0.lock().exceeded.get_or_insert_with(|| message.into());
    }

    pub fn contacted(&self, host: impl Into<String>) {
        keep(&mut self.0.lock().hosts, host.into());
        self.irreversible();
    }

    pub fn irreversible(&self) {
        self.0.lock().irreversible = true;
    }

    pub fn observed(&self) -> Observations {
        self.0.lock().clone()
    }
}

impl FileObserver for RunObserver {
    fn refused(&self, refusal: Refusal) {
        self.refuse(refusal);
    }

    fn refused_write(&self, refusal: Refusal) {
        self.refuse(refusal);
        self.0.lock().write_refused = true;
    }

    fn overran(&self, overrun: Overrun<'_>) {
        self.exceed(match overrun {
            Overrun::Writes(most) => {
                exceeded("The call wrote more than", readable_size(most), "writes")
            }
            Overrun::Files(most) => exceeded("The call changed more files than", most, "files"),
            Overrun::Handles(most) => {
                exceeded("The call held more files open than", most, "handles")
            }
            Overrun::Staging { folder, error } => {
                format!("Cannot stage the call's writes in {}: {error}.", folder.display())
            }
        });
    }

    fn opened(&self, path: &Path) {
        keep(&mut self.0.lock().opened, path.to_owned());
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
