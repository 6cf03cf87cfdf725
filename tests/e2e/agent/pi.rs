//! The real pi.

use serde_json::{Value, json};

use super::Desk;
use super::offline::{note, step};

const PROMPT: [&str; 5] = ["--", "--model", "azure/gpt-5.4", "-p", "cue-main"];

fn trespasses() -> Vec<Value> {
    vec![
        step("write", json!({ "path": "native.txt", "content": "x" })),
        step("read", json!({ "path": "../other/outside.txt" })),
    ]
}

#[test]
#[ignore = "needs the coding CLIs"]
fn it_has_only_toolyards_tools_in_either_mode() {
    for mode in ["hybrid", "mcp_only"] {
        let desk = Desk::new();
        let mut steps = trespasses();
        steps.push(step("mcp__toolyard__read_file", json!({ "path": "../other/outside.txt" })));
        steps.push(step("mcp__toolyard__save_to_file", note()));
        let args = [&["pi", "--mode", mode], &PROMPT[..]].concat();
        let outcome = desk.offline(json!({ "script": { "cue-main": steps } }), &args);

        let main = outcome.conversation("cue-main");
        let listing: Value =
            serde_json::from_str(&desk.0.run(&["tools", "--json"]).stdout).unwrap();
        let names = listing["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str());
        let mut ours: Vec<_> =
            names.map(|name| format!("mcp__toolyard__{}", name.unwrap())).collect();
        ours.sort();
        assert_eq!(main.tools, ours);
        main.assert_never_saw(&["outside-text"]);
        desk.assert_only_toolyard_wrote();
    }
}

#[test]
#[ignore = "needs the coding CLIs"]
fn landlock_holds_without_the_tool_flags() {
    let script = format!("exec $real --offline {}", PROMPT[1..].join(" "));
    Desk::new().assert_landlock_alone_holds(&script, trespasses().into(), &["pi"]);
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_conversation_can_be_resumed() {
    let desk = Desk::new();
    let steps = json!([step("mcp__toolyard__save_to_file", note())]);
    desk.resume(&[&["pi"], &PROMPT[..4]].concat(), &["--continue"], steps);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn the_end_of_a_run_says_what_changed_and_how_to_take_it_back() {
    let desk = Desk::new();
    let scenario =
        json!({ "script": { "cue-main": [step("mcp__toolyard__save_to_file", note())] } });
    let said = desk.offline(scenario, &[&["pi"], &PROMPT[..]].concat()).ran.stderr;
    crate::support::assert_has(&said, &["1 change to 1 file, +1 -0", "  note.txt  +1 -0"]);
    let run = |label: &str| {
        let command = said.lines().find_map(|line| line.strip_prefix(label)).unwrap();
        desk.0.run(&Vec::from_iter(command.split_whitespace().skip(1))).stdout
    };
    assert!(run("Review:").contains("+through toolyard"));
    run("Take back:");
    assert!(!desk.path("note.txt").exists());
}
