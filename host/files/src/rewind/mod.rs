//! Many changes at once: their net effect, and taking them back.
//!
//! `select` finds the changes after a [`Point`], and `cancel` drops those that come to nothing.
//! `reverse` takes each back in the overlay, newest first, and has `merge` keep what others have
//! edited since. A rewind commits that overlay, and a diff compares it with the disk (`patch`).

mod cancel;
mod checkpoint;
mod merge;
mod patch;
mod reverse;
mod select;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use self::patch::NetEffect;
use self::reverse::{Overlaps, Purpose, Reversed, Reverser};
use self::select::Selection;
use crate::ReadablePath;
use crate::journal::History;
use crate::paths::shown;
use crate::record::Reversal;
use crate::spool::Spool;
use crate::{Transaction, WorkspaceError, diff};

/// The most files that a refusal names.
const MOST_NAMED: usize = 20;

/// How far back a diff or a rewind reaches. An id may be any start of it that no other has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// This many changes.
    Last(usize),
    /// To the checkpoint of this name, or else to just before the change with this id.
    To(String),
    /// To this time.
    Since(SystemTime),
    /// The changes of the session with this id, or of the last one that did more than take back.
    Session(Option<String>),
}

impl Transaction {
    /// Stages the reverse of its author's changes since `point`, or of what they did to `paths`,
    /// and says how many they are. After an error, the transaction must be dropped.
    pub fn rewind(
        &mut self,
        point: &Point,
        paths: &[String],
        force: bool,
    ) -> Result<usize, WorkspaceError> {
        let history = self.gatekeeper.workspace.history()?;
        let mut stage = || {
            let selection = self.select(&history, point)?;
            let paths = selection.paths_to_rewind(self.places(paths, &selection), self.cwd())?;
            let Reversed { ids, overlaps, .. } =
                self.reverse_all(&history, &selection, &paths, Purpose::Rewind)?;
            if !force && !overlaps.is_empty() {
                return Err(self.name_overlaps(&overlaps));
            }
            let count = ids.len();
            self.reversal = Some(Reversal { ids, paths });
            Ok(count)
        };
        stage().map_err(|why| {
            WorkspaceError::Files(format!("cannot rewind, so nothing was changed: {why}"))
        })
    }

    /// What its author's changes since `point` come to, at or below `paths`.
    pub fn net_effect(
        mut self,
        point: &Point,
        paths: &[String],
    ) -> Result<NetEffect, WorkspaceError> {
        let history = self.gatekeeper.workspace.history()?;
        let mut compare = || {
            let selection = self.select(&history, point)?;
            let paths = self.places(paths, &selection);
            let reversed = self.reverse_all(&history, &selection, &[], Purpose::Diff)?;
            let effect = self.compare_with_disk(paths, &selection, &reversed);
            let effect = effect.map_err(|errno| format!("cannot read the files: {errno}"))?;
            Ok(NetEffect { changes: reversed.ids.len(), ..effect })
        };
        compare().map_err(WorkspaceError::Files)
    }

    fn reverse_all(
        &mut self,
        history: &History,
        selection: &Selection,
        paths: &[PathBuf],
        purpose: Purpose,
    ) -> Result<Reversed, String> {
        // What the calls were allowed to do, it must be possible to take back.
        self.quota.files = usize::MAX;
        self.spool = Spool::new(self.gatekeeper.workspace.clone(), u64::MAX, self.observer.clone());
        let mut reverser = Reverser::new(self, purpose, &selection.withheld);
        // Read a second time, so that only one record is in memory at once.
        for stored in history.records().take(selection.depth) {
            let stored = stored.map_err(|damage| damage.to_string())?;
            let Some(taken_back) = selection.changes.get(&stored.record.id) else { continue };
            let is_wanted = |path: &Path| {
                (paths.is_empty() || is_within(path, paths)) && !is_within(path, taken_back)
            };
            reverser.reverse(&stored, is_wanted)?;
        }
        Ok(reverser.done)
    }

    /// Where typed paths are. A link means itself, not what it leads to.
    fn places(&self, paths: &[String], selection: &Selection) -> Vec<PathBuf> {
        let place = |path: &String| {
            let path = self.absolute(path);
            match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) => self.overlay.disk.trace(parent).end.join(name),
                _ => self.overlay.disk.trace(&path).end,
            }
        };
        paths.iter().flat_map(|path| selection.as_recorded(place(path))).collect()
    }

    pub(crate) fn name_overlaps(&self, overlaps: &Overlaps) -> String {
        let mut text = String::from("others have changed these files since.");
        for (path, how) in overlaps.iter().take(MOST_NAMED) {
            let how = if is_gits(path, self.cwd()) { "git has changed it" } else { how };
            text += &format!("\n  {}: {how}", name_of(path, self.cwd()));
        }
        if overlaps.len() > MOST_NAMED {
            text += &format!("\n  and {} more", overlaps.len() - MOST_NAMED);
        }
        text += "\nA person can rewind only the other paths, or overwrite these with `force`.";
        if overlaps.keys().any(|path| is_gits(path, self.cwd())) {
            text += "\nForcing git's files back drops later commits from their branch. \
                     To keep those, name the paths to rewind, or use `git revert`.";
        }
        text
    }
}

fn is_gits(path: &Path, cwd: Option<&Path>) -> bool {
    shown(path, cwd).iter().any(|name| name == ".git")
}

fn is_within(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

fn name_of(path: &Path, cwd: Option<&Path>) -> String {
    diff::quote(&shown(path, cwd).readable())
}
