//! `tar`, and the unpacking that `unzip` shares.

use std::path::Path;
use std::time::{Duration, SystemTime};

use bashkit::{FileType, Metadata};
use chrono::{DateTime, Utc};
use tar::{Archive, Builder, EntryType, Header};

use super::call::{Call, Doing, Outcome, join, lines, matches, unsupported};
use super::compress::{Codec, all};
use super::entries::make_parents;
use super::listing::permissions;
use crate::escape;
use crate::windows::{is_separator, without_root};

pub fn tar(call: &mut Call) -> Outcome {
    if ["c", "t", "x"].iter().filter(|key| call.has(key)).count() != 1 {
        return Err("You must specify one of the options -c, -t and -x".into());
    }
    let first_name = call.typed.iter().position(|word| call.args.operands.contains(word));
    let is_late = call.has("c")
        && first_name.is_some_and(|at| call.typed[at..].iter().any(|word| word == "-C"));
    if call.values("C").len() > 1
        || is_late && call.args.operands.first().map(String::as_str) != call.value("C")
    {
        return Err(unsupported("-C after a name, or more than once,"));
    }
    let (archive, folder) =
        (call.value("f").unwrap_or("-").to_owned(), call.value("C").unwrap_or("").to_owned());
    if !folder.is_empty() {
        call.list(&folder)?;
    }
    let mut names = call.args.operands.clone();
    for list in call.values("T") {
        names.extend(
            lines(&call.read(&list)?, b'\n')
                .into_iter()
                .filter(|it| !it.is_empty())
                .map(escape::encode),
        );
    }
    if !call.has("c") {
        return extract(call, &archive, &folder, &names);
    }
    if names.is_empty() && !call.has("T") {
        return Err("Cowardly refusing to create an empty archive".into());
    }
    let mut builder = Builder::new(Vec::new());
    call.each(&names, &mut |call, name| add(call, &mut builder, &folder, name))?;
    let mut content = builder.into_inner()?;
    content.resize(content.len().next_multiple_of(10240), 0);
    match call.last_of("z j") {
        "z" => content = Codec::Gzip.pack(&content, None)?,
        "j" => content = Codec::Bzip2.pack(&content, None)?,
        _ => {}
    }
    call.write(if archive == "-" { "/dev/stdout" } else { &archive }, &content)
}

fn is_excluded(call: &Call, name: &str) -> bool {
    let name = name.trim_end_matches('/');
    let tails = || [name].into_iter().chain(name.match_indices('/').map(|(at, _)| &name[at + 1..]));
    call.values("exclude").iter().any(|pattern| {
        tails().any(|tail| matches(pattern, tail) || matches(&format!("{pattern}/*"), tail))
    })
}

fn add(call: &mut Call, builder: &mut Builder<Vec<u8>>, folder: &str, name: &str) -> Outcome {
    // So `link/` stores the link.
    let name = Some(name.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(name);
    let path = if name.starts_with('/') { name.into() } else { join(folder, name) };
    if is_excluded(call, name)
        || call.value("f").is_some_and(|it| call.identity(it, true) == call.identity(&path, false))
    {
        return Ok(());
    }
    let found = call.stat(&path, false).doing("Cannot stat", name)?;
    let shown = if found.file_type.is_dir() { join(name, "") } else { name.into() };
    let (kind, content, target) = match found.file_type {
        FileType::Directory => (EntryType::Directory, Vec::new(), String::new()),
        FileType::Symlink => (EntryType::Symlink, Vec::new(), call.link_target(&path)?),
        _ => (EntryType::Regular, call.read(&path)?, String::new()),
    };
    let header = |kind, size: usize, name: &str, target: &str| {
        let mut header = Header::new_gnu();
        // Not `set_path`, which would drop a leading `./`.
        let fields = header.as_old_mut();
        fields.name.iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte);
        fields.linkname.iter_mut().zip(target.bytes()).for_each(|(place, byte)| *place = byte);
        header.set_entry_type(kind);
        header.set_size(size as u64);
        header.set_mode(found.mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(
            found.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs(),
        );
        header.set_cksum();
        header
    };
    let stored = without_root(&shown);
    let stored = stored.rsplit("../").next().unwrap_or_default().trim_start_matches('/');
    for (kind, long) in [(EntryType::GNULongLink, &*target), (EntryType::GNULongName, stored)] {
        if long.len() > 100 {
            builder.append(
                &header(kind, long.len() + 1, "././@LongLink", ""),
                format!("{long}\0").as_bytes(),
            )?;
        }
    }
    builder.append(&header(kind, content.len(), stored, &target), &content[..])?;
    match (call.has("v"), call.value("f")) {
        (true, None | Some("-")) => call.err.extend(format!("{shown}\n").bytes()),
        (true, _) => call.say(&shown),
        _ => {}
    }
    let inside = if found.file_type.is_dir() { call.list(&path)? } else { Vec::new() };
    call.each(&inside, &mut |call, child| add(call, builder, folder, &join(name, child)))
}

fn extract(call: &mut Call, archive: &str, folder: &str, names: &[String]) -> Outcome {
    let mut content = call.read(archive)?;
    match Codec::of(&content) {
        Some(codec) => content = codec.unpack(&content).doing("", archive)?,
        None if content.starts_with(b"\xFD7zXZ") || content.starts_with(b"\x28\xB5\x2F\xFD") => {
            return Err(unsupported("xz or zstd"));
        }
        None if call.has("z") || call.has("j") => {
            return Err(format!("{archive}: not compressed").into());
        }
        None => {}
    }
    let (mut missing, strip) = (names.to_vec(), call.number("strip-components")?.unwrap_or(0));
    for entry in Archive::new(&content[..]).entries()? {
        let mut entry = entry.doing("This does not look like a tar archive:", archive)?;
        let (name, header) = (escape::encode(&entry.path_bytes()), entry.header().clone());
        let is_asked = |asked: &String| Path::new(&name).starts_with(asked);
        missing.retain(|asked| !is_asked(asked));
        if !(names.is_empty() || names.iter().any(is_asked)) || is_excluded(call, &name) {
            continue;
        }
        let target = entry.link_name_bytes().map(|target| escape::encode(&target));
        let (file_type, content) = match header.entry_type() {
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => (FileType::Directory, Vec::new()),
            EntryType::Symlink => (FileType::Symlink, target.clone().unwrap_or_default().into()),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                (FileType::File, all(&mut entry)?)
            }
            _ if call.has("t") => (FileType::File, Vec::new()),
            _ => {
                call.survive(Err(unsupported(&format!("{name}: a hard link or special file"))))?;
                continue;
            }
        };
        if file_type.is_file() && content.len() as u64 != entry.size() {
            return Err("Unexpected EOF in archive".into());
        }
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(header.mtime()?.min(1 << 33));
        let mode = header.mode()? & if call.has("p") || call.has("t") { 0o777 } else { 0o755 };
        if call.has("t") && call.has("v") {
            let named = |name: Option<&[u8]>, id: u64| {
                name.filter(|it| !it.is_empty()).map_or(id.to_string(), escape::encode)
            };
            let owner = format!(
                "{}/{}",
                named(header.username_bytes(), header.uid()?),
                named(header.groupname_bytes(), header.gid()?)
            );
            let (time, width) = (
                DateTime::<Utc>::from(modified).format("%F %R"),
                18usize.saturating_sub(owner.len()),
            );
            let link = target.map_or(String::new(), |target| format!(" -> {target}"));
            call.say(&format!(
                "{} {owner} {:width$} {time} {name}{link}",
                permissions(file_type, mode),
                entry.size()
            ));
        } else if call.has("t") || call.has("v") && !call.has("O") {
            call.say(&name);
        }
        if call.has("x") && call.has("O") {
            call.print(if file_type.is_file() { &content } else { &[] });
        } else if call.has("x")
            && let Some(kept) = name.splitn(strip.saturating_add(1), '/').nth(strip)
        {
            let outcome = unpack(
                call,
                folder,
                kept,
                &Metadata { file_type, mode, modified, ..Metadata::default() },
                &content,
            );
            call.survive(outcome)?;
        }
    }
    missing.iter().for_each(|name| call.fail(&format!("{name}: Not found in archive")));
    Ok(())
}

/// Writes one member of an archive. A link's content is its target.
pub fn unpack(
    call: &mut Call,
    folder: &str,
    name: &str,
    member: &Metadata,
    content: &[u8],
) -> Outcome {
    let target = join(folder, name.trim_matches('/'));
    let path = call.path(&target, false);
    if name.split(is_separator).any(|part| part == "..")
        || !path.starts_with(call.path(folder, true))
    {
        return Err(format!("{name}: Member name leads out of the folder").into());
    }
    if member.file_type.is_dir() {
        return if target.is_empty() || call.is_dir(&target) {
            Ok(())
        } else {
            call.files.mkdir(&path, true).doing("", name)
        };
    }
    call.place(&target)?;
    make_parents(call, &target)?;
    if call
        .stat(&target, false)
        .is_ok_and(|old| !old.file_type.is_file() || member.file_type.is_symlink())
    {
        call.files.remove(&path, false).doing("", name)?;
    }
    if member.file_type.is_symlink() {
        return call.files.symlink(Path::new(&escape::encode(content)), &path).doing("", name);
    }
    call.files.write(&path, content).doing("", name)?;
    call.files.set_mode_and_time(&path, member.mode, member.modified).doing("", name)
}
