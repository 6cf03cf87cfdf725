//! Running components. This is the only module that knows wasmtime.

mod answer;
mod binary;
mod cache;
mod code;
mod command;
mod compile;
mod config;
mod decode;
mod encode;
mod engine;
#[cfg(feature = "bundled")]
mod fetch;
mod filesystem;
mod http;
mod instance;
mod interpreted;
mod long_guest;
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

pub(crate) use self::binary::Binary;
pub(crate) use self::code::{PluginCode, warm_up};
#[cfg(feature = "bundled")]
pub(crate) use self::fetch::FetchWithReader;
pub(crate) use self::interpreted::Source;
pub(crate) use self::precompiled::precompile;
pub use self::precompiled::use_precompiled;
pub(crate) use self::runtime::Runtime;
use self::state::CallState;
pub(crate) use self::superseded::supersede;
pub(crate) use self::tool::WasmTool;
