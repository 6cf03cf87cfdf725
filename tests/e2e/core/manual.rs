//! The examples of docs/embedding.md, which must stand here word for word.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolyard::{
    ApprovalRequest, Approver, Content, Decision, Effect, Grant, Host, HttpService, McpServer,
    NativeCall, NativeTool, Outcome, Plugin, Scope,
};

use super::native::Nothing;
use crate::support::{Ran, Yard, assert_has, repo};

const IN_PLACE: &str = "TOOLYARD_TEST_IN_PLACE";

async fn spawn_agent(_: Nothing, scope: Scope) -> Result<String, toolyard::Error> {
    Ok(scope.child().build()?.name().to_owned())
}

#[rustfmt::skip]
#[allow(unused_variables)]
async fn examples() -> Result<(), Box<dyn std::error::Error>> {
    let host = Host::builder().workspace("./repo").bundled().mcp_config("mcp.json").build().await?;
    host.register(NativeTool::with_scope("spawn_agent", "Starts a subagent.", spawn_agent).top_level())?;

    let reviewer = host.scope().child().read_only().build()?;
    let tester = host.scope().child().dir("tests").deny("delete_*").build()?;

    let tools = reviewer.tools().to_anthropic();
    let answer = tester.call("run_python", json!({ "code": "print(1)" })).await?;
    println!("{}{}", answer.text(), answer.change().diff());

    let schema = json!({ "properties": { "line": { "type": "string" } }, "required": ["line"] });
    let note = NativeTool::with_schema("note", "Adds a line to the README.", schema, async |arguments: Value, call: NativeCall| {
        let text = call.files().read_to_string("README.md").await?;
        call.files().write("README.md", format!("{text}{}\n", arguments["line"].as_str().unwrap_or_default())).await
    });
    host.register(note.staged())?;

    let answer = host.call("note", json!({ "line": "Tested." })).await?;
    assert!(answer.change().diff().contains("+Tested."));
    host.scope().undo(answer.change().id()).await?;

    let chart = NativeTool::with_call("chart", "Draws the chart.", async |_: Nothing, call: NativeCall| {
        call.progress(1.0, Some(2.0), Some("drawing"));
        call.attach_image(call.files().read("chart.png").await?, "image/png");
        Ok::<_, std::io::Error>("The chart.")
    });
    host.register(chart.effect(Effect::Read))?;

    let answer = host.call("chart", json!({})).on_progress(|progress| println!("{:?}", progress.message)).await?;
    for part in answer.content() {
        if let Content::Image { data, mime_type, .. } = part {
            println!("{} bytes of {mime_type}", data.len());
        }
    }

    let answer = tester.call("read_file", json!({ "path": "../README.md" })).await?;
    match answer.outcome() {
        Outcome::Ok => println!("{}", answer.text()),
        Outcome::Refused | Outcome::Declined | Outcome::Unapproved => println!("Not allowed: {}", answer.text()),
        Outcome::Conflict | Outcome::TimedOut => println!("Worth another try."),
        _ => println!("Failed: {}", answer.text()),
    }

    struct KeepFiles;

    impl Approver for KeepFiles {
        async fn approve(&self, request: &ApprovalRequest) -> Decision {
            match request.effect() {
                Effect::Destructive => request.decline("Move it to attic/ instead."),
                _ => Decision::Approved,
            }
        }
    }

    let change = serde_json::from_value(json!({ "files": [{ "path": "a.txt", "kind": "deleted" }] }))?;
    let request = ApprovalRequest::new("delete_file", Effect::Destructive, Default::default()).with_change(change);
    assert_eq!(KeepFiles.approve(&request).await, Decision::Declined);

    let mcp = HttpService::new(reviewer, "a-long-secret")?.allow_host("tools.example.com");
    let app: axum::Router = axum::Router::new().route_service("/mcp", mcp.clone());
    Ok(())
}

/// Only compiled: its servers do not exist, and its hosts would fill a cache of their own.
#[rustfmt::skip]
#[allow(dead_code)]
async fn further_examples(host: Host) -> Result<(), Box<dyn std::error::Error>> {
    host.add_mcp_server("docs", McpServer::command("python", ["docs_server.py"]).env("DOCS", "./docs")).await?;
    host.add_mcp_server("issues", McpServer::url("https://mcp.example.com/mcp").header("X-Team", "core")).await?;
    host.add_plugin(Plugin::oci("oci://ghcr.io/example/notes:1.0").grant(Grant::State)).await?;

    let mut hosts = HashMap::new();
    for user in ["1001", "1002"] {
        let builder = Host::builder().home("./home").workspace(format!("./users/{user}"));
        hosts.insert(user, builder.bundled().build().await?);
    }
    hosts["1001"].call("save_to_file", json!({ "path": "a.txt", "content": "Mine." })).await?;
    assert!(hosts["1002"].call("read_file", json!({ "path": "a.txt" })).await?.is_error());
    Ok(())
}

/// They use the current folder, so this test runs again in a process of its own.
#[tokio::test]
async fn the_manuals_examples_run() {
    if std::env::var_os(IN_PLACE).is_some() {
        return examples().await.unwrap();
    }
    let page = std::fs::read_to_string(repo().join("docs/embedding.md")).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<String>();
    for example in page.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()) {
        assert!(words(include_str!("manual.rs")).contains(&words(example)), "{example}");
    }

    let yard = Yard::new();
    yard.write("repo/README.md", "# Demo\n");
    yard.write("repo/tests/a.py", "");
    yard.write("repo/chart.png", "picture");
    yard.write("mcp.json", r#"{"mcpServers": {}}"#);
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    again.args(["the_manuals_examples_run", "--nocapture"]).current_dir(&yard.workspace);
    let ran =
        Ran::from(again.env(IN_PLACE, "1").env("TOOLYARD_HOME", &yard.home).output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    assert_has(&ran.stdout, &["1\n", "7 bytes of image/png", "Not allowed", "1 passed"]);
}
