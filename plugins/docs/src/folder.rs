//! The files of one skill.

use std::fs;
use std::path::{Component, Path, PathBuf};

const LARGEST_FILE: u64 = 16 << 20;
const MOST_FILES_LISTED: usize = 100;

pub struct Folder<'a>(pub &'a Path);

impl Folder<'_> {
    /// SKILL.md, and the names of the files that it may refer to.
    pub fn instructions(&self) -> Result<String, String> {
        let (main, others): (Vec<_>, Vec<_>) =
            self.files().into_iter().partition(|file| file.eq_ignore_ascii_case("SKILL.md"));
        let text = self.read(main.first().map_or("SKILL.md", String::as_str))?;
        if others.is_empty() {
            return Ok(text);
        }
        Ok(format!(
            "{}\n\n[Read this skill's other files with `file`: {}]",
            text.trim_end(),
            listed(&others)
        ))
    }

    pub fn read(&self, file: &str) -> Result<String, String> {
        let typed = PathBuf::from(file.replace('\\', "/"));
        let inside = typed.strip_prefix(self.0).unwrap_or(&typed);
        if !inside.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(format!("`{file}` is outside the skill's folder."));
        }
        let path = self.0.join(inside);
        let cannot = |problem: &dyn std::fmt::Display| {
            format!("Cannot read `{file}`: {problem}. The skill has: {}", listed(&self.files()))
        };
        let metadata = fs::metadata(&path).map_err(|error| cannot(&error.kind()))?;
        if metadata.is_dir() {
            return Err(cannot(&"it is a folder"));
        }
        if metadata.len() > LARGEST_FILE {
            return Err(format!("`{file}` is larger than {} MiB.", LARGEST_FILE >> 20));
        }
        let text = decode(&fs::read(&path).map_err(|error| cannot(&error.kind()))?);
        if text.contains('\0') {
            return Err(format!("`{file}` is not text. It has {} bytes.", metadata.len()));
        }
        Ok(text)
    }

    /// Relative paths, shallowest first, without dotfiles. Stops once there are too many to list.
    fn files(&self) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while !folders.is_empty() && files.len() <= MOST_FILES_LISTED + 1 {
            let folder = folders.remove(0);
            let mut entries: Vec<_> =
                fs::read_dir(self.0.join(&folder)).into_iter().flatten().flatten().collect();
            entries.sort_by_key(fs::DirEntry::file_name);
            for entry in entries {
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') || name == "node_modules" || name == "__pycache__" {
                    continue;
                }
                match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    true => folders.push(format!("{folder}{name}/")),
                    false => files.push(format!("{folder}{name}")),
                }
            }
        }
        files
    }
}

fn listed(files: &[String]) -> String {
    match files.get(..MOST_FILES_LISTED).filter(|first| first.len() < files.len()) {
        Some(first) => format!("{}, and more", first.join(", ")),
        None => files.join(", "),
    }
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows editors save it.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &units.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>(),
        )
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => String::from_utf8_lossy(text).into_owned(),
    }
}
