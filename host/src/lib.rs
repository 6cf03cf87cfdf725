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
// The command uses parts of every module that nothing else does.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod answer;
mod approval;
mod audit;
mod builder;
mod call;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod config;
mod declaration;
mod digest;
mod distribution;
mod error;
mod grant;
#[cfg(feature = "bundled")]
mod history_tools;
mod home;
mod host;
mod limits;
mod machine;
#[cfg(feature = "mcp")]
mod mcp;
mod native;
mod net;
mod paths;
mod permit;
mod plugin;
mod registry;
mod schema;
mod scope;
mod settings;
mod skills;
mod spelling;
mod tool;
mod tool_list;
mod trail;
#[cfg(feature = "mcp")]
mod upstream;
mod wasm;
mod watch;
mod workers;
mod workspace;

pub use crate::answer::{Answer, Content};
pub use crate::approval::{Approval, ApprovalRequest, Approver, Decision};
pub use crate::audit::{CallOutcome, LogEntry};
pub use crate::builder::HostBuilder;
pub use crate::call::Call;
pub use crate::declaration::{Access, Effect};
pub use crate::error::Error;
pub use crate::grant::Grant;
pub use crate::host::Host;
pub use crate::limits::Limits;
pub use crate::native::NativeTool;
pub use crate::net::Secret;
pub use crate::plugin::Plugin;
pub use crate::scope::{Scope, ScopeBuilder, ToolChanges};
pub use crate::tool::{Progress, Stability, Tool};
pub use crate::tool_list::ToolList;
pub use crate::workspace::{Change, FileChange, FileChangeKind};
