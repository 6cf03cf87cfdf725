//! A call's changes in a form that other threads can walk while the call makes more.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::disk::{Disk, EntryKind};
use crate::overlay::{Overlay, OverlayNode};
use crate::spool::Contents;

/// Where an entry's bytes or children are.
#[derive(Clone)]
pub(super) enum EntrySource {
    /// On disk, at the entry's own path.
    InPlace,
    Disk(PathBuf),
    /// In the overlay alone.
    Staged(Contents),
}

impl EntrySource {
    pub fn of(node: &OverlayNode) -> Self {
        match &node.origin {
            Some(origin) if node.contents.len().is_none() => Self::Disk(origin.path.clone()),
            _ => Self::Staged(node.contents.clone()),
        }
    }

    /// For an entry at `path` that is not staged.
    pub fn on_disk<'a>(&'a self, path: &'a Path) -> &'a Path {
        if let Self::Disk(origin) = self { origin } else { path }
    }
}

pub(super) struct ListedEntry {
    pub name: OsString,
    pub kind: EntryKind,
    pub source: EntrySource,
}

/// For each changed folder, what each changed name now is.
pub(super) struct Snapshot(HashMap<PathBuf, HashMap<OsString, Option<(EntryKind, EntrySource)>>>);

impl Snapshot {
    pub fn take(overlay: &Overlay) -> Self {
        let nodes = || overlay.touched().iter().map(|&id| &overlay[id]);
        let left = nodes().filter_map(|node| Some((&node.origin.as_ref()?.place, None)));
        let taken = nodes().filter_map(|node| {
            Some((node.place.as_ref()?, Some((node.kind, EntrySource::of(node)))))
        });
        let mut folders: HashMap<_, HashMap<_, _>> = HashMap::new();
        for ((folder, name), now) in left.chain(taken) {
            if let Some(path) = overlay.path(*folder) {
                folders.entry(path).or_default().insert(name.clone(), now);
            }
        }
        Self(folders)
    }

    /// A folder's entries, by name. Each folder can be listed once.
    pub fn list(
        &mut self,
        disk: &mut dyn Disk,
        path: &Path,
        source: &EntrySource,
    ) -> io::Result<Vec<ListedEntry>> {
        let changed =
            if self.0.is_empty() { None } else { self.0.remove(path) }.unwrap_or_default();
        let origin = source.on_disk(path);
        let has_moved = origin.as_os_str() != path.as_os_str();
        let on_disk =
            if let EntrySource::Staged(_) = source { Vec::new() } else { disk.list(origin)? };
        let unchanged = on_disk.into_iter().filter(|(name, _)| !changed.contains_key(name));
        let mut entries: Vec<_> = unchanged
            .map(|(name, kind)| {
                let source = if has_moved {
                    EntrySource::Disk(origin.join(&name))
                } else {
                    EntrySource::InPlace
                };
                ListedEntry { name, kind, source }
            })
            .collect();
        let present = changed.into_iter().filter_map(|(name, now)| Some((name, now?)));
        entries.extend(present.map(|(name, (kind, source))| ListedEntry { name, kind, source }));
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}
