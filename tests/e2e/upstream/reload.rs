//! A changed mcp.json takes effect while the host runs.

use super::*;
use crate::mcp::client::{Client, Generation, text};

async fn labelled(host: &Host, label: &str) {
    let waiting = async {
        while succeed(host, "up_label", json!({})).await != label {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.expect("the new version takes over");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_running_call_finishes_on_the_old_version_which_then_ends() {
    let yard = Yard::new();
    let version = |label| json!({ "up": scripted(&["--label", label]) });
    let host = serving(builder(&yard, version("old")).reload(), "up_wait").await;
    let old_pid = succeed(&host, "up_pid", json!({})).await;
    let running = tokio::spawn(host.call("up_wait", json!({ "gate": "go" })).into_future());
    noted(&yard, "waiting go").await;

    write_servers(&yard, version("newer"));
    labelled(&host, "newer").await;
    assert_ne!(succeed(&host, "up_pid", json!({})).await, old_pid);
    yard.write("go", "");
    assert_eq!(running.await.unwrap().unwrap().text(), "old");
    #[cfg(unix)]
    processes::ended(&old_pid).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn servers_come_and_go_and_an_unchanged_one_is_left_alone() {
    let yard = Yard::new();
    let servers = json!({ "kept": scripted(&[]), "dropped": scripted(&[]) });
    let host = serving(builder(&yard, servers).reload(), "kept_pid").await;
    offered(&host, "dropped_pid").await;
    let pid = succeed(&host, "kept_pid", json!({})).await;
    let mut changes = host.scope().changes();

    write_servers(&yard, json!({ "added": scripted(&[]), "kept": scripted(&[]) }));
    let told = async { while changes.next().await.find("added_pid").is_none() {} };
    tokio::time::timeout(PATIENCE, told).await.expect("subscribers are told");
    assert!(host.tools().find("dropped_pid").is_none());
    assert_eq!(succeed(&host, "kept_pid", json!({})).await, pid);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn whatever_is_broken_the_old_version_goes_on_serving() {
    let yard = Yard::new();
    let servers = json!({ "up": scripted(&["--label", "old"]) });
    let host = serving(builder(&yard, servers).reload(), "up_label").await;
    for (text, cause) in [
        (r#"{"mcpServers": {"up": "#, "its servers stay as they were"),
        (r#"{"mcpServers": {"up": {"command": "${TOOLYARD_UNSET}"}}}"#, "TOOLYARD_UNSET"),
        (r#"{"mcpServers": {"up": {"command": "toolyard-absent"}}}"#, "was not found"),
    ] {
        yard.write("mcp.json", text);
        warning(&host, cause).await;
        assert_eq!(succeed(&host, "up_label", json!({})).await, "old");
    }
    write_servers(&yard, json!({ "up": scripted(&["--label", "mended"]) }));
    labelled(&host, "mended").await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_file_that_is_missing_at_first_counts_once_it_appears() {
    let yard = Yard::new();
    let host = yard.builder().mcp_config(yard.path("mcp.json")).reload().build().await.unwrap();
    warning(&host, "mcp.json does not exist").await;
    write_servers(&yard, json!({ "up": scripted(&[]) }));
    offered(&host, "up_echo").await;
}

#[test]
#[ignore = "needs Node.js"]
fn clients_of_both_generations_are_told() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        write_servers(&yard, json!({}));
        let mut client = Client::serve(&yard, generation, &["--mcp-config", "mcp.json"]);
        client.watch_tools();
        assert!(!client.tool_names().contains(&"up_label".into()));

        write_servers(&yard, json!({ "up": scripted(&["--label", "added"]) }));
        client.next("notifications/tools/list_changed");
        assert!(client.tool_names().contains(&"up_label".into()));
        assert_eq!(text(&client.call("up_label", json!({}))), "added");
    }
}
