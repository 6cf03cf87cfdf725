//! `zip` and `unzip`.

use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Write};
use std::time::SystemTime;

use bashkit::{FileType, Metadata};
use chrono::{DateTime, Datelike, NaiveDate, Timelike, Utc};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::call::{Call, Outcome, Stop, base_name, join, matches, unsupported};
use super::compress::{all, level};
use super::tar::unpack;
use crate::windows::without_root;

impl From<ZipError> for Stop {
    fn from(error: ZipError) -> Self {
        Self::Failed(error.to_string())
    }
}

/// The files to be stored.
#[derive(Default)]
struct Members {
    /// Each one's name in the archive, and what it is.
    in_order: Vec<(String, Metadata)>,
    paths: HashMap<String, String>,
}

fn gather(call: &mut Call, path: &str, archive: &str, members: &mut Members) -> Outcome {
    let Ok(found) = call.stat(path, true) else {
        call.say(&format!("\tzip warning: name not matched: {path}"));
        return Ok(());
    };
    let is_dir = found.file_type.is_dir();
    let name = without_root(&if is_dir { join(path, "") } else { path.into() });
    let name = if call.has("j") {
        base_name(&name)
    } else {
        name.trim_start_matches("./").trim_start_matches('/')
    };
    let is_in = |key| {
        call.values(key).iter().any(|pattern| matches(pattern.trim_start_matches("./"), name))
    };
    let is_left_out = name.is_empty()
        || is_dir && (call.has("j") || call.has("D"))
        || is_in("x")
        || call.has("i") && !is_in("i");
    if !is_left_out && call.identity(path, true) != call.identity(archive, true) {
        match members.paths.get(name) {
            Some(other) if call.has("j") && other != path => {
                return Err("cannot repeat names in zip file".into());
            }
            Some(_) => {}
            None => {
                members.in_order.push((name.into(), found));
                members.paths.insert(name.into(), path.into());
            }
        }
    }
    if is_dir && call.has("r") {
        call.list(path)?
            .iter()
            .try_for_each(|child| gather(call, &join(path, child), archive, members))?;
    }
    Ok(())
}

pub fn zip(call: &mut Call) -> Outcome {
    let mut names = call.operands()?;
    let mut archive = names.remove(0);
    if archive == "-" || names.iter().any(|name| name == "-") {
        return Err(unsupported("'-' for a stream"));
    }
    if !base_name(&archive).contains('.') {
        archive.push_str(".zip");
    }
    let mut members = Members::default();
    names.iter().try_for_each(|name| gather(call, name, &archive, &mut members))?;
    if members.paths.is_empty() {
        return Err(format!("Nothing to do! ({archive})").into());
    }
    let (mut writer, mut replaced) = (ZipWriter::new(Cursor::new(Vec::new())), HashSet::new());
    if call.exists(&archive) {
        let mut old = ZipArchive::new(Cursor::new(call.read(&archive)?))?;
        for index in 0..old.len() {
            let file = old.by_index_raw(index)?;
            match members.paths.contains_key(file.name()) {
                true => _ = replaced.insert(file.name().to_owned()),
                false => writer.raw_copy_file(file)?,
            }
        }
    }
    for (name, found) in members.in_order {
        let time = DateTime::<Utc>::from(found.modified);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()]
                .map(|it| it as u8);
        let time =
            zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second);
        let options = SimpleFileOptions::default()
            .unix_permissions(found.mode)
            .last_modified_time(time.unwrap_or_default());
        if found.file_type.is_dir() {
            writer.add_directory(name.as_str(), options)?;
        } else {
            let options = match level(call) {
                Some(0) => options.compression_method(CompressionMethod::Stored),
                level => options
                    .compression_method(CompressionMethod::Deflated)
                    .compression_level(level.map(i64::from)),
            };
            writer.start_file(name.as_str(), options)?;
            writer.write_all(&call.read(&members.paths[&name])?)?;
        }
        if !call.has("q") {
            call.say(&format!(
                "{}: {name}",
                if replaced.contains(&name) { "updating" } else { "  adding" }
            ));
        }
    }
    call.write(&archive, &writer.finish()?.into_inner())
}

pub fn unzip(call: &mut Call) -> Outcome {
    let mut patterns = call.operands()?;
    let mut name = patterns.remove(0);
    if !call.exists(&name) && call.exists(&format!("{name}.zip")) {
        name.push_str(".zip");
    }
    let mut archive = ZipArchive::new(Cursor::new(call.read(&name)?))?;
    let (is_quiet, folder) =
        (call.has("q") || call.has("p"), call.value("d").unwrap_or_default().to_owned());
    let has_frame = call.has("l") && call.values("q").len() < 2;
    if !is_quiet {
        call.say(&format!("Archive:  {name}"));
    }
    if has_frame {
        call.say("  Length      Date    Time    Name\n---------  ---------- -----   ----");
    }
    let (mut missing, mut count, mut total) = (patterns.clone(), 0, 0);
    for index in 0..archive.len() {
        let mut file = archive.by_index(index)?;
        let member = file.name().to_owned();
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &member));
        missing.retain(|pattern| !matches(pattern, &member));
        if !(patterns.is_empty() || is_in(&patterns)) || is_in(&call.values("x")) {
            continue;
        }
        let time = file
            .last_modified()
            .and_then(|it| {
                let day =
                    NaiveDate::from_ymd_opt(it.year().into(), it.month().into(), it.day().into())?;
                Some(
                    day.and_hms_opt(it.hour().into(), it.minute().into(), it.second().into())?
                        .and_utc(),
                )
            })
            .unwrap_or_default();
        (count, total) = (count + 1, total + file.size());
        let shown = join(&folder, if call.has("j") { base_name(&member) } else { &member });
        if call.has("l") {
            call.say(&format!("{:9}  {}   {member}", file.size(), time.format("%F %R")));
            continue;
        }
        let content = all(&mut file)?;
        let (file_type, verb) = match file.compression() {
            _ if file.is_dir() => (FileType::Directory, "creating"),
            _ if file.is_symlink() => (FileType::Symlink, "linking"),
            CompressionMethod::Stored => (FileType::File, "extracting"),
            _ => (FileType::File, "inflating"),
        };
        if call.has("p") {
            call.print(&content);
        } else if call.has("t") {
            if !is_quiet {
                call.say(&format!("    testing: {member:22}   OK"));
            }
        } else if file.is_dir() && (call.has("j") || call.exists(&shown))
            || call.exists(&shown) && call.has("n")
        {
            continue;
        } else if call.exists(&shown) && !call.has("o") {
            call.warn(&format!("{shown} exists and is kept: -o overwrites"));
            call.status = 1;
        } else {
            let mode = file.unix_mode().map_or(0o644, |mode| mode & 0o755 | 0o400);
            let found = Metadata {
                file_type,
                mode,
                modified: SystemTime::from(time),
                ..Metadata::default()
            };
            let outcome = unpack(
                call,
                &folder,
                if call.has("j") { base_name(&member) } else { &member },
                &found,
                &content,
            );
            call.survive(outcome)?;
            if !is_quiet {
                call.say(&if file.is_dir() {
                    format!("{verb:>11}: {shown}")
                } else {
                    format!("{verb:>11}: {shown:22}  ")
                });
            }
        }
    }
    if has_frame {
        let plural = if count == 1 { "" } else { "s" };
        call.say(&format!("---------{0:21}-------\n{total:9}{0:21}{count} file{plural}", ""));
    } else if call.has("t") {
        call.say(&format!("No errors detected in compressed data of {name}."));
    }
    for pattern in missing {
        call.warn(&format!("filename not matched:  {pattern}"));
        call.status = 11;
    }
    Ok(())
}
