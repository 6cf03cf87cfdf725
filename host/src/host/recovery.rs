//! Interrupted commits that a start could not settle.

use toolyard_files::{UnsettledCommit, WorkspaceError};

use super::Host;
use crate::support::Error;

impl Host {
    /// Tries again to settle them. With `keep`, it gives up on those that are left. Gives what the
    /// user should know of that, and the commits that are still unsettled.
    pub(crate) async fn recover(
        &self,
        keep: bool,
    ) -> Result<(Vec<String>, Vec<UnsettledCommit>), Error> {
        let calls = &self.state().calls;
        let workspace = calls.workspace.clone();
        let work = move || -> Result<_, WorkspaceError> {
            let mut notes = Vec::new();
            let mut unsettled = workspace.unsettled(&mut notes)?;
            if keep && !unsettled.is_empty() {
                notes.extend(workspace.keep_unsettled()?);
                unsettled.clear();
            }
            Ok((notes, unsettled))
        };
        calls.workers.run(work).await?.map_err(Error::of_workspace)
    }
}
