//! Deleting the history that is too old, or too much, to keep.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::segment::{FormatVersion, Segment, version_of};
use super::{HistoryFiles, KEPT_AGE, KEPT_SIZE, Phase, Piece, is_set_aside};
use crate::disk::{Disk, EntryMeta};

/// An empty file with the time of the newest change that was removed before it grew too old.
const PRUNED: &str = "pruned";

pub(crate) fn note_pruned(disk: &mut dyn Disk, folder: &Path, until: SystemTime) -> io::Result<()> {
    let known = disk.stat(&folder.join(PRUNED))?.and_then(|meta| meta.modified);
    disk.open_private(&folder.join(PRUNED))?.set_modified(known.map_or(until, |it| it.max(until)))
}

/// Whether history has every change that was made since `time`.
pub(crate) fn is_complete_since(disk: &mut dyn Disk, folder: &Path, time: SystemTime) -> bool {
    let is_before = |meta: EntryMeta| meta.modified < Some(time);
    !time.elapsed().is_ok_and(|age| age > KEPT_AGE)
        && disk.stat(&folder.join(PRUNED)).is_ok_and(|meta| meta.is_none_or(is_before))
}

fn is_old(meta: &EntryMeta) -> bool {
    meta.modified.and_then(|time| time.elapsed().ok()) > Some(KEPT_AGE)
}

/// Whether a state folder has a file of history that is too old to keep.
pub(crate) fn is_stale(disk: &mut dyn Disk, files: &HistoryFiles) -> bool {
    let oldest = files.older.iter().rfind(|path| !is_set_aside(path)).or(files.current.as_ref());
    oldest.is_some_and(|path| disk.stat(path).is_ok_and(|meta| meta.is_some_and(|it| is_old(&it))))
}

/// The caller holds the workspace's lock. A commit that is not settled stays, however old.
pub(crate) fn prune(disk: &mut dyn Disk, folder: &Path) -> io::Result<()> {
    let HistoryFiles { current, older } = HistoryFiles::list(disk, folder)?;
    let mut kept = 0;
    for path in older.iter().filter(|path| !is_set_aside(path)) {
        let Some(meta) = disk.stat(path)? else { continue };
        if is_old(&meta) || kept > 0 && kept + meta.stamp.size > KEPT_SIZE {
            if !is_old(&meta) {
                note_pruned(disk, folder, meta.modified.unwrap_or_else(SystemTime::now))?;
            }
            disk.remove(path, meta.kind)?;
        }
        kept += meta.stamp.size;
    }
    let Some(path) = current else { return Ok(()) };
    let (file, meta) = disk.open(&path)?;
    let is_settled = match version_of(&*file)? {
        _ if !is_old(&meta) => return Ok(()),
        FormatVersion::First => super::format1::is_settled(&*file)?,
        _ => match Segment::read(path.clone(), file)?.last()? {
            Some(Piece::Whole(frame)) => frame.phase == Phase::Settled,
            last => last.is_none(),
        },
    };
    if is_settled { disk.remove(&path, meta.kind) } else { Ok(()) }
}
