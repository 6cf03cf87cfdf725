//! From a call's overlay to the fewest edits that make the disk look like it.

use std::collections::HashSet;
use std::path::PathBuf;

use super::disk::Kind;
use super::edit::{Edit, New, Old, digest};
use super::errno::Result;
use super::tree::{NodeId, Tree};
use super::view::Guard;
use super::{Staged, diff};
use crate::Error;

/// Moving a larger file does not read it. An undo then moves it back even if it has changed.
const LARGEST_HASHED: u64 = 256 << 20;

pub(super) fn stage(tree: &mut Tree, guard: &Guard) -> Result<Option<Staged>, Error> {
    let mut edits = edits(tree)
        .map_err(|errno| Error::Files(format!("cannot read the call's changes back: {errno}")))?;
    if edits.is_empty() {
        return Ok(None);
    }
    edits.sort_unstable_by(|a, b| a.path().cmp(b.path()));
    for edit in &mut edits {
        edit.is_private = guard.is_state(edit.path());
    }
    let diff = diff::render(&edits, &mut tree.disk, guard.workspace.root());
    Ok(Some(Staged::new(guard, edits, diff)))
}

fn edits(tree: &mut Tree) -> Result<Vec<Edit>> {
    let edit = |old, new, is_move| Edit { old, new, is_move, is_private: false };
    let mut edits = Vec::new();
    // The entries on disk that go, and the nodes that must be written out.
    let (mut going, mut coming) = (HashSet::new(), Vec::new());
    for id in tree.touched().to_vec() {
        let was_on_disk = tree[id].origin.is_some();
        match tree.path(id) {
            Some(path) if was_on_disk && tree[id].contents.len().is_none() => {
                if !tree[id].is_in_place() {
                    edits.push(edit(old(tree, id)?, Some(moved(tree, id, path)?), true));
                }
            }
            path => {
                going.extend(was_on_disk.then_some(id));
                coming.extend(path.map(|path| (id, path)));
            }
        }
    }
    for (id, path) in coming {
        let before = tree[id].place.as_ref().and_then(|place| tree.original(place));
        let new = written(tree, id, before, path)?;
        let replaced = before.filter(|&before| {
            tree[before].kind != Kind::Folder && new.kind != Kind::Folder && going.remove(&before)
        });
        let old = replaced.map(|before| old(tree, before)).transpose()?.flatten();
        if !old.as_ref().is_some_and(|old| is_same(tree, old, &new)) {
            edits.push(edit(old, Some(new), false));
        }
    }
    for id in going {
        edits.push(edit(old(tree, id)?, None, false));
    }
    Ok(edits)
}

fn old(tree: &mut Tree, id: NodeId) -> Result<Option<Old>> {
    let meta = tree.meta(id)?;
    let node = &tree[id];
    Ok(node.origin.as_ref().zip(meta).map(|(origin, meta)| Old {
        path: origin.path.clone(),
        kind: node.kind,
        stamp: meta.stamp,
        attributes: meta.attributes,
        target: node.target.clone(),
    }))
}

fn bare(tree: &Tree, id: NodeId, path: PathBuf) -> New {
    let node = &tree[id];
    let (target, contents) = (node.target.clone(), node.contents.clone());
    New { path, kind: node.kind, attributes: node.attributes, target, digest: None, contents }
}

fn moved(tree: &mut Tree, id: NodeId, path: PathBuf) -> Result<New> {
    let file =
        old(tree, id)?.filter(|old| old.kind == Kind::File && old.stamp.size <= LARGEST_HASHED);
    let digest = file.and_then(|old| old.open(&mut tree.disk)).map(digest).transpose()?;
    Ok(New { digest, ..bare(tree, id, path) })
}

/// Guests cannot set a mode, so a file that takes another's place also takes its mode and owner.
fn written(tree: &mut Tree, id: NodeId, before: Option<NodeId>, path: PathBuf) -> Result<New> {
    let mut new = bare(tree, id, path);
    if new.kind == Kind::File {
        let model = if tree[id].origin.is_some() { Some(id) } else { before };
        let meta = model.map(|model| tree.meta(model)).transpose()?.flatten();
        let inherited = meta.filter(|meta| meta.kind == Kind::File).map(|meta| meta.attributes);
        new.attributes = new.attributes.or(inherited.map(|attributes| attributes.after_write()));
        new.digest = Some(digest(new.contents.reader())?);
    }
    Ok(new)
}

/// Whether writing `new` would change nothing. It would if someone has changed `old` meanwhile,
/// even to the same bytes: two calls that each add one to a count must both be counted.
fn is_same(tree: &mut Tree, old: &Old, new: &New) -> bool {
    let is_alike = new.contents.lock().as_ref().is_some_and(|draft| {
        !draft.is_dated && draft.len() == old.stamp.size && new.attributes == Some(old.attributes)
    });
    is_alike && old.open(&mut tree.disk).and_then(|file| digest(file).ok()) == new.digest
}
