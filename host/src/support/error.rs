//! The library's error type.

use std::io;

use toolyard_files::WorkspaceError;

/// Why the host could not do something. A tool that fails is not one of these: it gives an
/// [`Answer`](crate::Answer) for which `is_error` holds.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No tool of this name is in the scope.
    #[error("unknown tool `{0}`")]
    UnknownTool(String),

    /// A setting, flag, rule or configuration file is wrong.
    #[error("{0}")]
    Config(String),

    /// A plugin could not be loaded.
    #[error("cannot load plugin `{name}`: {cause}")]
    #[non_exhaustive]
    Plugin {
        /// The plugin's name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },

    /// Two tools have one name.
    #[error(
        "the tool name `{name}` is taken by {first}, so {second} cannot have it: \
         rename one, or give it another prefix"
    )]
    #[non_exhaustive]
    NameClash {
        /// The name that both want.
        name: String,
        /// Where the tool that has the name comes from.
        first: String,
        /// Where the other comes from.
        second: String,
    },

    /// The workspace or its history cannot be used or changed as asked.
    #[error("{0}")]
    Files(String),

    /// The operating system refused.
    #[error("cannot {action}: {source}")]
    #[non_exhaustive]
    Io {
        /// What the host was doing.
        action: String,
        /// The system's error.
        source: io::Error,
    },
}

impl Error {
    /// For `map_err`: `action` completes "cannot …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }

    /// Not a `From`, which would make the file layer's type a part of this crate's interface.
    pub(crate) fn of_workspace(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::Rule(message) => Self::Config(message),
            WorkspaceError::Files(message) | WorkspaceError::Stale(message) => Self::Files(message),
            WorkspaceError::Io { action, source } => Self::Io { action, source },
        }
    }
}
