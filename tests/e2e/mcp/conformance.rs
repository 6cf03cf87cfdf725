//! The official conformance suite, against the fixture tools as a real plugin.

use std::process::Command;

use super::client::Generation;
use super::http_client::{Request, Server};
use super::{fixtures, serve_with};
use crate::support::{Yard, installed, repo};

fn passes_the_suite(generation: Generation) {
    let yard = Yard::new();
    let config = format!("[profiles.suite]\napprove = \"destructive\"\n{}", fixtures());
    let server = Server::launch(serve_with(&yard, &config).arg("--no-auth"));
    // The suite allows some calls less time than compiling takes.
    server
        .send(&Request::call("/mcp", serde_json::json!({ "name": "test_simple_text" })))
        .message();

    let version = generation.version();
    let output = Command::new(installed("node").join("bin/node"))
        .arg(installed("clients").join("node_modules/.bin/conformance"))
        .args(["server", "--url", &server.url("/mcp/suite"), "--requirements", version])
        .arg("--expected-failures")
        .arg(repo().join(format!("tests/clients/expected-failures-{version}.yaml")))
        .current_dir(&yard.root)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{report}");
    assert!(report.contains("✓ tools-call-simple-text"), "{report}");
}

#[test]
#[ignore = "needs the conformance suite and the test guests"]
fn the_old_generation_conforms() {
    passes_the_suite(Generation::Old);
}

#[test]
#[ignore = "needs the conformance suite and the test guests"]
fn the_new_generation_conforms() {
    passes_the_suite(Generation::New);
}
