//! Paths as people write them on Windows, where the shell's own form of `C:\a` is `/C:/a`.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Whether the host runs on Windows, as the workspace's path tells.
pub static IS_HOST: LazyLock<bool> = LazyLock::new(|| {
    let workspace = env::var("PWD").unwrap_or_default();
    workspace.split('/').nth(1).is_some_and(|first| is_drive(first) || first == "UNC")
});

fn is_drive(name: &str) -> bool {
    matches!(name.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

pub fn is_separator(letter: char) -> bool {
    letter == '/' || letter == '\\' && *IS_HOST
}

/// `path` in the shell's own form. A drive or a share starts it anew, since whoever took `C:/a` for
/// a relative path has put a folder before it.
pub fn own_form(path: &Path) -> PathBuf {
    let Some(text) = path.to_str().filter(|_| *IS_HOST) else { return path.into() };
    let text = match format!("/{text}").rsplit_once(r"/\\") {
        Some((_, rest)) => {
            format!("/UNC/{}", rest.trim_start_matches(r"?\UNC\")).replace('\\', "/")
        }
        None => text.replace('\\', "/"),
    };
    let names: Vec<_> = text.split('/').collect();
    match names.iter().rposition(|name| is_drive(name)) {
        Some(at) => format!("/{}/{}", names[at].to_uppercase(), names[at + 1..].join("/")).into(),
        None => text.into(),
    }
}

/// A path as an archive keeps it: with forward slashes, and with no root or drive.
pub fn without_root(path: &str) -> String {
    let path = own_form(path.as_ref()).display().to_string();
    let rest = path.trim_start_matches('/');
    let after_drive = rest.split_once('/').filter(|(first, _)| *IS_HOST && is_drive(first));
    after_drive.map_or(rest, |(_, rest)| rest).into()
}

/// git checks scripts out with CRLF on Windows, which bash would take for a part of each last word.
pub fn script_text(code: String) -> String {
    if *IS_HOST { code.replace("\r\n", "\n") } else { code }
}

/// Windows keeps no execute bit, so a script is known by its name or by its first line.
pub fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    match path.extension() {
        Some(ending) => ending == "sh" || ending == "bash",
        None => {
            let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
            read.is_ok() && start == *b"#!"
        }
    }
}
