//! Rewrites history of version 1, which has no checksums, as version 2.
//!
//! ```text
//! header   "toolyard" | 1 | phase | settled length | when it was begun
//! record   JSON length | saved length | JSON | saved files | the record's length
//! ```
//!
//! A record past the settled length is a commit under way, which has reached the header's phase.

use std::io::{self, Read, Write};
use std::path::Path;

use super::HistoryFiles;
use super::frame::{self, Frame, HEADER, Phase, read_numbers};
use super::segment::{FormatVersion, version_of};
use crate::disk::{Disk, DiskFile};
use crate::record::ChangeRecord;

const FRAMING: u64 = 3 * 8;
const ATTACHING: u64 = 1;
const REVERTING: u64 = 2;
/// How every record's JSON starts.
const JSON_START: &[u8] = br#"{"id":""#;

pub(super) fn is_settled(file: &dyn DiskFile) -> io::Result<bool> {
    let length = file.len()?;
    Ok(read_numbers(file, 0)?.is_some_and(|[_, _, _, settled]| length <= settled))
}

/// Upgrades each file that needs it, in one step. `ready` is called before the first. Version 1
/// finishes a commit that has begun to attach, so `finish` is asked to, and says whether it could.
pub(crate) fn upgrade(
    disk: &mut dyn Disk,
    files: &HistoryFiles,
    mut ready: impl FnMut() -> io::Result<()>,
    finish: impl Fn(&ChangeRecord) -> io::Result<bool>,
) -> io::Result<()> {
    // The current file comes last, so that its version tells whether there is anything to do.
    for path in files.older.iter().chain(&files.current) {
        let (old, meta) = disk.open(path)?;
        if version_of(&*old)? != FormatVersion::First {
            continue;
        }
        ready()?;
        let draft = path.with_file_name("upgraded-history");
        let new = disk.open_private(&draft)?;
        let written = new.set_len(0).and_then(|()| rewrite(&*old, &*new, &finish)).and_then(|()| {
            meta.modified.map_or(Ok(()), |time| new.set_modified(time))?;
            new.sync()
        });
        drop((old, new));
        written.inspect_err(|_| _ = disk.remove(&draft, meta.kind))?;
        disk.replace(&draft, path)?;
        disk.sync_folder(path.parent().unwrap_or(Path::new("")))?;
    }
    Ok(())
}

fn rewrite(
    old: &dyn DiskFile,
    new: &dyn DiskFile,
    finish: impl Fn(&ChangeRecord) -> io::Result<bool>,
) -> io::Result<()> {
    let [_, _, phase, settled, begun] = read_numbers(old, 0)?.unwrap_or_default();
    let (length, salt) = (old.len()?, crate::random()?);
    new.write_at(&frame::header(salt, begun), 0)?;
    let (mut from, mut to) = (HEADER, HEADER);
    while from < length {
        let Some(OldRecord { record, saved_at, end }) = read(old, from, length, from == settled)?
        else {
            // One that was still being written had done nothing.
            if from == settled && phase == 0 {
                break;
            }
            // It is kept as it is, and reads as damage.
            let next = next_record(old, from + 1, length)?;
            let mut out = new.writer(to);
            to += io::copy(&mut old.reader(from).take(next - from), &mut out)?;
            out.flush()?;
            (from, to) = (next, if next < length { to.next_multiple_of(8) } else { to });
            continue;
        };
        let phase = match phase {
            _ if from != settled => Phase::Settled,
            ATTACHING if finish(&record)? => Phase::Landed,
            ATTACHING | REVERTING => Phase::Attaching,
            _ => Phase::Detaching,
        };
        let (sizes, mut saved) = (Vec::from_iter(record.saved()), old.reader(saved_at));
        let copy = |index: usize, out: &mut dyn Write| {
            io::copy(&mut saved.by_ref().take(sizes[index].stamp.size), out).map(drop)
        };
        (from, to) = (end, Frame::write(new, (to, salt, phase), &record, copy)?.end());
    }
    Ok(())
}

struct OldRecord {
    record: ChangeRecord,
    saved_at: u64,
    end: u64,
}

/// None if there is no sound record at `start`. One that `is_pending` is worth having without its end.
fn read(
    file: &dyn DiskFile,
    start: u64,
    length: u64,
    is_pending: bool,
) -> io::Result<Option<OldRecord>> {
    let Some([json_len, saved_len]) = read_numbers(file, start)? else { return Ok(None) };
    let end = [FRAMING, json_len, saved_len].into_iter().fold(start, u64::saturating_add);
    if end - 8 > length || !is_pending && read_numbers(file, end - 8)? != Some([end - start]) {
        return Ok(None);
    }
    let json = file.read_vec(json_len as usize, start + 16)?;
    let is_sound = |record: &ChangeRecord| {
        let total = record.saved().try_fold(0, |sum, old| old.stamp.size.checked_add(sum));
        total == Some(saved_len) && u64::from_str_radix(&record.id, 16).is_ok()
    };
    let record = serde_json::from_slice(&json).ok().filter(is_sound);
    Ok(record.map(|record| OldRecord { record, saved_at: start + 16 + json_len, end }))
}

/// Where the next sound record starts, or else the file's end.
fn next_record(file: &dyn DiskFile, mut from: u64, length: u64) -> io::Result<u64> {
    const CHUNK: usize = 256 << 10;
    while from < length {
        let chunk = file.read_vec(CHUNK + JSON_START.len(), from + 16)?;
        for start in memchr::memmem::find_iter(&chunk, JSON_START).map(|at| from + at as u64) {
            if read(file, start, length, false)?.is_some() {
                return Ok(start);
            }
        }
        from += CHUNK as u64;
    }
    Ok(length)
}
