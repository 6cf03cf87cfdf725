//! The temporary names through which a record's entries leave and arrive.
//!
//! | Ending | Holds |
//! |---|---|
//! | `.new`, `.copy` | only what toolyard wrote, so it can always be deleted |
//! | `.old`, `.back` | whatever was at the entry's path, so it is checked before it is deleted |

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::defaults::TEMPORARY;
use crate::disk::EntryKind;
use crate::edit::{Edit, NewEntry, OldEntry};
use crate::record::ChangeRecord;

/// An old entry's way out.
pub(super) struct Exit<'a> {
    /// Which of the record's edits it is a part of.
    pub index: usize,
    pub edit: &'a Edit,
    pub old: &'a OldEntry,
    pub aside: PathBuf,
    /// It changes places with its successor, so that readers never find the name missing.
    pub is_swap: bool,
}

/// A new or moved entry's way in.
pub(super) struct Entrance<'a> {
    pub index: usize,
    pub edit: &'a Edit,
    pub new: &'a NewEntry,
    /// Where it waits for its turn.
    pub waiting: PathBuf,
    pub is_swap: bool,
}

pub(super) struct Moves<'a> {
    /// Deepest first.
    pub exits: Vec<Exit<'a>>,
    /// Shallowest first.
    pub entrances: Vec<Entrance<'a>>,
    /// For each edit, its place in `exits`.
    exit_of: HashMap<usize, usize>,
}

impl<'a> Moves<'a> {
    pub fn of(record: &'a ChangeRecord) -> Self {
        let folders = record.edits.iter().filter(|edit| edit.is_folder());
        let shifting: HashSet<_> = folders.flat_map(Edit::paths).collect();
        let outermost_shifting =
            |path: &'a Path| path.ancestors().filter(|it| shifting.contains(it)).last();
        // Temporary names go in the nearest folder that stays where it is.
        let temporary = |path: &'a Path, index: usize, ending: &str| {
            let name = format!("{TEMPORARY}{}-{index}.{ending}", record.id);
            outermost_shifting(path).unwrap_or(path).with_file_name(name)
        };
        let (mut exits, mut entrances) = (Vec::new(), Vec::new());
        for (index, edit) in record.edits.iter().enumerate() {
            let is_swap = edit.replaces_in_place() && outermost_shifting(edit.path()).is_none();
            let aside = edit.old.as_ref().map(|old| temporary(&old.path, index, "old"));
            if let Some(new) = &edit.new {
                let waiting = match &aside {
                    Some(aside) if edit.is_move => aside.clone(),
                    _ => temporary(&new.path, index, "new"),
                };
                entrances.push(Entrance { index, edit, new, waiting, is_swap });
            }
            if let Some((old, aside)) = edit.old.as_ref().zip(aside) {
                exits.push(Exit { index, edit, old, aside, is_swap });
            }
        }
        exits.sort_unstable_by(|a, b| b.old.path.cmp(&a.old.path));
        entrances.sort_unstable_by(|a, b| a.new.path.cmp(&b.new.path));
        let exit_of = exits.iter().enumerate().map(|(place, exit)| (exit.index, place)).collect();
        Self { exits, entrances, exit_of }
    }

    pub fn exit_of(&self, entrance: &Entrance) -> Option<&Exit<'a>> {
        Some(&self.exits[*self.exit_of.get(&entrance.index)?])
    }

    /// Its one entrance, if a single rename lands the whole change.
    pub fn single_step(&self) -> Option<&Entrance<'a>> {
        match (&self.entrances[..], &self.exits[..]) {
            ([only], exits) if only.new.kind == EntryKind::File && !only.edit.is_move => {
                (exits.len() == usize::from(only.is_swap)).then_some(only)
            }
            _ => None,
        }
    }

    /// Both ends of a change that is nothing but one move.
    pub fn single_move(&self) -> Option<(&Exit<'a>, &Entrance<'a>)> {
        match (&self.exits[..], &self.entrances[..]) {
            ([from], [to]) if to.edit.is_move => Some((from, to)),
            _ => None,
        }
    }

    /// Every temporary name that it may use.
    pub fn temporaries(&self) -> impl Iterator<Item = PathBuf> {
        let exits = self.exits.iter().flat_map(|exit| [exit.aside.clone(), exit.copy()]);
        exits.chain(self.entrances.iter().flat_map(|it| [it.waiting.clone(), it.back()]))
    }

    /// The folders that hold the temporary names.
    pub fn anchors(&self) -> BTreeSet<&Path> {
        let asides = self.exits.iter().map(|exit| &exit.aside);
        let names = asides.chain(self.entrances.iter().map(|entrance| &entrance.waiting));
        names.filter_map(|name| name.parent()).collect()
    }

    /// Every folder whose entries change.
    pub fn folders(&self) -> BTreeSet<&Path> {
        let left = self.exits.iter().map(|exit| &exit.old.path);
        let paths = left.chain(self.entrances.iter().map(|entrance| &entrance.new.path));
        paths.filter_map(|path| path.parent()).chain(self.anchors()).collect()
    }
}

impl Exit<'_> {
    /// Where it is made again from history.
    pub fn copy(&self) -> PathBuf {
        self.aside.with_extension("copy")
    }
}

impl Entrance<'_> {
    /// Where a file or link goes when it is taken out again.
    pub fn back(&self) -> PathBuf {
        self.waiting.with_extension("back")
    }
}
