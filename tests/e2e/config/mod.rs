//! `toolyard.toml` and `--grant`.

mod encodings;
mod keys;
mod mistakes;

use crate::support::{Ran, Yard};

/// Runs the binary with this text as the user's own configuration.
fn run_with(yard: &Yard, config: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    yard.write("../home/config/toolyard.toml", config);
    yard.command().env("NOTES_TOKEN", "hunter2").args(args).output().unwrap().into()
}
