//! The guide for a plugin's author, in each language.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::reader::Reader;
use super::{page, section};
use crate::author::javascript;
use crate::distribution::registry::Registry;
use crate::mcp::client::{Client, Generation};
use crate::support::{assert_has, installed};

const GUIDE: &str = "docs/guides/plugin.md";

fn add_task(client: &mut Client, task: &str) {
    client
        .call("notes_add_task", json!({ "folder": "samples", "task": task, "urgency": "someday" }));
}

/// From nothing to a tool that a client has called.
fn follow(reader: &mut Reader, language: &str) {
    let guide = page(GUIDE);
    for title in [language, "Give it to an agent"] {
        assert_eq!(reader.follow(section(&guide, title)), [""; 0]);
    }
    add_task(&mut reader.connect(&reader.yard.read("notes/.cursor/mcp.json")), "rest");
    assert_eq!(reader.yard.read("notes/samples/tasks.txt"), "! water the plants\n- rest\n");
}

#[test]
#[ignore = "needs the wasm32-wasip2 target and docker-registry"]
fn the_plugin_guide_leads_to_a_published_tool_in_rust() {
    let mut reader = Reader::new();
    follow(&mut reader, "In Rust");

    let registry = Registry::open();
    let guide = page(GUIDE).replace("localhost:5000", &registry.address);
    assert_eq!(reader.follow(section(&guide, "Publish it")), [""; 0]);
    assert_has(&reader.yard.read("notes/toolyard.lock"), &["workspace write"]);

    fs::remove_file(reader.yard.path("notes/notes.wasm")).unwrap();
    let mut serve = reader.shell("exec toolyard serve --config toolyard.toml");
    add_task(&mut Client::start(&mut serve, Generation::New, json!({})), "read");
    assert_has(&reader.yard.read("notes/samples/tasks.txt"), &["- read\n"]);
}

#[test]
#[ignore = "needs componentize-js"]
fn the_plugin_guide_leads_to_a_served_tool_in_typescript() {
    let mut reader = Reader::new();
    reader.installer = Some(("npm install", &javascript::install));
    follow(&mut reader, "In TypeScript");
}

#[test]
#[ignore = "needs componentize-py"]
fn the_plugin_guide_leads_to_a_served_tool_in_python() {
    let install = |folder: &Path| {
        // A base takes a minute to build, so it is kept for the next run.
        let bases = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python-base");
        fs::create_dir_all(&bases).and_then(|()| fs::create_dir(folder.join("target"))).unwrap();
        symlink(bases, folder.join("target/toolyard-base")).unwrap();
        symlink(installed("author-python"), folder.join(".venv")).unwrap();
    };
    let mut reader = Reader::new();
    reader.installer = Some(("python3 -m venv", &install));
    follow(&mut reader, "In Python");
}
