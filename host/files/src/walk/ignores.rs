//! Which entries the ignore files name, by ripgrep's rules. Those are git's, with two more files.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::WalkedFile;
use super::load::FileLoader;
use super::snapshot::EntrySource;
use crate::disk::Disk;
use crate::paths::IGNORES_CASE;

pub(super) const GIT: &str = ".git";
/// The files that a folder may hold, the strongest first.
pub(super) const IGNORE_FILES: [&str; 3] = [".rgignore", ".ignore", ".gitignore"];
const LARGEST_FILE: u64 = 1 << 20;

/// Places in [`FolderIgnores::rules`]. From `GITIGNORE` on they are git's.
const GITIGNORE: usize = 2;
const EXCLUDE: usize = 3;
const GLOBAL: usize = 4;

/// What one folder adds to the rules.
#[derive(Default)]
pub(super) struct FolderIgnores {
    rules: [Option<Gitignore>; GLOBAL + 1],
    /// git's rules from above do not reach into a repository of its own.
    is_repository: bool,
}

impl FolderIgnores {
    /// `files` says where each of [`IGNORE_FILES`] is, if the folder has it.
    pub fn load(
        disk: &mut dyn Disk,
        folder: &Path,
        files: [Option<EntrySource>; 3],
        is_repository: bool,
    ) -> Self {
        let mut ignores = Self { is_repository, ..Self::default() };
        for ((rules, name), source) in ignores.rules.iter_mut().zip(IGNORE_FILES).zip(files) {
            let text = source.and_then(|source| text(disk, folder.join(name), source));
            *rules = text.and_then(|text| compile(folder, &text));
        }
        if is_repository {
            let exclude = common_git_folder(disk, folder).join("info/exclude");
            for (place, file) in [(EXCLUDE, Some(exclude)), (GLOBAL, gitconfig_excludes_path())] {
                let text = file.and_then(|file| text_through_links(disk, &file));
                ignores.rules[place] = text.and_then(|text| compile(folder, &text));
            }
        }
        ignores
    }
}

/// `folders` lead down to `path`. A stronger kind of file wins, and within a kind the nearest.
pub(super) fn is_ignored<'a>(
    folders: impl DoubleEndedIterator<Item = &'a FolderIgnores>,
    path: &Path,
    is_folder: bool,
) -> bool {
    let (mut open_kinds, mut is_ignored) = (GLOBAL + 1, false);
    for folder in folders.rev() {
        let mut kinds = folder.rules[..open_kinds].iter().enumerate();
        let verdict = kinds.find_map(|(kind, rules)| {
            let found = rules.as_ref()?.matched(path, is_folder);
            (!found.is_none()).then(|| (kind, found.is_ignore()))
        });
        (open_kinds, is_ignored) = verdict.unwrap_or((open_kinds, is_ignored));
        if folder.is_repository {
            open_kinds = open_kinds.min(GITIGNORE);
        }
    }
    is_ignored
}

/// In a worktree or a submodule, `.git` is a file that says where the real folder is.
fn common_git_folder(disk: &mut dyn Disk, repository: &Path) -> PathBuf {
    let git = repository.join(GIT);
    let pointer = text(disk, git.clone(), EntrySource::InPlace).unwrap_or_default();
    let Some(own) = pointer.strip_prefix("gitdir:") else { return git };
    let own = repository.join(own.trim());
    match text_through_links(disk, &own.join("commondir")) {
        Some(common) => own.join(common.trim()),
        None => own,
    }
}

fn text_through_links(disk: &mut dyn Disk, path: &Path) -> Option<String> {
    let end = disk.trace(path).end;
    text(disk, end, EntrySource::InPlace)
}

fn text(disk: &mut dyn Disk, path: PathBuf, source: EntrySource) -> Option<String> {
    let bytes =
        FileLoader::up_to(LARGEST_FILE).load(disk, WalkedFile { path, source }).ok()?.contents?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn compile(folder: &Path, text: &str) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    builder.case_insensitive(IGNORES_CASE).ok()?;
    for line in text.lines() {
        // Like git, pass over a line that is no pattern.
        _ = builder.add_line(None, line);
    }
    builder.build().ok().filter(|rules| !rules.is_empty())
}
