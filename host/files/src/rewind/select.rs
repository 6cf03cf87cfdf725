//! Which changes lie after a point. History is read from its newest end, and no further than needed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cancel::{ChosenChange, cancel_reversals};
use super::{Point, is_within, name_of};
use crate::Transaction;
use crate::edit::Edit;
use crate::history::{LaterMoves, UndoneChanges, only_match};
use crate::journal::{History, is_complete_since};
use crate::paths::is_at_or_below;
use crate::record::ChangeRecord;

const PRUNED: &str = "history no longer reaches that far back: its older part has been pruned";

#[derive(Default)]
pub(super) struct Selection {
    /// By id, with the paths of each that have been taken back already.
    pub changes: HashMap<String, Vec<PathBuf>>,
    /// How many records there are down to the oldest of them.
    pub depth: usize,
    /// Their paths that the view does not reach, or that lead to what is hidden now.
    pub withheld: HashSet<PathBuf>,
    /// Newest first, also those that have been taken back.
    chosen: Vec<ChosenChange>,
}

/// A [`Point`] whose names have been looked up.
enum Bound {
    Count(usize),
    /// That change is the oldest one.
    Through(String),
    /// All that is newer than this change, which was the newest at that time.
    After(Option<String>, SystemTime),
    Since(SystemTime),
    Session(String),
}

impl Transaction {
    pub(super) fn select(&self, history: &History, point: &Point) -> Result<Selection, String> {
        let mut selection = self.read_back_to(history, point)?;
        cancel_reversals(&mut selection.chosen);
        let remaining = selection.chosen.iter().filter(|it| !it.is_cancelled);
        selection.changes = remaining.map(|it| (it.id.clone(), it.taken_back.clone())).collect();
        Ok(selection)
    }

    fn read_back_to(&self, history: &History, point: &Point) -> Result<Selection, String> {
        let bound = self.bound(history, point)?;
        let mut selection = Selection::default();
        let (mut later, mut undone, mut count) =
            (LaterMoves::default(), UndoneChanges::default(), 0);
        if matches!(bound, Bound::Count(0)) {
            return Ok(selection);
        }
        for (depth, stored) in history.records().enumerate() {
            let record = match (stored.map(|stored| stored.record), &bound) {
                (Err(damage), Bound::After(id @ Some(_), _)) if damage.id == *id => {
                    return Ok(selection);
                }
                (Err(damage), _) => return Err(damage.to_string()),
                (Ok(record), Bound::After(Some(id), _)) if record.id == *id => {
                    return Ok(selection);
                }
                (Ok(record), Bound::Since(time)) if record.time < *time => return Ok(selection),
                (Ok(record), _) => record,
            };
            let in_session = |id| record.session.as_ref() == Some(id);
            let is_chosen =
                self.owns(&record) && !matches!(&bound, Bound::Session(id) if !in_session(id));
            count += usize::from(is_chosen);
            match undone.of(&record.id) {
                (Some(_), _) if is_chosen => selection.add(&record, None),
                (Some(_), _) => {}
                (None, taken_back) if is_chosen => {
                    let paths = record.public_edits().flat_map(Edit::paths);
                    let withheld = paths.filter(|path| !later.may_show(path, &self.gatekeeper));
                    selection.withheld.extend(withheld.map(Path::to_owned));
                    selection.add(&record, Some(taken_back));
                    selection.depth = depth + 1;
                }
                // It stays, and so does what it has taken back.
                (None, _) => undone.add(&record),
            }
            later.add(&record);
            let is_oldest = match &bound {
                Bound::Count(wanted) => count == *wanted,
                Bound::Through(id) => record.id == *id,
                Bound::Session(id) => in_session(id) && record.opens_session,
                Bound::After(..) | Bound::Since(_) => false,
            };
            if is_oldest {
                return Ok(selection);
            }
        }
        let workspace = &self.gatekeeper.workspace;
        match bound {
            Bound::Count(wanted) => {
                Err(format!("history holds {count} of this scope's changes, not {wanted}"))
            }
            Bound::After(_, time) | Bound::Since(time)
                if is_complete_since(&mut *workspace.disk(), &workspace.0.state, time) =>
            {
                Ok(selection)
            }
            _ => Err(PRUNED.into()),
        }
    }

    /// Whether its author, or a scope below that, made the change. One from before changes had
    /// authors belongs to whoever sees all of its files.
    fn owns(&self, record: &ChangeRecord) -> bool {
        match record.author.as_deref().zip(self.author.as_deref()) {
            Some((theirs, ours)) => theirs
                .strip_prefix(ours)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            None => {
                let mut paths = record.public_edits().flat_map(Edit::paths);
                paths.all(|path| LaterMoves::default().may_show(path, &self.gatekeeper))
            }
        }
    }

    fn bound(&self, history: &History, point: &Point) -> Result<Bound, String> {
        let own = || {
            let records = history.records().filter_map(|stored| Some(stored.ok()?.record));
            records.filter(|record| self.owns(record))
        };
        let missing = |what: String| {
            let damage = history.records().find_map(Result::err);
            let note = damage.map(|damage| format!(". Note that {damage}")).unwrap_or_default();
            format!("there is no {what} in this scope's history, or it has been pruned{note}")
        };
        Ok(match point {
            Point::Last(count) => Bound::Count(*count),
            Point::Since(time) => Bound::Since(*time),
            Point::To(name) => match self.checkpoint_named(name)? {
                Some(checkpoint) => Bound::After(checkpoint.after, checkpoint.time),
                None => Bound::Through(
                    only_match(name, own().map(|record| record.id))?
                        .ok_or_else(|| missing(format!("checkpoint or change `{name}`")))?,
                ),
            },
            Point::Session(Some(id)) => Bound::Session(
                only_match(id, own().filter_map(|record| record.session))?
                    .ok_or_else(|| missing(format!("change of session `{id}`")))?,
            ),
            Point::Session(None) => {
                // Each `toolyard undo` and `rewind` is a session, but not the one that is meant.
                let last = own().find(|record| !matches!(&*record.tool, "undo" | "rewind"));
                Bound::Session(last.ok_or_else(|| missing("change".into()))?.session.ok_or(
                    "the last change is from toolyard 0.1.0, which recorded no sessions: \
                     give a count, an id or a time",
                )?)
            }
        })
    }
}

impl Selection {
    /// `taken_back` is None if all of it has been.
    fn add(&mut self, record: &ChangeRecord, taken_back: Option<Vec<PathBuf>>) {
        let moves = record.public_edits().filter_map(|edit| {
            let (from, to) = (&edit.old.as_ref()?.path, &edit.new.as_ref()?.path);
            (from != to).then(|| (from.clone(), to.clone()))
        });
        self.chosen.push(ChosenChange {
            id: record.id.clone(),
            paths: record.public_edits().flat_map(Edit::paths).map(Path::to_owned).collect(),
            moves: moves.collect(),
            reversal: record.reversal.clone().filter(|_| taken_back.is_some()),
            is_cancelled: taken_back.is_none(),
            taken_back: taken_back.unwrap_or_default(),
        });
    }

    /// Whether any of the changes did something at or below `path`, or moved a folder above it.
    pub fn touches(&self, path: &Path) -> bool {
        self.chosen.iter().any(|change| {
            change.paths.iter().any(|it| it.starts_with(path))
                || change
                    .moves
                    .iter()
                    .any(|(from, to)| path.starts_with(from) || path.starts_with(to))
        })
    }

    /// Each spelling that the changes have for `typed`, on a system that ignores case.
    pub fn as_recorded(&self, typed: PathBuf) -> BTreeSet<PathBuf> {
        let depth = typed.components().count();
        let changed = self.chosen.iter().flat_map(|change| &change.paths);
        let below = changed.filter(|path| is_at_or_below(path, &typed));
        let found: BTreeSet<_> =
            below.map(|path| path.components().take(depth).collect()).collect();
        if found.is_empty() { [typed].into() } else { found }
    }

    /// Each move that is still in effect, once in each direction.
    fn move_ends(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        let remaining = self.chosen.iter().filter(|change| !change.is_cancelled);
        let moves = remaining.flat_map(|change| {
            change.moves.iter().filter(|it| !is_within(&it.0, &change.taken_back))
        });
        moves.flat_map(|(from, to)| [(from, to), (to, from)])
    }

    /// Adds to `paths` every other name that their files have had, so that a move is taken back whole.
    pub fn with_other_names(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        loop {
            let more = self
                .move_ends()
                .filter(|(one, other)| is_within(one, &paths) && !is_within(other, &paths));
            let more: BTreeSet<_> = more.map(|(_, other)| other.clone()).collect();
            if more.is_empty() {
                return paths;
            }
            paths.extend(more);
        }
    }

    /// What a rewind of `paths` has to cover, or why there can be none.
    pub fn paths_to_rewind(
        &self,
        paths: Vec<PathBuf>,
        cwd: Option<&Path>,
    ) -> Result<Vec<PathBuf>, String> {
        if let Some(path) = paths.iter().find(|path| !self.touches(path)) {
            return Err(format!("none of these changes touched {}", name_of(path, cwd)));
        }
        let paths = self.with_other_names(paths);
        for (folder, _) in self.move_ends().filter(|(end, _)| !is_within(end, &paths)) {
            if let Some(path) = paths.iter().find(|path| path.starts_with(folder)) {
                let (path, folder) = (name_of(path, cwd), name_of(folder, cwd));
                return Err(format!("{path} lies in {folder}, which was moved: name that folder"));
            }
        }
        Ok(paths)
    }
}
