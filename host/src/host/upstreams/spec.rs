//! An upstream server as an embedder describes it.

use std::fmt;
use std::path::Path;

use serde_json::{Value, json};

/// An upstream MCP server, for [`Host::add_mcp_server`](crate::Host::add_mcp_server).
///
/// Unlike in `mcp.json`, no variable is expanded in its values.
///
/// ```
/// use toolyard::McpServer;
///
/// let local = McpServer::command("node", ["server.js"]).env("LEVEL", "debug");
/// let remote = McpServer::url("https://mcp.example.com/mcp").header("Authorization", "Bearer 123");
/// ```
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    /// As `mcp.json` would have it.
    pub(super) entry: Value,
}

impl McpServer {
    /// A program that speaks MCP on stdio. It inherits only the basic variables, such as `PATH`.
    pub fn command(
        program: impl AsRef<Path>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let arguments: Vec<String> = arguments.into_iter().map(Into::into).collect();
        Self { entry: json!({ "command": program.as_ref().to_string_lossy(), "args": arguments }) }
    }

    /// A server that speaks streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self { entry: json!({ "url": url.into() }) }
    }

    /// Sets a variable for a program.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.entry["env"][name.into()] = value.into().into();
        self
    }

    /// Where a program starts. Default: this process's current folder.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.entry["cwd"] = folder.as_ref().to_string_lossy().into();
        self
    }

    /// Sends a header with every request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.entry["headers"][name.into()] = value.into().into();
        self
    }
}

/// It may hold secrets.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").finish_non_exhaustive()
    }
}
