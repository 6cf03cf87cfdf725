//! Other MCP servers, whose tools become ours.
//!
//! ```text
//! mcp.json ─► UpstreamServer (one task for each version of an entry) ─► Connection ─► Process
//! ```

mod connect;
mod connection;
mod http;
mod incoming;
pub(crate) mod mcp_json;
pub(crate) mod oauth;
mod pipes;
mod process;
mod process_group;
mod server;
mod tap;
mod tools;

pub(crate) use self::server::{ServerReport, SupervisorContext, UpstreamServer};
pub(crate) use self::tools::adopt;
