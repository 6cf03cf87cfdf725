//! What a transaction tells its owner. A tool sees only an error code, and may swallow it.

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub trait FileObserver: Send + Sync {
    /// A file could not be opened, or a folder listed.
    fn refused(&self, refusal: Refusal);

    /// The tool asked only whether something is there, or what it is.
    fn refused_look(&self, refusal: Refusal) {
        self.refused(refusal);
    }

    /// A refusal after which none of the transaction's changes should land.
    fn refused_write(&self, refusal: Refusal);

    /// The transaction cannot go on, and must not be committed.
    fn overran(&self, overrun: Overrun<'_>);

    /// A file was opened for reading. The path is as people are shown it.
    fn opened(&self, path: &Path);
}

/// Something that a call tried and may not do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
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

/// The most that one transaction may use.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// Bytes written.
    pub writes: u64,
    /// Files and folders created, changed or deleted.
    pub files: usize,
    /// Files and folders open at once.
    pub handles: usize,
}

/// Which part of its [`Quota`] a transaction went past, with that part's value.
#[derive(Debug)]
pub enum Overrun<'a> {
    Writes(u64),
    Files(usize),
    Handles(usize),
    /// The disk would not take its writes.
    Staging {
        folder: PathBuf,
        error: &'a io::Error,
    },
}
