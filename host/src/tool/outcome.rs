//! How a call ended, for a program to act on.

use serde::Serialize;

/// How a call ended, from [`Answer::outcome`](crate::Answer::outcome). All but `Ok` are errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded, or would have if it is a dry run.
    Ok,
    /// The tool failed or crashed, or its change could not be written.
    Failed,
    /// The arguments do not fit the tool.
    InvalidArguments,
    /// A grant, a rule or the scope does not allow it.
    Refused,
    /// The approver said no.
    Declined,
    /// It needs an approval, and nobody could be asked or nobody answered in time.
    Unapproved,
    /// Someone else changed one of its files first.
    Conflict,
    /// It ran past its time limit.
    TimedOut,
    /// It went past another limit.
    LimitExceeded,
    /// Its scope's calls were cancelled, or the host shut down.
    Cancelled,
}
