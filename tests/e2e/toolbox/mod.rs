//! The bundled research, system, memory and docs tools.
//!
//! No provider is ever contacted: servers on loopback answer as its documents say.

mod clock;
mod documents;
mod fetch;
mod generators;
mod memory;
mod pages;
mod pictures;
mod search;
mod skills;
mod system;
mod translate;

use serde_json::Value;
use toolyard::{Answer, Grant, Host, HostBuilder, Limits};

use crate::net::server::Server;
use crate::support::{Yard, assert_has};

struct Toolbox {
    host: Host,
    yard: Yard,
}

impl Toolbox {
    async fn new() -> Self {
        Self::open(Yard::new(), |builder| builder).await
    }

    async fn open(yard: Yard, configure: impl FnOnce(HostBuilder) -> HostBuilder) -> Self {
        let host = configure(yard.builder().bundled().preliminary()).build().await.unwrap();
        Self { host, yard }
    }

    /// With the research plugin granted `server` and `more`.
    async fn research(server: &Server, more: impl IntoIterator<Item = Grant>) -> Self {
        let grants = more.into_iter().chain([Grant::Net(server.host())]);
        let grant = |builder: HostBuilder, grant| builder.grant("research", grant);
        Self::open(Yard::new(), |builder| grants.fold(builder, grant)).await
    }

    async fn ok(&self, tool: &str, arguments: Value) -> Answer {
        let answer = self.host.call(tool, arguments).await.unwrap();
        assert!(!answer.is_error(), "{}", answer.text());
        answer
    }

    async fn text(&self, tool: &str, arguments: Value) -> String {
        self.ok(tool, arguments).await.text()
    }

    async fn json(&self, tool: &str, arguments: Value) -> Value {
        self.ok(tool, arguments).await.structured().unwrap().clone().into()
    }

    /// Asserts that the call fails with a text that has all of `parts`.
    async fn fails(&self, tool: &str, arguments: Value, parts: &[&str]) {
        let answer = self.host.call(tool, arguments).await.unwrap();
        assert!(answer.is_error(), "{}", answer.text());
        assert_has(&answer.text(), parts);
    }
}

fn env(name: &str, value: impl Into<String>) -> Grant {
    Grant::Env(name.into(), value.into())
}

fn output_limit(bytes: u64) -> Limits {
    let mut limits = Limits::default();
    limits.output = bytes;
    limits
}
