//! The client half of the official conformance suite.

use super::*;

fn passes_the_suite(version: &str) {
    let (yard, node) = (Yard::new(), installed("node/bin/node"));
    let user = repo().join("tests/clients/conformance-user.mjs");
    let user = format!("{} {} {}", node.display(), user.display(), env!("CARGO_BIN_EXE_toolyard"));
    // The suite's servers would listen on every interface, so it gets only loopback.
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-root-user", "python3", "-B"]);
    command.arg(repo().join("tests/agents/offline.py"));
    command.arg(yard.write("scenario.json", r#"{"script": {}, "patience": 600}"#));
    command.arg(node).arg(installed("clients/node_modules/.bin/conformance"));
    command.args(["client", "--command", &user, "--requirements", version, "--timeout", "300000"]);
    command.arg("--expected-failures");
    command.arg(repo().join(format!("tests/clients/expected-client-failures-{version}.yaml")));
    let output = command.current_dir(&yard.workspace).output().unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{report}");
    assert_has(&report, &["✓ tools_call", "✓ auth/metadata-default"]);
}

#[test]
#[ignore = "needs the conformance suite"]
fn as_a_client_of_the_old_generation() {
    passes_the_suite("2025-11-25");
}

#[test]
#[ignore = "needs the conformance suite"]
fn as_a_client_of_the_new_generation() {
    passes_the_suite("2026-07-28");
}
