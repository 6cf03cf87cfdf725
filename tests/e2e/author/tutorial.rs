//! Follows the tutorial in `docs/plugins.md`, as it is written.
//!
//! A `console` block holds commands after `$`, each with lines that its output must have, where `…`
//! stands for any text. A block with a path after its language is saved there.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use super::{share_builds, succeed};
use crate::distribution::registry::Registry;
use crate::mcp::client::{Client, Generation};
use crate::support::{Yard, repo};

struct Reader {
    yard: Yard,
    folder: PathBuf,
}

impl Reader {
    /// Has toolyard on its `PATH`, as a copy that lies outside the checkout.
    fn new() -> Self {
        let yard = Yard::new();
        fs::create_dir(yard.path("../bin")).unwrap();
        succeed(Command::new("cp").arg(env!("CARGO_BIN_EXE_toolyard")).arg(yard.path("../bin")));
        Self { folder: yard.workspace.clone(), yard }
    }

    fn shell(&self, line: &str) -> Command {
        let path = format!("{}:{}", self.yard.path("../bin").display(), env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.folder).env("PATH", path);
        share_builds(&mut shell).env("TOOLYARD_HOME", &self.yard.home);
        shell
    }

    fn follow(&mut self, block: &str) {
        let (heading, body) = block.split_once('\n').unwrap();
        if let Some((_, file)) = heading.split_once(' ') {
            return fs::write(self.folder.join(file), body).unwrap();
        }
        assert_eq!(heading, "console");
        let mut output = String::new();
        for line in body.lines() {
            if let Some(folder) = line.strip_prefix("$ cd ") {
                self.folder.push(folder);
            } else if let Some(command) = line.strip_prefix("$ ") {
                output = succeed(&mut self.shell(command));
            } else {
                let (start, end) = line.split_once('…').unwrap_or((line, ""));
                let is_like = |it: &str| it.starts_with(start) && it.ends_with(end);
                assert!(
                    output.lines().map(str::trim).any(is_like),
                    "`{line}` is not in:\n{output}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the wasm32-wasip2 target and docker-registry"]
fn the_tutorial_leads_from_nothing_to_a_published_and_served_tool() {
    let registry = Registry::open();
    let manual = fs::read_to_string(repo().join("docs/plugins.md")).unwrap();
    let tutorial = manual.split("\n## ").find(|section| section.starts_with("Tutorial")).unwrap();
    let tutorial = tutorial.replace("localhost:5000", &registry.address);
    let mut reader = Reader::new();
    tutorial.split("```").skip(1).step_by(2).for_each(|block| reader.follow(block));

    let lock = reader.yard.read("notes/toolyard.lock");
    assert!(lock.contains("workspace write"), "{lock}");
    fs::remove_file(reader.yard.path("notes/notes.wasm")).unwrap();
    let mut serve = reader.shell("exec toolyard serve --config toolyard.toml");
    let mut client = Client::start(&mut serve, Generation::New, json!({}));
    client.call(
        "notes_add_task",
        json!({ "folder": "samples", "task": "rest", "urgency": "someday" }),
    );
    assert_eq!(reader.yard.read("notes/samples/tasks.txt"), "! water the plants\n- rest\n");
}
