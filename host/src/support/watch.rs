//! Noticing that a file has changed.
//!
//! Polling costs one `stat` a turn. Unlike the system's notifications, it also follows a path through
//! a replaced parent folder, a moved link and a network disk.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Workers;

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
        Self { seen: FileVersion::of(&path), path }
    }

    /// Waits until the file has changed, appeared or gone, and its writer has paused.
    pub async fn changed(&mut self) {
        let mut previous = self.seen.clone();
        loop {
            tokio::time::sleep(INTERVAL).await;
            let path = self.path.clone();
            let Ok(now) = Workers.drive(async move { FileVersion::of(&path) }).await else {
                continue;
            };
            if now != self.seen && now == previous {
                self.seen = now;
                return;
            }
            previous = now;
        }
    }
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        Some(Self {
            modified: metadata.modified().ok(),
            created: metadata.created().ok(),
            size: metadata.len(),
        })
    }
}
