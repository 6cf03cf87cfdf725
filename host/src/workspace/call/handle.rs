//! Open files and folders.

use std::fs::File;
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;
use std::time::SystemTime;

use super::resolve::{Follow, Found};
use super::{Attempt, Files};
use crate::limits;
use crate::workspace::disk::{self, Kind, Meta};
use crate::workspace::errno::{Errno, Result};
use crate::workspace::rules::Denial;
use crate::workspace::spool::{Contents, Draft, Sequence, Spool};
use crate::workspace::tree::NodeId;
use crate::workspace::view::Want;

/// The most that one read returns, whatever the guest asks for.
const LARGEST_READ: u64 = 1 << 20;

/// Counts toward the limit on open handles for as long as it lives.
#[derive(Default)]
pub(crate) struct Ticket(Arc<()>);

#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub folder: bool,
    pub follow: bool,
}

pub(crate) enum Handle {
    File(Arc<OpenFile>),
    Folder(OpenFolder),
}

pub(crate) struct OpenFolder {
    pub(super) node: NodeId,
    _ticket: Ticket,
}

pub(crate) struct OpenFile {
    pub can_read: bool,
    pub can_write: bool,
    pub(super) node: NodeId,
    pub(super) contents: Contents,
    /// What is read until the file has a draft.
    on_disk: Option<(File, Meta)>,
    spool: Arc<Spool>,
    _ticket: Ticket,
}

impl Files {
    pub fn ticket(&self) -> Result<Ticket> {
        if Arc::strong_count(&self.handles.0) > self.most_handles {
            let what = "The call held more files open than";
            self.trail.exceed(limits::exceeded(what, self.most_handles, "handles"));
            return Err(Errno::Quota);
        }
        Ok(Ticket(self.handles.0.clone()))
    }

    /// Where an open folder is now.
    pub fn path_of(&self, handle: &Handle) -> Result<PathBuf> {
        match handle {
            Handle::Folder(folder) => self.tree.path(folder.node).ok_or(Errno::NotFound),
            Handle::File(_) => Err(Errno::NotFolder),
        }
    }

    pub fn open(&mut self, path: &Path, options: OpenOptions) -> Result<Handle> {
        let changes = options.write || options.create || options.truncate;
        let attempt = if changes {
            Attempt::new("write", path, Want::Write)
        } else {
            Attempt::new("read", path, Want::Glance)
        };
        let must_be_new = options.create && options.exclusive;
        let cannot_be_made = options.create && path.to_string_lossy().ends_with(is_separator);
        let follow =
            if must_be_new || cannot_be_made { Follow::Never } else { options.follow.into() };
        let found = self.reach(attempt, follow)?;
        let ticket = self.ticket()?;
        let node = match found.node {
            _ if options.create && found.wants_folder => return Err(Errno::IsFolder),
            Some(_) if must_be_new => return Err(Errno::Exists),
            None if options.create && !options.folder => self.create_file(&found)?,
            _ => found.existing(&self.tree)?,
        };
        match self.tree[node].kind {
            Kind::Folder if changes => Err(Errno::IsFolder),
            Kind::Folder => Ok(Handle::Folder(OpenFolder { node, _ticket: ticket })),
            _ if options.folder => Err(Errno::NotFolder),
            Kind::Link => Err(Errno::Loop),
            Kind::Special => Err(self.refuse_special(attempt)),
            Kind::File => {
                if options.write || options.truncate {
                    self.check_mode(attempt, node)?;
                    self.touch(node)?;
                } else {
                    // A glance is for folders, and a file may have taken one's place.
                    self.judge(attempt, self.guard.check(&found.path, Want::Read))?;
                    self.trail.opened(self.guard.workspace.shown(&found.path));
                }
                Ok(Handle::File(Arc::new(self.open_node(node, options, ticket)?)))
            }
        }
    }

    fn create_file(&mut self, found: &Found) -> Result<NodeId> {
        let place = found.place.clone().ok_or(Errno::IsFolder)?;
        let node = self.create(Kind::File)?;
        *self.tree[node].contents.lock() = Some(Draft::new(&self.spool));
        self.tree.attach(node, place);
        Ok(node)
    }

    /// A commit replaces the file, which the system would allow even for a read-only one.
    fn check_mode(&mut self, attempt: Attempt, node: NodeId) -> Result<()> {
        let path = self.tree[node].origin.as_ref().map(|origin| origin.path.clone());
        if path.is_some_and(|path| !self.tree.disk.is_writable(&path)) {
            let denial = Denial::new("the file's permissions", "It is read-only for this user.");
            return Err(self.refuse(attempt, denial));
        }
        Ok(())
    }

    pub(in crate::workspace) fn refuse_special(&self, attempt: Attempt) -> Errno {
        self.refuse(attempt, Denial::sandbox("It is a FIFO, socket or device, not a regular file."))
    }

    fn open_node(
        &mut self,
        node: NodeId,
        options: OpenOptions,
        ticket: Ticket,
    ) -> Result<OpenFile> {
        let contents = self.tree[node].contents.clone();
        if options.truncate {
            contents.lock().get_or_insert_with(|| Draft::new(&self.spool)).set_len(0)?;
        }
        let origin = self.tree[node].origin.as_ref().filter(|_| contents.len().is_none());
        let path = origin.map(|origin| origin.path.clone());
        Ok(OpenFile {
            can_read: options.read,
            can_write: options.write,
            node,
            on_disk: path.map(|path| self.tree.disk.open(&path)).transpose()?,
            contents,
            spool: self.spool.clone(),
            _ticket: ticket,
        })
    }

    /// Opens a file to change it in some way other than through a guest's handle.
    pub(super) fn rewrite(&mut self, node: NodeId) -> Result<OpenFile> {
        self.touch(node)?;
        let options = OpenOptions { write: true, ..OpenOptions::default() };
        self.open_node(node, options, Ticket::default())
    }
}

impl OpenFile {
    pub(super) fn meta(&self) -> Option<Meta> {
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
            (None, Some((file, meta))) => {
                Ok(disk::read_vec(file, wanted(meta.stamp.size), offset)?)
            }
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
            let source = Sequence::new(|buffer: &mut [u8], at| disk::read_at(file, buffer, at));
            *draft = Some(Draft::copy(&self.spool, source, meta.stamp.size.min(keep))?);
        }
        change(draft.as_mut().ok_or(Errno::BadHandle)?)
    }
}
