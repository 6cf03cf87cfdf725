//! What a reader last saw of each file, so that a write made from that cannot undo someone's edit.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::disk::{Disk, DiskFile, EntryKind, Stamp};
use crate::edit::Edit;

/// Past this many, the file that was read longest ago is forgotten.
const MOST_FILES: usize = 4096;
/// A call that opens more is scanning, and shows nobody those files.
const MOST_IN_A_CALL: usize = 32;
/// A larger file is judged by its size and time.
const LARGEST_SUMMED: u64 = 16 << 20;
/// Up to this size, summing a file again costs less than trusting its time does.
const ALWAYS_SUMMED: u64 = 64 << 10;

/// The files that one reader, such as an agent, has read. Cheap to clone.
#[derive(Clone, Default)]
pub struct SeenFiles(Arc<Mutex<Sightings>>);

#[derive(Default)]
struct Sightings {
    /// With when each was noted.
    files: HashMap<PathBuf, (Version, u64)>,
    clock: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Version {
    size: u64,
    sum: Option<u32>,
    /// None for what the reader wrote itself.
    stamp: Option<Stamp>,
}

impl Version {
    /// No file is this one.
    const MISSING: Self = Self { size: u64::MAX, sum: None, stamp: None };

    fn of(source: impl Read, size: u64, stamp: Option<Stamp>) -> Self {
        Self { size, sum: (size <= LARGEST_SUMMED).then(|| sum(source, size)).flatten(), stamp }
    }

    fn is(self, other: Self) -> bool {
        match (self.sum, other.sum, self.stamp, other.stamp) {
            (Some(ours), Some(theirs), ..) => self.size == other.size && ours == theirs,
            (.., Some(ours), Some(theirs)) => ours.same_contents(theirs),
            _ => self.size == other.size,
        }
    }
}

fn sum(mut source: impl Read, size: u64) -> Option<u32> {
    let (mut sum, mut left) = (crc32fast::Hasher::new(), size);
    let mut buffer = vec![0; size.min(ALWAYS_SUMMED) as usize];
    while left > 0 {
        let count = source.read(&mut buffer).ok().filter(|count| *count > 0)?;
        sum.update(&buffer[..count]);
        left = left.saturating_sub(count as u64);
    }
    Some(sum.finalize())
}

/// One transaction's part in a reader's [`SeenFiles`].
pub(crate) struct Watch {
    seen: SeenFiles,
    /// Whether the transaction writes whole files from what its caller remembers of them.
    pub is_blind: bool,
    /// None once there have been too many.
    read: Option<HashMap<PathBuf, Version>>,
    /// How many of those were not there.
    missed: usize,
}

/// What a reader knows once its change has landed.
pub(crate) struct NewSightings {
    seen: SeenFiles,
    written: Vec<(PathBuf, Option<Version>)>,
    moved: Vec<(PathBuf, PathBuf)>,
}

impl SeenFiles {
    fn get(&self, path: &Path) -> Option<Version> {
        self.0.lock().files.get(path).map(|(version, _)| *version)
    }
}

impl Sightings {
    fn note(&mut self, path: PathBuf, version: Version) {
        self.clock += 1;
        self.files.insert(path, (version, self.clock));
        if self.files.len() > MOST_FILES {
            let oldest_kept = self.clock - MOST_FILES as u64 / 2;
            self.files.retain(|_, (_, noted)| *noted > oldest_kept);
        }
    }
}

impl Watch {
    pub fn new(seen: SeenFiles, is_blind: bool) -> Self {
        Self { seen, is_blind, read: Some(HashMap::new()), missed: 0 }
    }

    pub fn opened(&mut self, path: &Path, file: &dyn DiskFile, stamp: Stamp) {
        let most = MOST_IN_A_CALL + self.missed;
        self.read.take_if(|read| read.len() >= most && !read.contains_key(path));
        let Some(read) = self.read.as_mut().filter(|read| !read.contains_key(path)) else { return };
        let known =
            self.seen.get(path).filter(|it| stamp.size > ALWAYS_SUMMED && it.stamp == Some(stamp));
        let version = known.unwrap_or_else(|| Version::of(file.reader(0), stamp.size, Some(stamp)));
        read.insert(path.to_owned(), version);
    }

    /// A file that turns up after a look that found none is someone else's.
    pub fn missed(&mut self, path: &Path) {
        if let Some(read) = self.read.as_mut().filter(|_| self.missed < MOST_IN_A_CALL) {
            read.entry(path.to_owned()).or_insert_with(|| {
                self.missed += 1;
                Version::MISSING
            });
        }
    }

    pub fn forget_contents(&mut self) {
        if let Some(read) = &mut self.read {
            read.retain(|_, version| version.is(Version::MISSING));
        }
    }

    /// Counts as seen what was read, but for files that `is_changed` picks: a tool reads those to
    /// change them, and shows its caller only a part.
    pub fn remember_reads(&mut self, is_changed: impl Fn(&Path) -> bool) {
        let mut sightings = self.seen.0.lock();
        for (path, version) in self.read.take().into_iter().flatten() {
            if !is_changed(&path) {
                sightings.note(path, version);
            }
        }
    }

    /// Gives what to remember after a commit of `edits`, and the first file that they overwrite
    /// although it has changed since it was seen.
    pub fn compare(&self, edits: &[Edit], disk: &mut dyn Disk) -> (NewSightings, Option<PathBuf>) {
        let (seen, written, moved) = (self.seen.clone(), Vec::new(), Vec::new());
        let (mut news, mut stale) = (NewSightings { seen, written, moved }, None);
        for edit in edits {
            let last_seen = self.seen.get(edit.path());
            match (&edit.old, &edit.new, last_seen) {
                (Some(old), Some(new), _) if edit.is_move => {
                    news.moved.push((old.path.clone(), new.path.clone()));
                }
                (old, Some(new), Some(last_seen)) if new.kind == EntryKind::File => {
                    let before = old.as_ref().and_then(|old| {
                        Some(Version::of(
                            old.open(disk)?.reader(0),
                            old.stamp.size,
                            Some(old.stamp),
                        ))
                    });
                    if before.is_some_and(|before| !before.is(last_seen)) {
                        stale.get_or_insert_with(|| new.path.clone());
                    } else {
                        let after = Version::of(
                            new.contents.reader(),
                            new.contents.len().unwrap_or(0),
                            None,
                        );
                        news.written.push((new.path.clone(), Some(after)));
                    }
                }
                (.., Some(_)) => news.written.push((edit.path().to_owned(), None)),
                _ => {}
            }
        }
        (news, stale)
    }
}

impl NewSightings {
    pub fn remember(self) {
        let mut sightings = self.seen.0.lock();
        let moved: HashMap<_, _> =
            self.moved.iter().map(|(from, to)| (from.as_path(), to)).collect();
        let destination = |path: &Path| {
            let (from, to) = path.ancestors().find_map(|it| moved.get_key_value(it))?;
            Some(to.join(path.strip_prefix(from).ok()?).components().collect::<PathBuf>())
        };
        let leaving: Vec<_> = match moved.is_empty() {
            true => Vec::new(),
            false => sightings.files.extract_if(|path, _| destination(path).is_some()).collect(),
        };
        for (path, version) in self.written {
            match version {
                Some(version) => sightings.note(path, version),
                None => _ = sightings.files.remove(&path),
            }
        }
        sightings
            .files
            .extend(leaving.into_iter().filter_map(|(path, it)| Some((destination(&path)?, it))));
    }
}
