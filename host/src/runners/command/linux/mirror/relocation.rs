//! Without namespaces a command's files are at another path. This turns one path into the other.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Folders, and where each is instead.
#[derive(Clone, Default)]
pub(crate) struct Relocation(Vec<(Vec<u8>, Vec<u8>)>);

impl Relocation {
    pub(super) fn new(pairs: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> Self {
        let bytes = |path: PathBuf| path.into_os_string().into_vec();
        let moved = pairs.into_iter().filter(|(from, to)| from != to);
        Self(moved.map(|(from, to)| (bytes(from), bytes(to))).collect())
    }

    pub fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(from, to)| (to.clone(), from.clone())).collect())
    }

    /// Replaces each folder where it stands as a path or starts one, but not within another path.
    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let is_in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || *byte > 127;
        let (mut changed, mut done) = (Vec::with_capacity(text.len()), 0);
        for at in
            memchr::memchr_iter(b'/', text).take(if self.0.is_empty() { 0 } else { usize::MAX })
        {
            if at < done || text[..at].last().is_some_and(is_in_name) {
                continue;
            }
            let found = self.0.iter().find(|(from, _)| {
                text[at..]
                    .strip_prefix(&from[..])
                    .is_some_and(|rest| !rest.first().is_some_and(is_in_name))
            });
            if let Some((from, to)) = found {
                changed.extend([&text[done..at], to].concat());
                done = at + from.len();
            }
        }
        changed.extend(&text[done..]);
        changed
    }

    pub fn path(&self, path: &Path) -> PathBuf {
        std::ffi::OsString::from_vec(self.apply(path.as_os_str().as_bytes())).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_replaced() {
        let there = Relocation::new([("/ws".into(), "/m/ws".into())]);
        let (here, moved) = (
            "cd /ws; cat '/ws/a' /ws2 /x/ws file:///ws",
            "cd /m/ws; cat '/m/ws/a' /ws2 /x/ws file:///m/ws",
        );
        assert_eq!(there.apply(here.as_bytes()), moved.as_bytes());
        assert_eq!(there.reversed().apply(moved.as_bytes()), here.as_bytes());
    }
}
