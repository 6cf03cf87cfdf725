//! A change and its undo or rewind come to nothing, so neither need be taken back. To replay both
//! would find someone's later edit in the way, in a file that the task has left as it was.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use super::is_within;
use crate::record::Reversal;

/// A change that lies after the point.
pub(super) struct ChosenChange {
    pub id: String,
    pub paths: Vec<PathBuf>,
    /// From where, and to where.
    pub moves: Vec<(PathBuf, PathBuf)>,
    pub reversal: Option<Reversal>,
    /// What it did at or below these has been taken back already.
    pub taken_back: Vec<PathBuf>,
    /// Whether nothing is left of it.
    pub is_cancelled: bool,
}

impl ChosenChange {
    fn remaining_paths(&self) -> impl Iterator<Item = &Path> {
        let paths = if self.is_cancelled { &[][..] } else { &self.paths };
        paths.iter().map(PathBuf::as_path).filter(|path| !is_within(path, &self.taken_back))
    }
}

/// Cancels each undo or rewind against all that it took back. `changes` are newest first.
pub(super) fn cancel_reversals(changes: &mut [ChosenChange]) {
    let places: HashMap<_, _> = changes.iter().enumerate().map(|(at, it)| (&it.id, at)).collect();
    // Newest first, since an undo that has been undone cancels nothing.
    let (mut pairs, mut reversed) = (Vec::new(), HashSet::new());
    for (at, change) in changes.iter().enumerate() {
        let Some(Reversal { ids, paths }) = &change.reversal else { continue };
        let targets: Option<BTreeSet<_>> = ids.iter().map(|id| places.get(id).copied()).collect();
        if let Some(targets) = targets
            && change.taken_back.is_empty()
            && !reversed.contains(&at)
        {
            reversed.extend(targets.iter().copied());
            pairs.push((at, targets, paths.clone()));
        }
    }
    // Oldest first, so that a pair inside another is out of its way.
    for (at, targets, paths) in pairs.into_iter().rev() {
        if targets.iter().any(|target| changes[*target].is_cancelled)
            || is_built_on(changes, at, &targets, &paths)
        {
            continue;
        }
        changes[at].is_cancelled = true;
        for target in targets {
            changes[target].is_cancelled = paths.is_empty();
            changes[target].taken_back.extend_from_slice(&paths);
        }
    }
}

/// Whether a change before the reversal worked on what the targets left at `paths`. Taking that one
/// back needs the files as they were then.
fn is_built_on(
    changes: &[ChosenChange],
    reversal: usize,
    targets: &BTreeSet<usize>,
    paths: &[PathBuf],
) -> bool {
    let mut left = BTreeSet::<&Path>::new();
    for at in (reversal + 1..=targets.last().copied().unwrap_or(reversal)).rev() {
        let mut own = changes[at].remaining_paths();
        if targets.contains(&at) {
            left.extend(own.filter(|path| paths.is_empty() || is_within(path, paths)));
        } else if own.any(|path| {
            let next = left.range::<Path, _>((Included(path), Unbounded)).next();
            next.is_some_and(|it| it.starts_with(path))
                || path.ancestors().any(|it| left.contains(it))
        }) {
            return true;
        }
    }
    false
}
