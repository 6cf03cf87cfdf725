//! A patch in git's format, from an overlay in which changes have been taken back to the disk.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flate2::write::ZlibEncoder;
use sha1::{Digest, Sha1};
use toolyard_text::{HunkOptions, hunks};

use super::name_of;
use super::reverse::{Reversed, bytes_of, digest_of, mode_of};
use super::select::Selection;
use crate::disk::EntryKind;
use crate::errno::Result;
use crate::overlay::{NodeId, Overlay};
use crate::paths::is_at_or_below;
use crate::view::Intent;
use crate::{Transaction, diff, readable_size};

const LARGEST_FILE: u64 = 64 << 20;
/// After this, the patch is still right but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(5);
const LINK_MODE: u32 = 0o120_000;

/// What several changes come to.
#[derive(Default)]
pub struct NetEffect {
    /// It may start with lines of `# `, which say what it leaves out. git passes over those.
    pub patch: String,
    /// Each file's name, and its lines added and removed.
    pub files: Vec<(String, (usize, usize))>,
    pub changes: usize,
}

/// A file or link as git sees it.
#[derive(PartialEq)]
struct Blob {
    mode: u32,
    /// None if it is too large.
    bytes: Option<Vec<u8>>,
}

impl Transaction {
    pub(super) fn compare_with_disk(
        &mut self,
        paths: Vec<PathBuf>,
        selection: &Selection,
        Reversed { overlaps, successors, .. }: &Reversed,
    ) -> Result<NetEffect> {
        let (gatekeeper, start) = (&*self.gatekeeper, &mut self.overlay);
        let end = &mut Overlay::new(gatekeeper.workspace.disk());
        let root = gatekeeper.view.cwd.as_deref().unwrap_or(Path::new("/"));
        let untouched = paths.iter().filter(|path| !selection.touches(path));
        let mut notes: BTreeSet<_> = untouched
            .map(|path| format!("None of these changes touched {}.", name_of(path, Some(root))))
            .collect();
        let (paths, withheld) = (selection.with_other_names(paths), &selection.withheld);
        let is_wanted =
            |path: &Path| paths.is_empty() || paths.iter().any(|it| is_at_or_below(path, it));
        let obstacle = |path: &Path| match path.strip_prefix(root) {
            _ if withheld.contains(path) || gatekeeper.check(path, Intent::Read).is_err() => {
                Some("files that are hidden or out of reach")
            }
            Err(_) => Some("files outside the workspace"),
            Ok(inner) => inner.iter().any(|name| name == ".git").then_some("files in .git"),
        };
        let mut effect = NetEffect::default();
        let (places, origins) = changed_places(start, end, successors)?;
        let options =
            HunkOptions { deadline: Some(Instant::now() + PATIENCE), ..Default::default() };

        // Where the files are now that were moved.
        let mut renamed = BTreeMap::new();
        for (from, to) in &origins {
            let is_shown = [from, to].iter().all(|path| obstacle(path).is_none());
            // git would not see that a renamed link makes way for a folder.
            let is_file = start.find(from)?.is_some_and(|node| start[node].kind == EntryKind::File);
            if is_shown
                && is_file
                && entry_at(end, from)?.is_none()
                && entry_at(start, to)?.is_none()
            {
                renamed.insert(from, to);
            }
        }
        let arrivals: HashSet<_> = renamed.values().copied().collect();
        for path in places.iter().filter(|path| !arrivals.contains(path)) {
            let to = renamed.get(path).copied();
            if !is_wanted(path) && !to.is_some_and(|to| is_wanted(to)) {
                continue;
            }
            // What was moved to a hidden place must not be shown under its old name.
            if let Some(what) = obstacle(path).or(origins.get(path).and_then(|to| obstacle(to))) {
                notes.insert(format!("This leaves out {what}."));
                continue;
            }
            let name = path.strip_prefix(root).unwrap_or(path);
            let mut text = String::new();
            let names = (name, to.map_or(name, |to| to.strip_prefix(root).unwrap_or(to)));
            let (before, after) = (entry_at(start, path)?, entry_at(end, to.unwrap_or(path))?);
            if to.is_some() && before.is_some_and(|node| start[node].origin.is_some()) {
                // It was only moved, and need not be read.
                write_move(&mut text, names);
            } else {
                let old = before.map(|node| blob(start, node)).transpose()?;
                let new = after.map(|node| blob(end, node)).transpose()?;
                let is_large = old.iter().chain(&new).any(|blob| blob.bytes.is_none());
                let is_same = match before.zip(after) {
                    Some((a, b)) if is_large && old == new => {
                        digest_of(start, a)? == digest_of(end, b)?
                    }
                    _ => !is_large && old == new,
                };
                if is_same {
                    if to.is_some() {
                        write_move(&mut text, names);
                    }
                } else if is_large {
                    let (name, most) = (name_of(path, Some(root)), readable_size(LARGEST_FILE));
                    notes.insert(format!("This leaves out {name}, which is larger than {most}."));
                } else {
                    write_file(&mut text, names, (old.as_ref(), new.as_ref()), options)?;
                }
            }
            if !text.is_empty() {
                effect
                    .files
                    .push((name_of(to.unwrap_or(path), Some(root)), diff::count_lines(&text)));
                effect.patch += &text;
            }
        }
        for path in overlaps.keys().filter(|path| is_wanted(path) && obstacle(path).is_none()) {
            let name = name_of(path, Some(root));
            notes.insert(format!("This includes what others have done to {name} since."));
        }
        effect
            .patch
            .insert_str(0, &notes.iter().map(|note| format!("# {note}\n")).collect::<String>());
        Ok(effect)
    }
}

/// Every path at which the two may differ, and for each file that was moved where it is now.
fn changed_places(
    start: &mut Overlay,
    end: &mut Overlay,
    successors: &HashMap<NodeId, PathBuf>,
) -> Result<(BTreeSet<PathBuf>, BTreeMap<PathBuf, PathBuf>)> {
    let (mut places, mut origins) = (BTreeSet::new(), BTreeMap::new());
    let (mut pending, mut seen) = (start.touched().to_vec(), HashSet::new());
    while let Some(node) = pending.pop() {
        let (was, is) = (start.path(node), start[node].origin.as_ref().map(|it| it.path.clone()));
        if was == is || !seen.insert(node) {
            continue;
        }
        if start[node].kind != EntryKind::Folder {
            places.extend(was.iter().chain(&is).cloned());
            if let Some((was, is)) = was.zip(is.or_else(|| successors.get(&node).cloned()))
                && was != is
                && entry_at(end, &is)?.is_some()
            {
                origins.insert(was, is);
            }
        } else if was.is_some() {
            for (name, _) in start.list(node)? {
                pending.extend(start.lookup(node, &name)?);
            }
        }
    }
    Ok((places, origins))
}

/// git knows only files and links, and tells names apart by their case.
fn entry_at(overlay: &mut Overlay, path: &Path) -> Result<Option<NodeId>> {
    let node = overlay.find(path)?.filter(|node| overlay.path(*node).is_some_and(|it| it == path));
    Ok(node.filter(|node| matches!(overlay[*node].kind, EntryKind::File | EntryKind::Link)))
}

fn blob(overlay: &mut Overlay, node: NodeId) -> Result<Blob> {
    if let Some(target) = &overlay[node].target {
        return Ok(Blob {
            mode: LINK_MODE,
            bytes: Some(target.as_os_str().as_encoded_bytes().into()),
        });
    }
    let is_program = mode_of(overlay, node)?.is_some_and(|mode| mode & 0o100 != 0);
    let mode = if is_program { 0o100_755 } else { 0o100_644 };
    Ok(Blob { mode, bytes: bytes_of(overlay, node, LARGEST_FILE)? })
}

fn write_move(out: &mut String, (from, to): (&Path, &Path)) {
    let (a, b) = (quoted("a/", from), quoted("b/", to));
    *out += &format!("diff --git {a} {b}\nsimilarity index 100%\n{}", rename_lines(from, to));
}

fn rename_lines(from: &Path, to: &Path) -> String {
    format!("rename from {}\nrename to {}\n", quoted("", from), quoted("", to))
}

fn write_file(
    out: &mut String,
    (from, to): (&Path, &Path),
    (old, new): (Option<&Blob>, Option<&Blob>),
    options: HunkOptions,
) -> Result<()> {
    let modes = (old.map(|blob| blob.mode), new.map(|blob| blob.mode));
    if matches!(modes, (Some(old), Some(new)) if (old == LINK_MODE) != (new == LINK_MODE)) {
        write_file(out, (from, from), (old, None), options)?;
        return write_file(out, (to, to), (None, new), options);
    }
    let (a, b) = (quoted("a/", from), quoted("b/", to));
    *out += &format!("diff --git {a} {b}\n");
    *out += &match modes {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    if from != to {
        *out += &rename_lines(from, to);
    }
    let [old, new] = [old, new].map(|blob| blob.and_then(|blob| blob.bytes.as_deref()));
    let [before, after] = [old, new].map(Option::unwrap_or_default);
    let [texts_before, texts_after] =
        [before, after].map(|bytes| str::from_utf8(bytes).ok().filter(|_| !diff::is_binary(bytes)));
    match texts_before.zip(texts_after) {
        _ if before == after => {}
        Some((before, after)) => {
            // A tab tells git where a name with spaces ends.
            let label = |side: Option<&[u8]>, name: &str| match side {
                Some(_) if name.contains(' ') => format!("{name}\t"),
                Some(_) => name.to_owned(),
                None => "/dev/null".to_owned(),
            };
            *out += &format!("--- {}\n+++ {}\n", label(old, &a), label(new, &b));
            *out += &hunks(before, after, options);
        }
        None => {
            *out += &format!("index {}..{}\nGIT binary patch\n", object_id(old), object_id(new));
            // The second is for `git apply --reverse`.
            write_literal(out, after)?;
            write_literal(out, before)?;
        }
    }
    Ok(())
}

fn object_id(bytes: Option<&[u8]>) -> String {
    let Some(bytes) = bytes else { return "0".repeat(40) };
    let hash = Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes);
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Deflated, then in base 85. Each line starts with a letter that says how many bytes it has.
fn write_literal(out: &mut String, bytes: &[u8]) -> std::io::Result<()> {
    const DIGITS: &[u8; 85] =
        b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes)?;
    *out += &format!("literal {}\n", bytes.len());
    for line in encoder.finish()?.chunks(52) {
        out.push(DIGITS[9 + line.len()].into());
        for group in line.chunks(4) {
            let word = u32::from_be_bytes(std::array::from_fn(|at| *group.get(at).unwrap_or(&0)));
            let digit = |place| char::from(DIGITS[(word / 85_u32.pow(place) % 85) as usize]);
            out.extend((0..5).rev().map(digit));
        }
        out.push('\n');
    }
    out.push('\n');
    Ok(())
}

/// A relative path as git writes it, in C's quotes if it has to be.
fn quoted(prefix: &str, path: &Path) -> String {
    let names: Vec<_> = path.iter().map(|name| name.as_encoded_bytes()).collect();
    let bytes = [prefix.as_bytes(), &names.join(&b'/')].concat();
    let is_odd = |c: char| c.is_control() || matches!(c, '"' | '\\');
    if let Some(plain) = str::from_utf8(&bytes).ok().filter(|text| !text.contains(is_odd)) {
        return plain.to_owned();
    }
    let escape = |byte: &u8| match char::from(*byte) {
        c if c.is_ascii() && !is_odd(c) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}
