//! The shell's files: the real ones through `std::fs`, and a `/tmp` and `/dev` in memory.
//!
//! Nothing here guards the workspace. The host does that, below `std::fs`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Result, Write};
use std::path::{Component, Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::SystemTime;

use bashkit::{FileSystem, FileType, FsLimits, InMemoryFs, Metadata};

use crate::allowlist::Allowlist;
use crate::{modes, names, programs, windows};

/// As on Linux, this many links in one path count as a loop.
const MAX_LINKS: usize = 40;

/// Paths are absolute. Links in memory are followed only by [`Files::resolve`].
pub struct Files {
    scratch: InMemoryFs,
    /// The first two names of the workspace's path, which are real even in `/tmp`.
    real_top: PathBuf,
    pub workspace: PathBuf,
    pub allowlist: Allowlist,
}

/// Hands an operation on a path in memory to the scratch files.
macro_rules! if_scratch {
    ($files:ident.$operation:ident($path:ident $(, $argument:expr)*)) => {
        if $files.is_scratch($path) {
            return at_once($files.scratch.$operation($path $(, $argument)*));
        }
    };
}

impl Files {
    pub fn new(workspace: PathBuf, allowlist: Allowlist) -> Self {
        let scratch = InMemoryFs::with_limits(FsLimits::unlimited());
        Self { scratch, real_top: workspace.components().take(3).collect(), workspace, allowlist }
    }

    pub fn is_scratch(&self, path: &Path) -> bool {
        (path.starts_with("/tmp") || path.starts_with("/dev")) && !self.is_near_workspace(path)
    }

    fn is_near_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.real_top)
    }

    /// The path without `..` and links. The last name is kept unless `follow` is set.
    pub fn resolve(&self, path: &Path, follow: bool) -> PathBuf {
        let parts = |path: &Path| -> Vec<PathBuf> {
            let parts = path.components().rev().filter(|part| *part != Component::CurDir);
            parts.map(|part| part.as_os_str().into()).collect()
        };
        let (mut done, mut rest, mut links) =
            (PathBuf::from("/"), parts(&windows::own_form(path)), 0);
        while let Some(name) = rest.pop() {
            if name == Path::new("..") {
                done.pop();
                continue;
            }
            done.push(name);
            // A look outside the workspace would be a refusal that nobody asked for.
            let is_visible = done.starts_with(&self.workspace) || self.is_scratch(&done);
            if (follow || !rest.is_empty())
                && links < MAX_LINKS
                && (is_visible || rest.is_empty() && !self.workspace.starts_with(&done))
                && done != self.workspace
                && let Ok(target) = self.read_link(&done)
            {
                links += 1;
                done.pop();
                rest.extend(parts(&target));
            }
        }
        done
    }

    /// A resolved path as the disk spells it, so that two which differ only in case compare equal
    /// where it ignores case.
    pub fn spelled(&self, path: &Path) -> PathBuf {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.into();
        };
        if self.is_scratch(path) {
            return path.into();
        }
        names::spelled(&path.to_string_lossy())
            .map_or_else(|| self.spelled(parent).join(name), PathBuf::from)
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        if_scratch!(self.read_file(path));
        if let Some(script) = programs::script(path).filter(|_| !self.is_near_workspace(path)) {
            return Ok(script);
        }
        fs::read(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::PermissionDenied => error,
            _ if path.is_dir() => io::Error::new(ErrorKind::IsADirectory, "is a directory"),
            _ => error,
        })
    }

    pub fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        if_scratch!(self.write_file(path, content));
        fs::write(path, content)
    }

    pub fn append(&self, path: &Path, content: &[u8]) -> Result<()> {
        if_scratch!(self.append_file(path, content));
        File::options().append(true).create(true).open(path)?.write_all(content)
    }

    /// Takes `count` bytes off a file's end.
    pub fn shorten(&self, path: &Path, count: usize) -> Result<()> {
        if self.is_scratch(path) {
            let content = self.read(path)?;
            return self.write(path, &content[..content.len().saturating_sub(count)]);
        }
        let file = File::options().write(true).open(path)?;
        file.set_len(file.metadata()?.len().saturating_sub(count as u64))
    }

    pub fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        if_scratch!(self.mkdir(path, recursive));
        fs::DirBuilder::new().recursive(recursive).create(path)
    }

    pub fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        if_scratch!(self.remove(path, recursive));
        match (fs::symlink_metadata(path)?.is_dir(), recursive) {
            (false, _) => fs::remove_file(path),
            (true, false) => fs::remove_dir(path),
            (true, true) => fs::remove_dir_all(path),
        }
    }

    /// Describes a link itself.
    pub fn stat(&self, path: &Path) -> Result<Metadata> {
        if_scratch!(self.stat(path));
        if let Some(made_up) = programs::stat(path).filter(|_| !self.is_near_workspace(path)) {
            let is_allowed =
                self.allowlist.allows(&path.file_name().unwrap_or_default().to_string_lossy());
            let exists = is_allowed || made_up.file_type.is_dir();
            return exists.then_some(made_up).ok_or(ErrorKind::NotFound.into());
        }
        let found = fs::symlink_metadata(path)?;
        let file_type = match found.file_type() {
            kind if kind.is_dir() => FileType::Directory,
            kind if kind.is_symlink() => FileType::Symlink,
            kind if kind.is_file() => FileType::File,
            _ => FileType::Fifo,
        };
        let mut mode = modes::get(&path.to_string_lossy()).unwrap_or(0o755) & 0o7777;
        if *windows::IS_HOST && file_type.is_file() && windows::is_script(path) {
            mode |= 0o111;
        }
        let modified = found.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Ok(Metadata { file_type, size: found.len(), mode, modified, created: modified })
    }

    /// The names in a folder, in byte order.
    pub fn list(&self, path: &Path) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if self.is_scratch(path) {
            names.extend(at_once(self.scratch.read_dir(path))?.into_iter().map(|it| it.name));
        } else {
            for entry in fs::read_dir(path)? {
                names.push(entry?.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort();
        Ok(names)
    }

    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        match (self.is_scratch(from), self.is_scratch(to)) {
            (false, false) => return fs::rename(from, to),
            (true, true) => return at_once(self.scratch.rename(from, to)),
            _ => {}
        }
        let found = self.stat(from)?;
        if self.stat(to).is_ok_and(|old| !old.file_type.is_file() || !found.file_type.is_file()) {
            self.remove(to, false)?;
        }
        match found.file_type {
            FileType::Directory => {
                self.mkdir(to, false)?;
                for name in self.list(from)? {
                    if self.stat(&to.join(&name)).is_ok() {
                        return Err(io::Error::other(twin(&name)));
                    }
                    self.rename(&from.join(&name), &to.join(&name))?;
                }
            }
            FileType::Symlink => self.symlink(&self.read_link(from)?, to)?,
            FileType::File | FileType::Fifo => {
                self.write(to, &self.read(from)?)?;
                self.set_mode_and_time(to, found.mode, found.modified)?;
            }
        }
        self.remove(from, false)
    }

    pub fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        if self.is_scratch(link) {
            return at_once(self.scratch.symlink(target, link));
        }
        #[allow(deprecated, reason = "WASI has no other stable way to make a link")]
        fs::soft_link(target, link)
    }

    pub fn read_link(&self, path: &Path) -> Result<PathBuf> {
        if_scratch!(self.read_link(path));
        fs::read_link(path)
    }

    pub fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        if_scratch!(self.chmod(path, mode));
        let unsupported =
            |what| Err(io::Error::other(format!("{what} not supported by this shell")));
        match self.stat(path)? {
            found if found.mode == mode => Ok(()),
            found if found.file_type.is_dir() => unsupported("changing a folder's mode is"),
            _ if mode > 0o777 => unsupported("the setuid, setgid and sticky bits are"),
            _ if modes::set(&path.to_string_lossy(), mode) => Ok(()),
            _ => Err(ErrorKind::PermissionDenied.into()),
        }
    }

    /// Sets both. The time is set while the file can still be opened for writing.
    pub fn set_mode_and_time(&self, path: &Path, mode: u32, time: SystemTime) -> Result<()> {
        self.set_mode(path, mode & 0o777 | 0o200)?;
        self.set_modified(path, time)?;
        self.set_mode(path, mode & 0o777)
    }

    /// The files in memory have no time of access.
    pub fn set_accessed(&self, path: &Path) -> Result<()> {
        if self.is_scratch(path) {
            return Ok(());
        }
        let times = fs::FileTimes::new().set_accessed(SystemTime::now());
        let times = times.set_modified(self.stat(path)?.modified);
        File::options().read(true).write(!path.is_dir()).open(path)?.set_times(times)
    }

    pub fn set_modified(&self, path: &Path, time: SystemTime) -> Result<()> {
        if_scratch!(self.set_modified_time(path, time));
        match path.is_dir() {
            true => File::open(path)?.set_modified(time),
            false => File::options().write(true).open(path)?.set_modified(time),
        }
    }
}

/// The files in memory have an async interface, but never wait.
fn at_once<T>(
    mut work: Pin<Box<dyn Future<Output = bashkit::Result<T>> + Send + '_>>,
) -> Result<T> {
    match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(value)) => Ok(value),
        Poll::Ready(Err(bashkit::Error::Io(error))) => Err(error),
        Poll::Ready(Err(error)) => Err(io::Error::other(error.to_string())),
        Poll::Pending => Err(ErrorKind::WouldBlock.into()),
    }
}

/// Why a name is not written.
pub fn twin(name: &str) -> String {
    format!("'{name}' differs only in case from a name just written, and this disk ignores case")
}

/// An error in the words of Linux.
pub fn reason(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "No such file or directory",
        ErrorKind::PermissionDenied => "Permission denied",
        ErrorKind::AlreadyExists => "File exists",
        ErrorKind::IsADirectory => "Is a directory",
        ErrorKind::NotADirectory => "Not a directory",
        ErrorKind::DirectoryNotEmpty => "Directory not empty",
        _ => return error.to_string().split(" (os error").next().unwrap_or_default().into(),
    }
    .into()
}
