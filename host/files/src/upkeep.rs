//! Checking a workspace's history, and removing it.

use std::time::SystemTime;

use crate::ReadablePath;
use crate::journal::{HistoryFiles, failed, note_pruned};
use crate::{Workspace, WorkspaceError, diff};

impl Workspace {
    /// Reads all of history, with its saved files. Gives how many changes it has, and its damage.
    pub fn check_history(&self) -> Result<(usize, Vec<String>), WorkspaceError> {
        let (history, mut changes, mut damage) = (self.history()?, 0, Vec::new());
        for stored in history.records() {
            let Ok(stored) = stored.map_err(|lost| damage.push(lost.to_string())) else { continue };
            changes += 1;
            for (edit, saved) in stored.record.edits.iter().zip(stored.saved_files()) {
                let is_intact = saved.map_or(Ok(true), |saved| saved.is_intact(stored.file));
                if !is_intact.map_err(failed("read", &self.0.state))? {
                    let (id, name) = (&stored.record.id, self.shown(edit.path()).readable());
                    damage.push(format!(
                        "history's copy of {} in change {id} is damaged",
                        diff::quote(&name)
                    ));
                }
            }
        }
        Ok((changes, damage))
    }

    /// Gives how many bytes that freed. Refuses while a commit is unsettled, as it needs its record.
    pub fn clear_history(&self) -> Result<u64, WorkspaceError> {
        let (locks, mut notes) = (self.lock_soon()?, Vec::new());
        drop(self.settled_journal(&locks, &mut notes)?);
        let unsettled = self.retry_set_aside(&locks, |_| true, &mut notes)?;
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        if let Some(commit) = unsettled.first() {
            return Err(WorkspaceError::Files(format!("history is still needed. {commit}")));
        }
        let (mut disk, folder) = (self.disk(), &self.0.state);
        let mut remove = || {
            let HistoryFiles { current, older } = HistoryFiles::list(&mut *disk, folder)?;
            note_pruned(&mut *disk, folder, SystemTime::now())?;
            let mut freed = 0;
            // Oldest first, so that an interruption leaves no gap.
            for path in older.iter().rev().chain(&current) {
                let Some(meta) = disk.stat(path)? else { continue };
                disk.remove(path, meta.kind)?;
                freed += meta.stamp.size;
            }
            disk.sync_folder(folder).map(|()| freed)
        };
        remove().map_err(failed("remove", folder))
    }
}
