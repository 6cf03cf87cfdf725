//! The names in folders, remembered from one scan to the next.
//!
//! Reading a folder costs as much as looking at five files. Its names are the same for as long as
//! its change time is, which no program can set.

use std::ffi::OsString;
use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tree::{self, COARSEST_TIME, Inode};

/// Disks that are known to date a folder at each change of its entries: ext4, XFS, Btrfs, tmpfs,
/// F2FS, ZFS, bcachefs and overlays. FAT and some shared folders do not.
const DATING_DISKS: [u32; 8] = [
    0xEF53,
    0x5846_5342,
    0x9123_683E,
    0x0102_1994,
    0xF2F5_2010,
    0x2FC1_2FC1,
    0xCA45_1A4E,
    0x794C_7630,
];

pub(super) type Names = Arc<[OsString]>;

/// The hash of a folder's path, since two disks may use one inode number, and its inode.
type FolderKey = (u64, Inode);

/// For one tree.
#[derive(Default)]
pub(super) struct FolderNames {
    earlier: FxHashMap<FolderKey, Names>,
    /// What the scan under way has met, so that folders which are gone are forgotten.
    met: Mutex<Vec<(FolderKey, Names)>>,
}

impl FolderNames {
    /// Those of a folder that has just been seen as `inode`, and whether they last as long as that.
    pub fn of(
        &self,
        path: &Path,
        inode: Inode,
        open: impl FnOnce() -> io::Result<File>,
    ) -> io::Result<(Names, bool)> {
        let key = (FxBuildHasher.hash_one(path.as_os_str()), inode);
        let (names, lasts) = match self.earlier.get(&key) {
            Some(names) => (names.clone(), true),
            None => {
                // A newer one could change again and keep its times.
                let is_old = tree::now() - inode.changed > COARSEST_TIME;
                let folder = open()?;
                let names = tree::names(&folder)?;
                (
                    names.into(),
                    is_old && is_dated(&folder) && Inode::of(&folder).ok() == Some(inode),
                )
            }
        };
        self.met.lock().extend(lasts.then(|| (key, names.clone())));
        Ok((names, lasts))
    }

    /// Ends a scan.
    pub fn settle(&mut self) {
        self.earlier = self.met.get_mut().drain(..).collect();
    }
}

fn is_dated(folder: &File) -> bool {
    rustix::fs::fstatfs(folder).is_ok_and(|disk| DATING_DISKS.contains(&(disk.f_type as u32)))
}
