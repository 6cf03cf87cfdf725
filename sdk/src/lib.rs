//! Write tools for AI agents as toolyard plugins.
//!
//! A plugin is a `cdylib` crate, built for `wasm32-wasip2`, that depends on this crate alone.
//! Inside a call the current folder is the workspace, and `std::fs` reaches what was granted.

mod directory;
pub mod http;
mod start;

use std::env;
use std::path::PathBuf;

pub use bindings::toolyard::plugin::{answer, camera, system, types};
pub use directory::{Directory, WritableDirectory};
/// Makes a type the plugin that a WIT file, or a folder of them, declares.
///
/// ```ignore
/// toolyard_sdk::plugin!("notes.wit", Notes);
///
/// struct Notes;
///
/// impl exports::example::notes::notes::Guest for Notes {
///     fn guess_topic(text: String) -> String { todo!() }
/// }
/// ```
///
/// The path starts at the crate's root. A folder keeps other packages in `deps/`;
/// `toolyard:plugin` is always known. Add `world = "name"` if the package has several worlds.
/// A mistaken doc tag fails the build with its file and line.
pub use toolyard_sdk_macros::plugin;

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod bindings {
    toolyard_sdk_macros::host_bindings!();
}

/// Folders as arguments, and fast walks over them.
pub mod files {
    pub use crate::bindings::toolyard::plugin::files::*;
    pub use crate::directory::{Directory, WritableDirectory};
}

/// The plugin's own folder, which lasts between calls. `None` without the `state` grant.
pub fn state_dir() -> Option<PathBuf> {
    env::var_os("TOOLYARD_STATE").map(PathBuf::from)
}

/// The size in bytes at which the host cuts an answer. A tool that cuts its own output below this
/// can tell its caller how to go on.
pub fn output_limit() -> Option<usize> {
    env::var("TOOLYARD_OUTPUT_LIMIT").ok()?.parse().ok()
}

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use wit_bindgen::rt;

    #[cfg(target_os = "wasi")]
    pub use crate::start::start;
}
