//! Makes what a command did to its mirror in a transaction, as any tool would.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use toolyard_files::{Errno, FileObserver, OpenEntry, OpenOptions, Refusal, Transaction, shown};

use super::Project;
use super::git::{self, GitFile};
use super::pairs::{FilePair, FilePairs};
use super::scan::TreeListing;
use super::tree::{self, Inode};

const MOST_DEPARTURES: usize = 10;

/// By path, so that a folder comes before what is in it.
#[derive(Default)]
pub(super) struct Differences {
    entries: BTreeMap<PathBuf, Difference>,
    /// What the command did that cannot land as it is, each with a sentence's end that says so.
    departures: Vec<(PathBuf, &'static str)>,
}

#[derive(Clone, Copy)]
struct Difference {
    before: Option<FilePair>,
    after: Option<Inode>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum LandingError {
    #[error("A conflict: {0} changed while the command ran. It is not run again by itself.")]
    Conflict(String),
    #[error("Cannot change {0}: {1}.")]
    Failed(String, String),
}

impl LandingError {
    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Conflict(_))
    }
}

impl Differences {
    pub fn find(project: &Project, pairs: &FilePairs, after: &TreeListing) -> io::Result<Self> {
        let (mut found, mut departures, mut kept) = (BTreeMap::new(), Vec::new(), 0);
        for (path, &(mut inode)) in &after.sources {
            let (before, path) = (pairs.get(path).copied(), Path::new(path));
            kept += usize::from(before.is_some());
            if before.is_some_and(|it| it.copy == inode || it.copy.is_folder() && inode.is_folder())
            {
                continue;
            }
            if inode.is_file() && inode.mode & 0o400 == 0 {
                inode.mode |= 0o400;
                tree::set_mode(&project.copy_of(path), inode.permissions())?;
                departures.push((path.into(), "stays readable for its owner, as an undo needs"));
            }
            // A socket, a FIFO or a lock that was left behind is no part of the work.
            let is_lock =
                path.extension().is_some_and(|it| it == "lock") && project.is_in_git(path);
            let after = (!is_lock && (inode.is_file() || inode.is_folder() || inode.is_link()))
                .then_some(inode);
            if after.is_none() && !is_lock {
                departures.push((path.into(), "is left out, as every FIFO or socket is"));
            }
            let is_same = before
                .zip(after)
                .is_some_and(|(before, after)| is_same(project, path, &before, &after));
            if !is_same && (before.is_some() || after.is_some()) {
                found.insert(path.to_owned(), Difference { before, after });
            }
        }
        if kept < pairs.len() {
            let gone = pairs.iter().filter(|(path, _)| !after.sources.contains_key(*path));
            found.extend(gone.map(|(path, &pair)| {
                (path.into(), Difference { before: Some(pair), after: None })
            }));
        }
        Ok(Self { entries: found, departures })
    }

    /// Says what has not landed as the command left it.
    pub fn land(
        &self,
        project: &Project,
        files: &mut Transaction,
        observer: &dyn FileObserver,
    ) -> Result<Vec<String>, LandingError> {
        let departures = self.departures.clone();
        let mut landing = MirrorLanding { project, files, observer, departures };
        let mut left = self.entries.clone();
        // Two commands that store the same object have stored the same bytes.
        left.retain(|path, it| {
            !(it.before.is_none() && is_stored_already(project, path, it.after))
        });
        left.iter().try_for_each(|(path, difference)| landing.check(path, difference))?;
        let is_lost = |it: &&Path| !left.contains_key(*it) && !it.is_dir();
        if let Some(folder) = left.keys().filter_map(|path| path.parent()).find(is_lost) {
            return Err(LandingError::Conflict(landing.name(folder)));
        }

        let changes_kind = |it: &Difference| {
            it.before.zip(it.after).is_some_and(|(a, b)| a.copy.kind() != b.kind())
        };
        let moves =
            if left.values().any(changes_kind) { HashMap::new() } else { moves(project, &left) };
        let mut going = left.clone();
        going.retain(|_, it| it.before.is_some() && (it.after.is_none() || changes_kind(it)));
        moves.values().for_each(|from| _ = going.remove(from));
        // Files move out of a folder before it goes. Otherwise what goes makes room first.
        if moves.is_empty() {
            landing.remove(&mem::take(&mut going))?;
        }
        // Folders come first, and files in the order of their times, which the commit keeps.
        let mut coming = Vec::from_iter(&left);
        coming.sort_by_key(|(_, it)| it.after.filter(|it| !it.is_folder()).map(|it| it.modified));
        for (path, difference) in coming {
            let before = difference.before.filter(|_| !changes_kind(difference));
            let done = match (moves.get(path), difference.after) {
                (Some(from), _) => landing.files.rename(from, path).map_err(io::Error::other),
                (None, Some(after)) => landing.write(path, before, after),
                (None, None) => Ok(()),
            };
            done.map_err(|error| landing.failed(path, error))?;
        }
        landing.remove(&going)?;
        landing.departures.sort_unstable();
        let told = landing.departures.iter().take(MOST_DEPARTURES);
        Ok(told.map(|(path, what)| format!("{:?} {what}.", landing.name(path))).collect())
    }

    pub fn depart(&mut self, path: &Path, what: &'static str) {
        self.departures.push((path.into(), what));
    }
}

/// Whether a file that was written to is as it was.
fn is_same(project: &Project, path: &Path, before: &FilePair, after: &Inode) -> bool {
    let copy = project.copy_of(path);
    if after.is_link() {
        let shown = fs::read_link(path).map(|target| project.relocation().path(&target));
        return before.copy.is_link() && shown.ok() == fs::read_link(copy).ok();
    }
    if !(before.copy.is_file() && after.is_file()) {
        return false;
    }
    match project.git_file(path) {
        Some(file) => tree::read(&copy).is_ok_and(|bytes| git::gist(file, &bytes) == before.gist),
        None => {
            before.copy.permissions() == after.permissions()
                && tree::have_same_bytes(path, &copy).unwrap_or(false)
        }
    }
}

fn is_stored_already(project: &Project, path: &Path, after: Option<Inode>) -> bool {
    match after {
        Some(after) if after.is_folder() => Inode::at(path).is_ok_and(|real| real.is_folder()),
        _ => {
            project.is_in_git(path)
                && tree::have_same_bytes(path, &project.copy_of(path)).unwrap_or(false)
        }
    }
}

/// Each new file that is an old one under another name, with that one's path.
fn moves(project: &Project, all: &BTreeMap<PathBuf, Difference>) -> HashMap<PathBuf, PathBuf> {
    let is_plain = |path: &Path, inode: &Inode| inode.is_file() && !project.is_in_git(path);
    let gone = all
        .iter()
        .filter(|(_, it)| it.after.is_none())
        .filter_map(|(path, it)| Some((path, it.before?.copy)));
    let mut gone: HashMap<_, _> = gone
        .filter(|(path, it)| is_plain(path, it))
        .map(|(path, it)| ((it.number, it.mode), path))
        .collect();
    let new = all.iter().filter(|(_, it)| it.before.is_none());
    new.filter_map(|(path, it)| {
        let after = it.after.filter(|after| is_plain(path, after))?;
        let from = gone.remove(&(after.number, after.mode))?;
        tree::have_same_bytes(from, &project.copy_of(path))
            .ok()?
            .then(|| (path.clone(), from.clone()))
    })
    .collect()
}

struct MirrorLanding<'a> {
    project: &'a Project,
    files: &'a mut Transaction,
    observer: &'a dyn FileObserver,
    departures: Vec<(PathBuf, &'static str)>,
}

impl MirrorLanding<'_> {
    fn name(&self, path: &Path) -> String {
        shown(path, Some(&self.project.root)).display().to_string()
    }

    fn failed(&self, path: &Path, error: impl ToString) -> LandingError {
        LandingError::Failed(self.name(path), error.to_string())
    }

    fn refuse(&self, path: &Path, remedy: impl Into<String>) -> Errno {
        let (operation, layer) = ("write".into(), "the sandbox".into());
        self.observer.refused_write(Refusal {
            operation,
            target: self.name(path),
            layer,
            remedy: remedy.into(),
        });
        Errno::Access
    }

    /// The real entry must be as the command saw it. From here on the commit sees to that.
    fn check(&mut self, path: &Path, difference: &Difference) -> Result<(), LandingError> {
        if self.project.sight.of(path) != toolyard_files::Visibility::Visible {
            // The write is refused, with the rule's name.
            return Ok(());
        }
        _ = self.files.stat(path, false);
        let (copy, is_git) = (self.project.copy_of(path), self.project.is_in_git(path));
        let is_as_seen = match (difference.before, Inode::at(path).ok()) {
            (Some(before), Some(real)) if before.real.is_folder() => real.is_folder(),
            (Some(before), Some(real)) => {
                let shown =
                    |file| self.project.presented(file, path).map(|it| git::gist(file, &it));
                before.real == real
                    || self
                        .project
                        .git_file(path)
                        .is_some_and(|file| shown(file).ok() == Some(before.gist))
            }
            (before, real) => before.is_none() && real.is_none(),
        };
        if !is_as_seen || is_git && path.with_added_extension("lock").exists() {
            return Err(LandingError::Conflict(self.name(path)));
        }
        let objection = match difference.after {
            _ if !is_git => None,
            Some(after) if after.is_link() => {
                Some("A command cannot make a link in a repository's own folder.")
            }
            _ => git::objection(path, || tree::read(&copy).ok()),
        };
        objection.map_or(Ok(()), |why| Err(self.failed(path, self.refuse(path, why))))
    }

    fn remove(&mut self, going: &BTreeMap<PathBuf, Difference>) -> Result<(), LandingError> {
        let mut staying = Vec::<&Path>::new();
        for (path, difference) in going.iter().rev() {
            let removed = if difference.before.is_some_and(|before| before.real.is_folder()) {
                // A folder stays for what the command did not see in it: hidden files, and caches.
                let entries = tree::list(path).unwrap_or_default();
                let mut children = entries.iter().map(|(name, _)| path.join(name));
                let holds_unseen =
                    children.any(|child| !going.contains_key(&child) && !self.is_moved(&child));
                if holds_unseen {
                    self.departures.push((
                        path.clone(),
                        "stays, for a hidden file, a cache or someone else's new file in it",
                    ));
                }
                if holds_unseen || staying.iter().any(|it| it.parent() == Some(path)) {
                    staying.push(path);
                    continue;
                }
                self.files.remove_folder(path)
            } else {
                self.files.remove_file(path)
            };
            removed.map_err(|errno| self.failed(path, errno))?;
        }
        Ok(())
    }

    fn is_moved(&mut self, path: &Path) -> bool {
        self.project.sight.of(path) == toolyard_files::Visibility::Visible
            && matches!(self.files.stat(path, false), Err(Errno::NotFound))
    }

    fn write(&mut self, path: &Path, before: Option<FilePair>, after: Inode) -> io::Result<()> {
        let copy = self.project.copy_of(path);
        if after.is_folder() {
            return self.files.create_folder(path).map_err(io::Error::other);
        }
        // A read-only file cannot be written, but a command can replace it.
        if before.is_some_and(|before| after.is_link() || before.real.mode & 0o200 == 0) {
            self.files.remove_file(path).map_err(io::Error::other)?;
        }
        if after.is_link() {
            let target = self.project.relocation().reversed().path(&fs::read_link(copy)?);
            return self.files.create_link(path, &target).map_err(io::Error::other);
        }
        let mut contents: Box<dyn Read> = match self.project.git_file(path) {
            Some(GitFile::Index) => {
                let index = self.project.landing_index(path, tree::read(&copy)?);
                Box::new(io::Cursor::new(
                    index.map_err(|why| io::Error::other(self.refuse(path, why)))?,
                ))
            }
            _ => Box::new(tree::open(&copy)?),
        };
        let options =
            OpenOptions { write: true, create: true, truncate: true, ..OpenOptions::default() };
        let OpenEntry::File(file) = self.files.open(path, options).map_err(io::Error::other)?
        else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let mut chunk = vec![0; after.size.clamp(1 << 10, 1 << 20) as usize];
        while let count @ 1.. = contents.read(&mut chunk)? {
            file.write(&chunk[..count], None).map_err(io::Error::other)?;
        }
        self.files.set_mode(path, after.permissions()).map_err(io::Error::other)
    }
}
