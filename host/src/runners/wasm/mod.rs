//! Running components. This is the only module that knows wasmtime.

mod answer;
mod cache;
mod code;
mod command;
mod config;
mod decode;
mod encode;
mod engine;
#[cfg(feature = "bundled")]
mod fetch;
mod filesystem;
mod http;
mod interpreted;
mod machine;
mod output;
mod precompiled;
mod runtime;
mod sockets;
mod state;
mod superseded;
mod system;
mod ticker;
mod tool;

pub(crate) use self::code::{Binary, PluginCode, warm_up};
#[cfg(feature = "bundled")]
pub(crate) use self::fetch::FetchWithReader;
pub(crate) use self::interpreted::Source;
pub(crate) use self::precompiled::precompiled_entry;
pub use self::precompiled::use_precompiled;
pub(crate) use self::runtime::Runtime;
use self::state::CallState;
pub(crate) use self::superseded::supersede;
pub(crate) use self::tool::WasmTool;
