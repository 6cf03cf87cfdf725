//! Reads the JSON Lines files in which a CLI records its conversations.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

pub(super) fn written_since(time: SystemTime, folder: &Path) -> Vec<PathBuf> {
    let is_new = |file: &Metadata| file.is_file() && file.modified().is_ok_and(|it| it >= time);
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let files = entries.filter(|entry| entry.metadata().is_ok_and(|file| is_new(&file)));
    let files = files.map(ignore::DirEntry::into_path);
    files.filter(|file| file.extension().is_some_and(|it| it == "jsonl")).collect()
}

/// Leaves out a row that is still being written.
pub(super) fn rows(file: &Path) -> impl Iterator<Item = Value> + use<> {
    let lines = File::open(file).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok())
}
