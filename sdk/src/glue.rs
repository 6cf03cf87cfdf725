//! What the macros' output refers to. None of it is public API.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};

pub use wit_bindgen::rt;

/// Runs in each fresh instance before its tool. wasi-libc would start in `/`.
pub extern "C" fn start() {
    if let Some(workspace) = env::var_os("PWD") {
        // A tool that needs the folder reports its own, better error.
        env::set_current_dir(workspace).ok();
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool's error is shown to its caller, so `{Self}` must implement `Display`",
    note = "`String`, `std::io::Error` and `anyhow::Error` all do"
)]
pub trait ToolError {
    fn describe(self) -> String;
}

#[diagnostic::do_not_recommend]
impl<E: Display> ToolError for E {
    fn describe(self) -> String {
        // The alternate form is where error types such as anyhow's add their causes.
        format!("{self:#}")
    }
}

/// Converts between `usize` and `u32`, or `isize` and `i32`, or keeps a number as it is.
pub fn resize<From, To: TryFrom<From>>(number: From) -> To {
    number.try_into().ok().expect("a guest's pointers have 32 bits")
}

/// A map of whichever kind the tool takes.
pub fn into_map<T, Map: FromIterator<(String, T)>>(
    entries: impl Iterator<Item = (String, T)>,
) -> Map {
    entries.collect()
}

/// A map's entries by key, so that a `HashMap` gives the same answer each time.
pub fn sorted<T>(entries: impl Iterator<Item = (String, T)>) -> Vec<(String, T)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
    entries
}

/// Writes out an unfinished line of `print!`, which would go with the instance when the call ends.
pub struct FlushOutput;

impl Drop for FlushOutput {
    fn drop(&mut self) {
        // The tool has done its work, whatever becomes of its log.
        io::stdout().flush().ok();
    }
}
