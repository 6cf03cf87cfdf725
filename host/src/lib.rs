//! Runs an AI agent's tools as WASI components, each call in a fresh sandbox that holds only what it
//! was granted. A call's file changes land whole or not at all, and can be undone.
//!
//! ```no_run
//! use serde_json::json;
//! use toolyard::Host;
//!
//! # async fn example() -> Result<(), toolyard::Error> {
//! let host = Host::builder().workspace("./repo").bundled().build().await?;
//! let tester = host.scope().child().dir("tests").deny("delete_*").build()?;
//!
//! let tools = tester.tools().to_anthropic();
//! let answer = tester.call("run_python", json!({ "code": "print(1)" })).await?;
//! println!("{}{}", answer.text(), answer.change().diff());
//! # Ok(())
//! # }
//! ```
//!
//! A [`Host`] holds the tools: [`Plugin`]s, [`NativeTool`]s and those of upstream MCP servers. A
//! [`Scope`] is one agent's view of them, and its [`Call`]s give [`Answer`]s.
//!
//! # Features
//!
//! All are on by default.
//!
//! - `bundled`: the bundled tools.
//! - `mcp`: serving over MCP, and upstream servers.
//! - `oci`: plugins from `oci://` sources.
//! - `cli`: the `toolyard` command, and all of the above.

#![warn(missing_docs)]
// The command uses parts of every module that nothing else does, and so do real commands on Linux.
#![cfg_attr(not(all(feature = "cli", target_os = "linux")), allow(dead_code, unused_imports))]

// The layers, from the bottom up. Each imports only from those before it, as `tests/layers` checks.
mod support;

mod policy;

mod tool;

mod runners;

mod call;

mod host;

#[cfg(feature = "mcp")]
mod mcp;

#[cfg(feature = "cli")]
mod launcher;

#[cfg(feature = "cli")]
mod authoring;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use toolyard_files::{Change, FileChange, FileChangeKind, Point};
pub use toolyard_wit::{Access, Effect, Stability};

pub use crate::call::{Call, CallOutcome, LogEntry, Rewind};
#[cfg(feature = "mcp")]
pub use crate::host::McpServer;
pub use crate::host::{
    Host, HostBuilder, NativeCall, NativeTool, Plugin, Scope, ScopeBuilder, ToolChanges,
};
#[cfg(feature = "mcp")]
pub use crate::mcp::http::{HttpBody, HttpService};
pub use crate::policy::{
    Approval, ApprovalRequest, Approver, Decision, Exec, Grant, Limits, Secret,
};
pub use crate::runners::native::CallFiles;
pub use crate::support::Error;
pub use crate::tool::{Answer, Content, Outcome, Progress, Tool, ToolList};
