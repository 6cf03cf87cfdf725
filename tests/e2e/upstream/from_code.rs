//! Servers that a program adds and removes while the host runs.

use serde_json::json;
use toolyard::McpServer;

use super::{builder, scripted};
use crate::support::{Yard, assert_has, installed, repo};

fn server(yard: &Yard, label: &str) -> McpServer {
    let script = repo().join("tests/upstreams/scripted.mjs").display().to_string();
    McpServer::command(installed("node").join("bin/node"), [&script, "--label", label])
        .cwd(&yard.workspace)
}

#[tokio::test]
#[ignore = "needs Node"]
async fn a_server_is_added_and_removed_with_its_values_as_they_are() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    let early = host.scope().child().build().unwrap();
    host.add_mcp_server("up", server(&yard, "${HOME}").env("WORD", "$PATH")).await.unwrap();
    assert_eq!(early.call("up_label", json!({})).await.unwrap().text(), "${HOME}");
    assert_has(&early.call("up_environment", json!({})).await.unwrap().text(), &["$PATH"]);

    assert!(host.remove_mcp_server("up").await);
    assert!(early.tools().is_empty() && !host.remove_mcp_server("up").await);
    host.shutdown().await;
    let late = host.add_mcp_server("up", server(&yard, "late")).await;
    assert_has(&late.unwrap_err().to_string(), &["shut down"]);
}

#[tokio::test]
#[ignore = "needs Node"]
async fn a_server_that_cannot_be_added_changes_nothing() {
    let yard = Yard::new();
    let host = builder(&yard, json!({ "filed": scripted(&[]) })).build().await.unwrap();
    for (name, server, cause) in [
        ("filed", server(&yard, "second"), "a server of that name"),
        ("two words", server(&yard, "odd"), "1 to 64 letters"),
        ("up", McpServer::command(yard.path("missing"), ["x"]), "missing"),
        ("up", McpServer::url("ftp://localhost"), "http://"),
        ("up", server(&yard, "odd").header("A", "b"), "no `headers`"),
    ] {
        let error = host.add_mcp_server(name, server).await.unwrap_err();
        assert_has(&error.to_string(), &[name, cause]);
    }
    assert!(!host.remove_mcp_server("filed").await);
    host.add_mcp_server("up", server(&yard, "sound")).await.unwrap();
    assert_eq!(host.call("up_label", json!({})).await.unwrap().text(), "sound");
    host.shutdown().await;
}
