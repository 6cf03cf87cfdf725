//! Noticing that a file has changed.
//!
//! Polling costs one `stat` a turn. Unlike the system's notifications, it also follows a path through
//! a replaced parent folder, a moved link and a network disk.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(250);

pub(crate) struct WatchedFile {
    path: PathBuf,
    seen: Option<FileVersion>,
}

#[derive(Clone, PartialEq)]
struct FileVersion {
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    size: u64,
}

impl WatchedFile {
    /// Make this before reading the file, so that no change falls between the two.
    pub fn new(path: PathBuf) -> Self {
        let mut watched = Self { path, seen: None };
        watched.seen = watched.stamp();
        watched
    }

    /// Waits until the file has changed, appeared or gone, and its writer has paused.
    pub async fn changed(&mut self) {
        let mut previous = self.seen.clone();
        loop {
            tokio::time::sleep(INTERVAL).await;
            let now = self.stamp();
            if now != self.seen && now == previous {
                self.seen = now;
                return;
            }
            previous = now;
        }
    }

    fn stamp(&self) -> Option<FileVersion> {
        let metadata = std::fs::metadata(&self.path).ok()?;
        Some(FileVersion {
            modified: metadata.modified().ok(),
            created: metadata.created().ok(),
            size: metadata.len(),
        })
    }
}
