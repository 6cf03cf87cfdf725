//! An audit log, memories, a configuration and a lock file.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use toolyard::CallOutcome;

use super::disk::{Tree, create, state_folder};
use super::{fixture, printed, recorded};
use crate::distribution::registry::Registry;
use crate::support::{Ran, Yard, assert_has, repo};

fn text(path: &str) -> String {
    fs::read_to_string(fixture(path)).unwrap()
}

fn add_frozen_plugin(yard: &Yard) {
    let plugin = fs::read(repo().join("tests/fixtures/frozen/frozen.wasm")).unwrap();
    yard.write("../frozen.wasm", plugin);
}

#[tokio::test]
async fn an_audit_log_is_read_whole_and_added_to() {
    let log = text("audit/audit.jsonl");
    // A full log is renamed, and is otherwise the same.
    for name in ["audit.jsonl", "audit.1.jsonl"] {
        let yard = Yard::new();
        fs::write(state_folder(&yard).join(name), &log).unwrap();
        let shown = printed(&yard, &["log", "--json"]);
        assert_eq!(shown.lines().count(), log.lines().count());
        for (shown, stored) in shown.lines().zip(log.lines().rev()) {
            let [shown, stored] = [shown, stored].map(|it| it.parse::<Value>().unwrap());
            for (key, value) in stored.as_object().unwrap() {
                assert!(key == "version" || shown[key] == *value, "`{key}` of {stored}: {shown}");
            }
        }

        let host = yard.builder().bundled().build().await.unwrap();
        host.call("list_changes", json!({})).await.unwrap();
        let entries = host.log(100).await.unwrap();
        let calls: Vec<_> = entries.iter().rev().map(|it| (&*it.tool, it.outcome)).collect();
        let expected = [
            ("read_file", CallOutcome::Ok),
            ("save_to_file", CallOutcome::Ok),
            ("save_to_file", CallOutcome::DryRun),
            ("read_file", CallOutcome::Error),
            ("read_file", CallOutcome::Refused),
            ("delete_file", CallOutcome::Refused),
            ("fetch_url", CallOutcome::Ok),
            ("files_run", CallOutcome::Cancelled),
            ("undo", CallOutcome::Ok),
            ("list_changes", CallOutcome::Ok),
        ];
        assert_eq!(calls, expected);
    }
}

#[tokio::test]
async fn memories_are_recalled_forgotten_and_added_to() {
    let yard = Yard::new();
    let file = state_folder(&yard).join(recorded::<PathBuf>("memories/place.json"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text("memories/memories.json")).unwrap();
    let host = yard.builder().bundled().build().await.unwrap();
    let call = async |tool, arguments| {
        let answer = host.call(tool, arguments).await.unwrap();
        Value::from(answer.structured().unwrap_or_else(|| panic!("{answer:?}")).clone())
    };
    let stored = &recorded::<Value>("memories/memories.json")["memories"];
    let recalled = &call("recall", json!({})).await["memories"];
    assert_eq!(recalled.as_array().unwrap().len(), 2);
    for key in ["id", "text", "saved"] {
        assert_eq!([&recalled[0][key], &recalled[1][key]], [&stored[1][key], &stored[0][key]]);
    }

    assert_eq!(call("remember", json!({ "text": "New." })).await["id"], 4, "3 was once in use");
    assert_eq!(call("forget", json!({ "id": 1 })).await["text"], "Tests run with make.");
    let left = call("recall", json!({})).await;
    assert_eq!(left["memories"][1]["text"], "Le café: \"noir\"\n日本語");
}

#[test]
fn a_configuration_with_every_key_allows_and_refuses_the_same_calls() {
    let yard = Yard::new();
    add_frozen_plugin(&yard);
    for file in ["toolyard.toml", "mcp.json", "further/f.txt", "skills/greet/SKILL.md"] {
        yard.write(format!("../{file}"), text(&format!("config/{file}")));
    }
    for (path, description) in recorded::<Tree>("config/workspace.json") {
        create(&yard.path(path), &description);
    }
    let run = |line: &str| {
        let mut command = yard.command();
        command.args(line.split(' ')).arg("--config=../toolyard.toml");
        Ran::from(command.env("FIXTURE_TOKEN", "x".repeat(32)).output().unwrap())
    };
    for (line, status) in recorded::<BTreeMap<String, i32>>("config/statuses.json") {
        let ran = run(&line);
        assert_eq!(ran.code, Some(status), "{line}: {ran:?}");
    }
    assert_has(&run("call read_skill name=greet").stdout, &["Say hello."]);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_lock_file_admits_the_plugins_that_it_pins_and_no_others() {
    let (yard, registry) = (Yard::new(), Registry::open());
    let config = text("lock/toolyard.toml");
    let (address, _) = config.split_once("oci://").unwrap().1.split_once('/').unwrap();
    for file in ["toolyard.toml", "toolyard.lock"] {
        let moved = text(&format!("lock/{file}")).replace(address, &registry.address);
        yard.write(format!("../{file}"), moved);
    }
    let tag = registry.reference("frozen:1");
    add_frozen_plugin(&yard);
    printed(&yard, &["push", "../frozen.wasm", &tag]);
    let tally = |tool| yard.run(&["call", tool, "folder=.", "--config=../toolyard.toml"]);
    for tool in ["local_tally", "pulled_tally"] {
        assert_has(&tally(tool).stdout, &[r#""files":0"#]);
    }
    assert_has(&printed(&yard, &["lock", "--config=../toolyard.toml"]), &["up to date"]);

    // An empty custom section gives the same plugin another digest.
    let other = [&fs::read(yard.path("../frozen.wasm")).unwrap()[..], b"\0\x02\x01x"].concat();
    yard.write("../frozen.wasm", other);
    printed(&yard, &["push", "../frozen.wasm", &tag]);
    let refused = tally("local_tally");
    assert_ne!(refused.code, Some(0));
    assert_has(&refused.stderr, &["changed since it was pinned"]);
    let updated = printed(&yard, &["lock", "--update", "--config=../toolyard.toml"]);
    assert_has(&updated, &["Updated local", "Updated pulled"]);
}
