//! What one run of a tool met on its way. A guest may swallow an error code, so the host keeps its
//! own account for the answer and the audit log.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use toolyard_files::{FileObserver, Overrun, ReadablePath, Refusal, readable_size};

use super::denied_reads::{DeniedRead, ReadWeight, weigh};
use super::{Answer, JsonObject, Outcome};
use crate::policy::limits::exceeded;

/// A guest in a loop must not fill the host's memory, an answer or the log.
const MOST_ITEMS: usize = 16;
/// More than are shown, so that probes do not crowd out the read that mattered.
const MOST_DENIED_READS: usize = 256;
const LONGEST_TARGET: usize = 300;

#[derive(Clone, Debug, Default)]
pub(crate) struct Observations {
    pub refusals: Vec<Refusal>,
    /// Refusals past those that are kept.
    pub more_refusals: u64,
    /// Refused reads, but for those that [`RunObserver::weigh_reads`] has moved to `refusals`.
    denied_reads: Vec<DeniedRead>,
    /// The paths out of reach that the caller asked about, and was told are not there.
    pub unseen: Vec<String>,
    /// The first limit that the call went past.
    pub exceeded: Option<String>,
    /// What the call's failure is to be put down to.
    pub cause: Option<Outcome>,
    /// Whether the call's other writes are only a part of what it meant to do.
    pub write_refused: bool,
    pub opened: Vec<PathBuf>,
    pub hosts: Vec<String>,
    /// Whether the call did something that running it again would do twice.
    pub irreversible: bool,
}

impl Observations {
    /// The first few paths that the tool was refused, and did without.
    pub fn probes(&self) -> Vec<String> {
        self.denied_reads.iter().take(MOST_ITEMS).map(|read| read.refusal.target.clone()).collect()
    }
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

    fn deny_read(&self, mut refusal: Refusal, mut was_opened: bool) {
        refusal.target.truncate(refusal.target.floor_char_boundary(LONGEST_TARGET));
        let reads = &mut self.0.lock().denied_reads;
        if let Some(known) = reads.iter().position(|read| read.refusal == refusal) {
            was_opened |= reads.remove(known).was_opened;
        } else if reads.len() == MOST_DENIED_READS {
            // The first stay for the log, and the last because a tool stops at what it needs.
            reads.remove(MOST_DENIED_READS / 2);
        }
        reads.push(DeniedRead { refusal, was_opened });
    }

    /// Once the run has answered, counts the refused reads that mattered among its refusals.
    pub fn weigh_reads(&self, arguments: &JsonObject, answer: &Answer) {
        let mut observed = self.0.lock();
        if observed.denied_reads.is_empty() {
            return;
        }
        let reads = std::mem::take(&mut observed.denied_reads);
        let verdicts = weigh(&reads, arguments, answer, !observed.refusals.is_empty());
        for (read, verdict) in reads.into_iter().zip(verdicts) {
            if verdict == ReadWeight::Unseen {
                keep(&mut observed.unseen, read.refusal.target.clone());
            }
            if verdict != ReadWeight::Mattered {
                observed.denied_reads.push(read);
            } else if !keep(&mut observed.refusals, read.refusal) {
                observed.more_refusals += 1;
            }
        }
    }

    /// Fails the call, whatever the guest goes on to return.
    pub fn exceed(&self, message: impl Into<String>) {
        self.blame(Outcome::LimitExceeded);
        self.0.lock().exceeded.get_or_insert_with(|| message.into());
    }

    /// Says why the run is about to fail. The first cause stands.
    pub fn blame(&self, cause: Outcome) {
        self.0.lock().cause.get_or_insert(cause);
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
        self.deny_read(refusal, true);
    }

    fn refused_look(&self, refusal: Refusal) {
        self.deny_read(refusal, false);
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
                self.blame(Outcome::Failed);
                format!("Cannot stage the call's writes in {}: {error}.", folder.readable())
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
