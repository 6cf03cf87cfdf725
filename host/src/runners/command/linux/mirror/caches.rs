//! Cache folders. A mirror has its own of each, which lasts and never reaches the user's.
//!
//! No cache is walked for a command. A fingerprint of its upper levels shows an install or a build.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use toolyard_files::Visibility;

use super::scan::TreeListing;
use super::slot::{MirrorSlot, copy_in};
use super::tree::{self, Inode, THREADS};
use super::{Project, Relocation};

const RECORDS: &str = "caches-1.json";
/// A fingerprint opens no further folder once it has this many entries.
const FINGERPRINTED: usize = 400;
/// Using a package writes these, and is no install.
const WRITTEN_BY_USE: [&str; 4] = ["__pycache__", ".cache", ".vite", ".vite-temp"];

/// The package managers' downloads: the file that shows one is used, a folder below the home folder,
/// and whether its files are never written again, so that a link will do for a copy.
const DOWNLOADS: [(&str, &str, bool); 4] = [
    ("Cargo.toml", ".cargo/registry/cache", true),
    ("Cargo.toml", ".cargo/registry/index", false),
    ("package.json", ".npm/_cacache/content-v2", true),
    ("package.json", ".npm/_cacache/index-v5", false),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CacheKind {
    /// Installed packages, which start as a copy of the user's.
    Installed,
    /// One that the operator named. It starts as a copy too.
    Named,
    /// Build output, which starts empty, and again whenever the user's has new products.
    Output,
    /// What a tool checks for itself. It starts empty.
    Scratch,
}

impl CacheKind {
    /// What an untracked folder that holds `names` is.
    pub fn of(
        path: &Path,
        names: &[OsString],
        is_beside: impl Fn(&str) -> bool,
        named: &[String],
    ) -> Option<Self> {
        let holds = |name: &str| names.iter().any(|it| it == name);
        let is_named = |it: &String| {
            if it.trim_end_matches('/').contains('/') {
                path == Path::new(it)
            } else {
                path.ends_with(it)
            }
        };
        Some(match path.file_name()?.to_str().unwrap_or_default() {
            _ if named.iter().any(is_named) => Self::Named,
            "node_modules" | ".venv" | ".tox" | ".nox" => Self::Installed,
            _ if holds("pyvenv.cfg") => Self::Installed,
            "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".hypothesis" => {
                Self::Scratch
            }
            ".gradle" | ".turbo" | ".parcel-cache" | ".zig-cache" => Self::Scratch,
            ".next" | ".nuxt" | ".svelte-kit" => Self::Output,
            "target" if ["Cargo.toml", "pom.xml", "build.sbt"].into_iter().any(is_beside) => {
                Self::Output
            }
            _ if holds("CACHEDIR.TAG") => Self::Output,
            _ => return None,
        })
    }

    pub fn is_copied(self) -> bool {
        matches!(self, Self::Installed | Self::Named)
    }
}

/// How a slot's cache came to be, by the real folder's path.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct CacheRecord {
    /// The fingerprint of the user's folder when this one was made from it.
    user: u64,
    /// Its own, when last seen.
    own: u64,
    /// When a command last changed it. Zero if none has.
    changed: i64,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct CacheRecords(BTreeMap<String, CacheRecord>);

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl CacheRecords {
    pub fn load(slot: &Path) -> Self {
        let bytes = fs::read(slot.join(RECORDS)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn set(
        &mut self,
        slot: &MirrorSlot,
        path: &Path,
        record: Option<CacheRecord>,
    ) -> io::Result<()> {
        let before = match record {
            Some(record) => self.0.insert(key(path), record),
            None => self.0.remove(&key(path)),
        };
        if before == record { Ok(()) } else { slot.store(RECORDS, &serde_json::to_vec(self)?) }
    }

    /// Makes each cache the newest there is: the user's, or what a command has made of that.
    pub fn renew(
        &mut self,
        project: &Project,
        slot: &MirrorSlot,
        real: &TreeListing,
        present: &TreeListing,
    ) -> io::Result<()> {
        let others: Vec<_> = slot.others().into_iter().map(|it| (Self::load(&it), it)).collect();
        let mut caches = BTreeMap::new();
        let elsewhere =
            others.iter().flat_map(|(records, _)| &records.0).filter(|it| it.1.changed > 0);
        caches.extend(elsewhere.map(|(path, _)| (Path::new(path), CacheKind::Installed)));
        caches
            .extend(present.caches.iter().chain(&real.caches).map(|(path, kind)| (&**path, *kind)));
        let has_place = |path: &Path| {
            let is_folder = |it: &Path| {
                it == project.root || real.sources.get(it.as_os_str()).is_some_and(Inode::is_folder)
            };
            path.parent().is_some_and(is_folder) && !real.sources.contains_key(path.as_os_str())
        };
        for (path, kind) in
            caches.into_iter().filter(|(path, kind)| *kind != CacheKind::Scratch && has_place(path))
        {
            let (copy, is_users) =
                (project.copy_of(path), real.caches.iter().any(|it| it.0 == path));
            let user = if is_users { fingerprint(path, kind) } else { 0 };
            let current =
                |records: &Self| records.0.get(&key(path)).copied().filter(|it| it.user == user);
            let own = current(self).filter(|_| !kind.is_copied() || copy.is_dir());
            let newer = others
                .iter()
                .filter_map(|(records, other)| Some((current(records)?.changed, other)));
            let newer =
                newer.filter(|(changed, _)| *changed > own.map_or(0, |own| own.changed)).max();
            if own.is_some() && newer.is_none() {
                continue;
            }
            // If toolyard is killed meanwhile, half a copy must not pass for a whole one.
            self.set(slot, path, None)?;
            tree::remove(&copy)?;
            let (from, slot_of_source) = match newer {
                Some((_, other)) => (Some(copy_in(other, path)), Some(&**other)),
                None => ((is_users && kind.is_copied()).then(|| path.to_owned()), None),
            };
            if let Some(from) = from {
                let relocation = project.relocation_from(slot_of_source);
                let is_seen = |rest: &Path| match project.sight.of(&path.join(rest)) {
                    // Packages bring certificates of their own.
                    Visibility::HiddenByDefault => kind == CacheKind::Installed,
                    visibility => visibility == Visibility::Visible,
                };
                let copier = CacheCopy {
                    from: &from,
                    to: &copy,
                    relocation,
                    links: false,
                    is_seen: &is_seen,
                };
                THREADS.install(|| copier.folder("".as_ref()))?;
            }
            let changed = newer.map_or(0, |(changed, _)| changed);
            self.set(
                slot,
                path,
                Some(CacheRecord { user, own: fingerprint(&copy, kind), changed }),
            )?;
        }
        Ok(())
    }

    /// Notes what a command has done to the caches. True if it wrote to one.
    pub fn note_changes(
        &mut self,
        project: &Project,
        slot: &MirrorSlot,
        real: &TreeListing,
        after: &TreeListing,
    ) -> io::Result<bool> {
        let mut has_written = false;
        for (path, kind) in after.caches.iter().filter(|(_, kind)| *kind != CacheKind::Scratch) {
            let is_users = real.caches.iter().any(|it| it.0 == *path);
            let before = self
                .0
                .get(&key(path))
                .copied()
                .filter(|it| is_users || it.user == 0)
                .unwrap_or_default();
            let own = fingerprint(&project.copy_of(path), *kind);
            has_written |= own != before.own;
            // Build output belongs to one mirror's times, so no other mirror takes it.
            let changed =
                if own != before.own && kind.is_copied() { tree::now() } else { before.changed };
            self.set(slot, path, Some(CacheRecord { own, changed, ..before }))?;
        }
        let is_gone = |path: &&String| {
            path.starts_with('/')
                && self.0[*path].own != 0
                && !after.caches.iter().any(|it| key(&it.0) == **path)
        };
        for path in self.0.keys().filter(is_gone).cloned().collect::<Vec<_>>() {
            self.set(slot, path.as_ref(), None)?;
        }
        Ok(has_written)
    }

    /// Adds what the user's package managers have downloaded to the command's home folder.
    pub fn add_downloads(
        &mut self,
        project: &Project,
        slot: &MirrorSlot,
        real: &TreeListing,
    ) -> io::Result<()> {
        for (marker, rest, links, from) in downloads() {
            let is_marker = |path: &OsString| path.as_encoded_bytes().ends_with(marker.as_bytes());
            if !real.sources.keys().any(is_marker) {
                continue;
            }
            let user = fingerprint(&from, CacheKind::Installed);
            if self.0.get(rest).is_none_or(|record| record.user != user) {
                tree::make_folder(&slot.home(), rest.as_ref())?;
                let (to, relocation) =
                    (&slot.home().join(rest), project.relocation_from(Some(&project.slot)));
                let copier = CacheCopy { from: &from, to, relocation, links, is_seen: &|_| true };
                THREADS.install(|| copier.folder("".as_ref()))?;
                self.set(
                    slot,
                    rest.as_ref(),
                    Some(CacheRecord { user, ..CacheRecord::default() }),
                )?;
            }
        }
        Ok(())
    }
}

fn downloads() -> impl Iterator<Item = (&'static str, &'static str, bool, PathBuf)> {
    DOWNLOADS.into_iter().filter_map(|(marker, rest, links)| {
        let moved = rest.strip_prefix(".cargo/").zip(std::env::var_os("CARGO_HOME"));
        let moved = moved.map(|(rest, home)| Path::new(&home).join(rest));
        let folder = moved.or_else(|| Some(std::env::home_dir()?.join(rest)))?;
        Some((marker, rest, links, folder.canonicalize().ok()?))
    })
}

/// The user's folders into which a command's home folder has links.
pub(crate) fn linked_downloads() -> impl Iterator<Item = PathBuf> {
    downloads().filter_map(|(_, _, links, folder)| links.then_some(folder))
}

/// Zero for a folder with nothing that counts.
fn fingerprint(top: &Path, kind: CacheKind) -> u64 {
    let (mut pending, mut seen, mut sum) = (VecDeque::from([(top.to_owned(), 0)]), 0, 0_u64);
    while let Some((folder, changed)) = pending.pop_front() {
        let mut count = |name: &OsStr, facts: [i64; 3]| {
            let mut hasher = DefaultHasher::new();
            (name, facts).hash(&mut hasher);
            sum = sum.wrapping_add(hasher.finish());
        };
        // Past the budget, a folder's time stands for what is in it.
        if seen >= FINGERPRINTED && !folder.starts_with(top.join("lib")) {
            count(folder.as_os_str(), [changed, 0, 0]);
            continue;
        }
        let mut entries = tree::list(&folder).unwrap_or_default();
        entries.retain(|(name, _)| !WRITTEN_BY_USE.iter().any(|it| name == it));
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        seen += entries.len();
        let is_in_lib = folder
            .strip_prefix(top)
            .is_ok_and(|rest| rest.starts_with("lib") && rest.iter().count() > 2);
        for (name, inode) in entries {
            let (bytes, is_output) = (name.as_encoded_bytes(), kind == CacheKind::Output);
            match inode.is_folder() {
                // Of build output only the products count, such as `debug/app`: an editor's checks
                // write the rest all the time.
                _ if is_output && bytes.starts_with(b".") => {}
                true if is_output => pending.extend((folder == top).then(|| (top.join(&name), 0))),
                // In `lib/python3/site-packages`, every install leaves a record.
                true if is_in_lib && bytes.ends_with(b"-info") => {
                    count(&name, [inode.changed, 0, 0])
                }
                true if is_in_lib => count(&name, [0; 3]),
                true => {
                    count(&name, [0; 3]);
                    pending.push_back((folder.join(&name), inode.changed));
                }
                false => count(&name, [inode.number as i64, inode.size as i64, inode.modified]),
            }
        }
    }
    sum
}

/// Copies a folder. What is there already stays.
struct CacheCopy<'a> {
    from: &'a Path,
    to: &'a Path,
    relocation: Relocation,
    links: bool,
    is_seen: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl CacheCopy<'_> {
    fn folder(&self, rest: &Path) -> io::Result<()> {
        let to = self.to.join(rest);
        tree::make_folder(to.parent().unwrap_or(&to), to.file_name().unwrap_or_default().as_ref())?;
        let from =
            if rest.as_os_str().is_empty() { self.from.to_owned() } else { self.from.join(rest) };
        let entries = tree::list(&from).unwrap_or_default();
        entries.par_iter().try_for_each(|(name, inode)| match self.entry(&rest.join(name), inode) {
            Err(error) if tree::is_out_of_reach(&error) => Ok(()),
            copied => copied,
        })
    }

    fn entry(&self, rest: &Path, inode: &Inode) -> io::Result<()> {
        let (from, to) = (self.from.join(rest), self.to.join(rest));
        let (mode, modified) = (inode.permissions(), Some(inode.modified_at()));
        if !(self.is_seen)(rest) {
            return Ok(());
        }
        if inode.is_folder() {
            return self.folder(rest);
        }
        match Inode::at(&to) {
            Ok(there) if self.links || there.modified >= inode.modified => return Ok(()),
            _ => tree::remove(&to)?,
        }
        if inode.is_link() {
            symlink(self.relocation.path(&fs::read_link(from)?), to)
        } else if !inode.is_file() {
            Ok(())
        } else if self.links {
            symlink(from, to)
        } else if inode.size < 1 << 20 && names_its_place(rest) {
            let bytes = tree::read(&from)?;
            let moved = if bytes.contains(&0) { bytes } else { self.relocation.apply(&bytes) };
            tree::create(&to, &moved[..], mode, modified)
        } else {
            tree::create(&to, tree::open(&from)?, mode, modified)
        }
    }
}

/// Scripts, and the files by which an editable install finds its source.
fn names_its_place(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"))
        || [".pth", ".egg-link", "direct_url.json"].iter().any(|end| name.ends_with(end))
        || name.starts_with("__editable__")
        || name.starts_with("_editable_")
}
