//! The overlay: the part of the disk that a call has looked at, with its changes applied.
//!
//! An entry is loaded when it is first named, and remembers where and how it was on disk. Moving a
//! folder moves one node, and its children are still looked up at its origin.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::ops::{Index, IndexMut};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::disk::{Attributes, Disk, EntryKind, EntryMeta, Stamp};
use super::errno::{Errno, Result};
use super::paths::fold;
use super::spool::Contents;

/// A guest can make up names without end, so only this many missing ones are remembered.
const MOST_MISSES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub usize);

/// Above the file system's root, or above each drive's.
const TOP: NodeId = NodeId(0);

/// A name in a folder.
pub(crate) type NameInFolder = (NodeId, OsString);

#[derive(Default)]
pub(crate) struct OverlayNode {
    pub kind: EntryKind,
    /// None if the call made it.
    pub origin: Option<DiskOrigin>,
    /// None once it is deleted.
    pub place: Option<NameInFolder>,
    pub contents: Contents,
    /// Where a link points.
    pub target: Option<PathBuf>,
    /// Set by an undo, in place of those of the file that it replaces.
    pub attributes: Option<Attributes>,
    /// The mode that a file was given.
    pub mode: Option<u32>,
    is_touched: bool,
    slots: HashMap<OsString, NameSlot>,
    ignores_case: Option<bool>,
    /// For a folder that does: its entries' names on disk, by their folded form.
    spellings: Option<HashMap<String, Vec<OsString>>>,
    /// The names that the call has given in this folder, by their folded form.
    given: HashMap<String, OsString>,
}

pub(crate) struct DiskOrigin {
    pub path: PathBuf,
    pub place: NameInFolder,
    /// None for a folder that is known to exist and has not been looked at.
    meta: Option<EntryMeta>,
}

#[derive(Clone, Copy, Default)]
struct NameSlot {
    now: Option<NodeId>,
    was: Option<NodeId>,
}

pub(crate) struct Overlay {
    pub disk: Box<dyn Disk>,
    nodes: Vec<OverlayNode>,
    /// The nodes that the call may have changed.
    touched: Vec<NodeId>,
    /// How files were when a walk read them.
    walked: HashMap<PathBuf, Stamp>,
    misses: usize,
    /// The times that folders were given.
    pub dated: HashMap<NodeId, SystemTime>,
    /// Stands as the time of each folder and link that the call makes.
    pub begun: SystemTime,
}

impl Index<NodeId> for Overlay {
    type Output = OverlayNode;

    fn index(&self, id: NodeId) -> &OverlayNode {
        &self.nodes[id.0]
    }
}

impl IndexMut<NodeId> for Overlay {
    fn index_mut(&mut self, id: NodeId) -> &mut OverlayNode {
        &mut self.nodes[id.0]
    }
}

impl Overlay {
    pub fn new(disk: Box<dyn Disk>) -> Self {
        let (nodes, touched) = (vec![OverlayNode::default()], Vec::new());
        Self {
            disk,
            nodes,
            touched,
            walked: HashMap::new(),
            misses: 0,
            dated: HashMap::new(),
            begun: SystemTime::now(),
        }
    }

    /// The node of a canonical folder that is known to exist. Does not touch the disk.
    pub fn assume(&mut self, path: &Path) -> NodeId {
        let (parent, name) = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => (self.assume(parent), name),
            _ => (TOP, path.as_os_str()),
        };
        let known = self[parent].slots.get(name).and_then(|slot| slot.was);
        known.unwrap_or_else(|| self.load((parent, name.to_owned()), path.to_owned(), None))
    }

    fn load(&mut self, place: NameInFolder, path: PathBuf, meta: Option<EntryMeta>) -> NodeId {
        let id = self.add(meta.map_or(EntryKind::Folder, |meta| meta.kind));
        self[place.0].slots.insert(place.1.clone(), NameSlot { now: Some(id), was: Some(id) });
        self[id].place = Some(place.clone());
        self[id].origin = Some(DiskOrigin { path, place, meta });
        id
    }

    /// A node that is nowhere yet.
    pub fn add(&mut self, kind: EntryKind) -> NodeId {
        self.nodes.push(OverlayNode { kind, ..OverlayNode::default() });
        NodeId(self.nodes.len() - 1)
    }

    pub fn lookup(&mut self, folder: NodeId, name: &OsStr) -> Result<Option<NodeId>> {
        let found = self.lookup_as_on_disk(folder, name)?;
        let OverlayNode { given, slots, .. } = &self[folder];
        if found.is_some() || given.is_empty() {
            return Ok(found);
        }
        let alike = given.get(&fold(&name.to_string_lossy())).and_then(|it| slots.get(it)?.now);
        Ok(alike.filter(|_| self.will_ignore_case(folder)))
    }

    /// Tries another spelling of some entry. A folder that has none takes after the one above.
    fn will_ignore_case(&mut self, folder: NodeId) -> bool {
        if let Some(path) = self[folder].origin.as_ref().map(|origin| origin.path.clone()) {
            let names = self.disk.list(&path).unwrap_or_default();
            let twin_of = |name: &OsString| {
                let name = name.to_str()?;
                [name.to_uppercase(), name.to_lowercase()].into_iter().find(|it| it != name)
            };
            if let Some(twin) = names.iter().find_map(|(name, _)| twin_of(name)) {
                return !names.iter().any(|(name, _)| *name == *twin)
                    && matches!(self.disk.stat(&path.join(twin)), Ok(Some(_)));
            }
        }
        let parent = self[folder].place.as_ref().map(|(parent, _)| *parent);
        parent.is_some_and(|parent| self.will_ignore_case(parent))
    }

    fn lookup_as_on_disk(&mut self, folder: NodeId, name: &OsStr) -> Result<Option<NodeId>> {
        if let Some(slot) = self[folder].slots.get(name) {
            return Ok(slot.now);
        }
        let Some(origin) = &self[folder].origin else { return Ok(None) };
        let path = origin.path.join(name);
        let Some(mut meta) = self.disk.stat(&path)? else {
            // If the call goes on to create it, the commit must find it still missing.
            self.remember_missing(folder, name);
            return Ok(None);
        };
        let spelled = self.true_spelling(folder, &path)?;
        if spelled != name {
            return self.lookup_as_on_disk(folder, &spelled);
        }
        meta.stamp = self.walked.remove(&path).unwrap_or(meta.stamp);
        let target =
            (meta.kind == EntryKind::Link).then(|| self.disk.read_link(&path)).transpose()?;
        let id = self.load((folder, spelled), path, Some(meta));
        self[id].target = target;
        Ok(Some(id))
    }

    /// The node at a canonical path, without following links.
    pub fn find(&mut self, path: &Path) -> Result<Option<NodeId>> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => match self.find(parent)? {
                Some(folder) if self[folder].kind == EntryKind::Folder => self.lookup(folder, name),
                _ => Ok(None),
            },
            _ => Ok(Some(self.assume(path))),
        }
    }

    fn remember_missing(&mut self, folder: NodeId, name: &OsStr) {
        if self.misses < MOST_MISSES {
            self.misses += 1;
            self[folder].slots.insert(name.to_owned(), NameSlot::default());
        }
    }

    /// The name under which the disk keeps `path`. Where it ignores case, all spellings must lead
    /// to one node and be judged as one path.
    fn true_spelling(&mut self, folder: NodeId, path: &Path) -> Result<OsString> {
        let typed = path.file_name().unwrap_or_default();
        let text = typed.to_string_lossy();
        if self[folder].ignores_case.is_none()
            && let Some(other) = [text.to_uppercase(), fold(&text)].iter().find(|it| **it != text)
        {
            let twin = self.disk.stat(&path.with_file_name(other)).unwrap_or(None);
            // A twin may also be another file. The listing then has the typed name, which wins.
            self[folder].ignores_case = Some(twin.is_some());
        }
        if self[folder].ignores_case != Some(true) {
            return Ok(typed.to_owned());
        }
        let folded = fold(&text);
        // An entry that the listing lacks is newer than it.
        if !self[folder].spellings.as_ref().is_some_and(|known| known.contains_key(&folded)) {
            let mut spellings = HashMap::<_, Vec<_>>::new();
            for (name, _) in self.disk.list(path.parent().unwrap_or(path))? {
                spellings.entry(fold(&name.to_string_lossy())).or_default().push(name);
            }
            self[folder].spellings = Some(spellings);
        }
        let alike = self[folder].spellings.iter().filter_map(|known| known.get(&folded)).flatten();
        // Nothing is alike for an alias such as Windows' `GIT~1`, which rules would not know.
        alike.max_by_key(|name| *name == typed).cloned().ok_or(Errno::Access)
    }

    /// A folder's entries, in no order.
    pub fn list(&mut self, folder: NodeId) -> Result<Vec<(OsString, EntryKind)>> {
        let node = &self.nodes[folder.0];
        let on_disk = node.origin.as_ref().map(|origin| self.disk.list(&origin.path));
        let mut entries = on_disk.transpose()?.unwrap_or_default();
        entries.retain(|(name, _)| !node.slots.contains_key(name));
        let known = node.slots.iter();
        entries.extend(known.filter_map(|(name, slot)| Some((name.clone(), self[slot.now?].kind))));
        Ok(entries)
    }

    /// How a node was on disk when the call first saw it.
    pub fn meta(&mut self, id: NodeId) -> Result<Option<EntryMeta>> {
        let Some(origin) = &mut self.nodes[id.0].origin else { return Ok(None) };
        if origin.meta.is_none() {
            origin.meta = Some(self.disk.stat_folder(&origin.path)?);
        }
        Ok(origin.meta)
    }

    /// The disk that a node is on, or will be on.
    pub fn device(&mut self, id: NodeId) -> Result<u64> {
        match (self.meta(id)?, &self[id].place) {
            (Some(meta), _) => Ok(meta.device),
            (None, &Some((parent, _))) => self.device(parent),
            (None, None) => Err(Errno::NotFound),
        }
    }

    /// None if the node has been deleted.
    pub fn path(&self, id: NodeId) -> Option<PathBuf> {
        let (mut names, mut at) = (Vec::new(), id);
        while at != TOP {
            let (parent, name) = self[at].place.as_ref()?;
            names.push(name);
            at = *parent;
        }
        Some(names.iter().rev().collect())
    }

    /// What was at `place` before the call.
    pub fn original(&self, (folder, name): &NameInFolder) -> Option<NodeId> {
        self[*folder].slots.get(name)?.was
    }

    pub fn detach(&mut self, id: NodeId) {
        let Some((folder, name)) = self[id].place.take() else { return };
        match self[folder].slots.get_mut(&name) {
            Some(slot) if slot.was.is_some() => slot.now = None,
            _ => {
                self[folder].slots.remove(&name);
                self.remember_missing(folder, &name);
            }
        }
    }

    pub fn attach(&mut self, id: NodeId, place: NameInFolder) {
        self[place.0].slots.entry(place.1.clone()).or_default().now = Some(id);
        self[place.0].given.insert(fold(&place.1.to_string_lossy()), place.1.clone());
        self[id].place = Some(place);
    }

    pub fn touch(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self[id].is_touched, true) {
            self.touched.push(id);
        }
    }

    pub fn touched(&self) -> &[NodeId] {
        &self.touched
    }

    /// How many entries it remembers.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.walked.len() + self.misses
    }

    pub fn note_walked(&mut self, path: PathBuf, stamp: Stamp) {
        self.walked.entry(path).or_insert(stamp);
    }
}

impl OverlayNode {
    /// Whether it is where it was found, in a folder that may itself have moved.
    pub fn is_in_place(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| self.place.as_ref() == Some(&origin.place))
    }
}
