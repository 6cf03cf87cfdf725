//! A scope's past work: naming a moment, seeing what has changed since, and taking it back.

use toolyard_files::{Point, Transaction, Workspace, WorkspaceError};

use super::Scope;
use crate::call::{Rewind, with_history};
use crate::support::Error;

impl Scope {
    /// Names this moment for [`Point::To`], and gives the name, which is made up if there is none.
    /// A name that this scope has used before moves here.
    pub async fn checkpoint(&self, name: Option<&str>) -> Result<String, Error> {
        let name = name.map(str::to_owned);
        self.with_history(move |files| files.checkpoint(name.as_deref())).await
    }

    /// The net effect of its changes since `point`, as a patch that `git apply` takes.
    /// If there are `paths`, it has only the files at or below them.
    pub async fn diff(&self, point: Point, paths: &[&str]) -> Result<String, Error> {
        let paths: Vec<_> = paths.iter().map(|path| (*path).to_owned()).collect();
        Ok(self.with_history(move |files| files.net_effect(&point, &paths)).await?.patch)
    }

    /// Takes back the changes that it and its children have made since `point`, as one change.
    /// What others have edited since is kept. Fails, changing nothing, where their edits overlap.
    pub fn rewind(&self, point: Point) -> Rewind {
        Rewind::new(self.caller(), point)
    }

    pub(crate) async fn with_history<T: Send + 'static>(
        &self,
        work: impl FnOnce(Transaction) -> Result<T, WorkspaceError> + Send + 'static,
    ) -> Result<T, Error> {
        with_history(&*self.0, work).await
    }

    pub(crate) fn file_layer(&self) -> &Workspace {
        &self.state().calls.workspace
    }
}
