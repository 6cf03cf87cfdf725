//! `toolyard doctor` and `toolyard clean`.

use std::fs;

use super::{printed, save, state_file};
use crate::support::{Yard, assert_has};

fn problems(yard: &Yard, flags: &[&str]) -> String {
    let ran = yard.run(&[&["doctor"], flags].concat());
    assert_eq!(ran.code, Some(1), "{ran:?}");
    ran.stdout.lines().filter(|line| line.starts_with("problem")).collect()
}

#[test]
fn the_doctor_names_each_problem() {
    let yard = Yard::new();
    yard.write("a.txt", "the old text");
    let id = save(&yard, "a.txt", "new");
    assert_has(
        &printed(&yard, &["doctor"]),
        &["1 change on record", "all are settled", "confinement", "disk"],
    );

    yard.write("../bad.toml", "aprove = 'writes'");
    assert_has(&problems(&yard, &["--config", "../bad.toml"]), &["aprove"]);
    yard.write("../git.toml", "[plugins.coding]\ncommands = ['ls', 'git']");
    assert_has(&problems(&yard, &["--config", "../git.toml"]), &["lists `git`, but", "`--exec`"]);
    yard.write("../bad.wasm", "no component");
    assert_has(&problems(&yard, &["--plugin", "../bad.wasm"]), &["bad.wasm"]);
    yard.write("../mcp.json", r#"{ "mcpServers": { "gone": { "command": "./no-such-server" } } }"#);
    assert_has(&problems(&yard, &["--mcp-config", "../mcp.json"]), &["gone"]);

    let mut history = fs::read(state_file(&yard, "history")).unwrap();
    let saved = memchr::memmem::rfind(&history, b"the old text").unwrap();
    history[saved] = b'T';
    fs::write(state_file(&yard, "history"), history).unwrap();
    assert_has(&problems(&yard, &[]), &[&format!("a.txt in change {id} is damaged")]);
}

#[test]
fn clean_removes_history_only_when_asked() {
    let yard = Yard::new();
    let id = save(&yard, "a.txt", "a");
    let fetched = yard.write("../home/cache/oci-v1/blob", "x".repeat(2048));
    // The compiled code is a link to what all tests share, and only the link goes.
    let shared = yard.home.join("cache/compiled").read_link().unwrap();
    assert_has(&printed(&yard, &["clean"]), &["Freed 2 KiB"]);
    assert!(!fetched.exists() && shared.read_dir().unwrap().next().is_some());
    assert_has(&printed(&yard, &["log", "--changes"]), &[&id]);

    printed(&yard, &["clean", "--history"]);
    assert_eq!(printed(&yard, &["log", "--changes"]), "");
    assert_has(&yard.run(&["rewind", "--since", "1h"]).stderr, &["pruned"]);
    assert_eq!(yard.read("a.txt"), "a");
}
