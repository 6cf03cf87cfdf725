//! The rules for look-alike names and for diffs, which the host and the bundled plugins share.
//!
//! It is a part of `toolyard`, and has no stable interface of its own.

mod diff;
mod names;
pub mod paths;

pub use self::diff::{CONTEXT_LINES, HunkOptions, hunks};
pub use self::names::{look_alike, plain_name};
