//! The ways to run a tool. Each is a [`Runner`](crate::tool::Runner), and uses only what its run holds.

pub(crate) mod command;
#[cfg(feature = "bundled")]
pub(crate) mod history;
pub(crate) mod native;
pub(crate) mod net;
#[cfg(feature = "mcp")]
pub(crate) mod upstream;
pub(crate) mod wasm;
