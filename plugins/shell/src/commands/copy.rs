//! `cp`, `mv` and `ln`.

use std::collections::HashSet;
use std::path::Path;

use bashkit::Metadata;

use super::call::{Call, Demand, Doing, Input, Outcome, base_name, join, unsupported};
use super::entries::make_parents;
use crate::windows::without_root;

/// Does `step` for each source and the name that it is to get.
fn each_pair(call: &mut Call, step: fn(&mut Call, &str, &str) -> Outcome) -> Outcome {
    let mut sources = call.operands()?;
    let target = match call.value("t") {
        Some(folder) => folder.to_owned(),
        None if sources.len() > 1 => sources.pop().unwrap_or_default(),
        None if call.name == "ln" => ".".into(),
        None => {
            return Err(format!("missing destination file operand after '{}'", sources[0]).into());
        }
    };
    let keeps_link = call.name == "ln" && call.has("n") && call.link_target(&target).is_ok();
    let is_new_name = matches!(&sources[..], [from] if changes_case(call, from, &target));
    let is_folder = call.is_dir(&target) && !call.has("T") && !keeps_link && !is_new_name;
    if !is_folder && (sources.len() > 1 || call.has("t") || call.has("parents")) {
        return Err(format!("target '{target}': Not a directory").into());
    }
    let mut seen = HashSet::new();
    call.each(&sources, &mut |call, from| match (is_folder, call.has("parents")) {
        _ if call.name == "cp" && !seen.insert(call.path(from, false)) && call.exists(from) => {
            let kind = if call.is_dir(from) { "directory" } else { "file" };
            call.warn(&format!("warning: source {kind} '{from}' specified more than once"));
            Ok(())
        }
        (false, _) => step(call, from, &target),
        (true, false) => step(call, from, &join(&target, base_name(from))),
        (true, true) => {
            let to = join(&target, &without_root(from));
            call.stat(from, false).doing("cannot stat", from)?;
            make_parents(call, &to).and_then(|()| step(call, from, &to))
        }
    })
}

/// Whether `mv` is to respell a name, on a disk that takes both spellings for one.
fn changes_case(call: &Call, from: &str, to: &str) -> bool {
    let [old, new] = [from, to].map(base_name);
    call.name == "mv"
        && old != new
        && old.to_lowercase() == new.to_lowercase()
        && call.identity(from, false) == call.identity(to, false)
}

/// Whether `to` may be written. If so, it is backed up as asked, and the note for `-v` is given.
fn clear_way(call: &mut Call, source: &Metadata, from: &str, to: &str) -> Outcome<Option<String>> {
    let is_dir = source.file_type.is_dir();
    let Ok(old) = call.stat(to, false) else {
        if to.ends_with('/') && !is_dir {
            return Err(format!("cannot create regular file '{to}': Not a directory").into());
        }
        return call.place(to).map(|_| Some(String::new()));
    };
    let policy = call.last_of(if call.name == "mv" { "f i n" } else { "i n" });
    if policy == "n" {
        return Ok(None);
    }
    let same =
        |follow, follow_target| call.identity(from, follow) == call.identity(to, follow_target);
    if same(false, false)
        || same(true, false)
        || call.name == "cp" && same(true, true) && !source.file_type.is_symlink()
    {
        return Err(format!("'{from}' and '{to}' are the same file").into());
    }
    if old.file_type.is_dir() != is_dir {
        return Err(
            format!("cannot overwrite '{to}' with '{from}': only one is a directory").into()
        );
    }
    if call.has("u") && !is_dir && old.modified >= source.modified {
        return Ok(None);
    }
    if policy == "i" {
        call.warn(&format!("overwrite '{to}'?"));
        let answers = call.stdin(Demand::All)?;
        let mut lines = answers.splitn(2, |byte| *byte == b'\n');
        let agrees = matches!(lines.next(), Some([b'y' | b'Y', ..]));
        call.input = Input::Here(lines.next().unwrap_or_default().into());
        if !agrees {
            return Ok(None);
        }
    }
    let keeps_each = matches!(call.value("backup"), Some("numbered" | "t"));
    if call.place(to)? && !is_dir && !keeps_each && call.args.operands.iter().any(|it| it == from) {
        return Err(format!("will not overwrite just-created '{to}' with '{from}'").into());
    }
    back_up(call, to).map(Some)
}

fn back_up(call: &Call, name: &str) -> Outcome<String> {
    let numbered = |number: usize| format!("{name}.~{number}~");
    let next = || (1..).map(numbered).find(|it| !call.exists(it)).unwrap_or_default();
    let backup = match call.value("backup").or(call.value("b")).or(call.value("S").map(|_| "")) {
        None | Some("none" | "off") => return Ok(String::new()),
        Some("numbered" | "t") => next(),
        Some("" | "existing" | "nil") if call.exists(&numbered(1)) => next(),
        Some("" | "existing" | "nil" | "simple" | "never") => {
            format!("{name}{}", call.value("S").unwrap_or("~"))
        }
        Some(other) => return Err(format!("invalid backup type '{other}'").into()),
    };
    call.files
        .rename(&call.path(name, false), &call.path(&backup, false))
        .doing("cannot back up", name)?;
    Ok(format!(" (backup: '{backup}')"))
}

pub fn mv(call: &mut Call) -> Outcome {
    each_pair(call, |call, from, to| {
        let source = call.stat(from, false).doing("cannot stat", from)?;
        call.require_no_link(from).doing(&format!("cannot move '{from}' to"), to)?;
        let (old, new) = (call.path(from, false), call.path(to, false));
        let is_inside =
            |folder: &Path| call.files.spelled(folder).starts_with(call.identity(from, false));
        if source.file_type.is_dir() && new.parent().is_some_and(is_inside) {
            return Err(format!("cannot move '{from}' to a subdirectory of itself, '{to}'").into());
        }
        let note = match changes_case(call, from, to) {
            true => Some(String::new()),
            false => clear_way(call, &source, from, to)?,
        };
        let Some(note) = note else { return Ok(()) };
        call.files.rename(&old, &new).doing(&format!("cannot move '{from}' to"), to)?;
        if call.has("v") {
            call.say(&format!("renamed '{from}' -> '{to}'{note}"));
        }
        Ok(())
    })
}

pub fn cp(call: &mut Call) -> Outcome {
    if call.value("preserve").is_some_and(|it| !matches!(it, "" | "all" | "mode,timestamps")) {
        return Err(unsupported("a list after --preserve"));
    }
    each_pair(call, copy)
}

fn copy(call: &mut Call, from: &str, to: &str) -> Outcome {
    let (recurses, preserves) =
        (call.has("r") || call.has("a"), !call.last_of("a p preserve").is_empty());
    let follows = matches!((call.last_of("a d L P"), recurses), ("L", _) | ("", false));
    let source = call.stat(from, follows).doing("cannot stat", from)?;
    let mut note = Some(String::new());
    if source.file_type.is_dir() {
        if !recurses {
            return Err(format!("-r not specified; omitting directory '{from}'").into());
        }
        if call.identity(to, true).starts_with(call.identity(from, true)) {
            return Err(format!("cannot copy a directory, '{from}', into itself, '{to}'").into());
        }
        match call.is_dir(to) {
            true => note = None,
            false => call
                .files
                .mkdir(&call.path(to, false), false)
                .doing("cannot create directory", to)?,
        }
    } else {
        note = clear_way(call, &source, from, to)?;
        if note.is_none() {
            return Ok(());
        }
    }
    if let Some(note) = note.filter(|_| call.has("v")) {
        call.say(&format!("'{from}' -> '{to}'{note}"));
    }
    let is_new = !call.exists(to);
    if source.file_type.is_symlink() {
        if !is_new {
            call.files.remove(&call.path(to, false), false).doing("cannot remove", to)?;
        }
        let target = call.link_target(from)?;
        return call
            .files
            .symlink(Path::new(&target), &call.path(to, false))
            .doing("cannot create symbolic link", to);
    } else if source.file_type.is_dir() {
        call.each(&call.list(from)?, &mut |call, name| {
            copy(call, &join(from, name), &join(to, name))
        })?;
    } else {
        let content = call.read(from)?;
        call.write(to, &content)?;
        if to.starts_with("/dev/") {
            return Ok(());
        }
        let path = call.path(to, true);
        return match (preserves, is_new && !from.starts_with("/dev/")) {
            (true, _) => call.files.set_mode_and_time(&path, source.mode, source.modified),
            (_, true) => call.files.set_mode(&path, source.mode & 0o755),
            _ => Ok(()),
        }
        .doing("setting permissions for", to);
    }
    if preserves {
        call.files
            .set_modified(&call.path(to, true), source.modified)
            .doing("preserving times for", to)?;
    }
    Ok(())
}

pub fn ln(call: &mut Call) -> Outcome {
    if !call.has("s") {
        return Err(unsupported("a hard link (use -s)"));
    }
    each_pair(call, |call, target, link| {
        let path = call.path(link, false);
        if let Ok(old) = call.stat(link, false)
            && !old.file_type.is_dir()
        {
            if old.file_type.is_file() && call.identity(link, false) == call.identity(target, true)
            {
                return Err(format!("'{target}' and '{link}' are the same file").into());
            }
            if back_up(call, link)?.is_empty() && call.has("f") {
                call.files.remove(&path, false).doing("cannot remove", link)?;
            }
        }
        call.files
            .symlink(Path::new(target), &path)
            .doing("failed to create symbolic link", link)?;
        if call.has("v") {
            call.say(&format!("'{link}' -> '{target}'"));
        }
        Ok(())
    })
}
