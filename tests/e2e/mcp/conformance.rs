//! The official conformance suite, against the fixture tools as a real plugin.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::client::{Generation, eventually};
use super::http_client::{Request, Server};
use super::{fixtures, serve_with};
use crate::support::{Yard, installed, repo};

const CONFIG: &str = r#"
[profiles.careful]
approve = "writes"

[tools.test_trigger_tool_change]
effect = "read"
"#;

fn passes_the_suite(generation: Generation) {
    let yard = Yard::new();
    let node = installed("node").join("bin/node");
    let script = fs::read_to_string(repo().join("tests/clients/changing-server.mjs")).unwrap();
    let upstream = json!({ "command": node, "args": ["--input-type=module", "-e", script], "cwd": installed("clients") });
    let upstreams =
        yard.write("../mcp.json", json!({ "mcpServers": { "test": upstream } }).to_string());
    let mut command = serve_with(&yard, &format!("{CONFIG}{}", fixtures()));
    let server = Server::launch(command.arg("--no-auth").arg("--mcp-config").arg(upstreams));
    // The suite allows some calls less time than compiling, or starting Node, may take.
    eventually("the upstream server", || {
        server
            .send(&Request::list("/mcp"))
            .text()
            .contains("test_trigger_tool_change")
            .then_some(())
    });
    server.send(&Request::call("/mcp", json!({ "name": "test_simple_text" }))).message();

    let version = generation.version();
    let output = Command::new(node)
        .arg(installed("clients").join("node_modules/.bin/conformance"))
        .args(["server", "--url", &server.url("/mcp/careful"), "--requirements", version])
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
