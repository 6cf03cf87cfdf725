//! Comparing and converting paths.

use std::borrow::Cow;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// As many links as Linux follows in one path.
pub(crate) const MOST_LINKS: usize = 40;

/// On these systems a disk ignores case unless it was set up otherwise, and so do people.
pub(crate) const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Whether `path` is at or below one that a person has typed. Both are absolute.
pub fn is_at_or_below(path: &Path, typed: &Path) -> bool {
    path.starts_with(typed)
        || IGNORES_CASE && Folded::new(path).below(&Folded::new(typed)).is_some()
}

/// Whether `path` is `folder` or lies below it. Both are canonical.
pub(crate) fn within(path: &Path, folder: &Path) -> bool {
    const SEPARATOR: u8 = MAIN_SEPARATOR as u8;
    let folder = folder.as_os_str().as_encoded_bytes();
    path.as_os_str().as_encoded_bytes().strip_prefix(folder).is_some_and(|rest| {
        rest.first().is_none_or(|&next| next == SEPARATOR) || folder.ends_with(&[SEPARATOR])
    })
}

/// `path` from `root` if it lies inside, and otherwise whole.
pub fn shown<'a>(path: &'a Path, root: Option<&Path>) -> &'a Path {
    match root.and_then(|root| path.strip_prefix(root).ok()) {
        Some(inner) if inner.as_os_str().is_empty() => Path::new("."),
        Some(inner) => inner,
        None => path,
    }
}

/// One spelling for all the names that some disk would take for the same.
pub(crate) fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    // HFS+ skips these when it compares names.
    let counts = |c: &char| !matches!(*c as u32, 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff);
    let cased = name.nfd().filter(counts).flat_map(char::to_uppercase);
    cased.flat_map(char::to_lowercase).nfc().collect()
}

/// A canonical path, folded, with forward slashes and none at the end.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Folded(String);

impl Folded {
    pub fn new(path: &Path) -> Self {
        Self(fold(guest_path(path).trim_end_matches('/')))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part below `folder`, which is empty for the folder itself.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }
}

/// A path as a guest spells it. On Windows, `C:\a` is `/C:/a` and `\\host\share` is `/UNC/host/share`.
pub fn guest_path(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if !cfg!(windows) {
        return text;
    }
    let root = if path.is_absolute() { "/" } else { "" };
    format!("{root}{}", text.trim_start_matches(r"\\?\").replace('\\', "/")).into()
}

/// The reverse of [`guest_path`], and of [`ReadablePath`]. It leaves `.` and `..` for the resolver.
pub fn host_path(path: &str) -> Cow<'_, Path> {
    if !cfg!(windows) {
        return Path::new(path).into();
    }
    let native = path.replace('/', r"\");
    let bare = native.trim_start_matches('\\');
    PathBuf::from(match bare.strip_prefix(r"?\") {
        Some(rest) => verbatim(rest),
        None if path.starts_with(r"\\") => format!(r"\\?\UNC\{bare}"),
        None if bare.len() < native.len() || has_drive(bare) => verbatim(bare),
        // Windows would take `a:b` for a place on the drive A.
        None if native.get(1..2) == Some(":") => format!(r".\{native}"),
        None => native,
    })
    .into()
}

/// On Windows, a guest's `path` from its last drive or share on, if it has one. A guest takes `C:/a`
/// for a relative path, and puts its current folder before it.
pub fn from_last_drive(path: &str) -> Option<&str> {
    if !cfg!(windows) {
        return None;
    }
    let mut tails = path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]).chain([path]);
    tails.find(|tail| tail.starts_with(r"\\") || has_drive(tail))
}

/// Canonical paths have a capital for the drive, and editors often send a small letter.
fn verbatim(path: &str) -> String {
    let (drive, rest) = path.split_at(usize::from(has_drive(path)));
    let root = if rest == ":" { r"\" } else { "" };
    format!(r"\\?\{}{rest}{root}", drive.to_ascii_uppercase())
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic())
}

/// The one form in which people and models are shown a path.
pub trait ReadablePath {
    /// On Windows that is `C:/a/b` or `a/b`, which the tools and the system both take.
    fn readable(&self) -> Cow<'_, str>;
}

impl ReadablePath for Path {
    fn readable(&self) -> Cow<'_, str> {
        let text = self.to_string_lossy();
        if !cfg!(windows) {
            return text;
        }
        let plain = text.replacen(r"\\?\UNC\", r"\\", 1).replacen(r"\\?\", "", 1);
        // A guest's C library would take `//host` for `/host`.
        match plain.strip_prefix(r"\\") {
            Some(share) => format!(r"\\{}", share.replace('\\', "/")).into(),
            None => plain.replace('\\', "/").into(),
        }
    }
}

/// Removes `.` and `..` without looking at the disk.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = tidied.pop(),
            other => tidied.push(other),
        }
    }
    tidied
}

/// A short name for a path, which no other path has.
pub fn path_digest(path: &Path) -> String {
    let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
