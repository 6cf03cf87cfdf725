//! The shell's files: the real ones through `std::fs`, and a `/tmp` and `/dev` in memory.
//!
//! Nothing here guards the workspace. The host does that, below `std::fs`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bashkit::{
    DirEntry, FileSystem, FileSystemExt, FileType, FsLimits, InMemoryFs, Metadata, Result,
    async_trait, normalize_path,
};

use crate::mangling::Mangling;
use crate::programs;

pub struct Disk {
    pub mangling: Mangling,
    scratch: InMemoryFs,
    /// The first two names of the workspace's path, which are real even in `/tmp`.
    real_top: PathBuf,
}

impl Disk {
    pub fn new(workspace: &Path) -> Self {
        let scratch = InMemoryFs::with_limits(FsLimits::unlimited());
        let real_top = workspace.components().take(3).collect();
        Self { mangling: Mangling::default(), scratch, real_top }
    }

    fn is_scratch(&self, path: &Path) -> bool {
        (path.starts_with("/tmp") || path.starts_with("/dev")) && !self.is_near_workspace(path)
    }

    fn is_near_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.real_top)
    }
}

/// Hands an operation on a path in memory to the scratch files. Otherwise, yields the plain path.
macro_rules! real_or {
    ($disk:ident.$operation:ident($path:ident $(, $argument:expr)*)) => {{
        let path = normalize_path($path);
        if $disk.is_scratch(&path) {
            return $disk.scratch.$operation(&path $(, $argument)*).await;
        }
        path
    }};
}

impl FileSystemExt for Disk {}

#[async_trait]
impl FileSystem for Disk {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        let path = real_or!(self.read_file(path));
        if let Some(script) = programs::script(&path).filter(|_| !self.is_near_workspace(&path)) {
            return Ok(script);
        }
        let content = fs::read(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::PermissionDenied => error,
            _ if path.is_dir() => io::Error::other("is a directory"),
            _ => error,
        })?;
        self.mangling.note_read(&path, &content);
        Ok(content)
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let path = real_or!(self.write_file(path, content));
        self.mangling.note_write(&path, content);
        Ok(fs::write(path, content)?)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let path = real_or!(self.append_file(path, content));
        self.mangling.note_write(&path, content);
        Ok(File::options().append(true).create(true).open(path)?.write_all(content)?)
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        let path = real_or!(self.mkdir(path, recursive));
        Ok(fs::DirBuilder::new().recursive(recursive).create(path)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        let path = real_or!(self.remove(path, recursive));
        Ok(match (fs::symlink_metadata(&path)?.is_dir(), recursive) {
            (false, _) => fs::remove_file(path),
            (true, false) => fs::remove_dir(path),
            (true, true) => fs::remove_dir_all(path),
        }?)
    }

    /// Describes a link itself: bashkit follows links in a layer above this one.
    async fn stat(&self, path: &Path) -> Result<Metadata> {
        let path = real_or!(self.stat(path));
        match programs::stat(&path).filter(|_| !self.is_near_workspace(&path)) {
            Some(made_up) => Ok(made_up),
            None => Ok(describe(&fs::symlink_metadata(path)?)),
        }
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(real_or!(self.read_dir(path)))? {
            let entry = entry?;
            let metadata = entry.metadata().map(|found| describe(&found)).unwrap_or_default();
            entries.push(DirEntry { name: entry.file_name().to_string_lossy().into(), metadata });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        let path = real_or!(self.exists(path));
        // This makes `sed -i` write in place, which keeps the file's mode, and not by way of a
        // temporary file. The host stages the write in any case.
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".bashkit-")) {
            return Err(io::Error::from(ErrorKind::Unsupported).into());
        }
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error.into()),
            found => Ok(found.is_ok()),
        }
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (normalize_path(from), normalize_path(to));
        match (self.is_scratch(&from), self.is_scratch(&to)) {
            (false, false) => Ok(fs::rename(from, to)?),
            (true, true) => self.scratch.rename(&from, &to).await,
            _ => {
                match self.stat(&from).await?.file_type {
                    FileType::Directory => {
                        self.mkdir(&to, false).await?;
                        for DirEntry { name, .. } in self.read_dir(&from).await? {
                            self.rename(&from.join(&name), &to.join(&name)).await?;
                        }
                    }
                    FileType::Symlink => self.symlink(&self.read_link(&from).await?, &to).await?,
                    FileType::File | FileType::Fifo => self.copy(&from, &to).await?,
                }
                self.remove(&from, false).await
            }
        }
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        self.write_file(to, &self.read_file(from).await?).await
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        let link = normalize_path(link);
        if self.is_scratch(&link) {
            return self.scratch.symlink(target, &link).await;
        }
        #[allow(deprecated, reason = "WASI has no other stable way to make a link")]
        Ok(fs::soft_link(target, link)?)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(fs::read_link(real_or!(self.read_link(path)))?)
    }

    /// WASI has no file modes. `cp` and `tar` set them in passing, and should not fail for it.
    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        real_or!(self.chmod(path, mode));
        Ok(())
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        let path = real_or!(self.set_modified_time(path, time));
        // Setting a time takes a handle for writing, which a folder does not give.
        if !path.is_dir() {
            File::options().write(true).open(path)?.set_modified(time)?;
        }
        Ok(())
    }
}

fn describe(found: &fs::Metadata) -> Metadata {
    let (file_type, mode) = match found.file_type() {
        kind if kind.is_dir() => (FileType::Directory, 0o755),
        kind if kind.is_symlink() => (FileType::Symlink, 0o777),
        kind if kind.is_file() => (FileType::File, 0o644),
        _ => (FileType::Fifo, 0o644),
    };
    let modified = found.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    Metadata { file_type, size: found.len(), mode, modified, created: modified }
}
