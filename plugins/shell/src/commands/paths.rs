//! Commands that take a path apart, or say what is there.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bashkit::FileType;
use chrono::{DateTime, Utc};

use super::call::{Call, Doing, Outcome, base_name, join, matches, unsupported};
use super::listing::permissions;
use crate::disk::View;
use crate::escape;
use crate::windows::{is_separator, own_form};

fn print(call: &mut Call, name: &str) -> Outcome {
    call.record(&escape::decode(name.as_bytes()), call.line_end());
    Ok(())
}

pub fn basename(call: &mut Call) -> Outcome {
    let (mut names, mut ending) =
        (call.operands()?, call.value("s").unwrap_or_default().to_owned());
    if call.last_of("a s").is_empty() {
        call.at_most(2)?;
        ending = names.split_off(1).concat();
    }
    call.each(&names, &mut |call, name| {
        let base = base_name(name);
        print(call, base.strip_suffix(&ending).filter(|it| !it.is_empty()).unwrap_or(base))
    })
}

pub fn dirname(call: &mut Call) -> Outcome {
    call.each(&call.operands()?, &mut |call, name| match name
        .trim_end_matches(is_separator)
        .rsplit_once(is_separator)
        .map_or("", |it| it.0.trim_end_matches(is_separator))
    {
        "" => print(call, if name.starts_with('/') { "/" } else { "." }),
        parent => print(call, parent),
    })
}

/// The path without links. `-e` wants all of it to exist, `-m` none, and otherwise its folder must.
fn canonical(call: &Call, name: &str) -> Outcome<PathBuf> {
    let path = if call.has("s") {
        bashkit::normalize_path(&own_form(&call.cwd.join(name)))
    } else {
        call.path(name, true)
    };
    let needed = match call.last_of("e m") {
        "e" => Some(&*path),
        "" => path.parent().filter(|parent| !call.files.workspace.starts_with(parent)),
        _ => None,
    };
    needed.map(|needed| call.files.stat(needed)).transpose().doing("", name)?;
    Ok(path)
}

pub fn realpath(call: &mut Call) -> Outcome {
    let base = call.value("relative-to").map(|base| canonical(call, base)).transpose()?;
    call.each(&call.operands()?, &mut |call, name| {
        let mut path = canonical(call, name)?;
        if let Some(base) = &base {
            let shared = base.iter().zip(&path).take_while(|(a, b)| a == b).count();
            let up = base.iter().skip(shared).map(|_| Path::new(".."));
            path = up.chain(path.iter().skip(shared).map(Path::new)).collect();
        }
        print(call, path.to_str().filter(|it| !it.is_empty()).unwrap_or("."))
    })
}

pub fn readlink(call: &mut Call) -> Outcome {
    let names = call.operands()?;
    call.each(&names, &mut |call, name| {
        let found = match call.last_of("e f m") {
            "" => call.link_target(name),
            _ => canonical(call, name).map(|path| path.to_string_lossy().into()),
        };
        match found {
            Ok(target) if call.has("n") && names.len() == 1 => call.print(target.as_bytes()),
            Ok(target) => print(call, &target)?,
            Err(_) => call.status = 1,
        }
        Ok(())
    })
}

pub fn stat(call: &mut Call) -> Outcome {
    let format = match (call.last_of("c printf"), call.value("c"), call.value("printf")) {
        ("c", Some(format), _) => format!("{format}\n"),
        (_, _, Some(format)) => {
            format.replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\0")
        }
        _ => "  File: %n\n  Size: %s\t%F\nAccess: (%04a/%A)\nModify: %y\n".into(),
    };
    call.each(&call.operands()?, &mut |call, name| {
        let found = call.stat(name, call.has("L")).doing("cannot statx", name)?;
        let (kind, bits) = match found.file_type {
            FileType::File if found.size == 0 => ("regular empty file", 0x8000),
            FileType::File => ("regular file", 0x8000),
            FileType::Directory => ("directory", 0x4000),
            FileType::Symlink => ("symbolic link", 0xA1FF),
            FileType::Fifo => ("fifo", 0x1000),
        };
        let (mut text, mut rest) = (String::new(), format.as_str());
        while let Some((before, after)) = rest.split_once('%') {
            let at =
                after.find(|c: char| !c.is_ascii_digit() && c != '-').ok_or("invalid directive")?;
            let (width, letter) = (&after[..at], after[at..].chars().next().unwrap_or_default());
            let value = match letter {
                '%' => "%".into(),
                'a' => format!("{:o}", (found.mode | bits) & 0o7777),
                'A' => permissions(found.file_type, found.mode),
                'f' => format!("{:x}", found.mode | bits),
                'F' => kind.into(),
                'h' if found.file_type.is_dir() => {
                    let is_folder = |it: &String| {
                        call.stat(&join(name, it), false).is_ok_and(|it| it.file_type.is_dir())
                    };
                    (2 + call.list(name)?.into_iter().filter(is_folder).count()).to_string()
                }
                'h' => "1".into(),
                'n' => name.into(),
                'N' if found.file_type.is_symlink() => {
                    format!("'{name}' -> '{}'", call.link_target(name)?)
                }
                'N' => format!("'{name}'"),
                's' => found.size.to_string(),
                'y' => DateTime::<Utc>::from(found.modified).format("%F %T%.9f +0000").to_string(),
                'Y' => found
                    .modified
                    .duration_since(SystemTime::UNIX_EPOCH)
                    .unwrap_or_default()
                    .as_secs()
                    .to_string(),
                _ => return Err(unsupported(&format!("%{letter}"))),
            };
            let size = width.trim_start_matches('-').parse::<u8>().unwrap_or(0).into();
            text += before;
            text += &match width.as_bytes() {
                [b'-', ..] => format!("{value:size$}"),
                [b'0', ..] => format!("{value:0>size$}"),
                _ => format!("{value:>size$}"),
            };
            rest = &after[at + 1..];
        }
        call.print(&escape::decode((text + rest).as_bytes()));
        Ok(())
    })
}

pub fn tree(call: &mut Call) -> Outcome {
    /// Adds to `counts` the files and the folders that it shows.
    fn branch(
        call: &mut Call,
        folder: &str,
        indent: &str,
        levels: usize,
        counts: &mut [usize; 2],
    ) -> Outcome {
        let mut names = call.list(folder)?;
        let patterns = call.values("I").join("|");
        names.retain(|name| {
            (call.has("a") || !name.starts_with('.'))
                && (!call.has("d") || call.is_dir(&join(folder, name)))
                && !patterns.split('|').any(|pattern| matches(pattern, name))
        });
        call.each(&names, &mut |call, name| {
            let (path, is_last) =
                (join(folder, name), names.last().is_some_and(|last| last == name));
            let link =
                call.link_target(&path).map_or(String::new(), |target| format!(" -> {target}"));
            let (is_dir, shown) = (call.is_dir(&path), if call.has("f") { &path } else { name });
            call.say(&format!("{indent}{}── {shown}{link}", if is_last { '└' } else { '├' }));
            counts[usize::from(is_dir)] += 1;
            if !is_dir || !link.is_empty() || levels <= 1 {
                return Ok(());
            }
            branch(
                call,
                &path,
                &format!("{indent}{} ", if is_last { "   " } else { "│\u{a0}\u{a0}" }),
                levels - 1,
                counts,
            )
        })
    }
    let (levels, mut counts) = (call.number("L")?.unwrap_or(usize::MAX), [0, 0]);
    call.each(&call.operands_or("."), &mut |call, folder| {
        call.say(folder);
        let before = counts;
        branch(call, folder, "", levels, &mut counts)?;
        counts[1] += usize::from(counts != before);
        Ok(())
    })?;
    if !call.has("noreport") {
        let [files, folders] = counts;
        let files = if call.has("d") {
            String::new()
        } else {
            format!(", {files} file{}", if files == 1 { "" } else { "s" })
        };
        call.say(&format!("\n{folders} director{}{files}", if folders == 1 { "y" } else { "ies" }));
    }
    Ok(())
}

/// Names a text's encoding and line ends. bashkit's command knows a few other kinds.
pub fn file(call: &mut Call) -> Outcome {
    let names = call.operands()?;
    let width = names.iter().map(|name| name.chars().count() + 2).max().unwrap_or(0);
    call.args.operands.clear();
    for name in &names {
        let content = if call.link_target(name).is_ok() {
            Vec::new()
        } else {
            call.read(name).unwrap_or_default()
        };
        let is_control = |byte: &u8| byte.is_ascii_control() && !matches!(byte, 7..=13 | 27);
        if content.is_empty()
            || content.iter().any(is_control)
            || content.starts_with(b"#!")
            || content.starts_with(b"%PDF")
        {
            call.args.operands.push(name.clone());
            continue;
        }
        let kind = match str::from_utf8(&content) {
            Ok(text) if text.is_ascii() => "ASCII text",
            Ok(text) if text.starts_with('\u{FEFF}') => "Unicode text, UTF-8 (with BOM) text",
            Ok(_) => "Unicode text, UTF-8 text",
            Err(_) if content.iter().any(|byte| matches!(byte, 128..160)) => {
                "Non-ISO extended-ASCII text"
            }
            Err(_) => "ISO-8859 text",
        };
        let feeds = content.iter().filter(|byte| **byte == b'\n').count();
        let ends = match content.windows(2).filter(|pair| pair == b"\r\n").count() {
            0 if feeds == 0 => ", with no line terminators",
            0 => "",
            pairs if pairs == feeds => ", with CRLF line terminators",
            _ => ", with CRLF, LF line terminators",
        };
        call.say(&format!("{:width$}{kind}{ends}", format!("{name}:")));
    }
    if call.args.operands.is_empty() { Ok(()) } else { call.hand_over(View::Bytes) }
}

/// A command that is in no folder of `PATH` is shown by its name.
pub fn which(call: &mut Call) -> Outcome {
    call.each(&call.operands()?, &mut |call, name| {
        let folders = call.env.get("PATH").filter(|_| !name.contains('/')).map_or("", |it| it);
        let is_program = |path: &String| {
            call.stat(path, true).is_ok_and(|it| it.file_type.is_file() && it.mode & 0o111 != 0)
        };
        let mut found: Vec<_> =
            folders.split(':').map(|it| join(it, name)).filter(is_program).collect();
        if found.is_empty() && call.files.allowlist.allows(name) {
            found.push(name.into());
        }
        call.status |= i32::from(found.is_empty());
        found.iter().take(if call.has("a") { usize::MAX } else { 1 }).for_each(|it| call.say(it));
        Ok(())
    })
}
