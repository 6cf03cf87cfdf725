//! The file layer of toolyard: every file that a tool reads or changes goes through here.
//!
//! A call works in a [`Transaction`], which judges each path (`view`, `rules`) and keeps changes in
//! an `overlay`. [`Transaction::finish`] turns the overlay into a list of edits (`plan`), the
//! [`StagedChange`], which `commit` lands whole and keeps in the `journal` for `history`.
//! All I/O goes through `disk`.
//!
//! This crate is a part of `toolyard`, and its interface may change with every version.

mod change;
mod change_form;
mod commit;
mod defaults;
mod diff;
mod disk;
mod edit;
mod errno;
mod error;
mod git;
mod history;
mod journal;
mod observer;
mod overlay;
mod paths;
mod plan;
mod record;
mod rewind;
mod rules;
mod seen;
mod sight;
mod spool;
#[cfg(test)]
mod tests;
mod transaction;
mod upkeep;
mod view;
mod walk;
mod workspace;

pub use self::change::{
    Change, FileChange, FileChangeKind, MOST_LISTED, lines_changed, list_files, reversal_of,
    session_of,
};
pub use self::commit::{Claim, CommitError, StagedChange, UnsettledCommit};
pub use self::disk::EntryKind;
pub use self::disk::real::{create_private_dir, private_file};
pub use self::errno::Errno;
pub use self::error::WorkspaceError;
pub use self::git::{GitIndex, LinkedWorktree};
pub use self::history::ChangeList;
pub use self::journal::Damage;
pub use self::journal::read_all_history;
pub use self::observer::{FileObserver, Overrun, Quota, Refusal};
pub use self::paths::{
    ReadablePath, from_last_drive, guest_path, host_path, is_at_or_below, path_digest, shown, tidy,
};
pub use self::record::Reversal;
pub use self::rewind::{NetEffect, Point};
pub use self::seen::SeenFiles;
pub use self::sight::{Sight, Visibility, is_temporary};
pub use self::transaction::{
    HandleSlot, OpenEntry, OpenFile, OpenOptions, PathArgument, Stat, Transaction,
};
pub use self::view::{Boundary, Permission, View};
pub use self::walk::{PassedOver, PathSample, Walk};
pub use self::workspace::{Workspace, WorkspaceSettings};

fn random() -> std::io::Result<u64> {
    getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))
}

const ID_DIGITS: usize = 10;

/// An id for a change, a session or a request.
pub fn random_id() -> std::io::Result<String> {
    Ok(format!("{:0ID_DIGITS$x}", random()? >> (64 - 4 * ID_DIGITS)))
}

/// A size as people write it: `64 KiB`.
pub fn readable_size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().iec().to_string().replace(".0 ", " ")
}
