//! Making, moving and deleting entries.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use super::resolve::{Follow, LONGEST_PATH, Resolved};
use super::{Attempt, Transaction};
use crate::disk::EntryKind;
use crate::errno::{Errno, Result};
use crate::overlay::{NameInFolder, NodeId};
use crate::paths::{tidy, within};
use crate::rules::RefusalReason;
use crate::view::Intent;

impl Transaction {
    pub fn create_folder(&mut self, path: &Path) -> Result<()> {
        let attempt = Attempt::new("create the folder", path, Intent::Write);
        let (found, place) = self.vacancy(attempt)?;
        if self.named_files.contains(&found.path) {
            let denial = RefusalReason::sandbox("It was passed as a file, so it must be one.");
            return Err(self.refuse(attempt, denial));
        }
        // A folder that is deleted and made again stays the same one, with its mode and owner.
        let deleted = self.overlay.original(&place).filter(|&old| {
            self.overlay[old].kind == EntryKind::Folder && self.overlay[old].place.is_none()
        });
        let node = deleted.map_or_else(|| self.create(EntryKind::Folder), Ok)?;
        self.overlay.attach(node, place);
        Ok(())
    }

    pub fn create_link(&mut self, path: &Path, target: &Path) -> Result<()> {
        let attempt = Attempt::new("create the link", path, Intent::Relink);
        let (found, place) = self.vacancy(attempt)?;
        if target.as_os_str().is_empty() || found.wants_folder {
            return Err(Errno::NotFound);
        }
        if target.as_os_str().len() > LONGEST_PATH {
            return Err(Errno::NameTooLong);
        }
        self.check_target(attempt, &found.path, target)?;
        let node = self.create(EntryKind::Link)?;
        self.overlay[node].target = Some(target.to_owned());
        self.overlay.attach(node, place);
        Ok(())
    }

    /// Always refused: rules judge a file by its name, so it must not get another.
    pub fn create_hard_link(&self, path: &Path) -> Errno {
        let denial = RefusalReason::sandbox("Tools cannot make hard links. Copy the file instead.");
        self.refuse(Attempt::new("create the hard link", path, Intent::Relink), denial)
    }

    /// Finds a free name. One that is taken is no refusal, as `mkdir -p` tries every parent.
    fn vacancy(&mut self, attempt: Attempt) -> Result<(Resolved, NameInFolder)> {
        let mut found = self.resolve(attempt, Follow::Never)?;
        if found.node.is_some() && self.gatekeeper.check(&found.path, Intent::Metadata).is_ok() {
            return Err(Errno::Exists);
        }
        self.judge(attempt, self.gatekeeper.check(&found.path, attempt.intent))?;
        let place = found.place.take().ok_or(Errno::Exists)?;
        Ok((found, place))
    }

    fn check_target(&mut self, attempt: Attempt, link: &Path, target: &Path) -> Result<()> {
        // Where `a/..` leads depends on what `a` is, which a later call could change.
        let mut rest = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        if rest.any(|part| part == Component::ParentDir) {
            let denial = RefusalReason::sandbox("A link's target may have `..` only at its start.");
            return Err(self.refuse(attempt, denial));
        }
        let end = tidy(&link.with_file_name(target));
        self.judge(attempt, self.gatekeeper.check_new_link(link, &end))?;
        let end = self.destination(&end);
        self.judge(attempt, self.gatekeeper.check_new_link(link, &end))
    }

    pub fn remove_file(&mut self, path: &Path) -> Result<()> {
        let attempt = Attempt::delete(path);
        let node = self.reach(attempt, Follow::Never)?.existing(&self.overlay)?;
        match self.overlay[node].kind {
            EntryKind::Folder => Err(Errno::IsFolder),
            EntryKind::Special => Err(self.refuse_special(attempt)),
            EntryKind::File | EntryKind::Link => self.delete(node),
        }
    }

    pub fn remove_folder(&mut self, path: &Path) -> Result<()> {
        let attempt = Attempt::delete(path);
        let found = self.reach(attempt, Follow::Never)?;
        let node = found.existing(&self.overlay)?;
        found.place.as_ref().ok_or(Errno::Invalid)?;
        self.require_folder(node)?;
        self.require_empty(attempt, &found.path, node)?;
        self.delete(node)
    }

    pub(crate) fn delete(&mut self, node: NodeId) -> Result<()> {
        self.touch(node)?;
        self.overlay.detach(node);
        Ok(())
    }

    /// Forgets all that the call made in `folder`, which is empty on disk.
    pub fn discard_below(&mut self, folder: &Path) {
        if !self.has_state_folder {
            return;
        }
        let folder = self.overlay.assume(folder);
        self.overlay.dated.remove(&folder);
        for node in self.overlay.touched().to_vec() {
            if self.overlay[node].place.as_ref().is_some_and(|(parent, _)| *parent == folder) {
                self.overlay.detach(node);
            }
        }
    }

    /// A folder that looks empty to the guest and is not gets a refusal that says why.
    fn require_empty(&mut self, attempt: Attempt, path: &Path, folder: NodeId) -> Result<()> {
        let mut verdict = Ok(());
        for (name, _) in self.overlay.list(folder)? {
            verdict = self.gatekeeper.check(&path.join(&name), Intent::Relink);
            if name.to_str().is_none() {
                let reason = format!(
                    "It holds {name:?}, a name that is not UTF-8, which no tool can spell."
                );
                verdict = Err(RefusalReason::new("the sandbox", reason));
            }
            if verdict.is_ok() {
                return Err(Errno::NotEmpty);
            }
        }
        self.judge(attempt, verdict)
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        let leaving = Attempt::new("move", from, Intent::Relink);
        let arriving = Attempt::new("move to", to, Intent::Relink);
        let source = self.reach(leaving, Follow::Never)?;
        let target = self.reach(arriving, Follow::Never)?;
        let (Some(_), Some(place)) = (&source.place, &target.place) else {
            return Err(Errno::Busy);
        };
        let node = source.existing(&self.overlay)?;
        let kind = self.overlay[node].kind;
        if target.wants_folder {
            self.require_folder(node)?;
        }
        let replaced = target.node.filter(|&other| other != node);
        match replaced.map(|other| (other, self.overlay[other].kind)) {
            // The same entry under another spelling is a change of case.
            _ if self.overlay[node].place.as_ref() == Some(place) => return Ok(()),
            _ if target.node != Some(node) && within(&target.path, &source.path) => {
                return Err(Errno::Invalid);
            }
            _ if kind == EntryKind::Special => return Err(self.refuse_special(leaving)),
            None => {}
            Some(_) if within(&source.path, &target.path) => return Err(Errno::NotEmpty),
            Some((other, EntryKind::Folder)) if kind == EntryKind::Folder => {
                self.require_empty(arriving, &target.path, other)?;
            }
            Some((_, EntryKind::Folder)) => return Err(Errno::IsFolder),
            Some(_) if kind == EntryKind::Folder => return Err(Errno::NotFolder),
            Some((_, EntryKind::Special)) => return Err(self.refuse_special(arriving)),
            Some(_) => {}
        }
        for (link, old, new) in self.check_contents(leaving, node, &source.path, &target.path)? {
            let (before, after) =
                (tidy(&old.with_file_name(&link)), tidy(&new.with_file_name(&link)));
            // A link gains nothing if it leads where it did, or stays within what is moved.
            let verdict = if before == after || within(&after, &target.path) {
                self.gatekeeper.check_link_place(&new)
            } else {
                self.gatekeeper.check_new_link(&new, &after)
            };
            self.judge(leaving, verdict)?;
        }
        let crosses = self.gatekeeper.is_state(&source.path)
            != self.gatekeeper.is_state(&target.path)
            || self.overlay.device(node)? != self.overlay.device(place.0)?;
        match kind {
            EntryKind::File if crosses => self.rewrite(node)?.edit(u64::MAX, |_| Ok(()))?,
            _ if crosses => return Err(Errno::CrossDevice),
            _ => self.touch(node)?,
        }
        if let Some(other) = replaced {
            self.delete(other)?;
        }
        self.overlay.detach(node);
        self.overlay.attach(node, place.clone());
        Ok(())
    }

    /// Everything in a moved folder must be the call's to change, where it is and where it goes.
    /// Returns each link that moves: its target, its old path and its new one.
    pub(crate) fn check_contents(
        &mut self,
        attempt: Attempt,
        node: NodeId,
        from: &Path,
        to: &Path,
    ) -> Result<Vec<(PathBuf, PathBuf, PathBuf)>> {
        let mut links = Vec::new();
        let mut pending = vec![(node, from.to_owned(), to.to_owned())];
        while let Some((node, old, new)) = pending.pop() {
            if self.overlay[node].kind != EntryKind::Folder {
                links.extend(self.overlay[node].target.clone().map(|target| (target, old, new)));
                continue;
            }
            for (name, kind) in self.overlay.list(node)? {
                let (old, new) = (old.join(&name), new.join(&name));
                self.judge(attempt, self.gatekeeper.check(&old, Intent::Relink))?;
                self.judge(attempt, self.gatekeeper.check(&new, Intent::Relink))?;
                if new.as_os_str().len() > LONGEST_PATH {
                    return Err(Errno::NameTooLong);
                }
                if matches!(kind, EntryKind::Folder | EntryKind::Link) {
                    pending
                        .extend(self.overlay.lookup(node, &name)?.map(|child| (child, old, new)));
                }
            }
        }
        Ok(links)
    }

    /// Sets a file's permission bits, which counts as writing all of it.
    pub fn set_mode(&mut self, path: &Path, mode: u32) -> Result<()> {
        let attempt = Attempt::new("write", path, Intent::Write);
        let node = self.reach(attempt, Follow::Yes)?.existing(&self.overlay)?;
        match self.overlay[node].kind {
            EntryKind::File => self.rewrite(node)?.edit(u64::MAX, |_| Ok(()))?,
            EntryKind::Folder => return Err(Errno::IsFolder),
            _ => return Err(self.refuse_special(attempt)),
        }
        self.overlay[node].mode = Some(mode & 0o777);
        Ok(())
    }

    /// Sets when a file or folder was modified. Links keep their own times.
    pub fn set_modified(
        &mut self,
        path: &Path,
        follow: bool,
        time: Option<SystemTime>,
    ) -> Result<()> {
        let found = self.reach(Attempt::new("write", path, Intent::Write), follow.into())?;
        let node = found.existing(&self.overlay)?;
        match time {
            Some(time) if self.overlay[node].kind == EntryKind::File => {
                self.rewrite(node)?.set_modified(time)
            }
            Some(time) if self.overlay[node].kind == EntryKind::Folder => {
                self.overlay.dated.insert(node, time);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
