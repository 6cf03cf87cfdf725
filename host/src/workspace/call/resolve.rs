//! From a path as the guest spelled it to a canonical one, through the overlay's links.
//!
//! Links are followed here and never by the system, so that rules judge the path really reached.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use super::{Attempt, Files};
use crate::workspace::disk::Kind;
use crate::workspace::errno::{Errno, Result};
use crate::workspace::paths::{MOST_LINKS, within};
use crate::workspace::rules::{Denial, Verdict};
use crate::workspace::tree::{NodeId, Place, Tree};
use crate::workspace::view::Want;

const LONGEST_NAME: usize = 255;
pub(super) const LONGEST_PATH: usize = 4000;

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Follow {
    Yes,
    No,
    /// The operation is on the entry itself, even if the path ends in a slash.
    Never,
}

impl From<bool> for Follow {
    fn from(follow: bool) -> Self {
        if follow { Self::Yes } else { Self::No }
    }
}

#[derive(Default)]
pub(super) struct Found {
    pub path: PathBuf,
    /// None if the last name is free.
    pub node: Option<NodeId>,
    /// The last name as it was typed. None if the path ends in `.` or `..`.
    pub place: Option<Place>,
    /// The path ends in a slash.
    pub wants_folder: bool,
    links: usize,
    /// Why the way was barred.
    denial: Option<Denial>,
}

impl Found {
    pub fn existing(&self, tree: &Tree) -> Result<NodeId> {
        match self.node {
            Some(node) if self.wants_folder && tree[node].kind != Kind::Folder => {
                Err(Errno::NotFolder)
            }
            node => node.ok_or(Errno::NotFound),
        }
    }

    fn pass(&mut self, verdict: Verdict) -> Result<()> {
        self.denial = verdict.err();
        if self.denial.is_some() { Err(Errno::Access) } else { Ok(()) }
    }

    fn folder(&self, tree: &Tree) -> Result<NodeId> {
        let node = self.node.ok_or(Errno::NotFound)?;
        if tree[node].kind == Kind::Folder { Ok(node) } else { Err(Errno::NotFolder) }
    }
}

impl Files {
    /// Resolves the path, and checks that it allows what is wanted.
    pub(super) fn reach(&mut self, attempt: Attempt, follow: Follow) -> Result<Found> {
        let found = self.resolve(attempt, follow)?;
        self.judge(attempt, self.guard.check(&found.path, attempt.want))?;
        Ok(found)
    }

    /// Resolves the path. The caller must judge where it ends before it tells the guest anything.
    pub(super) fn resolve(&mut self, attempt: Attempt, follow: Follow) -> Result<Found> {
        self.prepare(attempt.path)?;
        let mut found = Found::default();
        let Err(errno) = self.descend(&mut found, attempt.path, follow, attempt.want) else {
            return Ok(found);
        };
        // Why a path fails is a fact about its folder, which may be none of the call's business.
        let want = attempt.want.clamp(Want::Read, Want::Write);
        self.judge(attempt, found.denial.map_or_else(|| self.guard.check(&found.path, want), Err))?;
        Err(errno)
    }

    /// How far a path leads.
    pub(super) fn destination(&mut self, path: &Path) -> PathBuf {
        let mut found = Found::default();
        _ = self.descend(&mut found, path, Follow::Yes, Want::Read);
        found.path
    }

    fn prepare(&mut self, path: &Path) -> Result<()> {
        let view = &self.guard.view;
        if let Some(cwd) = &view.cwd {
            self.tree.assume(cwd);
        }
        for (folder, _) in &view.extra {
            if !self.has_state_folder && within(path, folder) && self.guard.is_state(folder) {
                crate::home::create_private_dir(folder)?;
                self.has_state_folder = true;
            }
        }
        Ok(())
    }

    fn descend(&mut self, at: &mut Found, path: &Path, follow: Follow, want: Want) -> Result<()> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let mut names = bytes.rsplit(|&byte| std::path::is_separator(byte.into()));
        let ends_in_slash = names.clone().next() == Some(b"");
        let ends_in_dot = names.find(|name| !name.is_empty()) == Some(b".");
        let follow_last =
            follow == Follow::Yes || ends_in_dot || ends_in_slash && follow == Follow::No;
        if path.has_root() {
            at.path = path.ancestors().last().unwrap_or(path).to_owned();
            (at.node, at.place) = (Some(self.tree.assume(&at.path)), None);
            if cfg!(windows) {
                // Even to look at a share would open a connection to its host.
                at.pass(self.guard.check(&at.path, Want::Glance))?;
            }
        }
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            let is_last = components.peek().is_none();
            match component {
                Component::Prefix(_) | Component::RootDir | Component::CurDir => {}
                Component::ParentDir => self.step_up(at)?,
                Component::Normal(name) => {
                    self.step_down(at, name)?;
                    if follow_last || !is_last {
                        self.follow_link(at, want)?;
                    }
                }
            }
        }
        if ends_in_dot {
            at.folder(&self.tree)?;
            at.place = None;
        }
        at.wants_folder |= ends_in_slash;
        Ok(())
    }

    fn step_down(&mut self, at: &mut Found, name: &OsStr) -> Result<()> {
        let folder = at.folder(&self.tree)?;
        check_name(name)?;
        at.path.push(name);
        if at.path.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NameTooLong);
        }
        at.node = self.tree.lookup(folder, name)?;
        if let Some((_, spelled)) = at.node.and_then(|node| self.tree[node].place.as_ref())
            && spelled != name
        {
            at.path.set_file_name(spelled);
        }
        (at.place, at.wants_folder) = (Some((folder, name.to_owned())), false);
        Ok(())
    }

    fn follow_link(&mut self, at: &mut Found, want: Want) -> Result<()> {
        let Some(target) = at.node.and_then(|node| self.tree[node].target.clone()) else {
            return Ok(());
        };
        at.pass(self.guard.check_link(&at.path, want))?;
        at.links += 1;
        if at.links > MOST_LINKS {
            return Err(Errno::Loop);
        }
        at.path.pop();
        at.node = at.place.take().map(|(folder, _)| folder);
        self.descend(at, &target, Follow::Yes, want)
    }

    fn step_up(&self, at: &mut Found) -> Result<()> {
        at.pass(self.guard.check(&at.path, Want::Glance))?;
        let folder = at.folder(&self.tree)?;
        if at.path.pop() {
            at.node = self.tree[folder].place.as_ref().map(|(parent, _)| *parent);
        }
        at.place = None;
        Ok(())
    }
}

/// Names in a new folder meet no disk until the commit, which must not be the first to object.
fn check_name(name: &OsStr) -> Result<()> {
    let bytes = name.as_encoded_bytes();
    // Windows reads `a:b` as a stream of `a`, and `a.` as `a`.
    let is_alias = cfg!(windows)
        && (bytes.iter().any(|byte| br#"<>:"|?*"#.contains(byte))
            || matches!(bytes.last(), Some(b'.' | b' ')));
    if bytes.contains(&0) || is_alias {
        return Err(Errno::Invalid);
    }
    if bytes.len() > LONGEST_NAME { Err(Errno::NameTooLong) } else { Ok(()) }
}
