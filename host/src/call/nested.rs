//! The calls that a native tool makes through its caller's scope while it runs.

use std::sync::Arc;

use parking_lot::Mutex;
use toolyard_files::{Change, list_files};

/// A subagent may make any number of changes.
const MOST_LISTED: usize = 16;

/// They commit by themselves, so the outer call must hand down its dry run and own up to them.
pub(crate) struct NestedCalls {
    pub is_dry: bool,
    /// Those among which the outer call is itself.
    outer: Option<Arc<Self>>,
    /// The first changes in words, and how many there are in all.
    changes: Mutex<(Vec<String>, usize)>,
}

impl NestedCalls {
    pub(super) fn new(is_dry: bool, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { is_dry, outer, changes: Mutex::default() })
    }

    pub(super) fn made(&self, change: &Change) {
        // A dry run inside a real one has changed nothing.
        if change.is_empty() || change.id().is_none() && !self.is_dry {
            return;
        }
        let (listed, count) = &mut *self.changes.lock();
        *count += 1;
        if listed.len() < MOST_LISTED {
            let id = change.id().map(|id| format!(" (change {id})")).unwrap_or_default();
            listed.push(list_files(change) + &id);
        }
        if let Some(outer) = &self.outer {
            outer.made(change);
        }
    }

    pub(super) fn have_landed(&self) -> bool {
        !self.is_dry && self.changes.lock().1 > 0
    }

    /// How a sentence starts that says that the outer call's own change is dropped.
    pub(super) fn unchanged(&self) -> &'static str {
        if self.have_landed() { "The call itself changed nothing" } else { "Nothing was changed" }
    }

    pub(super) fn note(&self) -> Option<String> {
        let (listed, count) = &*self.changes.lock();
        let what = match self.is_dry {
            true => "The tools that it called had a dry run too, and would have changed files",
            false => "The tools that it called did change files",
        };
        let rest = match count - listed.len() {
            0 => String::new(),
            more => format!("; and {more} more changes"),
        };
        (*count > 0).then(|| format!("{what}: {}{rest}.", listed.join("; ")))
    }
}
