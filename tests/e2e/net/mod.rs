//! Outgoing HTTP and secrets, through a real guest and servers on loopback.

mod client;
mod grants;
mod secrets;
pub mod server;
// Elsewhere the system's roots cannot be replaced through the environment.
#[cfg(target_os = "linux")]
pub mod tls;

use serde_json::{Value, json};
use toolyard::{Answer, Grant, Host, HostBuilder, Plugin};

use crate::support::{Yard, assert_has, guest};

/// The guest in tests/guests/net, with these grants.
struct Probe {
    host: Host,
    _yard: Yard,
}

impl Probe {
    async fn new(grants: impl IntoIterator<Item = Grant>) -> Self {
        Self::with(grants, |builder| builder).await
    }

    async fn with(
        grants: impl IntoIterator<Item = Grant>,
        configure: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Self {
        let yard = Yard::new();
        let plugin = grants.into_iter().fold(Plugin::file(guest("net")).name("net"), Plugin::grant);
        let host = configure(yard.builder().plugin(plugin)).build().await.unwrap();
        Self { host, _yard: yard }
    }

    async fn call(&self, function: &str, arguments: Value) -> Answer {
        self.host.call(format!("net_{function}"), arguments).await.unwrap()
    }

    /// What the guest saw of a response.
    async fn send(&self, arguments: Value) -> String {
        seen(&self.call("send", arguments).await.text())
    }

    async fn get(&self, url: &str) -> String {
        self.send(json!({ "url": url })).await
    }

    /// The text of a call that the guest let succeed, and that the host added a refusal to.
    async fn refused(&self, function: &str, arguments: Value) -> String {
        let answer = self.call(function, arguments).await;
        assert!(!answer.is_error(), "{}", answer.text());
        assert_has(&answer.text(), &["Refused: "]);
        answer.text()
    }
}

/// The guest reverses what it saw, and not its failures.
fn seen(text: &str) -> String {
    if text.starts_with("failed: ") { text.to_owned() } else { text.chars().rev().collect() }
}

fn net(rule: impl Into<String>) -> Grant {
    Grant::Net(rule.into())
}
