//! `/usr/bin/NAME` and the like, as scripts that run the command `NAME`. Spelled so, a command is
//! allowed or refused like any other.

use std::path::Path;

use bashkit::{FileType, Metadata};

const FOLDERS: [&str; 3] = ["/bin", "/usr/bin", "/usr/local/bin"];

/// The script at `path`, if that is a program's place.
pub fn script(path: &Path) -> Option<Vec<u8>> {
    let (folder, name) = (path.parent()?.to_str()?, path.file_name()?.to_str()?);
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    (FOLDERS.contains(&folder) && is_plain).then(|| format!("{name} \"$@\"\n").into_bytes())
}

/// Describes a program, or a folder on the way to one.
pub fn stat(path: &Path) -> Option<Metadata> {
    let is_folder =
        path.parent().is_some() && FOLDERS.iter().any(|it| Path::new(it).starts_with(path));
    let file_type =
        if is_folder { FileType::Directory } else { script(path).map(|_| FileType::File)? };
    Some(Metadata { file_type, mode: 0o755, ..Metadata::default() })
}
