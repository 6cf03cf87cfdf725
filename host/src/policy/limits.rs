//! How much one call may use.

use std::time::Duration;

use toolyard_files::{Quota, readable_size};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// What a call may use. Sizes are in bytes.
///
/// A plugin may have its own, but for `stack`, `calls`, `queue` and `approval`, which are the host's.
///
/// ```
/// let mut limits = toolyard::Limits::default();
/// limits.timeout = std::time::Duration::from_secs(5);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Wall time, without the wait for a free slot or the compiler. Default: 30 s.
    pub timeout: Duration,
    /// All of a guest's memories and tables together. Default: 256 MiB.
    pub memory: u64,
    /// An answer's text. More is cut, with a note. Default: 64 KiB.
    pub output: u64,
    /// Bytes written to files. Default: 256 MiB.
    pub writes: u64,
    /// Files and folders created, changed or deleted. Default: 20,000.
    pub files: usize,
    /// Files and folders open at once. Default: 256.
    pub handles: usize,
    /// A call's arguments, an outgoing request's body, and an answer's attachments. Default: 16 MiB.
    pub request: u64,
    /// A guest's call stack. Default: 2 MiB.
    pub stack: u64,
    /// Guests running at once. Default: 32.
    pub calls: usize,
    /// Calls waiting for one of those to end. More are refused. Default: 1,024.
    pub queue: usize,
    /// How long a request for approval stays open. Default: 5 minutes.
    pub approval: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            memory: 256 * MIB,
            output: 64 * KIB,
            writes: 256 * MIB,
            files: 20_000,
            handles: 256,
            request: 16 * MIB,
            stack: 2 * MIB,
            calls: 32,
            queue: 1024,
            approval: Duration::from_secs(300),
        }
    }
}

impl Limits {
    pub(crate) fn file_quota(&self) -> Quota {
        Quota { writes: self.writes, files: self.files, handles: self.handles }
    }

    /// Refuses the values with which no call could run.
    pub(crate) fn check(&self) -> Result<(), String> {
        if !(1..=1024).contains(&self.calls) {
            return Err(format!("the `calls` limit is {}: it must be 1 to 1024", self.calls));
        }
        if !(64 * KIB..=256 * MIB).contains(&self.stack) {
            let stack = readable_size(self.stack);
            return Err(format!("the `stack` limit is {stack}: it must be 64 KiB to 256 MiB"));
        }
        Ok(())
    }
}

/// The message for a call that went past the limit `key`, whose value reads `value`.
pub(crate) fn exceeded(what: &str, value: impl std::fmt::Display, key: &str) -> String {
    format!("{what} its limit of {value}. `{key}` under [limits] in toolyard.toml raises it.")
}

pub(crate) fn timed_out(timeout: Duration) -> String {
    exceeded("The call timed out: it ran past", humantime::format_duration(timeout), "timeout")
}
