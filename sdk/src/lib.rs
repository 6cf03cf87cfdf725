//! Write tools for AI agents as toolyard plugins.
//!
//! A plugin is a `cdylib` crate, built for `wasm32-wasip2`, that depends on this crate alone.
//! Write it in Rust only, with [`tools`], or start from a WIT file, with [`plugin!`].
//! Inside a call the current folder is the workspace, and `std::fs` reaches what was granted.

#[doc(hidden)]
#[path = "glue.rs"]
pub mod __private;
pub mod answer;
pub mod http;
mod paths;
pub mod testing;

use std::env;
use std::path::PathBuf;

pub use bindings::toolyard::plugin::{camera, system, types};
pub use paths::{Directory, File, WritableDirectory, WritableFile};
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
/// `toolyard:plugin` and WASI are always known. Add `world = "name"` if the package has several worlds.
/// A mistaken doc tag fails the build with its file and line.
pub use toolyard_sdk_macros::plugin;
/// Makes each function of a module that is marked `#[tool]` a tool, and writes the WIT. A crate may
/// have several such modules.
///
/// ```
/// /// Greetings
/// #[toolyard_sdk::tools]
/// mod greetings {
///     pub enum Tone { Formal, Casual }
///
///     /// Greets someone.
///     ///
///     /// - `name`: whom to greet
///     #[tool(effect = "read")]
///     pub fn greet(name: &str, tone: Option<Tone>) -> String {
///         match tone {
///             Some(Tone::Formal) => format!("Good day, {name}."),
///             Some(Tone::Casual) | None => format!("Hi, {name}!"),
///         }
///     }
/// }
///
/// assert_eq!(greetings::greet("you", None), "Hi, you!");
/// ```
///
/// | Argument | Of | Value |
/// |---|---|---|
/// | `effect` | `tool` | `"read"`, `"write"` (the default) or `"destructive"` |
/// | `stability` | `tool` | `"stable"` (the default), `"preliminary"` or `"deprecated"` |
/// | `group` | `tool` | a group's title; the default is the module's first doc line |
/// | `needs` | both | one need, such as `"net api.example.com"`; repeat it for more |
/// | `package` | `tools` | the WIT package, `"namespace:name"`; the default is `local:<module>` |
///
/// Parameters and results are numbers, `bool`, `char`, `String`, `PathBuf`, `serde_json::Value`,
/// `Vec`, `Option`, `Result`, tuples, `HashMap` and `BTreeMap` with `String` keys, and the structs,
/// enums and aliases of the crate. A parameter may also be borrowed, or be a [`File`],
/// [`WritableFile`], [`Directory`] or [`WritableDirectory`]. A tool that can fail returns a `Result`
/// whose error implements `Display`.
///
/// The doc comment of a tool or a struct may hold `@default NAME JSON` and `@range NAME LOW HIGH`.
/// Of serde's attributes, `skip`, `default` and renamings to snake_case are applied. One that would
/// change the JSON in another way is a compile error.
pub use toolyard_sdk_macros::tools;

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod bindings {
    toolyard_sdk_macros::host_bindings!();
}

/// Files and folders as arguments, and fast walks over folders.
pub mod files {
    pub use crate::bindings::toolyard::plugin::files::*;
    pub use crate::paths::{Directory, File, WritableDirectory, WritableFile};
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
