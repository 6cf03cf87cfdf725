//! Why a file operation failed, in the terms that a guest's C library knows.

use std::io;

pub(crate) type Result<T, E = Errno> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Errno {
    #[error("permission denied")]
    Access,
    #[error("the handle is not open for that")]
    BadHandle,
    #[error("it is in use")]
    Busy,
    #[error("it is on another disk")]
    CrossDevice,
    #[error("its saved copy is damaged")]
    Damaged,
    #[error("it already exists")]
    Exists,
    #[error("the name or value is not valid")]
    Invalid,
    #[error("input/output error")]
    Io,
    #[error("it is a folder")]
    IsFolder,
    #[error("too many levels of symbolic links")]
    Loop,
    #[error("the name is too long")]
    NameTooLong,
    #[error("the disk is full")]
    NoSpace,
    #[error("the folder is not empty")]
    NotEmpty,
    #[error("not a folder")]
    NotFolder,
    #[error("no such file or folder")]
    NotFound,
    #[error("the call has reached one of its limits")]
    Quota,
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        #[cfg(unix)]
        if error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error()) {
            return Self::Loop;
        }
        match error.kind() {
            PermissionDenied | ReadOnlyFilesystem => Self::Access,
            InvalidData => Self::Damaged,
            InvalidInput => Self::Invalid,
            InvalidFilename => Self::NameTooLong,
            IsADirectory => Self::IsFolder,
            NotADirectory => Self::NotFolder,
            NotFound => Self::NotFound,
            StorageFull | QuotaExceeded => Self::NoSpace,
            _ => Self::Io,
        }
    }
}
