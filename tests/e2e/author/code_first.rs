//! A plugin whose WIT the SDK wrote: `tests/guests/code-first`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Yard, assert_has, guest, repo};

fn call(yard: &Yard, tool: &str, arguments: &Value) -> Ran {
    let plugin = format!("--plugin=it={}", guest("code-first").display());
    let (tool, arguments) = (format!("it_{tool}"), arguments.to_string());
    yard.run(&[
        "call",
        &plugin,
        "--grant=it:workspace=write",
        "--preliminary",
        &tool,
        "--args",
        &arguments,
    ])
}

#[test]
#[ignore = "needs the test guests"]
fn the_wit_reads_as_if_written_by_hand() {
    let written = Yard::new().run(&["inspect", "--wit", guest("code-first").to_str().unwrap()]);
    let expected = fs::read_to_string(repo().join("tests/guests/code-first/expected.wit")).unwrap();
    assert_eq!(written.stdout, expected);
}

#[test]
#[ignore = "needs the test guests"]
fn every_kind_of_type_survives_a_round_trip() {
    let drawing = json!({
        "title": "Grüße",
        "shapes": [
            { "blank": null },
            { "circle": 1.5 },
            { "line": [[0, -1], [2, 3]] },
            { "rounded_box": { "side_length": u32::MAX, "paper": "us_letter" } },
        ],
        "type": "a4",
        "layers": [7, null],
        "origin": [4, 5],
        "file": "a/b.png",
        "extra": { "any": [1, "thing"] },
        "checked": { "err": "smudged" },
        "pixels": "AAH/",
        "mark": ["é", true, i64::MIN, i32::MIN],
    });
    let ran = call(&Yard::new(), "drawing", &json!({ "drawing": drawing }));
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).ok(), Some(drawing), "{ran:?}");
}

#[test]
#[ignore = "needs the test guests"]
fn parameters_may_be_borrowed() {
    let yard = Yard::new();
    assert_eq!(call(&yard, "join", &json!({ "list": ["a", "b"], "with": "+" })).stdout, "a+b\n");
    assert_eq!(call(&yard, "join", &json!({ "list": ["a", "b"] })).stdout, "a b\n");
    assert_has(&call(&yard, "paper_name", &json!({ "paper": "us_letter" })).stdout, &["US Letter"]);
}

#[test]
#[ignore = "needs the test guests"]
fn files_are_reached_by_relative_paths_and_through_folders() {
    let yard = Yard::new();
    let absolute = yard.write("in/a.txt", "text\n");
    fs::create_dir(yard.path("out")).unwrap();
    for path in [json!("in/a.txt"), json!("./out/../in/a.txt"), json!(absolute)] {
        assert_eq!(call(&yard, "read", &json!({ "path": path })).stdout, "text\n", "{path}");
    }

    let copied = call(&yard, "copy", &json!({ "name": "a.txt", "from": "in", "to": "out" }));
    assert_eq!(copied.code, Some(0), "{copied:?}");
    assert_eq!(yard.read("out/a.txt"), "text\n");

    let missing = call(&yard, "read", &json!({ "path": "b.txt" }));
    assert_eq!(missing.code, Some(1));
    assert_has(&missing.stdout, &["No such file"]);
}

#[test]
#[ignore = "needs the test guests"]
fn a_panic_shows_its_message_and_place() {
    let source = fs::read_to_string(repo().join("tests/guests/code-first/src/lib.rs")).unwrap();
    let line = source.lines().position(|line| line.contains("too few words")).unwrap() + 1;
    let ran = call(&Yard::new(), "word", &json!({ "text": "one two", "index": 2 }));
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.stdout, &["too few words", &format!("code-first/src/lib.rs:{line}:")]);
}

#[test]
#[ignore = "needs the test guests"]
fn what_a_tool_prints_goes_to_the_log() {
    let ran = call(&Yard::new(), "chatter", &json!({}));
    assert_has(&ran.stderr, &["a line on stderr", "half a line on stdout"]);
    assert!(!ran.stdout.contains("line on"), "{ran:?}");
}
