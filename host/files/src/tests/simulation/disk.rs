//! The file layer's way to a simulated machine. Anything may happen before each of its operations.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};

use super::machine::{InodeId, Machine, Mutation, SECTOR};
use super::world::{Sabotage, World};
use crate::disk::{
    Attributes, Disk, DiskFile, EntryKind, EntryMeta, ExtendedAttribute, Stamp, Trace,
};

/// History is pruned by the age of its files.
static TODAY: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

#[derive(Clone)]
pub(super) struct SimulatedDisk(pub Arc<Mutex<World>>);

struct SimulatedFile {
    disk: SimulatedDisk,
    inode: InodeId,
}

fn meta(machine: &Machine, id: InodeId) -> EntryMeta {
    let inode = &machine.now[id];
    let mut stamp = Stamp { inode: id as u64, ..Stamp::default() };
    if inode.kind != EntryKind::Folder {
        (stamp.size, stamp.modified) = (inode.bytes.len() as u64, inode.modified);
        stamp.changed = inode.changed as i64;
    }
    EntryMeta {
        size: stamp.size,
        kind: inode.kind,
        device: 0,
        modified: Some(*TODAY),
        stamp,
        attributes: inode.attributes,
    }
}

impl SimulatedDisk {
    fn step(&self) -> io::Result<MutexGuard<'_, World>> {
        let mut world = self.0.lock();
        world.before_operation()?;
        Ok(world)
    }

    fn file(&self, inode: InodeId) -> Box<dyn DiskFile> {
        Box::new(SimulatedFile { disk: self.clone(), inode })
    }

    fn create(&self, path: &Path, kind: EntryKind, bytes: &[u8]) -> io::Result<InodeId> {
        let machine = &mut self.step()?.machine;
        machine.create(machine.link(path)?, kind, bytes)
    }

    fn relink(&self, from: &Path, to: &Path, may_replace: bool) -> io::Result<()> {
        let mut world = self.step()?;
        let may_replace = may_replace || world.sabotage == Some(Sabotage::RenameReplaces);
        let machine = &mut world.machine;
        let (inode, from, to) = (machine.find(from)?, machine.link(from)?, machine.link(to)?);
        if machine.at(&to).is_some() && !may_replace {
            return Err(ErrorKind::AlreadyExists.into());
        }
        machine.mutate(Mutation::Names(vec![(from, None), (to, Some(inode))]));
        Ok(())
    }
}

impl Disk for SimulatedDisk {
    fn another(&self) -> Box<dyn Disk> {
        Box::new(self.clone())
    }

    fn user(&self) -> u32 {
        0
    }

    fn trace(&self, path: &Path) -> Trace {
        Trace { links: Vec::new(), end: path.to_owned() }
    }

    fn stat(&mut self, path: &Path) -> io::Result<Option<EntryMeta>> {
        let machine = &self.step()?.machine;
        Ok(machine.find(path).ok().map(|inode| meta(machine, inode)))
    }

    fn stat_folder(&mut self, path: &Path) -> io::Result<EntryMeta> {
        let machine = &self.step()?.machine;
        Ok(meta(machine, machine.folder(path)?))
    }

    fn open(&mut self, path: &Path) -> io::Result<(Box<dyn DiskFile>, EntryMeta)> {
        let machine = &self.step()?.machine;
        let inode = machine.find(path)?;
        match machine.now[inode].kind {
            EntryKind::File => Ok((self.file(inode), meta(machine, inode))),
            _ => Err(ErrorKind::PermissionDenied.into()),
        }
    }

    fn list(&mut self, path: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        let machine = &self.step()?.machine;
        let entries = machine.now[machine.folder(path)?].entries.iter();
        Ok(entries.map(|(name, inode)| (name.clone(), machine.now[*inode].kind)).collect())
    }

    fn read_link(&mut self, path: &Path) -> io::Result<PathBuf> {
        let machine = &self.step()?.machine;
        Ok(String::from_utf8_lossy(&machine.now[machine.find(path)?].bytes).into_owned().into())
    }

    fn is_writable(&mut self, _: &Path) -> bool {
        true
    }

    fn create_file(&mut self, path: &Path, _: bool) -> io::Result<Box<dyn DiskFile>> {
        self.create(path, EntryKind::File, b"").map(|inode| self.file(inode))
    }

    fn create_folder(&mut self, path: &Path, _: Option<Attributes>) -> io::Result<()> {
        self.create(path, EntryKind::Folder, b"").map(drop)
    }

    fn create_link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        self.create(path, EntryKind::Link, target.as_os_str().as_encoded_bytes()).map(drop)
    }

    fn set_folder_modified(&mut self, _: &Path, _: SystemTime) -> io::Result<()> {
        self.step().map(drop)
    }

    fn exchange(&mut self, path: &Path, other: &Path) -> io::Result<()> {
        let mut world = self.step()?;
        if !world.can_exchange {
            return Err(ErrorKind::Unsupported.into());
        }
        let machine = &mut world.machine;
        let (one, two) = (machine.find(path)?, machine.find(other)?);
        let names = vec![(machine.link(path)?, Some(two)), (machine.link(other)?, Some(one))];
        machine.mutate(Mutation::Names(names));
        Ok(())
    }

    fn replace(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.relink(from, to, true)
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.relink(from, to, false)
    }

    fn remove(&mut self, path: &Path, kind: EntryKind) -> io::Result<()> {
        let mut world = self.step()?;
        let inode = world.machine.find(path)?;
        let held = &world.machine.now[inode];
        if (held.kind == EntryKind::Folder) != (kind == EntryKind::Folder) {
            return Err(ErrorKind::IsADirectory.into());
        }
        if !held.entries.is_empty() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        let link = world.machine.link(path)?;
        world.machine.mutate(Mutation::Names(vec![(link, None)]));
        world.outsider.has_lost(inode);
        Ok(())
    }

    fn sync_folder(&mut self, path: &Path) -> io::Result<()> {
        let mut world = self.step()?;
        let folder = world.machine.folder(path)?;
        if world.sabotage != Some(Sabotage::NoFolderSync) {
            world.machine.sync(Some(folder));
        }
        Ok(())
    }

    fn sync_whole(&mut self, _: &Path) -> io::Result<()> {
        self.step().map(|mut world| world.machine.sync(None))
    }

    fn create_private_folder(&mut self, path: &Path) -> io::Result<()> {
        let machine = &mut self.step()?.machine;
        for folder in path.ancestors().collect::<Vec<_>>().into_iter().rev().skip(1) {
            _ = machine.create(machine.link(folder)?, EntryKind::Folder, b"");
        }
        Ok(())
    }

    fn open_private(&mut self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let found = self.step()?.machine.find(path);
        match found {
            Ok(inode) => Ok(self.file(inode)),
            Err(_) => {
                self.create_private_folder(path.parent().unwrap())?;
                self.create_file(path, true)
            }
        }
    }

    fn create_nameless(&mut self, _: &Path) -> io::Result<Box<dyn DiskFile>> {
        let inode = self.step()?.machine.allocate(EntryKind::File, b"");
        Ok(self.file(inode))
    }
}

impl SimulatedFile {
    fn describe(&self, attributes: Option<Attributes>) -> io::Result<()> {
        let machine = &mut self.disk.step()?.machine;
        let held = &machine.now[self.inode];
        let (attributes, modified) = (attributes.unwrap_or(held.attributes), held.modified);
        machine.mutate(Mutation::Describe { inode: self.inode, attributes, modified });
        Ok(())
    }

    fn sync_unless(&self, sabotage: Sabotage) -> io::Result<()> {
        let mut world = self.disk.step()?;
        if world.sabotage != Some(sabotage) {
            world.machine.sync(Some(self.inode));
        }
        Ok(())
    }
}

impl DiskFile for SimulatedFile {
    fn meta(&self) -> io::Result<EntryMeta> {
        Ok(meta(&self.disk.step()?.machine, self.inode))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let bytes = self.read_vec(buffer.len(), offset)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    fn read_vec(&self, len: usize, offset: u64) -> io::Result<Vec<u8>> {
        let world = self.disk.step()?;
        let rest = world.machine.now[self.inode].bytes.get(offset as usize..).unwrap_or_default();
        Ok(rest[..len.min(rest.len())].to_vec())
    }

    /// One that fails may have written its first sectors.
    fn write_at(&self, mut bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut world = self.disk.0.lock();
        let was_alive = world.is_alive;
        let outcome = world.before_operation();
        let (mut offset, luck) = (offset as usize, world.random.usize(..));
        let sectors = (offset % SECTOR + bytes.len()).div_ceil(SECTOR).max(1);
        let written =
            if outcome.is_ok() { sectors } else { usize::from(was_alive) * (luck % sectors) };
        for _ in 0..written {
            let (sector, rest) = bytes.split_at(bytes.len().min(SECTOR - offset % SECTOR));
            world.machine.mutate(Mutation::Write {
                file: self.inode,
                offset,
                bytes: sector.into(),
            });
            (bytes, offset) = (rest, offset + sector.len());
        }
        outcome
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.disk.step()?.machine.mutate(Mutation::Resize { file: self.inode, len: len as usize });
        Ok(())
    }

    /// The machine's own clock keeps runs the same from one day to the next.
    fn set_modified(&self, _: SystemTime) -> io::Result<()> {
        self.describe(None)
    }

    fn set_attributes(&self, attributes: Attributes) -> io::Result<()> {
        self.describe(Some(attributes))
    }

    fn extended_attributes(&self) -> Vec<ExtendedAttribute> {
        Vec::new()
    }

    fn set_extended_attributes(&self, _: &[ExtendedAttribute]) {}

    fn sync(&self) -> io::Result<()> {
        self.sync_unless(Sabotage::NoFileSync)
    }

    fn sync_lightly(&self) -> io::Result<()> {
        self.sync()
    }

    fn sync_data(&self) -> io::Result<()> {
        self.sync_unless(Sabotage::NoJournalSync)
    }

    fn wait_for_writers(&self, patience: Duration) -> bool {
        let World { machine, outsider, random, sabotage, .. } = &mut *self.disk.0.lock();
        *sabotage == Some(Sabotage::NoWaitForWriters)
            || outsider.is_done_with(self.inode, !patience.is_zero() && random.bool(), machine)
    }

    // One process runs at a time.
    fn try_lock(&self) -> io::Result<bool> {
        self.disk.step().map(|_| true)
    }

    fn try_lock_shared(&self) -> io::Result<bool> {
        self.try_lock()
    }

    fn unlock(&self) {}
}
