//! A plugin built for toolyard 0.1, which every later host must run. Never rebuild or replace it.

use std::fs;

use crate::support::{Yard, assert_has, repo};

const DIGEST: &str = "sha256:7010150205c31b5f32c4089d9ba66b980cc3f9784eb7e5e4bd86e0dfd1bada1e";

#[test]
fn a_plugin_from_the_first_release_still_runs() {
    let yard = Yard::new();
    fs::copy(repo().join("tests/fixtures/frozen/frozen.wasm"), yard.path("frozen.wasm")).unwrap();
    let report = yard.run(&["inspect", "frozen.wasm"]).stdout;
    assert_has(&report, &[DIGEST, "Needs     workspace write", "tally (write, stable)"]);

    yard.write("notes/a.txt", "one two\nthree\n");
    let ran = yard.run(&[
        "call",
        "--plugin=frozen.wasm",
        "frozen_tally",
        "folder=notes",
        "unit=words",
        "--json",
    ]);
    let answer: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        answer["structuredContent"],
        serde_json::json!({ "files": 1, "total": 3 }),
        "{ran:?}"
    );
    assert_has(&answer["content"].to_string(), &["tally:report", "notes/a.txt: 3"]);
    assert_eq!(yard.read("notes/total"), "3\n");
}
