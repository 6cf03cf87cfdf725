//! Brings a mirror's source files up to date with the workspace.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io};

use rayon::prelude::*;

use super::Project;
use super::git::gist;
use super::pairs::{FilePair, FilePairs};
use super::scan::TreeListing;
use super::slot::disk_time;
use super::tree::{self, COARSEST_TIME, Inode, THREADS};

/// Leaves in `pairs` just what the mirror now holds. True if they have changed.
pub(super) fn sync(
    project: &Project,
    real: &TreeListing,
    present: &TreeListing,
    pairs: &mut FilePairs,
) -> io::Result<bool> {
    let (known, started) = (pairs.len(), tree::now());
    let is_alike = |path: &OsStr, copy: &Inode| {
        real.sources.get(path).is_some_and(|it| it.kind() == copy.kind())
    };
    let mut strays: Vec<_> = present
        .sources
        .iter()
        .filter(|(path, copy)| !is_alike(path, copy))
        .map(|it| Path::new(it.0))
        .collect();
    let caches = present.caches.iter().map(|(path, _)| path.as_path());
    strays.extend(caches.filter(|path| real.sources.contains_key(path.as_os_str())));
    strays.iter().try_for_each(|path| tree::remove(&project.copy_of(path)))?;

    let mut touched = HashSet::new();
    pairs.retain(|path, pair| match (real.sources.get(path), present.sources.get(path)) {
        (Some(real), Some(copy)) if pair.real.is_folder() => real.is_folder() && copy.is_folder(),
        (Some(real), Some(copy)) => {
            // If the copy has changed too, the new time is that of a command's change landing.
            if pair.copy == *copy && pair.real.modified != real.modified {
                touched.insert(path.clone());
            }
            pair.real == *real && pair.copy == *copy && !pair.is_recent
        }
        _ => false,
    });
    if pairs.len() == real.sources.len() {
        return Ok(pairs.len() != known);
    }
    let stale = real.sources.iter().filter(|(path, _)| !pairs.contains_key(*path));
    let (mut folders, files): (Vec<_>, Vec<_>) = stale.partition(|(_, inode)| inode.is_folder());
    folders.sort_unstable_by_key(|(path, _)| path.len());
    for (path, &inode) in folders {
        if !present.sources.get(path).is_some_and(Inode::is_folder) {
            fs::create_dir(project.copy_of(path.as_ref()))?;
        }
        pairs
            .insert(path.clone(), FilePair { real: inode, copy: inode, is_recent: false, gist: 0 });
    }
    let is_first = present.sources.is_empty() && present.caches.is_empty();
    let renewed = files.par_iter().filter_map(|&(path, &inode)| {
        let copy = present.sources.get(path).filter(|copy| copy.kind() == inode.kind());
        let is_recent = (started - inode.changed).abs() < COARSEST_TIME;
        match renew(project, path.as_ref(), inode, copy) {
            Ok(RenewedCopy { copy, gist, is_rewritten }) => {
                let is_newer = is_rewritten || touched.contains(path);
                Some(Ok((path.clone(), FilePair { real: inode, copy, is_recent, gist }, is_newer)))
            }
            Err(error) if tree::is_out_of_reach(&error) => {
                tree::remove(&project.copy_of(path.as_ref())).err().map(Err)
            }
            Err(error) => Some(Err(error)),
        }
    });
    let renewed = THREADS.install(|| renewed.collect::<io::Result<Vec<_>>>())?;
    let newer = renewed
        .iter()
        .filter(|(path, pair, is_newer)| *is_newer && !is_first && is_ordered(project, path, pair));
    let oldest = newer.map(|(_, pair, _)| pair.real.modified).min();
    pairs.extend(renewed.into_iter().map(|(path, pair, _)| (path, pair)));
    oldest.map_or(Ok(()), |oldest| make_newest(project, pairs, oldest))?;
    let newest = pairs.values().filter(|it| !it.real.is_folder()).map(|it| it.copy.changed).max();
    newest.map_or(Ok(()), |newest| outlast(project, newest)).map(|()| true)
}

struct RenewedCopy {
    copy: Inode,
    gist: u64,
    is_rewritten: bool,
}

/// Makes one copy like its file. One that is alike already keeps its time, so that nothing is rebuilt.
fn renew(
    project: &Project,
    path: &Path,
    real: Inode,
    copy: Option<&Inode>,
) -> io::Result<RenewedCopy> {
    let (to, modified) = (project.copy_of(path), Some(real.modified_at()));
    let is_same_mode = copy.is_some_and(|copy| copy.permissions() == real.permissions());
    let (mut shown, mut is_rewritten) = (0, false);
    if real.is_link() {
        let target = project.relocation().path(&fs::read_link(path)?);
        if fs::read_link(&to).ok().as_ref() != Some(&target) {
            tree::remove(&to).and_then(|()| symlink(target, &to))?;
        }
    } else if let Some(file) = project.git_file(path) {
        let bytes = project.presented(file, path)?;
        shown = gist(file, &bytes);
        if !is_same_mode || tree::read(&to).map(|bytes| gist(file, &bytes)).ok() != Some(shown) {
            tree::remove(&to)?;
            tree::create(&to, &bytes[..], real.permissions(), modified)?;
        }
    } else if copy.is_none() || !tree::have_same_bytes(path, &to).unwrap_or(false) {
        tree::remove(&to)?;
        tree::create(&to, tree::open(path)?, real.permissions(), modified)?;
        is_rewritten = true;
    } else if !is_same_mode {
        tree::set_mode(&to, real.permissions())?;
    }
    Ok(RenewedCopy { copy: Inode::at(&to)?, gist: shown, is_rewritten })
}

/// Git's own files keep their real times: it compares the index's with those in it.
fn is_ordered(project: &Project, path: &OsStr, pair: &FilePair) -> bool {
    pair.real.is_file() && !project.is_in_git(path.as_ref())
}

/// Build tools go by times. A changed file must be newer than all that was built in the mirror, even
/// if an old version was put back, and the copies' times must keep the order of the real ones. So
/// each file that is not older than the `oldest` changed one gets a present time, in that order.
fn make_newest(project: &Project, pairs: &mut FilePairs, oldest: i64) -> io::Result<()> {
    let mut later: Vec<_> = pairs
        .iter_mut()
        .filter(|(path, pair)| pair.real.modified >= oldest && is_ordered(project, path, pair))
        .collect();
    later.sort_unstable_by_key(|(_, pair)| pair.real.modified);
    let mut time = disk_time(&project.slot)?;
    for alike in later.chunk_by_mut(|a, b| a.1.real.modified == b.1.real.modified) {
        time += 1;
        for (path, pair) in alike {
            let copy = project.copy_of(path.as_ref());
            tree::open(&copy)?.set_modified(UNIX_EPOCH + Duration::from_nanos(time as u64))?;
            drop_bytecode(&copy)?;
            pair.copy = Inode::at(&copy)?;
        }
    }
    Ok(())
}

/// Python knows a source by its size and its time in whole seconds, which two copies can share.
fn drop_bytecode(source: &Path) -> io::Result<()> {
    let name = source.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let Some(module) = name.strip_suffix(".py") else { return Ok(()) };
    let cache = source.with_file_name("__pycache__");
    if !fs::symlink_metadata(&cache).is_ok_and(|it| it.is_dir()) {
        return Ok(());
    }
    let start = format!("{module}.");
    let files = fs::read_dir(cache)?.flatten();
    files
        .filter(|file| file.file_name().to_string_lossy().starts_with(&start))
        .try_for_each(|file| tree::remove(&file.path()))
}

/// Waits until the disk's clock has passed `time`, so that whatever the command writes gets another.
fn outlast(project: &Project, time: i64) -> io::Result<()> {
    while (tree::now() - time).abs() < COARSEST_TIME && disk_time(&project.slot)? <= time {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
