//! The files and folders among a call's arguments, which are then all that it sees.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf, is_separator};
use std::sync::Arc;

use super::resolve::Follow;
use super::{Attempt, Transaction};
use crate::disk::EntryKind;
use crate::errno::{Errno, Result};
use crate::view::Gatekeeper;
use crate::{Boundary, Permission};

#[derive(Clone, Debug)]
pub struct PathArgument {
    /// As the caller spelled it.
    pub typed: String,
    /// Or else a folder.
    pub is_file: bool,
    pub permission: Permission,
}

impl PathArgument {
    /// The sentence that tells its caller why it cannot be used.
    pub fn failure(&self, why: impl Display) -> String {
        let kind = if self.is_file { "file" } else { "folder" };
        format!("Cannot open the {kind} `{}`: {why}.", self.typed)
    }
}

impl Transaction {
    /// Resolves a call's file and directory arguments. From then on it sees those alone.
    ///
    /// A folder to write in is made if it is missing, as a part of the call's change.
    pub fn narrow(&mut self, arguments: &[PathArgument]) -> Result<Vec<PathBuf>, String> {
        let mut opened = Vec::new();
        for argument in arguments {
            let path = self.meant(&argument.typed).map_err(|why| argument.failure(why))?;
            let found = match argument.is_file {
                true if argument.typed.ends_with(is_separator) => Err(Errno::IsFolder),
                true => self.find_file(&path, argument.permission),
                false => self.find_folder(&path, argument.permission),
            };
            let found = found.map_err(|errno| argument.failure(errno))?;
            self.named_files.extend(argument.is_file.then(|| found.clone()));
            opened.push((found, argument.permission));
        }
        self.made_for_files.retain(|made| opened.iter().all(|(named, _)| named != made));
        let resolved = opened.iter().map(|(path, _)| path.clone()).collect();
        let mut view = self.gatekeeper.view.clone();
        view.boundaries.push(match self.named_files[..] {
            [] => Boundary {
                layer: "the call's directory arguments".into(),
                folders: opened,
                read_remedy: "The tool sees only the folders that it is passed.".into(),
                write_remedy: "The tool changes only a folder passed as a `writable-directory`."
                    .into(),
            },
            _ => Boundary {
                layer: "the call's file arguments".into(),
                folders: opened,
                read_remedy: "The tool sees only the files and folders that it is passed.".into(),
                write_remedy: "The tool writes a `writable-file` in place, and changes nothing \
                    else outside a `writable-directory`."
                    .into(),
            },
        });
        self.gatekeeper = Arc::new(Gatekeeper::new(self.gatekeeper.workspace.clone(), view));
        // The call may now wait for its turn, and must hold nothing open meanwhile.
        self.overlay.disk = self.gatekeeper.workspace.disk();
        Ok(resolved)
    }

    /// Takes back the folders that were made for a file which the tool then did not write.
    pub(super) fn drop_unused_folders(&mut self) {
        while let Some(path) = self.made_for_files.pop_last() {
            if let Ok(Some(folder)) = self.overlay.find(&path)
                && self.overlay[folder].kind == EntryKind::Folder
                && self.overlay.list(folder).is_ok_and(|names| names.is_empty())
            {
                self.overlay.detach(folder);
            }
        }
    }

    fn find_folder(&mut self, path: &Path, permission: Permission) -> Result<PathBuf> {
        let attempt = Attempt::new("open the folder", path, permission.into());
        let (folder, node) = match self.enter(attempt) {
            Err(Errno::NotFound) if permission == Permission::Write => {
                self.create_folders(path)?;
                self.enter(attempt)?
            }
            found => found?,
        };
        self.require_folder(node).map(|()| folder)
    }

    fn find_file(&mut self, path: &Path, permission: Permission) -> Result<PathBuf> {
        let attempt = Attempt::new("open the file", path, permission.into());
        let is_writable = permission == Permission::Write;
        let found = match (self.reach(attempt, Follow::Yes), path.parent()) {
            (Err(Errno::NotFound), Some(parent)) if is_writable => {
                let count = self.create_folders(parent)?;
                let found = self.reach(attempt, Follow::Yes)?;
                let made = found.path.ancestors().skip(1).take(count);
                self.made_for_files.extend(made.map(Path::to_owned));
                found
            }
            (found, _) => found?,
        };
        match found.existing(&self.overlay).map(|node| self.overlay[node].kind) {
            Ok(EntryKind::File) => Ok(found.path),
            Ok(EntryKind::Folder) => Err(Errno::IsFolder),
            Ok(_) => Err(self.refuse_special(attempt)),
            Err(Errno::NotFound) if is_writable => Ok(found.path),
            Err(errno) => Err(errno),
        }
    }

    /// Makes what is missing of `path`, but no folder that the path would only leave again. Gives
    /// how many it made.
    pub fn create_folders(&mut self, path: &Path) -> Result<usize> {
        if !matches!(path.components().next_back(), Some(Component::Normal(_))) {
            return Err(Errno::NotFound);
        }
        let path = PathBuf::from_iter(path.components());
        let made = match (self.create_folder(&path), path.parent()) {
            (Err(Errno::NotFound), Some(parent)) => {
                let above = self.create_folders(parent)?;
                self.create_folder(&path).map(|()| above + 1)
            }
            (made, _) => made.map(|()| 1),
        };
        // What holds the name is a link that leads nowhere.
        made.map_err(|errno| if errno == Errno::Exists { Errno::NotFound } else { errno })
    }
}
