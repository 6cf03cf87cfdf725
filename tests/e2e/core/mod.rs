//! The host itself: reflection, limits, grants, scopes, approvals, the audit log and the command.

/// Makes two tests of an async function. The command has one thread, but an embedder may have many.
macro_rules! on_both_runtimes {
    ($(#[$attribute:meta])* $test:ident) => {
        mod $test {
            #[tokio::test]
            $(#[$attribute])*
            async fn on_one_thread() {
                super::$test().await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
            $(#[$attribute])*
            async fn on_many_threads() {
                // Only a spawned task moves between the workers.
                tokio::spawn(super::$test()).await.unwrap();
            }
        }
    };
}

mod approvals;
mod audit;
mod command;
mod grants;
mod limits;
mod loading;
mod manual;
mod many_hosts;
mod native;
mod native_calls;
mod outcomes;
mod reload;
mod scopes;
mod soak;
mod stability;
mod starting;
mod values;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use tokio::task::JoinHandle;
use toolyard::{Access, Answer, Call, Grant, Host, HostBuilder, Plugin, Scope};

use crate::support::{Yard, assert_has, guest};

/// A test guest whose tools have no prefix.
fn plugin(name: &str) -> Plugin {
    Plugin::file(guest(name)).name(name).prefix("")
}

/// The probe, with the whole workspace.
fn probe(yard: &Yard) -> HostBuilder {
    yard.builder().plugin(plugin("probe").grant(Grant::Workspace(Access::Write)))
}

async fn echo(yard: &Yard) -> Host {
    yard.builder().plugin(plugin("echo")).build().await.unwrap()
}

fn names(scope: &Scope) -> Vec<String> {
    scope.tools().iter().map(|tool| tool.name().to_owned()).collect()
}

/// The text of a call that must succeed.
async fn ok(call: Call) -> String {
    let answer = call.await.unwrap();
    assert!(!answer.is_error(), "{}", answer.text());
    answer.text()
}

/// Checks that a call fails, and with these words.
async fn fails(call: Call, parts: &[&str]) {
    let answer = call.await.unwrap();
    assert!(answer.is_error(), "it succeeded: {}", answer.text());
    assert_has(&answer.text(), parts);
}

/// Starts a call of the probe, and waits until its guest says that it runs.
async fn started(call: Call) -> JoinHandle<Answer> {
    let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel();
    let call = call.on_progress(move |progress| {
        if progress.done >= 1.0 {
            let _ = sender.send(());
        }
    });
    let task = tokio::spawn(async { call.await.unwrap() });
    reports.recv().await.expect("the guest runs");
    task
}

fn seeded(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(20);
    TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
}

#[track_caller]
fn assert_matches_schema(schema: impl Into<Value>, value: &Value) {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:schema", schema.into()).unwrap();
    let schema = compiler.compile("urn:schema", &mut schemas).unwrap();
    if let Err(error) = schemas.validate(value, schema) {
        panic!("{value} does not match its schema: {error:#}");
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}
