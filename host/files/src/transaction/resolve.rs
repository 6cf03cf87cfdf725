//! From a path as the guest spelled it to a canonical one, through the overlay's links.
//!
//! Links are followed here and never by the system, so that rules judge the path really reached.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf, Prefix};

use super::{Attempt, Transaction};
use crate::disk::EntryKind;
use crate::errno::{Errno, Result};
use crate::overlay::{NameInFolder, NodeId, Overlay};
use crate::paths::{MOST_LINKS, within};
use crate::rules::{RefusalReason, Verdict};
use crate::view::Intent;

/// Guests, and much of the world, walk a path by recursion.
const DEEPEST: usize = 512;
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
pub(super) struct Resolved {
    pub path: PathBuf,
    /// None if the last name is free.
    pub node: Option<NodeId>,
    /// The last name as it was typed. None if the path ends in `.` or `..`.
    pub place: Option<NameInFolder>,
    /// The path ends in a slash.
    pub wants_folder: bool,
    links: usize,
    /// Why the way was barred.
    denial: Option<RefusalReason>,
}

impl Resolved {
    pub fn existing(&self, overlay: &Overlay) -> Result<NodeId> {
        match self.node {
            Some(node) if self.wants_folder && overlay[node].kind != EntryKind::Folder => {
                Err(Errno::NotFolder)
            }
            node => node.ok_or(Errno::NotFound),
        }
    }

    fn pass(&mut self, verdict: Verdict) -> Result<()> {
        self.denial = verdict.err();
        if self.denial.is_some() { Err(Errno::Access) } else { Ok(()) }
    }

    fn folder(&self, overlay: &Overlay) -> Result<NodeId> {
        let node = self.node.ok_or(Errno::NotFound)?;
        if overlay[node].kind == EntryKind::Folder { Ok(node) } else { Err(Errno::NotFolder) }
    }
}

impl Transaction {
    /// Resolves the path, and checks that it allows what is wanted.
    pub(super) fn reach(&mut self, attempt: Attempt, follow: Follow) -> Result<Resolved> {
        let found = self.resolve(attempt, follow)?;
        self.judge(attempt, self.gatekeeper.check(&found.path, attempt.intent))?;
        Ok(found)
    }

    /// Resolves the path. The caller must judge where it ends before it tells the guest anything.
    pub(super) fn resolve(&mut self, attempt: Attempt, follow: Follow) -> Result<Resolved> {
        self.judge(attempt, self.check_spelling(attempt))?;
        self.prepare(attempt.path)?;
        let mut found = Resolved::default();
        let Err(errno) = self.descend(&mut found, attempt.path, follow, attempt.intent) else {
            return Ok(found);
        };
        // Why a path fails is a fact about its folder, which may be none of the call's business.
        let intent = attempt.intent.clamp(Intent::Read, Intent::Write);
        self.judge(
            attempt,
            found.denial.map_or_else(|| self.gatekeeper.check(&found.path, intent), Err),
        )?;
        Err(errno)
    }

    /// How far a path leads.
    pub(super) fn destination(&mut self, path: &Path) -> PathBuf {
        let mut found = Resolved::default();
        _ = self.descend(&mut found, path, Follow::Yes, Intent::Read);
        found.path
    }

    /// `path` in the case that the disk keeps. None if the folder of its last name is missing, or
    /// if the call may not see it.
    pub fn spelled(&mut self, path: &Path) -> Option<PathBuf> {
        self.check_spelling(Attempt::look(path)).ok()?;
        let mut found = Resolved::default();
        self.descend(&mut found, path, Follow::Never, Intent::Read).ok()?;
        self.gatekeeper.check(&found.path, Intent::Metadata).is_ok().then_some(found.path)
    }

    fn check_spelling(&self, Attempt { path, may_create, .. }: Attempt) -> Verdict {
        let start = path.components().next();
        if matches!(start, Some(Component::Prefix(it)) if matches!(it.kind(), Prefix::Verbatim(_)))
        {
            return Err(RefusalReason::sandbox(
                "On Windows, a whole path starts with a drive: C:/work, and not /work or /c/work. \
                 A path in the workspace starts with no slash.",
            ));
        }
        let is_reserved = |part| matches!(part, Component::Normal(name) if is_reserved(name));
        if cfg!(windows) && may_create && path.components().any(is_reserved) {
            return Err(RefusalReason::sandbox(
                "On Windows, a name cannot be a device's, such as CON or nul.txt, end in a dot or \
                 a space, or hold any of < > : \" | ? *. In a script, write /dev/null for NUL, and \
                 put a path with backslashes in single quotes.",
            ));
        }
        if self.cwd().is_some_and(|cwd| cwd.to_str().is_none()) {
            let reason =
                "The workspace's path is not UTF-8, so no tool can spell it. Rename the folder.";
            return Err(RefusalReason::sandbox(reason));
        }
        if path.as_os_str().len() > DEEPEST && path.components().count() > DEEPEST {
            return Err(RefusalReason::new(
                "the sandbox",
                format!("A path may be {DEEPEST} names deep."),
            ));
        }
        Ok(())
    }

    fn prepare(&mut self, path: &Path) -> Result<()> {
        let view = &self.gatekeeper.view;
        if let Some(cwd) = &view.cwd {
            self.overlay.assume(cwd);
        }
        for (folder, _) in &view.extra {
            if !self.has_state_folder && within(path, folder) && self.gatekeeper.is_state(folder) {
                self.overlay.disk.create_private_folder(folder)?;
                self.has_state_folder = true;
            }
        }
        Ok(())
    }

    fn descend(
        &mut self,
        at: &mut Resolved,
        path: &Path,
        follow: Follow,
        intent: Intent,
    ) -> Result<()> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let mut names = bytes.rsplit(|&byte| std::path::is_separator(byte.into()));
        let ends_in_slash = names.clone().next() == Some(b"");
        let ends_in_dot = names.find(|name| !name.is_empty()) == Some(b".");
        let follow_last =
            follow == Follow::Yes || ends_in_dot || ends_in_slash && follow == Follow::No;
        if path.has_root() {
            at.path = path.ancestors().last().unwrap_or(path).to_owned();
            (at.node, at.place) = (Some(self.overlay.assume(&at.path)), None);
            if cfg!(windows) {
                // Even to look at a share would open a connection to its host.
                at.pass(self.gatekeeper.check(&at.path, Intent::Metadata))?;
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
                        self.follow_link(at, intent)?;
                    }
                }
            }
        }
        if ends_in_dot {
            at.folder(&self.overlay)?;
            at.place = None;
        }
        at.wants_folder |= ends_in_slash;
        Ok(())
    }

    fn step_down(&mut self, at: &mut Resolved, name: &OsStr) -> Result<()> {
        let folder = at.folder(&self.overlay)?;
        check_name(name)?;
        at.path.push(name);
        if at.path.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NameTooLong);
        }
        at.node = self.overlay.lookup(folder, name)?;
        if let Some((_, spelled)) = at.node.and_then(|node| self.overlay[node].place.as_ref())
            && spelled != name
        {
            at.path.set_file_name(spelled);
        }
        (at.place, at.wants_folder) = (Some((folder, name.to_owned())), false);
        Ok(())
    }

    fn follow_link(&mut self, at: &mut Resolved, intent: Intent) -> Result<()> {
        let Some(target) = at.node.and_then(|node| self.overlay[node].target.clone()) else {
            return Ok(());
        };
        at.pass(self.gatekeeper.check_link(&at.path, intent))?;
        at.links += 1;
        if at.links > MOST_LINKS {
            return Err(Errno::Loop);
        }
        at.path.pop();
        at.node = at.place.take().map(|(folder, _)| folder);
        self.descend(at, &target, Follow::Yes, intent)
    }

    fn step_up(&self, at: &mut Resolved) -> Result<()> {
        at.pass(self.gatekeeper.check(&at.path, Intent::Metadata))?;
        let folder = at.folder(&self.overlay)?;
        if at.path.pop() {
            at.node = self.overlay[folder].place.as_ref().map(|(parent, _)| *parent);
        }
        at.place = None;
        Ok(())
    }
}

/// Names in a new folder meet no disk until the commit, which must not be the first to object.
fn check_name(name: &OsStr) -> Result<()> {
    let bytes = name.as_encoded_bytes();
    if bytes.contains(&0) {
        return Err(Errno::Invalid);
    }
    // No file has such a name. A shell asks for one when a glob has matched nothing.
    if cfg!(windows) && is_reserved(name) {
        return Err(Errno::NotFound);
    }
    if bytes.len() > LONGEST_NAME { Err(Errno::NameTooLong) } else { Ok(()) }
}

/// Windows reads `a:b` as a stream of `a`, and `a.` as `a`.
fn is_reserved(name: &OsStr) -> bool {
    let bytes = name.as_encoded_bytes();
    bytes.iter().any(|byte| *byte < b' ' || br#"<>:"|?*"#.contains(byte))
        || matches!(bytes.last(), Some(b'.' | b' '))
        || is_device(bytes)
}

/// Most programs on Windows take `NUL` or `con.txt` for a device, and could not remove such a file.
fn is_device(name: &[u8]) -> bool {
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or(name);
    match &stem.trim_ascii_end().to_ascii_uppercase()[..] {
        b"CON" | b"PRN" | b"AUX" | b"NUL" | b"CONIN$" | b"CONOUT$" => true,
        // A digit, or one of ¹, ² and ³.
        [port @ .., b'0'..=b'9'] | [port @ .., 0xc2, 0xb9 | 0xb2 | 0xb3] => {
            matches!(port, b"COM" | b"LPT")
        }
        _ => false,
    }
}
