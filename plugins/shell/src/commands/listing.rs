//! `ls` and `du`. WASI knows neither owners nor blocks: the owner is `user`, and a block is 4 KiB.

use std::time::{Duration, SystemTime};

use bashkit::{FileType, Metadata};
use chrono::{DateTime, Utc};

use super::call::{Call, Doing, Outcome, base_name, join, matches, unsupported};
use super::sort::{by_version, ordered};

const HALF_A_YEAR: Duration = Duration::from_secs(15_778_476);

struct Entry {
    name: String,
    path: String,
    found: Metadata,
}

pub fn ls(call: &mut Call) -> Outcome {
    if call.value("color").is_some_and(|when| !matches!(when, "never" | "auto")) {
        return Err(unsupported("colour"));
    }
    let (names, mut given) = (call.operands_or("."), Vec::new());
    let follows = call.last_of("d F l").is_empty();
    call.each(&names, &mut |call, name| {
        let found = call.stat(name, follows && call.is_dir(name)).doing("cannot access", name)?;
        given.push(Entry { name: name.into(), path: name.into(), found });
        Ok(())
    })?;
    let (folders, files): (Vec<_>, Vec<_>) = sorted(call, &given)
        .into_iter()
        .partition(|it| it.found.file_type.is_dir() && !call.has("d"));
    show(call, &files);
    let folders: Vec<_> = folders.iter().map(|folder| folder.path.clone()).collect();
    call.each(&folders, &mut |call, folder| list(call, folder, names.len() > 1 || call.has("R")))
}

fn list(call: &mut Call, folder: &str, has_title: bool) -> Outcome {
    let mut names = call.list(folder)?;
    match call.last_of("a A") {
        "a" => names.extend([".".into(), "..".into()]),
        "" => names.retain(|name| !name.starts_with('.')),
        _ => {}
    }
    let is_top = call.path(folder, true) == call.files.workspace;
    let describe = |name: String| {
        // What lies above the workspace cannot be looked at.
        let path = join(folder, if name == ".." && is_top { "." } else { &name });
        Entry { found: call.stat(&path, false).unwrap_or_default(), name, path }
    };
    let entries: Vec<_> = names.into_iter().map(describe).collect();
    let entries = sorted(call, &entries);
    if has_title {
        call.say(&format!("{}{folder}:", if call.out.is_empty() { "" } else { "\n" }));
    }
    if call.has("l") {
        let total = entries.iter().map(|entry| on_disk(&entry.found)).sum();
        call.say(&format!(
            "total {}",
            if call.has("h") { human(total) } else { (total / 1024).to_string() }
        ));
    }
    show(call, &entries);
    let inner = entries.iter().filter(|it| {
        call.has("R") && it.found.file_type.is_dir() && !matches!(&*it.name, "." | "..")
    });
    call.each(&inner.map(|it| it.path.clone()).collect::<Vec<_>>(), &mut |call, folder| {
        list(call, folder, true)
    })
}

fn sorted<'a>(call: &Call, entries: &'a [Entry]) -> Vec<&'a Entry> {
    let (key, reverses, groups) =
        (call.last_of("S t v"), call.has("r"), call.has("group-directories-first"));
    let indexes = ordered(entries.len(), &|a, b| {
        let (a, b) = (&entries[a], &entries[b]);
        let order = match key {
            "S" => b.found.size.cmp(&a.found.size),
            "t" => b.found.modified.cmp(&a.found.modified),
            "v" => by_version(a.name.as_bytes(), b.name.as_bytes()),
            _ => std::cmp::Ordering::Equal,
        }
        .then(a.name.cmp(&b.name));
        let is_first = |entry: &Entry| groups && entry.found.file_type.is_dir();
        is_first(b).cmp(&is_first(a)).then(if reverses { order.reverse() } else { order })
    });
    indexes.into_iter().map(|at| &entries[at]).collect()
}

fn show(call: &mut Call, entries: &[&Entry]) {
    let (is_long, marks) = (call.has("l"), call.last_of("F p"));
    let marked = |entry: &Entry| {
        entry.name.clone()
            + match (marks, entry.found.file_type) {
                ("F" | "p", FileType::Directory) => "/",
                ("F", FileType::Symlink) if !is_long => "@",
                ("F", FileType::File) if entry.found.mode & 0o111 != 0 => "*",
                _ => "",
            }
    };
    if !is_long {
        let names: Vec<_> = entries.iter().map(|entry| marked(entry)).collect();
        let most = if call.last_of("1 C") == "C" { 40 } else { 1 };
        let widest =
            |column: &[String]| column.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let fits =
            |rows: &usize| names.chunks(*rows).map(|column| widest(column) + 2).sum::<usize>() < 82;
        let rows = (1..=most)
            .rev()
            .map(|columns| names.len().div_ceil(columns).max(1))
            .find(fits)
            .unwrap_or(names.len());
        let widths: Vec<_> = names.chunks(rows).map(widest).collect();
        for row in 0..rows.min(names.len()) {
            let cells = names[row..].iter().step_by(rows).zip(&widths);
            let line: String = cells.map(|(name, width)| format!("{name:0$}", width + 2)).collect();
            call.say(if most == 1 { &names[row] } else { line.trim_end() });
        }
        return;
    }
    let size = |entry: &&Entry| {
        if call.has("h") { human(entry.found.size) } else { entry.found.size.to_string() }
    };
    let sizes: Vec<_> = entries.iter().map(size).collect();
    let width = sizes.iter().map(String::len).max().unwrap_or(0);
    for (entry, size) in entries.iter().zip(sizes) {
        let Metadata { file_type, mode, modified, .. } = entry.found;
        let is_recent =
            SystemTime::now().duration_since(modified).is_ok_and(|age| age < HALF_A_YEAR);
        let time = DateTime::<Utc>::from(modified).format(if is_recent {
            "%b %e %H:%M"
        } else {
            "%b %e  %Y"
        });
        let target =
            call.link_target(&entry.path).map_or(String::new(), |target| format!(" -> {target}"));
        call.say(&format!(
            "{} 1 user user {size:>width$} {time} {}{target}",
            permissions(file_type, mode),
            marked(entry)
        ));
    }
}

/// As in `-rwxr-xr-x`.
pub fn permissions(kind: FileType, mode: u32) -> String {
    let (kind, mode) = match kind {
        FileType::File => ('-', mode),
        FileType::Directory => ('d', mode),
        FileType::Symlink => ('l', 0o777),
        FileType::Fifo => ('p', mode),
    };
    let bits = "rwxrwxrwx"
        .char_indices()
        .map(|(at, letter)| if mode & 0o400 >> at != 0 { letter } else { '-' });
    [kind].into_iter().chain(bits).collect()
}

fn on_disk(found: &Metadata) -> u64 {
    match found.file_type {
        FileType::Directory => 4096,
        FileType::File => found.size.next_multiple_of(4096),
        _ => 0,
    }
}

fn human(size: u64) -> String {
    let Some(power) = (1..5).find(|power| size >= 1024 && size.div_ceil(1 << (10 * power)) < 1024)
    else {
        return size.to_string();
    };
    let (unit, letter) = (1u64 << (10 * power), &" KMGT"[power..=power]);
    match (size * 10).div_ceil(unit) {
        tenths @ ..100 => format!("{}.{}{letter}", tenths / 10, tenths % 10),
        _ => format!("{}{letter}", size.div_ceil(unit)),
    }
}

pub fn du(call: &mut Call) -> Outcome {
    fn report(call: &mut Call, size: u64, name: &str) -> Outcome {
        let shown = match call.last_of("b B h k m") {
            "h" => human(size),
            "b" => size.to_string(),
            "B" => size.div_ceil(call.number("B")?.unwrap_or(1).max(1) as u64).to_string(),
            "m" => size.div_ceil(1 << 20).to_string(),
            _ => size.div_ceil(1024).to_string(),
        };
        call.say(&format!("{shown}\t{name}"));
        Ok(())
    }
    fn measure(call: &mut Call, name: &str, depth: usize, sum: &mut u64) -> Outcome {
        if call.values("exclude").iter().any(|it| matches(it, base_name(name)) || matches(it, name))
        {
            return Ok(());
        }
        let found = call.stat(name, false).doing("cannot access", name)?;
        let mut size =
            if call.has("b") || call.has("apparent-size") { found.size } else { on_disk(&found) };
        if found.file_type.is_dir() {
            call.each(&call.list(name)?, &mut |call, child| {
                measure(call, &join(name, child), depth + 1, &mut size)
            })?;
        }
        *sum += size;
        let deepest = if call.has("s") { 0 } else { call.number("d")?.unwrap_or(usize::MAX) };
        let is_shown =
            depth == 0 || depth <= deepest && (found.file_type.is_dir() || call.has("a"));
        if is_shown { report(call, size, name) } else { Ok(()) }
    }
    let mut total = 0;
    call.each(&call.operands_or("."), &mut |call, name| measure(call, name, 0, &mut total))?;
    if call.has("c") { report(call, total, "total") } else { Ok(()) }
}
