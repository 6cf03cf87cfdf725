//! A command is one of a host's `jobs`. Its `execution` works in a `mirror` of the workspace, kept
//! there by `confine`, and what it changed in the mirror enters a call's transaction as ordinary edits.

mod confine;
mod environment;
mod execution;
mod hints;
mod jobs;
mod machine;
mod mirror;
mod proxy;
mod readable;
mod transcript;

pub(super) use self::jobs::CommandJobs;
pub(crate) use self::machine::confinement_here;
pub(crate) use self::mirror::empty_idle_slots;
use super::{CommandSetup, DEFAULT_WAIT};
