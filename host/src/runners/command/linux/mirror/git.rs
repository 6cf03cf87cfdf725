//! The files of a repository that a command sees differently, and those whose contents are judged.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use toolyard_files::{GitIndex, Visibility};

use super::{Project, tree};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum GitFile {
    /// Hidden files are marked "assume unchanged", so that none looks deleted.
    Index,
    /// It is shown without credentials.
    Config,
    /// It leads from a worktree to its data or back, both of which may be at another path.
    Pointer,
}

impl Project {
    pub(super) fn is_in_git(&self, path: &Path) -> bool {
        let in_linked = self.linked.as_ref().is_some_and(|it| path.starts_with(&it.common));
        in_linked
            || path.strip_prefix(&self.root).is_ok_and(|rest| rest.iter().any(|it| it == ".git"))
    }

    pub(super) fn git_file(&self, path: &Path) -> Option<GitFile> {
        let file = match path.file_name()?.as_bytes() {
            b"index" => GitFile::Index,
            b"config" | b"config.worktree" => GitFile::Config,
            b".git" | b"gitdir" => GitFile::Pointer,
            _ => return None,
        };
        // A branch may have any of these names.
        let is_branch = || {
            path.parent().is_some_and(|folder| {
                !folder.join("HEAD").exists() || folder.iter().any(|name| name == "refs")
            })
        };
        (self.is_in_git(path) && (path.ends_with(".git") || !is_branch())).then_some(file)
    }

    /// Whether git tracks this path, or one below it.
    pub(super) fn tracks(&self, path: &Path) -> bool {
        let read = || GitIndex::parse(tree::read(&self.index_path()).ok()?);
        self.is_in_index(self.index.get_or_init(read).as_ref(), path)
    }

    /// The index as the last command left it.
    pub(super) fn mirrored_index(&self) -> Option<GitIndex> {
        GitIndex::parse(tree::read(&self.copy_of(&self.index_path())).ok()?)
    }

    pub(super) fn is_in_index(&self, index: Option<&GitIndex>, path: &Path) -> bool {
        let rest = path.strip_prefix(&self.root).map(|rest| rest.as_os_str().as_bytes());
        index.zip(rest.ok()).is_some_and(|(index, rest)| index.tracks(rest))
    }

    pub(super) fn index_path(&self) -> PathBuf {
        let own = self.linked.as_ref().map(|linked| linked.own.clone());
        own.unwrap_or(self.root.join(".git")).join("index")
    }

    /// How the rules judge an entry of the index at `index`.
    fn visibility(&self, index: &Path, entry: &[u8]) -> Visibility {
        let holder = index.parent().filter(|it| it.ends_with(".git")).and_then(Path::parent);
        let worktree = holder.filter(|it| it.starts_with(&self.root)).unwrap_or(&self.root);
        self.sight.of(&worktree.join(OsStr::from_bytes(entry)))
    }

    /// What a command sees in place of the real file.
    pub(super) fn presented(&self, file: GitFile, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = tree::read(path)?;
        Ok(match file {
            GitFile::Config => without_credentials(&bytes),
            GitFile::Pointer => self.relocation().apply(&bytes),
            GitFile::Index => match GitIndex::parse(bytes.clone()) {
                Some(index) => {
                    let is_hidden =
                        |entry: &[u8]| self.visibility(path, entry) == Visibility::Hidden;
                    index.assuming_unchanged(|entry| is_hidden(entry).then_some(true))
                }
                None => bytes,
            },
        })
    }

    /// The index that a command left, as it is to land. The error says why it may not.
    pub(super) fn landing_index(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        let before = tree::read(path).ok().and_then(GitIndex::parse);
        let index = GitIndex::parse(bytes)
            .ok_or("It is damaged, or a split index, which toolyard cannot check.")?;
        // The next command could read a file that this one had made git track.
        let is_smuggled = |entry: &&[u8]| {
            !before
                .as_ref()
                .is_some_and(|before| before.tracks(entry) && before.paths().any(|it| it == *entry))
        };
        let is_hidden = |entry: &&[u8]| self.visibility(path, entry) != Visibility::Visible;
        if let Some(entry) = index.paths().filter(is_hidden).find(is_smuggled) {
            return Err(format!(
                "It would make git track the hidden file {}.",
                entry.escape_ascii()
            ));
        }
        let as_before = |entry: &[u8]| {
            let before =
                before.as_ref().filter(|_| self.visibility(path, entry) == Visibility::Hidden)?;
            Some(before.is_assumed_unchanged(entry))
        };
        Ok(index.assuming_unchanged(as_before))
    }
}

/// Stands for what a file says. Two indexes that differ only in what `git status` renews get the same.
pub(super) fn gist(file: GitFile, bytes: &[u8]) -> u64 {
    let index = (file == GitFile::Index).then(|| GitIndex::parse(bytes.to_vec())).flatten();
    let mut hasher = DefaultHasher::new();
    hasher.write(index.map(|index| index.meaning()).as_deref().unwrap_or(bytes));
    hasher.finish()
}

/// Why a file in a repository's folder may not have these contents, where only they tell.
pub(super) fn objection(
    path: &Path,
    contents: impl FnOnce() -> Option<Vec<u8>>,
) -> Option<&'static str> {
    match path.file_name()?.as_bytes() {
        // Git passes over a `.git` without one, and may take the worktree's files for a repository.
        b"HEAD" if path.parent()?.join("index").exists() || path.ends_with(".git/HEAD") => {
            let head = contents().unwrap_or_default();
            let head = head.trim_ascii_end();
            let is_id = matches!(head.len(), 40 | 64) && head.iter().all(u8::is_ascii_hexdigit);
            (!is_id && !head.starts_with(b"ref: refs/"))
                .then_some("A repository must keep a valid HEAD.")
        }
        b"git-rebase-todo" | b"todo"
            if path.parent()?.ends_with("rebase-merge") || path.ends_with("sequencer/todo") =>
        {
            let runs = |line: &[u8]| {
                matches!(
                    line.trim_ascii_start().split(u8::is_ascii_whitespace).next(),
                    Some(b"exec" | b"x")
                )
            };
            let why = "The next `git rebase --continue` would start a program.";
            contents()?.split(|&byte| byte == b'\n').any(runs).then_some(why)
        }
        _ => None,
    }
}

/// A configuration file without the logins in its URLs, and without the keys that hold one.
fn without_credentials(config: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(config.len());
    for mut line in config.split_inclusive(|&byte| byte == b'\n') {
        let key = line.trim_ascii_start().split(|&byte| byte == b'=').next().unwrap_or_default();
        let key = String::from_utf8_lossy(key).to_lowercase();
        let secret = ["extraheader", "pass", "token", "secret", "helper", "cookie"];
        if !key.starts_with('[') && secret.iter().any(|word| key.contains(word)) {
            continue;
        }
        while let Some(start) = memchr::memmem::find(line, b"://").map(|at| at + 3) {
            let (scheme, rest) = line.split_at(start);
            let host = rest.iter().position(|byte| b"/ \"\n".contains(byte)).unwrap_or(rest.len());
            let login =
                memchr::memrchr(b'@', &rest[..host]).filter(|_| !scheme.ends_with(b"ssh://"));
            kept.extend(scheme);
            line = &rest[login.map_or(0, |at| at + 1)..];
        }
        kept.extend(line);
    }
    kept
}
