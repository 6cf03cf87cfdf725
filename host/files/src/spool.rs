//! Where a call's written bytes wait for the commit: a little memory, then one nameless file.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::{Mutex, MutexGuard};

use super::disk::{DiskFile, OffsetReader};
use super::errno::{Errno, Result};
use super::{FileObserver, Overrun, Workspace};

const IN_MEMORY: u64 = 1 << 20;
const FIRST_EXTENT: u64 = 1 << 10;
const CHUNK: usize = 64 << 10;

/// One address space for all of a call's drafts.
pub(crate) struct Spool {
    workspace: Workspace,
    limit: u64,
    written: AtomicU64,
    observer: Arc<dyn FileObserver>,
    space: Mutex<SpoolSpace>,
}

/// Addresses below `memory.len()` are in memory. The others are offsets in `file`.
#[derive(Default)]
struct SpoolSpace {
    memory: Vec<u8>,
    file: Option<Box<dyn DiskFile>>,
    end: u64,
}

impl Spool {
    pub fn new(workspace: Workspace, limit: u64, observer: Arc<dyn FileObserver>) -> Arc<Self> {
        Arc::new(Self { workspace, limit, written: 0.into(), observer, space: Mutex::default() })
    }

    fn charge(&self, bytes: u64) -> Result<()> {
        let total = self.written.load(Relaxed).saturating_add(bytes);
        if total > self.limit {
            self.observer.overran(Overrun::Writes(self.limit));
            return Err(Errno::Quota);
        }
        self.written.store(total, Relaxed);
        Ok(())
    }

    /// A draft that lacks some of its bytes must not land, even if the guest carries on.
    fn fail(&self, error: io::Error) -> Errno {
        self.observer
            .overran(Overrun::Staging { folder: self.workspace.state_dir(), error: &error });
        error.into()
    }

    fn allocate(&self, size: u64) -> io::Result<u64> {
        let mut space = self.space.lock();
        let start = space.end;
        if start + size <= IN_MEMORY {
            space.memory.resize((start + size) as usize, 0);
        } else if space.file.is_none() {
            space.file = Some(self.workspace.disk().create_nameless(&self.workspace.0.state)?);
        }
        space.end += size;
        Ok(start)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let space = &mut *self.space.lock();
        match &space.file {
            Some(file) if address >= space.memory.len() as u64 => file.write_at(bytes, address)?,
            _ => space.memory[address as usize..][..bytes.len()].copy_from_slice(bytes),
        }
        Ok(())
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let space = self.space.lock();
        match &space.file {
            Some(file) if address >= space.memory.len() as u64 => {
                _ = file.read_at(buffer, address)?
            }
            _ => buffer.copy_from_slice(&space.memory[address as usize..][..buffer.len()]),
        }
        Ok(())
    }
}

/// A file's new contents.
pub(crate) struct Draft {
    spool: Arc<Spool>,
    /// Addresses in the spool. Each extent is twice the size of the one before.
    extents: Vec<u64>,
    len: u64,
    pub modified: SystemTime,
    /// Whether the guest chose `modified`.
    pub is_dated: bool,
}

/// The extent that holds `offset`, the offset within it, and how many bytes it has from there.
fn extent_at(offset: u64) -> (usize, u64, usize) {
    let index = (offset / FIRST_EXTENT + 1).ilog2();
    let size = FIRST_EXTENT << index;
    let inner = offset - (size - FIRST_EXTENT);
    (index as usize, inner, usize::try_from(size - inner).unwrap_or(usize::MAX))
}

impl Draft {
    pub fn new(spool: &Arc<Spool>) -> Self {
        let (spool, modified) = (spool.clone(), SystemTime::now());
        Self { spool, extents: Vec::new(), len: 0, modified, is_dated: false }
    }

    /// A draft of the first `len` bytes of `source`.
    pub fn copy(spool: &Arc<Spool>, source: impl Read, len: u64) -> Result<Self> {
        spool.charge(len)?;
        let mut draft = Self::new(spool);
        let mut source = source.take(len);
        let mut buffer = vec![0; len.min(CHUNK as u64) as usize];
        loop {
            match source.read(&mut buffer)? {
                0 => return Ok(draft),
                count => draft.put(&buffer[..count], draft.len)?,
            }
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn write(&mut self, bytes: &[u8], offset: u64) -> Result<()> {
        if offset > self.len {
            self.set_len(offset)?;
        }
        self.spool.charge(bytes.len() as u64)?;
        self.touch();
        self.put(bytes, offset)
    }

    pub fn set_len(&mut self, len: u64) -> Result<()> {
        static ZEROS: [u8; CHUNK] = [0; CHUNK];
        self.spool.charge(len.saturating_sub(self.len))?;
        self.touch();
        while self.len < len {
            self.put(&ZEROS[..(len - self.len).min(CHUNK as u64) as usize], self.len)?;
        }
        self.len = len;
        Ok(())
    }

    fn touch(&mut self) {
        (self.modified, self.is_dated) = (SystemTime::now(), false);
    }

    fn put(&mut self, mut bytes: &[u8], mut offset: u64) -> Result<()> {
        let spool = &self.spool;
        while !bytes.is_empty() {
            let (index, inner, room) = extent_at(offset);
            if index == self.extents.len() {
                let extent = spool.allocate(FIRST_EXTENT << index);
                self.extents.push(extent.map_err(|error| spool.fail(error))?);
            }
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            spool.write(self.extents[index] + inner, piece).map_err(|error| spool.fail(error))?;
            (bytes, offset) = (rest, offset + piece.len() as u64);
            self.len = self.len.max(offset);
        }
        Ok(())
    }

    /// Fills `buffer` from `offset`, and comes short only at the end.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let (index, inner, room) = extent_at(offset + filled as u64);
            let count = room.min(wanted - filled);
            self.spool.read(self.extents[index] + inner, &mut buffer[filled..][..count])?;
            filled += count;
        }
        Ok(filled)
    }
}

/// A file's draft, if it has one, shared by all its handles.
#[derive(Clone, Default)]
pub(crate) struct Contents(Arc<Mutex<Option<Draft>>>);

impl Contents {
    pub fn lock(&self) -> MutexGuard<'_, Option<Draft>> {
        self.0.lock()
    }

    /// The draft's length, if there is one.
    pub fn len(&self) -> Option<u64> {
        self.lock().as_ref().map(Draft::len)
    }

    /// Reads the draft from its start.
    pub fn reader(&self) -> impl Read + '_ {
        OffsetReader::new(|buffer: &mut [u8], offset| {
            self.lock().as_ref().map_or(Ok(0), |draft| draft.read(buffer, offset))
        })
    }
}
