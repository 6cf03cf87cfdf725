//! From a call's overlay to the fewest edits that make the disk look like it.

use std::collections::HashSet;
use std::path::PathBuf;

use super::disk::EntryKind;
use super::edit::{Edit, NewEntry, OldEntry, digest_at};
use super::errno::Result;
use super::overlay::{NodeId, Overlay};
use super::paths::shown;
use super::seen::Watch;
use super::view::Gatekeeper;
use super::{StagedChange, diff};
use crate::ReadablePath;
use crate::WorkspaceError;

/// Moving a larger file does not read it. An undo then moves it back even if it has changed.
const LARGEST_HASHED: u64 = 256 << 20;

pub(crate) fn stage(
    overlay: &mut Overlay,
    gatekeeper: &Gatekeeper,
    watch: Option<&Watch>,
) -> Result<Option<StagedChange>, WorkspaceError> {
    let mut edits = edits(overlay).map_err(|errno| {
        WorkspaceError::Files(format!("cannot read the call's changes back: {errno}"))
    })?;
    let dated = overlay.dated.iter().filter_map(|(id, time)| Some((overlay.path(*id)?, *time)));
    let folder_times: Vec<_> = dated.collect();
    if edits.is_empty() && folder_times.is_empty() {
        return Ok(None);
    }
    edits.sort_unstable_by(|a, b| a.path().cmp(b.path()));
    for edit in &mut edits {
        edit.is_private = gatekeeper.is_state(edit.path());
    }
    let (sightings, stale) = watch.map(|watch| watch.compare(&edits, &mut *overlay.disk)).unzip();
    if let Some(path) = stale.flatten().filter(|_| watch.is_some_and(|watch| watch.is_blind)) {
        return Err(WorkspaceError::Stale(format!(
            "{} has changed since it was last read here, and this would overwrite that change. \
             Read it again first.",
            shown(&path, gatekeeper.view.cwd.as_deref()).readable()
        )));
    }
    let diff = diff::render(&edits, &mut *overlay.disk, gatekeeper.workspace.root());
    let mut staged = StagedChange::new(gatekeeper, edits, diff);
    (staged.folder_times, staged.sightings) = (folder_times, sightings);
    Ok(Some(staged))
}

fn edits(overlay: &mut Overlay) -> Result<Vec<Edit>> {
    let edit = |old, new, is_move| Edit { old, new, is_move, is_private: false };
    let mut edits = Vec::new();
    // The entries on disk that go, and the nodes that must be written out.
    let (mut going, mut coming) = (HashSet::new(), Vec::new());
    for id in overlay.touched().to_vec() {
        let was_on_disk = overlay[id].origin.is_some();
        match overlay.path(id) {
            Some(path) if was_on_disk && overlay[id].contents.len().is_none() => {
                if !overlay[id].is_in_place() {
                    edits.push(edit(old(overlay, id)?, Some(moved(overlay, id, path)?), true));
                }
            }
            path => {
                going.extend(was_on_disk.then_some(id));
                coming.extend(path.map(|path| (id, path)));
            }
        }
    }
    for (id, path) in coming {
        let before = overlay[id].place.as_ref().and_then(|place| overlay.original(place));
        let new = written(overlay, id, before, path)?;
        let replaced = before.filter(|&before| {
            overlay[before].kind != EntryKind::Folder
                && new.kind != EntryKind::Folder
                && going.remove(&before)
        });
        let old = replaced.map(|before| old(overlay, before)).transpose()?.flatten();
        if !old.as_ref().is_some_and(|old| is_same(overlay, old, &new)) {
            edits.push(edit(old, Some(new), false));
        }
    }
    for id in going {
        edits.push(edit(old(overlay, id)?, None, false));
    }
    Ok(edits)
}

fn old(overlay: &mut Overlay, id: NodeId) -> Result<Option<OldEntry>> {
    let meta = overlay.meta(id)?;
    let node = &overlay[id];
    Ok(node.origin.as_ref().zip(meta).map(|(origin, meta)| OldEntry {
        path: origin.path.clone(),
        kind: node.kind,
        stamp: meta.stamp,
        attributes: meta.attributes,
        target: node.target.clone(),
    }))
}

fn bare(overlay: &Overlay, id: NodeId, path: PathBuf) -> NewEntry {
    let node = &overlay[id];
    let (target, contents) = (node.target.clone(), node.contents.clone());
    NewEntry {
        path,
        kind: node.kind,
        attributes: node.attributes,
        target,
        digest: None,
        mode: None,
        is_restored: node.attributes.is_some(),
        contents,
    }
}

fn moved(overlay: &mut Overlay, id: NodeId, path: PathBuf) -> Result<NewEntry> {
    let file = old(overlay, id)?
        .filter(|old| old.kind == EntryKind::File && old.stamp.size <= LARGEST_HASHED);
    let digest = file
        .and_then(|old| old.open(&mut *overlay.disk))
        .map(|file| digest_at(&path, file.reader(0)))
        .transpose()?;
    Ok(NewEntry { digest, ..bare(overlay, id, path) })
}

/// A file that takes another's place also takes its owner and, unless it was given one, its mode.
fn written(
    overlay: &mut Overlay,
    id: NodeId,
    before: Option<NodeId>,
    path: PathBuf,
) -> Result<NewEntry> {
    let mut new = bare(overlay, id, path);
    if new.kind == EntryKind::File {
        let model = if overlay[id].origin.is_some() { Some(id) } else { before };
        let meta = model.map(|model| overlay.meta(model)).transpose()?.flatten();
        let inherited =
            meta.filter(|meta| meta.kind == EntryKind::File).map(|meta| meta.attributes);
        new.attributes = new.attributes.or(inherited.map(|attributes| attributes.after_write()));
        match (new.attributes.as_mut(), overlay[id].mode) {
            (Some(attributes), Some(mode)) => attributes.mode = mode,
            (_, mode) => new.mode = mode,
        }
        new.digest = Some(digest_at(&new.path, new.contents.reader())?);
    }
    Ok(new)
}

/// Whether writing `new` would change nothing. It would if someone has changed `old` meanwhile,
/// even to the same bytes: two calls that each add one to a count must both be counted.
fn is_same(overlay: &mut Overlay, old: &OldEntry, new: &NewEntry) -> bool {
    let is_alike = new.contents.lock().as_ref().is_some_and(|draft| {
        !draft.is_dated && draft.len() == old.stamp.size && new.attributes == Some(old.attributes)
    });
    is_alike
        && old.open(&mut *overlay.disk).and_then(|file| digest_at(&new.path, file.reader(0)).ok())
            == new.digest
}
