//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
use crate::{Access, Error, Limits, trail::Trail};
use std::path::{Path, PathBuf};
pub(crate) struct Layout {
    pub root: Option<PathBuf>,
    pub further: Vec<PathBuf>,
    pub hide: Vec<String>,
    pub protect: Vec<String>,
    pub expose: Vec<String>,
    pub loaded: Vec<PathBuf>,
    pub private: Vec<PathBuf>,
    pub state: PathBuf,
}
pub(crate) struct Fence {
    pub layer: String,
    pub folders: Vec<(PathBuf, Access)>,
    pub read_remedy: String,
    pub write_remedy: String,
}
pub(crate) struct View {
    pub cwd: Option<PathBuf>,
    pub fences: Vec<Fence>,
    pub extra: Vec<(PathBuf, Access)>,
    pub scope_dir: Option<PathBuf>,
}
pub(crate) struct Workspace(Layout);
pub(crate) struct Files;
pub(crate) struct Staged;
pub(crate) struct Locks;
pub(crate) enum CommitError {
    Conflict(Vec<PathBuf>),
    Failed(Error),
}
#[derive(Clone, Debug, Default)]
pub struct Change;
pub struct FileChange {
    pub path: PathBuf,
    pub kind: FileChangeKind,
}
pub type FileChangeKind = String;
impl Workspace {
    pub fn open(layout: Layout) -> Result<Self, Error> {
        Ok(Self(layout))
    }
    pub fn root(&self) -> Option<&Path> {
        self.0.root.as_deref()
    }
    pub fn state_dir(&self) -> PathBuf {
        self.0.state.clone()
    }
    pub fn guard(&self, _: PathBuf) {}
    pub fn begin(&self, _: View, _: &Limits, _: Trail) -> Files {
        Files
    }
    pub fn lock(&self, _: &[PathBuf], _: &dyn Fn() -> bool) -> Result<Locks, Error> {
        unimplemented!()
    }
    pub fn history(&self, _: &View) -> Result<Vec<Change>, Error> {
        unimplemented!()
    }
    pub fn stage_undo(
        &self,
        _: View,
        _: Option<&str>,
        _: &Limits,
        _: Trail,
    ) -> Result<Staged, Error> {
        unimplemented!()
    }
}
impl Files {
    pub fn narrow(&mut self, _: &[(String, Access)]) -> Result<Vec<PathBuf>, String> {
        unimplemented!()
    }
    pub fn finish(self) -> Result<Option<Staged>, Error> {
        Ok(None)
    }
}
impl Staged {
    pub fn change(&self) -> Change {
        Change
    }
    pub fn commit(self, _: &str, _: Option<&Locks>) -> Result<Change, CommitError> {
        unimplemented!()
    }
}
impl Change {
    pub fn id(&self) -> Option<&str> {
        None
    }
    pub fn files(&self) -> &[FileChange] {
        &[]
    }
    pub fn diff(&self) -> String {
        String::new()
    }
    pub fn is_empty(&self) -> bool {
        true
    }
    pub fn tool(&self) -> &str {
        ""
    }
    pub fn time(&self) -> std::time::SystemTime {
        unimplemented!()
    }
    pub(crate) fn deletes(&self) -> bool {
        false
    }
}
