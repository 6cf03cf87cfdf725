//! A repository's own folder. Rules hide it from plugins, but a real command needs it, and an undo
//! must reach what the command changed there.

mod index;

use std::path::{Path, PathBuf};

pub use self::index::GitIndex;
use crate::disk::Disk;
use crate::paths::tidy;

/// The folder that holds a `.git` on this path, and the rest of the path below that.
pub(crate) fn split(path: &Path) -> Option<(&Path, &Path)> {
    let git =
        path.ancestors().filter(|it| it.file_name().is_some_and(|name| name == ".git")).last()?;
    Some((git.parent()?, path.strip_prefix(git).ok()?))
}

/// The `.git` in which `path` is data, if it is.
pub(crate) fn holder_of_data(path: &Path) -> Option<PathBuf> {
    split(path).filter(|(_, rest)| is_data(rest)).map(|(holder, _)| holder.join(".git"))
}

/// Whether `path` is a stored object, a pack of them, or their folder. Each is named by its contents.
pub(crate) fn is_object(path: &Path) -> bool {
    let Some((_, rest)) = split(path).filter(|(_, rest)| is_data(rest)) else { return false };
    let names: Vec<_> = rest.iter().map(|name| name.to_str().unwrap_or_default()).collect();
    let is_hex = |name: &&str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let Some(store) = names.iter().position(|name| *name == "objects") else { return false };
    match names[store + 1..] {
        _ if names[..store].contains(&"refs") => false,
        ["pack"] => true,
        ["pack", file] => file.starts_with("pack-"),
        ref below => below.iter().all(is_hex),
    }
}

/// Whether a path below `.git` is history or the state of work in progress. All else is taken to be
/// able to start a program, or to lead git to another folder.
pub(crate) fn is_data(rest: &Path) -> bool {
    let names: Vec<_> = rest.iter().map(|name| name.to_string_lossy()).collect();
    let names: Vec<&str> = names.iter().map(|name| &**name).collect();
    let is_named = |names: &[&str], any: &[&str]| {
        names.iter().any(|name| any.iter().any(|it| name.eq_ignore_ascii_case(it)))
    };
    fn is_own(names: &[&str]) -> bool {
        match *names {
            ["objects", .., last] => !last.to_ascii_lowercase().ends_with("alternates"),
            ["objects" | "refs" | "logs" | "reftable" | "rr-cache" | "sequencer", ..] => true,
            ["rebase-merge" | "rebase-apply", ..] | ["lfs", "objects" | "tmp", ..] => true,
            ["info" | "lfs"] | ["info", "refs" | "exclude" | "sparse-checkout"] => true,
            ["index" | "packed-refs" | "shallow"] => true,
            // HEAD, MERGE_MSG, COMMIT_EDITMSG, BISECT_LOG and their like. A disk that ignores case
            // would take CONFIG for config.
            [name] => {
                name == "HEAD"
                    || name.contains('_')
                        && name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_')
            }
            _ => false,
        }
    }
    match &names[..] {
        ["worktrees", _, own @ ..] => is_own(own),
        // A submodule's name may have slashes, so where its own folder starts is not known.
        ["modules", _, below @ ..] => {
            let closed =
                ["hooks", "config", "config.worktree", "commondir", "gitdir", "alternates"];
            !is_named(below, &closed) && (0..below.len()).any(|start| is_own(&below[start..]))
        }
        own => is_own(own),
    }
}

/// Where a linked worktree's data lies.
#[derive(Clone, Debug)]
pub struct LinkedWorktree {
    /// The main repository's folder.
    pub common: PathBuf,
    /// The worktree's own, within that.
    pub own: PathBuf,
}

impl LinkedWorktree {
    /// The repository must name the worktree too: a `.git` file alone could name any repository.
    pub(crate) fn of(worktree: &Path, disk: &mut dyn Disk) -> Option<Self> {
        let mut line = |path: &Path| {
            let (file, _) = disk.open(path).ok()?;
            let text = String::from_utf8(file.read_vec(4096, 0).ok()?).ok()?;
            Some(text.trim_end().to_owned())
        };
        let pointer = worktree.join(".git");
        let own = tidy(&worktree.join(line(&pointer)?.strip_prefix("gitdir: ")?));
        let back = tidy(&own.join(line(&own.join("gitdir"))?));
        let common = own.parent().filter(|it| it.ends_with("worktrees"))?.parent()?.to_owned();
        let is_apart = !common.starts_with(worktree) && !worktree.starts_with(&common);
        (back == pointer && is_apart).then_some(Self { common, own })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_history_and_work_in_progress_are_data() {
        let data = "HEAD ORIG_HEAD index objects/ab/cd refs/heads/config logs/HEAD info/exclude \
            worktrees/w/index modules/a/b/refs/heads/main rebase-merge/done";
        let closed = "config CONFIG HOOKS hooks hooks/pre-commit info/attributes commondir \
            objects/info/alternates worktrees/w worktrees/w/gitdir worktrees/w/config.worktree \
            modules/a/config modules/a/refs/config modules/a/hooks/HEAD";
        data.split_whitespace().for_each(|rest| assert!(is_data(rest.as_ref()), "{rest}"));
        closed.split_whitespace().for_each(|rest| assert!(!is_data(rest.as_ref()), "{rest}"));
        assert!(!is_data("".as_ref()));
    }
}
