//! Puts a recorded workspace and its history in a yard, as if the release had just run there.
//!
//! A history names paths, inodes, owners and times. Only those are changed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::format_1::HistoryFile;
use super::{fixture, recorded};
use crate::support::Yard;

const RECORDED_WORKSPACE: &str = "/tmp/toolyard-fixture/ws";
const RECORDED_HOME: &str = "/tmp/toolyard-fixture/home";

/// For each path: `file MODE BASE64`, `folder MODE` or `link TARGET`.
pub type Tree = BTreeMap<PathBuf, String>;

#[derive(Deserialize)]
struct RecordedEntry {
    path: PathBuf,
    is: String,
    inode: u64,
    modified: u64,
    changed: i64,
}

pub fn tree(yard: &Yard) -> Tree {
    let describe = |entry: Result<ignore::DirEntry, _>| {
        let path = entry.unwrap().into_path();
        let metadata = path.symlink_metadata().unwrap();
        let mode = metadata.mode() & 0o777;
        let description = if metadata.is_symlink() {
            format!("link {}", path.read_link().unwrap().display())
        } else if metadata.is_dir() {
            format!("folder {mode:o}")
        } else {
            format!("file {mode:o} {}", BASE64_STANDARD.encode(fs::read(&path).unwrap()))
        };
        (path.strip_prefix(&yard.workspace).unwrap().to_owned(), description)
    };
    let walk = ignore::WalkBuilder::new(&yard.workspace).standard_filters(false).build();
    walk.skip(1).map(describe).collect()
}

/// Makes an entry of a [`Tree`].
pub fn create(path: &Path, description: &str) {
    let (kind, rest) = description.split_once(' ').unwrap();
    let (mode, contents) = rest.split_once(' ').unwrap_or((rest, ""));
    match kind {
        "link" => return symlink(rest, path).unwrap(),
        "folder" => fs::create_dir(path).unwrap(),
        _ => fs::write(path, BASE64_STANDARD.decode(contents).unwrap()).unwrap(),
    }
    let mode = u32::from_str_radix(mode, 8).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Where the release keeps the state of a workspace named `ws`, from its home.
fn state_name(workspace: &Path) -> String {
    let hash = Sha256::digest(workspace.as_os_str().as_encoded_bytes());
    let hex: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("state/workspaces/ws-{hex}")
}

/// Makes the yard's state folder, where the release would.
pub fn state_folder(yard: &Yard) -> PathBuf {
    let folder = yard.home.join(state_name(&yard.workspace));
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// The history files of a fixture, by name.
pub fn histories(folder: &str) -> BTreeMap<String, Vec<u8>> {
    let names = fs::read_dir(fixture(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap());
    let read = |name| (fs::read(fixture(folder).join(&name)).unwrap(), name);
    let files = names.filter(|name| name.starts_with("history")).map(read);
    files.map(|(bytes, name)| (name, bytes)).collect()
}

pub fn transplant(folder: &str) -> Yard {
    let yard = Yard::new();
    let entries: Vec<RecordedEntry> = recorded(format!("{folder}/disk.json"));
    let mut first_names = HashMap::new();
    for entry in &entries {
        let path = relocated(&yard, &entry.path);
        if let Some(first) = first_names.get(&entry.inode) {
            fs::hard_link(first, path).unwrap();
            continue;
        }
        create(&path, &entry.is);
        first_names.insert(entry.inode, path);
    }

    let histories = histories(folder);
    let newest = HistoryFile::read(&histories["history"]).records.pop().unwrap().0;
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let then = newest["time"]["secs_since_epoch"].as_u64().unwrap();
    let shifted = |second: u64| second + now - then - 1;
    for (name, bytes) in histories {
        let mut history = HistoryFile::read(&bytes);
        history.begun = shifted(history.begun);
        for (record, _) in &mut history.records {
            let second = &mut record["time"]["secs_since_epoch"];
            *second = shifted(second.as_u64().unwrap()).into();
            for edit in record["edits"].as_array_mut().unwrap() {
                for side in ["old", "new"] {
                    adapt(&mut edit[side], &entries, &yard);
                }
            }
        }
        let name = match name.strip_prefix("history.").map(|nanos| nanos.split_at(11)) {
            Some((second, rest)) => {
                format!("history.{:011}{rest}", shifted(second.parse().unwrap()))
            }
            None => name,
        };
        let path = state_folder(&yard).join(name);
        fs::write(&path, history.write()).unwrap();
        let written = history.records.last().unwrap().0["time"]["secs_since_epoch"].as_u64();
        let written = UNIX_EPOCH + Duration::from_secs(written.unwrap());
        File::open(path).unwrap().set_modified(written).unwrap();
    }
    yard
}

fn relocated(yard: &Yard, path: &Path) -> PathBuf {
    let state = Path::new(RECORDED_HOME).join(state_name(Path::new(RECORDED_WORKSPACE)));
    match path.strip_prefix(state) {
        Ok(rest) => state_folder(yard).join(rest),
        Err(_) => yard.workspace.join(path.strip_prefix(RECORDED_WORKSPACE).unwrap()),
    }
}

/// Makes one side of an edit as true of the yard as it was of the recorded disk.
fn adapt(side: &mut Value, entries: &[RecordedEntry], yard: &Yard) {
    let Some(path) = side["path"].as_str() else { return };
    side["path"] = json!(relocated(yard, Path::new(path)));
    if let Some(attributes) = side["attributes"].as_object_mut() {
        let owner = yard.workspace.metadata().unwrap();
        (attributes["user"], attributes["group"]) = (owner.uid().into(), owner.gid().into());
    }
    let Some(stamp) = side.get_mut("stamp") else { return };
    let Some(entry) = entries.iter().find(|entry| stamp["inode"] == entry.inode) else { return };
    let now = relocated(yard, &entry.path).symlink_metadata().unwrap();
    stamp["inode"] = now.ino().into();
    if stamp["modified"] == entry.modified {
        stamp["modified"] = (now.mtime() * 1_000_000_000 + now.mtime_nsec()).into();
    }
    if stamp["changed"] == entry.changed {
        stamp["changed"] = (now.ctime() * 1_000_000_000 + now.ctime_nsec()).into();
    }
}
