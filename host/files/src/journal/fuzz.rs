//! A way into the readers of history for a fuzzer.
//!
//! It is in every build, since a debug build of the host may use this crate without debug assertions.

use std::path::Path;

use super::{History, HistoryFiles, upgrade};
use crate::disk::real::RealDisk;

/// Upgrades and reads all the history beside `file`. It touches no path that a record names.
pub fn read_all_history(file: &Path) {
    let (mut disk, folder) = (RealDisk::default(), file.parent().expect("it is in a folder"));
    let files = HistoryFiles::list(&mut disk, folder).expect("the folder can be listed");
    upgrade(&mut disk, &files, || Ok(()), |_| Ok(false)).expect("damage never stops an upgrade");
    let history = History::open(&mut disk, folder).expect("damage never stops a reader");
    for stored in history.records().flatten() {
        stored.record.change(None);
        for saved in stored.saved_files().into_iter().flatten() {
            saved.is_intact(stored.file).expect("damage is no error of the disk");
        }
    }
}
