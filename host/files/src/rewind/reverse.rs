//! Taking one change back in the overlay, on top of whatever has happened to its files since.
//!
//! It always gets its way, and notes each file where that overwrote someone's edit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{merge, name_of};
use crate::Transaction;
use crate::disk::EntryKind;
use crate::edit::{Edit, NewEntry, OldEntry, digest, digest_at};
use crate::errno::{Errno, Result};
use crate::journal::{SavedFile, StoredRecord};
use crate::overlay::{NodeId, Overlay};
use crate::spool::Draft;
use crate::transaction::Attempt;
use crate::view::Intent;

/// The files in which someone else's edit is in the way, and how.
pub(super) type Overlaps = BTreeMap<PathBuf, String>;

/// What came of taking changes back.
#[derive(Default)]
pub(super) struct Reversed {
    pub ids: Vec<String>,
    pub overlaps: Overlaps,
    /// For each file that was restored over a later version, where that is on disk.
    pub successors: HashMap<NodeId, PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Rewind,
    /// Nothing will be committed, so nothing need be writable.
    Diff,
}

pub(super) struct Reverser<'a> {
    files: &'a mut Transaction,
    purpose: Purpose,
    withheld: &'a HashSet<PathBuf>,
    /// The nodes that are out of the tree on their way back to an old name.
    moving: HashSet<NodeId>,
    pub done: Reversed,
}

/// One edit, and what history has with it.
#[derive(Clone, Copy)]
struct PastEdit<'a> {
    edit: &'a Edit,
    saved: Option<SavedFile>,
    stored: &'a StoredRecord<'a>,
}

impl PastEdit<'_> {
    fn old_bytes(&self) -> Option<impl Read> {
        self.saved.map(|saved| saved.reader(self.stored.file))
    }
}

impl<'a> Reverser<'a> {
    pub fn new(
        files: &'a mut Transaction,
        purpose: Purpose,
        withheld: &'a HashSet<PathBuf>,
    ) -> Self {
        Self { files, purpose, withheld, moving: HashSet::new(), done: Reversed::default() }
    }

    /// Takes back the edits that have a wanted path.
    pub fn reverse(
        &mut self,
        stored: &StoredRecord,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<(), String> {
        let cwd = self.files.cwd().map(Path::to_owned);
        let explain = |path: &Path, errno| {
            let (id, name) = (&stored.record.id, name_of(path, cwd.as_deref()));
            match errno {
                Errno::Damaged => format!("history's copy of {name} in change {id} is damaged"),
                Errno::Access => format!("change {id} has {name}, which this scope may not change"),
                _ => format!("{name}, of change {id}: {errno}"),
            }
        };
        let all = stored.record.edits.iter().zip(stored.saved_files());
        let disk = &mut *self.files.overlay.disk;
        let wanted =
            all.filter(|(edit, _)| edit.paths().any(&is_wanted) && !edit.outlasts_undo(disk));
        let mut edits: Vec<_> = wanted
            .map(|(edit, saved)| (PastEdit { edit, saved, stored }, None, OsString::new()))
            .collect();
        // Edits are sorted by their new paths, so this empties a folder before it comes to it.
        for (past, node, name) in edits.iter_mut().rev() {
            for path in past.edit.paths() {
                self.require_writable(path).map_err(|errno| explain(path, errno))?;
            }
            *name = self.files.name_to_restore(past.edit);
            *node = self.take_out(*past).map_err(|errno| explain(past.edit.path(), errno))?;
        }
        edits.sort_by_key(|(past, ..)| past.edit.paths().next());
        for (past, node, name) in &edits {
            if let Some((old, node)) = past.edit.old.as_ref().zip(*node) {
                self.put_back(node, old, name).map_err(|errno| explain(&old.path, errno))?;
            }
        }
        self.done.ids.extend((!edits.is_empty()).then(|| stored.record.id.clone()));
        Ok(())
    }

    fn require_writable(&self, path: &Path) -> Result<()> {
        if self.purpose == Purpose::Diff {
            return Ok(());
        }
        let verdict = self.files.gatekeeper.check(path, Intent::Write);
        self.files.judge(Attempt::new("undo the change to", path, Intent::Write), verdict)?;
        if self.withheld.contains(path) { Err(Errno::Access) } else { Ok(()) }
    }

    fn overlap(&mut self, path: &Path, how: &str) {
        self.done.overlaps.entry(path.to_owned()).or_insert_with(|| how.to_owned());
    }

    /// Detaches what the edit put in place, and gives what belongs at its old path.
    fn take_out(&mut self, past: PastEdit) -> Result<Option<NodeId>> {
        let Edit { old, new, is_move, .. } = past.edit;
        let Some(new) = new else { return self.restored(past) };
        let node = self.files.overlay.find(&new.path)?;
        let Some(node) = node.filter(|node| self.files.overlay[*node].kind == new.kind) else {
            match (old, node) {
                // What was made here is gone, as it should be. What took its place is someone's own.
                (None, _) => return Ok(None),
                (Some(_), None) => self.overlap(&new.path, "it has been deleted or moved"),
                (Some(_), Some(_)) => self.overlap(&new.path, "it has been replaced"),
            }
            return if *is_move { Ok(None) } else { self.restored(past) };
        };
        let restored = match (old, new.kind) {
            // Later edits go along with it.
            (Some(old), _) if *is_move => {
                if self.purpose == Purpose::Rewind {
                    let attempt = Attempt::new("move back", &new.path, Intent::Relink);
                    self.files.check_contents(attempt, node, &new.path, &old.path)?;
                }
                self.moving.insert(node);
                Some(node)
            }
            (_, EntryKind::Folder) if !self.files.overlay.list(node)?.is_empty() => {
                return Ok(None);
            }
            (_, EntryKind::File) => self.restored_over(node, new, past)?,
            _ => {
                let target = &self.files.overlay[node].target;
                if *target != new.target && old.as_ref().is_none_or(|old| *target != old.target) {
                    self.overlap(&new.path, "the link has been given another target");
                }
                self.restored(past)?
            }
        };
        self.files.delete(node).map(|()| restored)
    }

    /// The entry as the change found it, and nowhere yet.
    fn restored(&mut self, past: PastEdit) -> Result<Option<NodeId>> {
        let Some(old) = &past.edit.old else { return Ok(None) };
        self.files.restore(old, past.old_bytes()).map(Some)
    }

    /// The same, with what has been done since to `node`, the file that the change left.
    fn restored_over(
        &mut self,
        node: NodeId,
        new: &NewEntry,
        past: PastEdit,
    ) -> Result<Option<NodeId>> {
        let restored = self.restored(past)?;
        let now = read(&mut self.files.overlay, node, |source, _| digest_at(&new.path, source))?;
        let is_edited = Some(now) != new.digest;
        let Some(file) = restored.filter(|file| self.files.overlay[*file].kind == EntryKind::File)
        else {
            if is_edited {
                self.overlap(&new.path, "it has been edited, and would be removed");
            }
            return Ok(restored);
        };
        let overlay = &mut self.files.overlay;
        let on_disk = overlay[node].origin.as_ref().map(|origin| origin.path.clone());
        if let Some(path) = self.done.successors.remove(&node).or(on_disk) {
            self.done.successors.insert(file, path);
        }
        let (mode_now, mode_left) =
            (mode_of(overlay, node)?, new.attributes.map(|it| it.mode).or(new.mode));
        if let (Some(now), Some(left), Some(attributes)) =
            (mode_now, mode_left, &mut overlay[file].attributes)
            && (now ^ left) & 0o777 != 0
        {
            attributes.mode = now;
        }
        if !is_edited || digest_of(overlay, node)? == digest_of(overlay, file)? {
            return Ok(restored);
        }
        let sides =
            (bytes_of(overlay, file, merge::LARGEST)?, bytes_of(overlay, node, merge::LARGEST)?);
        let merged = match sides {
            (Some(old), Some(now)) => merge::take_back(&old, new, &past.stored.record.diff, &now),
            _ => Err(merge::IMPOSSIBLE.into()),
        };
        match merged {
            Ok(bytes) => {
                let draft = Draft::copy(&self.files.spool, &bytes[..], bytes.len() as u64)?;
                *self.files.overlay[file].contents.lock() = Some(draft);
            }
            Err(how) => self.overlap(&new.path, &how),
        }
        Ok(restored)
    }

    fn put_back(&mut self, node: NodeId, old: &OldEntry, name: &OsStr) -> Result<()> {
        let place = (self.folder_at(old.path.parent().ok_or(Errno::Invalid)?)?, name.to_owned());
        let is_moved = self.moving.remove(&node);
        if let Some(other) = self.files.overlay.lookup(place.0, name)? {
            let is_full_folder = is_moved && old.kind == EntryKind::Folder;
            if !is_full_folder && is_alike(&mut self.files.overlay, node, other)? {
                return Ok(());
            }
            self.overlap(&old.path, "something else has its name");
            self.remove_all(other, &old.path)?;
        }
        // A folder or link that would only be made anew stays the one that it is.
        let overlay = &mut self.files.overlay;
        let is_free = |it: &NodeId| overlay[*it].place.is_none() && !self.moving.contains(it);
        let same = match overlay.original(&place).filter(is_free) {
            Some(same)
                if !is_moved && old.kind != EntryKind::File && is_alike(overlay, node, same)? =>
            {
                let modes = (mode_of(overlay, same)?, mode_of(overlay, node)?);
                (modes.0 == modes.1).then_some(same)
            }
            _ => None,
        };
        overlay.attach(same.unwrap_or(node), place);
        Ok(())
    }

    /// The folder at `path`, made again if it has been deleted since.
    fn folder_at(&mut self, path: &Path) -> Result<NodeId> {
        match self.files.overlay.find(path)? {
            Some(node) if self.files.overlay[node].kind == EntryKind::Folder => return Ok(node),
            Some(other) => {
                self.overlap(path, "it is no longer a folder");
                self.remove_all(other, path)?;
            }
            None => self.require_writable(path)?,
        }
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::NotFound)?;
        let (parent, node) = (self.folder_at(parent)?, self.files.create(EntryKind::Folder)?);
        self.files.overlay.attach(node, (parent, name.to_owned()));
        Ok(node)
    }

    fn remove_all(&mut self, node: NodeId, path: &Path) -> Result<()> {
        self.require_writable(path)?;
        match self.files.overlay[node].kind {
            // History could not bring it back.
            EntryKind::Special if self.purpose == Purpose::Rewind => return Err(Errno::Exists),
            EntryKind::Folder => {
                for (name, _) in self.files.overlay.list(node)? {
                    if let Some(child) = self.files.overlay.lookup(node, &name)? {
                        self.remove_all(child, &path.join(name))?;
                    }
                }
            }
            _ => {}
        }
        self.files.delete(node)
    }
}

/// Whether two entries are of one kind, with the same bytes or target.
fn is_alike(overlay: &mut Overlay, one: NodeId, other: NodeId) -> Result<bool> {
    let is_same_sort =
        overlay[one].kind == overlay[other].kind && overlay[one].target == overlay[other].target;
    Ok(is_same_sort
        && (overlay[one].kind != EntryKind::File
            || digest_of(overlay, one)? == digest_of(overlay, other)?))
}

/// Reads a file as the overlay has it. If it changes on disk meanwhile, the commit finds a conflict.
fn read<T>(
    overlay: &mut Overlay,
    file: NodeId,
    read: impl FnOnce(&mut dyn Read, u64) -> std::io::Result<T>,
) -> Result<T> {
    if let Some(size) = overlay[file].contents.len() {
        return Ok(read(&mut overlay[file].contents.reader(), size)?);
    }
    let path = overlay[file].origin.as_ref().ok_or(Errno::NotFound)?.path.clone();
    let (opened, meta) = overlay.disk.open(&path)?;
    Ok(read(&mut opened.reader(0), meta.stamp.size)?)
}

pub(super) fn digest_of(overlay: &mut Overlay, file: NodeId) -> Result<String> {
    read(overlay, file, |source, _| digest(source))
}

/// None if it has more than `most`.
pub(super) fn bytes_of(overlay: &mut Overlay, file: NodeId, most: u64) -> Result<Option<Vec<u8>>> {
    read(overlay, file, |source, size| {
        let mut bytes = Vec::new();
        (size <= most).then(|| source.take(most).read_to_end(&mut bytes).map(|_| bytes)).transpose()
    })
}

pub(super) fn mode_of(overlay: &mut Overlay, node: NodeId) -> Result<Option<u32>> {
    let on_disk = overlay.meta(node)?.map(|meta| meta.attributes);
    Ok(overlay[node].attributes.or(on_disk).map(|attributes| attributes.mode))
}
