//! Commands that make, remove or mark files and folders.

use std::io::ErrorKind;

use super::call::{Call, Doing, Outcome, base_name, join};
use crate::windows::is_separator;

pub fn rm(call: &mut Call) -> Outcome {
    let names = if call.has("f") { call.args.operands.clone() } else { call.operands()? };
    call.each(&names, &mut |call, name| match base_name(name) {
        "." | ".." | "/" => Err(format!("refusing to remove '{name}'").into()),
        _ => remove(call, name),
    })
}

fn remove(call: &mut Call, name: &str) -> Outcome {
    let is_dir = match call.stat(name, false) {
        Err(error)
            if call.has("f")
                && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            return Ok(());
        }
        found => found.doing("cannot remove", name)?.file_type.is_dir(),
    };
    if is_dir && call.has("r") {
        let inside: Vec<_> = call.list(name)?.iter().map(|child| join(name, child)).collect();
        call.each(&inside, &mut remove)?;
    } else if is_dir && !call.has("d") {
        return Err(format!("cannot remove '{name}': Is a directory").into());
    }
    match call.require_no_link(name) {
        Err(_) if call.has("f") => return Ok(()),
        checked => checked.doing("cannot remove", name)?,
    }
    call.files.remove(&call.path(name, false), false).doing("cannot remove", name)?;
    if call.has("v") {
        call.say(&format!("removed {}'{name}'", if is_dir { "directory " } else { "" }));
    }
    Ok(())
}

pub fn rmdir(call: &mut Call) -> Outcome {
    call.each(&call.operands()?, &mut |call, mut name| loop {
        if call.has("v") {
            call.say(&format!("rmdir: removing directory, '{name}'"));
        }
        if !call.stat(name, false).doing("failed to remove", name)?.file_type.is_dir() {
            return Err(format!("failed to remove '{name}': Not a directory").into());
        }
        if call.has("ignore-fail-on-non-empty") && !call.list(name)?.is_empty() {
            return Ok(());
        }
        call.require_no_link(name).doing("failed to remove", name)?;
        call.files.remove(&call.path(name, false), false).doing("failed to remove", name)?;
        match name.trim_end_matches(is_separator).rsplit_once(is_separator) {
            Some((parent, _)) if call.has("p") && !parent.is_empty() => name = parent,
            _ => return Ok(()),
        }
    })
}

pub fn mkdir(call: &mut Call) -> Outcome {
    call.each(&call.operands()?, &mut |call, name| {
        let mut missing = vec![name];
        while call.has("p")
            && let Some(&last) = missing.last()
            && !call.exists(last)
            && let Some((parent, _)) = last.trim_end_matches(is_separator).rsplit_once(is_separator)
            && !parent.is_empty()
        {
            missing.push(parent);
        }
        for folder in missing.into_iter().rev() {
            if call.has("p") && call.is_dir(folder) {
                continue;
            }
            let path = call.path(folder, false);
            call.files.mkdir(&path, false).doing("cannot create directory", folder)?;
            if let Some(mode) = call.value("m").filter(|_| folder == name) {
                call.files.set_mode(&path, changed_mode(0o777, true, mode)?).doing("", name)?;
            }
            if call.has("v") {
                call.say(&format!("mkdir: created directory '{folder}'"));
            }
        }
        Ok(())
    })
}

/// Makes the folders on the way to a name.
pub fn make_parents(call: &Call, name: &str) -> Outcome {
    let path = call.path(name, false);
    match path.parent().filter(|parent| call.files.stat(parent).is_err()) {
        Some(parent) => call.files.mkdir(parent, true).doing("cannot create the folder of", name),
        None => Ok(()),
    }
}

pub fn chmod(call: &mut Call) -> Outcome {
    fn change(call: &mut Call, name: &str, mode: &str) -> Outcome {
        let found = call.stat(name, true).doing("cannot access", name)?;
        let wanted = changed_mode(found.mode, found.file_type.is_dir(), mode)?;
        let outcome = call.files.set_mode(&call.path(name, true), wanted);
        call.survive(outcome.doing("changing permissions of", name))?;
        if found.file_type.is_dir() && call.has("R") {
            let mut inside: Vec<_> =
                call.list(name)?.iter().map(|child| join(name, child)).collect();
            inside.retain(|child| call.link_target(child).is_err());
            call.each(&inside, &mut |call, child| change(call, child, mode))?;
        }
        Ok(())
    }
    match call.operands()?.split_first() {
        Some((mode, names @ [_, ..])) => {
            call.each(names, &mut |call, name| change(call, name, mode))
        }
        _ => Err("missing operand".into()),
    }
}

/// Applies a mode such as `644` or `u+x,go-w`. The umask is 022.
fn changed_mode(mut mode: u32, is_dir: bool, change: &str) -> Outcome<u32> {
    if let Ok(exact @ ..=0o7777) = u32::from_str_radix(change, 8)
        && !change.starts_with('+')
    {
        return Ok(exact);
    }
    let invalid = || format!("invalid mode: '{change}'");
    for clause in change.split(',') {
        let (who, mut rest) = clause.split_at(clause.find(['+', '-', '=']).ok_or_else(invalid)?);
        let mut mask = if who.is_empty() { 0o7755 } else { 0 };
        for letter in who.chars() {
            mask |= [0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(letter).ok_or_else(invalid)?];
        }
        while !rest.is_empty() {
            let end = rest[1..].find(['+', '-', '=']).map_or(rest.len(), |at| at + 1);
            let if_runnable = if is_dir || mode & 0o111 != 0 { 0o111 } else { 0 };
            let like = |shift: u32| (mode >> shift & 7) * 0o111;
            let meanings =
                [0o444, 0o222, 0o111, if_runnable, 0o6000, 0o1000, like(6), like(3), like(0)];
            let mut bits = 0;
            for letter in rest[1..end].chars() {
                bits |= mask & meanings["rwxXstugo".find(letter).ok_or_else(invalid)?];
            }
            mode = match &rest[..1] {
                "+" => mode | bits,
                "-" => mode & !bits,
                _ if who.is_empty() => bits,
                _ => mode & !mask | bits,
            };
            rest = &rest[end..];
        }
    }
    Ok(mode)
}
