//! Between the file layer's values and WASI's.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use toolyard_files::{EntryKind, Errno, Stat};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    Datetime, DescriptorStat, DescriptorType, MetadataHashValue, NewTimestamp,
};
use wasmtime_wasi::p2::{FsError, FsResult};

pub(super) fn error_code(errno: Errno) -> ErrorCode {
    match errno {
        Errno::Access => ErrorCode::Access,
        Errno::BadHandle => ErrorCode::BadDescriptor,
        Errno::Busy => ErrorCode::Busy,
        Errno::CrossDevice => ErrorCode::CrossDevice,
        Errno::Exists => ErrorCode::Exist,
        Errno::Invalid => ErrorCode::Invalid,
        Errno::Io | Errno::Damaged => ErrorCode::Io,
        Errno::IsFolder => ErrorCode::IsDirectory,
        Errno::Loop => ErrorCode::Loop,
        Errno::NameTooLong => ErrorCode::NameTooLong,
        Errno::NoSpace => ErrorCode::InsufficientSpace,
        Errno::NotEmpty => ErrorCode::NotEmpty,
        Errno::NotFolder => ErrorCode::NotDirectory,
        Errno::NotFound => ErrorCode::NoEntry,
        Errno::Quota => ErrorCode::Quota,
    }
}

/// An error for the guest to handle. A call past one of its limits has failed already, so it stops.
pub(super) fn fs_error(errno: Errno) -> FsError {
    if errno == Errno::Quota { FsError::trap(errno) } else { error_code(errno).into() }
}

pub(super) fn descriptor_type(kind: EntryKind) -> DescriptorType {
    match kind {
        EntryKind::File => DescriptorType::RegularFile,
        EntryKind::Folder => DescriptorType::Directory,
        EntryKind::Link => DescriptorType::SymbolicLink,
        EntryKind::Special => DescriptorType::Unknown,
    }
}

pub(super) fn descriptor_stat(stat: Stat) -> DescriptorStat {
    let age = stat.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let time = age.map(|age| Datetime { seconds: age.as_secs(), nanoseconds: age.subsec_nanos() });
    DescriptorStat {
        type_: descriptor_type(stat.kind),
        // Each name of a hard-linked file is a file of its own here.
        link_count: 1,
        size: stat.size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    }
}

pub(super) fn metadata_hash(stat: Stat) -> MetadataHashValue {
    MetadataHashValue { lower: stat.id, upper: 0 }
}

/// None for no change.
pub(super) fn time(timestamp: NewTimestamp) -> FsResult<Option<SystemTime>> {
    match timestamp {
        NewTimestamp::NoChange => Ok(None),
        NewTimestamp::Now => Ok(Some(SystemTime::now())),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let age =
                Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds.into()));
            age.and_then(|age| UNIX_EPOCH.checked_add(age))
                .map(Some)
                .ok_or_else(|| fs_error(Errno::Invalid))
        }
    }
}
