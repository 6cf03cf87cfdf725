//! The real Claude Code and Codex as plain MCP clients, with the settings that `connect` prints.

use serde_json::{Value, json};

use super::Desk;
use super::codex::provider;
use super::offline::{Conversation, Outcome, note, step};
use crate::support::{Ran, assert_has, guest, installed, repo};

impl Desk {
    /// Gives toolyard the fixture tools, an upstream server with awkward schemas, and `config`.
    fn connect(&self, client: &str, config: &str) {
        let server = repo().join("tests/upstreams/unruly.mjs");
        let server = json!({ "command": installed("node/bin/node"), "args": [server] });
        let servers =
            self.write("../mcp.json", json!({ "mcpServers": { "up": server } }).to_string());
        let fixtures = guest("conformance");
        self.configure(&format!(
            "{config}\nmcp_config = [{servers:?}]\n[plugins.test]\nsource = {fixtures:?}\nworkspace = 'write'"
        ));

        let ran = Ran::from(
            self.command(env!("CARGO_BIN_EXE_toolyard"))
                .args(["connect", client])
                .output()
                .unwrap(),
        );
        let file = if client == "codex" { ".codex/config.toml" } else { ".mcp.json" };
        assert_has(&ran.stderr, &[&format!("Add this to {file} in the project's folder")]);
        self.write(file, ran.stdout);
        let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'", self.workspace);
        self.write("../user/.codex/config.toml", trust);
    }

    fn plain_codex(&self, steps: Value, flags: &[&str]) -> Outcome {
        let fixed = ["codex", "exec", "--skip-git-repo-check", "--config=model_provider=scripted"];
        // Codex offers an MCP server's tools once the model has searched for them.
        let mut all = vec![step("tool_search", json!({ "query": "toolyard", "limit": 100 }))];
        all.extend(steps.as_array().unwrap().clone());
        let provider = provider();
        let args = [&fixed[..], &[&provider, "-m", "gpt-5.5"], flags, &["cue-main"]].concat();
        self.beside_the_model(json!({ "script": { "cue-main": all } }), &[], &args)
    }

    fn plain_claude(&self, steps: Value, flags: &[&str]) -> Outcome {
        let args = [&["claude", "-p", "cue-main"], flags].concat();
        // Claude Code too sends the schemas only then.
        let mut all = vec![step("ToolSearch", json!({ "query": "+toolyard", "max_results": 100 }))];
        all.extend(steps.as_array().unwrap().clone());
        self.beside_the_model(json!({ "script": { "cue-main": all } }), &[], &args)
    }
}

fn tour(prefix: &str) -> Value {
    let tool = |name: &str, input| step(&format!("{prefix}{name}"), input);
    json!([
        tool("save_to_file", note()),
        tool("test_write_and_count", json!({ "path": "counted.txt" })),
        tool("up_large_record", json!({})),
        tool("test_image_content", json!({})),
    ])
}

fn assert_toured(desk: &Desk, main: &Conversation) {
    assert_eq!(desk.read("note.txt"), "through toolyard");
    let results = main.results.concat();
    assert_has(
        &results,
        &["Change ", "note.txt", "counted.txt (created)", "toolyard_notes", "do not repeat it"],
    );
    assert_has(
        &main.sent,
        &["image/png", "iVBORw0KGgo", "The workspace is", "Mind the gap.", "StartTime__"],
    );
}

const SMALL_ANSWERS: &str = "limits.output = '4KiB'";

#[test]
#[ignore = "needs the coding CLIs and the test guests"]
fn claudes_model_gets_changes_notes_images_and_instructions() {
    let desk = Desk::new();
    desk.connect("claude-code", SMALL_ANSWERS);
    let outcome = desk.plain_claude(tour("mcp__toolyard__"), &["--allowedTools=mcp__toolyard"]);
    assert_toured(&desk, outcome.conversation("cue-main"));
}

#[test]
#[ignore = "needs the coding CLIs and the test guests"]
fn codexs_model_gets_changes_notes_images_and_instructions() {
    let desk = Desk::new();
    desk.connect("codex", SMALL_ANSWERS);
    let outcome = desk.plain_codex(tour("mcp__toolyard."), &["--yolo"]);
    assert_toured(&desk, outcome.conversation("cue-main"));
}

#[test]
#[ignore = "needs the coding CLIs and the test guests"]
fn a_read_only_codex_reads_and_does_not_overwrite() {
    let desk = Desk::new();
    desk.connect("codex", "");
    let steps = json!([
        step("mcp__toolyard.read_file", json!({ "path": "inside.txt" })),
        step("mcp__toolyard.save_to_file", json!({ "path": "inside.txt", "content": "lost" })),
    ]);
    let outcome = desk.plain_codex(steps, &["-s", "read-only"]);
    assert_has(&outcome.conversation("cue-main").results.concat(), &["inside-text", "approval"]);
    assert_eq!(desk.read("inside.txt"), "inside-text");
}

#[test]
#[ignore = "needs the coding CLIs and the test guests"]
fn no_client_approves_by_itself() {
    let delete = |tool| json!([step(tool, json!({ "path": "inside.txt" }))]);
    for client in ["codex", "claude-code"] {
        let desk = Desk::new();
        desk.connect(client, "approve = 'always'");
        let outcome = match client {
            "codex" => desk.plain_codex(delete("mcp__toolyard.delete_file"), &["--yolo"]),
            _ => desk.plain_claude(
                delete("mcp__toolyard__delete_file"),
                &["--allowedTools=mcp__toolyard"],
            ),
        };
        assert_has(&outcome.conversation("cue-main").results.concat(), &["declined"]);
        assert_eq!(desk.read("inside.txt"), "inside-text");
    }
}
