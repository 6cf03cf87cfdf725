//! Why the file layer could not do what its host asked. What a tool meets is an [`Errno`](crate::Errno).

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    /// A `hide`, `protect` or `expose` rule is wrong.
    #[error("{0}")]
    Rule(String),

    /// The workspace or its history cannot be used or changed as asked.
    #[error("{0}")]
    Files(String),

    /// A whole file would be written over a change that its writer has not seen.
    #[error("{0}")]
    Stale(String),

    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
}

impl WorkspaceError {
    /// For `map_err`: `action` completes "cannot …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }
}
