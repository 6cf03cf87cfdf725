//! Open files and folders.

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;
use std::time::SystemTime;

use super::resolve::{Follow, Resolved};
use super::{Attempt, Transaction};
use crate::Overrun;
use crate::disk::{DiskFile, EntryKind, EntryMeta};
use crate::errno::{Errno, Result};
use crate::overlay::NodeId;
use crate::rules::RefusalReason;
use crate::spool::{Contents, Draft, Spool};
use crate::view::Intent;

/// The most that one read returns, whatever the guest asks for.
const LARGEST_READ: u64 = 1 << 20;

/// Counts toward the limit on open handles for as long as it lives.
#[derive(Default)]
pub struct HandleSlot(Arc<()>);

#[derive(Clone, Copy, Default)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub folder: bool,
    pub follow: bool,
}

pub enum OpenEntry {
    File(Arc<OpenFile>),
    Folder(OpenFolder),
}

/// It holds nothing of the system's, so it counts toward no limit.
pub struct OpenFolder {
    pub(super) node: NodeId,
}

pub struct OpenFile {
    pub can_read: bool,
    pub can_write: bool,
    pub(super) node: NodeId,
    pub(super) contents: Contents,
    /// What is read until the file has a draft.
    on_disk: Option<(Box<dyn DiskFile>, EntryMeta)>,
    spool: Arc<Spool>,
    _slot: HandleSlot,
}

impl Transaction {
    pub fn handle_slot(&self) -> Result<HandleSlot> {
        if Arc::strong_count(&self.handles.0) > self.quota.handles {
            self.observer.overran(Overrun::Handles(self.quota.handles));
            return Err(Errno::Quota);
        }
        Ok(HandleSlot(self.handles.0.clone()))
    }

    /// Where an open folder is now.
    pub fn path_of(&self, handle: &OpenEntry) -> Result<PathBuf> {
        match handle {
            OpenEntry::Folder(folder) => self.overlay.path(folder.node).ok_or(Errno::NotFound),
            OpenEntry::File(_) => Err(Errno::NotFolder),
        }
    }

    pub fn open(&mut self, path: &Path, options: OpenOptions) -> Result<OpenEntry> {
        let changes = options.write || options.create || options.truncate;
        let attempt = if changes {
            Attempt::new("write", path, Intent::Write)
        } else {
            Attempt::new("read", path, Intent::Metadata)
        };
        let must_be_new = options.create && options.exclusive;
        let cannot_be_made = options.create && path.to_string_lossy().ends_with(is_separator);
        let follow =
            if must_be_new || cannot_be_made { Follow::Never } else { options.follow.into() };
        let found = self.reach(attempt, follow)?;
        if let (Some(watch), None, false) = (&mut self.watch, found.node, changes) {
            watch.missed(&found.path);
        }
        let node = match found.node {
            _ if options.create && found.wants_folder => return Err(Errno::IsFolder),
            Some(_) if must_be_new => return Err(Errno::Exists),
            None if options.create && !options.folder => self.create_file(&found)?,
            _ => found.existing(&self.overlay)?,
        };
        match self.overlay[node].kind {
            EntryKind::Folder if changes => Err(Errno::IsFolder),
            EntryKind::Folder => Ok(OpenEntry::Folder(OpenFolder { node })),
            _ if options.folder => Err(Errno::NotFolder),
            EntryKind::Link => Err(Errno::Loop),
            EntryKind::Special => Err(self.refuse_special(attempt)),
            EntryKind::File => {
                let handle_slot = self.handle_slot()?;
                if options.write || options.truncate {
                    self.check_mode(attempt, node)?;
                    self.touch(node)?;
                } else {
                    // Metadata alone is for folders, and a file may have taken one's place.
                    self.judge(attempt, self.gatekeeper.check(&found.path, Intent::Read))?;
                    self.observer.opened(self.gatekeeper.workspace.shown(&found.path));
                }
                let file = self.open_node(node, options, handle_slot)?;
                if let (Some(watch), Some((on_disk, meta)), false) =
                    (&mut self.watch, &file.on_disk, changes)
                {
                    watch.opened(&found.path, &**on_disk, meta.stamp);
                }
                Ok(OpenEntry::File(Arc::new(file)))
            }
        }
    }

    fn create_file(&mut self, found: &Resolved) -> Result<NodeId> {
        let place = found.place.clone().ok_or(Errno::IsFolder)?;
        let node = self.create(EntryKind::File)?;
        *self.overlay[node].contents.lock() = Some(Draft::new(&self.spool));
        self.overlay.attach(node, place);
        Ok(node)
    }

    /// A commit replaces the file, which the system would allow even for a read-only one.
    fn check_mode(&mut self, attempt: Attempt, node: NodeId) -> Result<()> {
        let path = self.overlay[node].origin.as_ref().map(|origin| origin.path.clone());
        if path.is_some_and(|path| !self.overlay.disk.is_writable(&path)) {
            let denial =
                RefusalReason::new("the file's permissions", "It is read-only for this user.");
            return Err(self.refuse(attempt, denial));
        }
        Ok(())
    }

    pub(crate) fn refuse_special(&self, attempt: Attempt) -> Errno {
        self.refuse(
            attempt,
            RefusalReason::sandbox("It is a FIFO, socket or device, not a regular file."),
        )
    }

    fn open_node(
        &mut self,
        node: NodeId,
        options: OpenOptions,
        handle_slot: HandleSlot,
    ) -> Result<OpenFile> {
        let contents = self.overlay[node].contents.clone();
        if options.truncate {
            contents.lock().get_or_insert_with(|| Draft::new(&self.spool)).set_len(0)?;
        }
        let origin = self.overlay[node].origin.as_ref().filter(|_| contents.len().is_none());
        let path = origin.map(|origin| origin.path.clone());
        Ok(OpenFile {
            can_read: options.read,
            can_write: options.write,
            node,
            on_disk: path.map(|path| self.overlay.disk.open(&path)).transpose()?,
            contents,
            spool: self.spool.clone(),
            _slot: handle_slot,
        })
    }

    /// Opens a file to change it in some way other than through a guest's handle.
    pub(super) fn rewrite(&mut self, node: NodeId) -> Result<OpenFile> {
        self.touch(node)?;
        let options = OpenOptions { write: true, ..OpenOptions::default() };
        self.open_node(node, options, HandleSlot::default())
    }
}

impl OpenFile {
    pub(super) fn meta(&self) -> Option<EntryMeta> {
        self.on_disk.as_ref().map(|(_, meta)| *meta)
    }

    /// Up to `len` bytes from `offset`, and none only at the end.
    pub fn read(&self, len: u64, offset: u64) -> Result<Vec<u8>> {
        if !self.can_read {
            return Err(Errno::BadHandle);
        }
        let wanted = |size: u64| size.saturating_sub(offset).min(len).min(LARGEST_READ) as usize;
        match (&*self.contents.lock(), &self.on_disk) {
            (Some(draft), _) => {
                let mut bytes = vec![0; wanted(draft.len())];
                draft.read(&mut bytes, offset)?;
                Ok(bytes)
            }
            (None, Some((file, meta))) => Ok(file.read_vec(wanted(meta.stamp.size), offset)?),
            (None, None) => Err(Errno::BadHandle),
        }
    }

    /// Writes at `offset`, or else at the end.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        if bytes.is_empty() && self.can_write {
            return Ok(());
        }
        self.edit(u64::MAX, |draft| draft.write(bytes, offset.unwrap_or(draft.len())))
    }

    pub fn set_len(&self, len: u64) -> Result<()> {
        self.edit(len, |draft| draft.set_len(len))
    }

    pub fn set_modified(&self, time: SystemTime) -> Result<()> {
        self.edit(u64::MAX, |draft| {
            (draft.modified, draft.is_dated) = (time, true);
            Ok(())
        })
    }

    /// Changes the draft, which starts as the first `keep` bytes of the file on disk.
    pub(super) fn edit(
        &self,
        keep: u64,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        if !self.can_write {
            return Err(Errno::BadHandle);
        }
        let mut draft = self.contents.lock();
        if let (None, Some((file, meta))) = (&*draft, &self.on_disk) {
            *draft = Some(Draft::copy(&self.spool, file.reader(0), meta.stamp.size.min(keep))?);
        }
        change(draft.as_mut().ok_or(Errno::BadHandle)?)
    }
}
