//! `wasi:filesystem/types`.
//!
//! The bindings are wasmtime-wasi's and name its resource types. A resource is only a number in the
//! table, so ours are stored under those numbers.

use std::path::PathBuf;
use std::sync::Arc;

use toolyard_files::{
    EntryKind, Errno, HandleSlot, OpenEntry, OpenFile, OpenOptions, Stat, guest_path, host_path,
};
use wasmtime::component::{Resource, ResourceTable, ResourceTableError};
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::convert::{self, fs_error};
use super::streams::{FileInput, FileOutput};
use crate::runners::wasm::CallState;

type Fd = Resource<types::Descriptor>;

pub(super) enum Descriptor {
    /// A preopened folder. It is not opened until it is used.
    Root(PathBuf),
    /// Where the C library sends the paths that are in no other preopened folder.
    Elsewhere,
    Open(OpenEntry),
}

impl Descriptor {
    pub fn of<'a>(table: &'a ResourceTable, fd: &Fd) -> FsResult<&'a Self> {
        table.get(&Resource::new_borrow(fd.rep())).map_err(|_| fs_error(Errno::BadHandle))
    }
}

/// A listing of fewer entries counts toward no limit, so that a deep tree can be walked.
const SHORT_LISTING: usize = 64;

struct Listing {
    entries: std::vec::IntoIter<(String, EntryKind)>,
    _slot: Option<HandleSlot>,
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

impl CallState {
    pub(super) fn push_descriptor(
        &mut self,
        descriptor: Descriptor,
    ) -> Result<Fd, ResourceTableError> {
        Ok(Resource::new_own(self.table.push(descriptor)?.rep()))
    }

    fn file(&self, fd: &Fd) -> FsResult<&Arc<OpenFile>> {
        match Descriptor::of(&self.table, fd)? {
            Descriptor::Open(OpenEntry::File(file)) => Ok(file),
            _ => Err(fs_error(Errno::IsFolder)),
        }
    }

    fn stat_fd(&mut self, fd: &Fd) -> FsResult<Stat> {
        match Descriptor::of(&self.table, fd)? {
            Descriptor::Open(handle) => self.files.stat_handle(handle).map_err(fs_error),
            _ => self.stat_path(fd, PathFlags::SYMLINK_FOLLOW, "."),
        }
    }

    fn stat_path(&mut self, fd: &Fd, flags: PathFlags, path: &str) -> FsResult<Stat> {
        let path = self.path_at(fd, path)?;
        self.files.stat(&path, follows(flags)).map_err(fs_error)
    }

    fn writer(&mut self, fd: &Fd, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        let file = Some(self.file(fd)?.clone())
            .filter(|file| file.can_write)
            .ok_or_else(|| fs_error(Errno::BadHandle))?;
        Ok(self.table.push::<DynOutputStream>(Box::new(FileOutput { file, offset }))?)
    }
}

impl types::Host for CallState {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        let errno = self.table.get(&error)?.downcast_ref::<Errno>();
        Ok(errno.map(|errno| convert::error_code(*errno).into()))
    }
}

impl types::HostDescriptor for CallState {
    fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let write = flags.contains(DescriptorFlags::WRITE);
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ) || !write,
            write,
            create: how.contains(OpenFlags::CREATE),
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
            folder: how.contains(OpenFlags::DIRECTORY),
            follow: follows(path_flags),
        };
        let path = self.path_at(&fd, &path)?;
        let handle = self.files.open(&path, options).map_err(fs_error)?;
        Ok(self.push_descriptor(Descriptor::Open(handle))?)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Descriptor>::new_own(fd.rep()))?;
        Ok(())
    }

    fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let flag = |is_set, flag| if is_set { flag } else { DescriptorFlags::empty() };
        Ok(match self.file(&fd) {
            Ok(file) => {
                flag(file.can_read, DescriptorFlags::READ)
                    | flag(file.can_write, DescriptorFlags::WRITE)
            }
            Err(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(convert::descriptor_type(if self.file(&fd).is_ok() {
            EntryKind::File
        } else {
            EntryKind::Folder
        }))
    }

    fn read(&mut self, fd: Fd, len: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let bytes = self.file(&fd)?.read(len, offset).map_err(fs_error)?;
        let is_end = bytes.is_empty() && len > 0;
        Ok((bytes, is_end))
    }

    fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.file(&fd)?.write(&bytes, Some(offset)).map_err(fs_error)?;
        Ok(bytes.len() as u64)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let file = Some(self.file(&fd)?.clone())
            .filter(|file| file.can_read)
            .ok_or_else(|| fs_error(Errno::BadHandle))?;
        Ok(self.table.push::<DynInputStream>(Box::new(FileInput { file, offset }))?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&fd, None)
    }

    fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.file(&fd)?.set_len(size).map_err(fs_error)
    }

    fn set_times(&mut self, fd: Fd, _: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        match (self.file(&fd), convert::time(modified)?) {
            (_, None) => Ok(()),
            (Ok(file), Some(time)) => file.set_modified(time).map_err(fs_error),
            (Err(_), time) => {
                let folder = self.path_at(&fd, ".")?;
                self.files.set_modified(&folder, true, time).map_err(fs_error)
            }
        }
    }

    fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        _: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        self.files.set_modified(&path, follows(flags), convert::time(modified)?).map_err(fs_error)
    }

    // The commit makes everything durable, so there is nothing to sync or to advise on.
    fn sync(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn sync_data(&mut self, _: Fd) -> FsResult<()> {
        Ok(())
    }

    fn advise(&mut self, _: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(convert::descriptor_stat(self.stat_fd(&fd)?))
    }

    fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        Ok(convert::descriptor_stat(self.stat_path(&fd, flags, &path)?))
    }

    fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(convert::metadata_hash(self.stat_fd(&fd)?))
    }

    fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = self.path_at(&fd, &path)?;
        let stat =
            if follows(flags) { self.files.stat(&path, true) } else { self.files.identify(&path) };
        stat.map(convert::metadata_hash).map_err(fs_error)
    }

    fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        Ok(matches!((self.stat_fd(&a), self.stat_fd(&b)), (Ok(a), Ok(b)) if a.id == b.id))
    }

    fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = self.path_at(&fd, ".")?;
        let entries = self.files.list(&path).map_err(fs_error)?;
        let slot = (entries.len() >= SHORT_LISTING).then(|| self.files.handle_slot());
        let listing =
            Listing { _slot: slot.transpose().map_err(fs_error)?, entries: entries.into_iter() };
        Ok(Resource::new_own(self.table.push(listing)?.rep()))
    }

    fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        self.files.create_folder(&path).map_err(fs_error)
    }

    fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        self.files.remove_folder(&path).map_err(fs_error)
    }

    fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        self.files.remove_file(&path).map_err(fs_error)
    }

    fn rename_at(&mut self, from_fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (self.path_at(&from_fd, &from)?, self.path_at(&to_fd, &to)?);
        self.files.rename(&from, &to).map_err(fs_error)
    }

    fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.path_at(&fd, &path)?;
        Ok(guest_path(&self.files.read_link(&path).map_err(fs_error)?).into_owned())
    }

    fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        let private = self.in_scratch(&target).map_err(fs_error)?;
        let target = private.unwrap_or_else(|| host_path(&target).into());
        self.files.create_link(&path, &target).map_err(fs_error)
    }

    fn link_at(&mut self, _: Fd, _: PathFlags, _: String, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path_at(&fd, &path)?;
        Err(fs_error(self.files.create_hard_link(&path)))
    }
}

impl types::HostDirectoryEntryStream for CallState {
    fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing = self.table.get_mut(&Resource::<Listing>::new_borrow(stream.rep()))?;
        let entry = listing.entries.next();
        Ok(entry.map(|(name, kind)| DirectoryEntry { name, type_: convert::descriptor_type(kind) }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}
