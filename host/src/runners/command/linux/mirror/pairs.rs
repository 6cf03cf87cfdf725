//! Which files were alike in the workspace and its mirror, so that they need not be read again.
//!
//! A pair holds only while both files are as it says, so an old or lost record costs only time.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::tree::{Inode, PathMap};

pub(super) const FILE: &str = "pairs";
const VERSION: &[u8] = b"toolyard pairs 1\n";

pub(super) type FilePairs = PathMap<FilePair>;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct FilePair {
    pub real: Inode,
    pub copy: Inode,
    /// The real file was so new that it could change again and keep its times.
    pub is_recent: bool,
    /// For a file of git's that is shown differently: what was shown.
    pub gist: u64,
}

pub(super) fn encode(pairs: &FilePairs) -> Vec<u8> {
    let mut bytes = VERSION.to_vec();
    for (path, FilePair { real, copy, is_recent, gist }) in pairs {
        for it in [real, copy] {
            let numbers =
                [it.number, it.size, it.modified as u64, it.changed as u64, it.mode.into()];
            bytes.extend(numbers.map(u64::to_le_bytes).as_flattened());
        }
        bytes.extend(
            [(*is_recent).into(), *gist, path.len() as u64].map(u64::to_le_bytes).as_flattened(),
        );
        bytes.extend(path.as_bytes());
    }
    bytes
}

pub(super) fn decode(bytes: &[u8]) -> Option<FilePairs> {
    let (mut rest, mut pairs) = (bytes.strip_prefix(VERSION)?, FilePairs::default());
    while !rest.is_empty() {
        let numbers = rest.split_off(..13 * 8)?.as_chunks().0;
        let number = |at: usize| u64::from_le_bytes(numbers[at]);
        let inode = |at| Inode {
            number: number(at),
            size: number(at + 1),
            modified: number(at + 2) as i64,
            changed: number(at + 3) as i64,
            mode: number(at + 4) as u32,
        };
        let pair = FilePair {
            real: inode(0),
            copy: inode(5),
            is_recent: number(10) != 0,
            gist: number(11),
        };
        pairs.insert(OsStr::from_bytes(rest.split_off(..number(12) as usize)?).to_owned(), pair);
    }
    Some(pairs)
}
