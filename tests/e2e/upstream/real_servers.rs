//! The reference servers from npm, and a new-generation server on the official SDK.

use toolyard::Content;

use super::*;

/// Runs an installed package's command through `npx`, as most mcp.json files do.
pub fn npx(command: &str) -> Value {
    let bin = installed("node").join("bin");
    let path = format!("{}:${{PATH}}", bin.display());
    let args = ["--offline", "--no", command];
    json!({ "command": bin.join("npx"), "args": args, "cwd": installed("upstreams"), "env": { "PATH": path } })
}

#[tokio::test]
#[ignore = "needs Node.js and npm's server-everything"]
async fn server_everything_works_over_stdio_and_http() {
    let yard = Yard::new();
    let server = HttpServer::start(&yard, node("everything-http.mjs", &[]));
    for entry in [npx("mcp-server-everything"), json!({ "url": server.url() })] {
        let host = serving(builder(&yard, json!({ "all": entry })), "all_echo").await;
        assert_eq!(succeed(&host, "all_echo", json!({ "message": "héllo" })).await, "Echo: héllo");
        let sum = succeed(&host, "all_get-sum", json!({ "a": "2", "b": 3 })).await;
        assert_eq!(sum, "The sum of 2 and 3 is 5.");

        let image = host.call("all_get-tiny-image", json!({})).await.unwrap();
        let is_png =
            |it: &_| matches!(it, Content::Image { data, .. } if data.starts_with(b"\x89PNG"));
        assert!(image.content().iter().any(is_png));
        let links = host.call("all_get-resource-links", json!({ "count": 1 })).await.unwrap();
        assert_eq!(links.to_mcp()["content"][1]["type"], "resource_link");

        let weather = "all_get-structured-content";
        let answer = host.call(weather, json!({ "location": "Chicago" })).await.unwrap();
        let promised = host.tools().find(weather).unwrap().output_schema().unwrap().clone();
        let fields = Value::from_iter(answer.structured().unwrap().keys().cloned());
        assert_eq!(fields, promised["required"]);

        let steps = json!({ "duration": 0.2, "steps": 2 });
        let (_, reports) = with_progress(&host, "all_trigger-long-running-operation", steps).await;
        assert_eq!(reports, [1.0, 2.0]);
        assert_eq!(host.warnings(), [""; 0]);
        host.shutdown().await;
    }
}

#[tokio::test]
#[ignore = "needs Node.js and npm's server-memory"]
async fn server_memory_remembers_from_one_host_to_the_next() {
    let yard = Yard::new();
    let mut entry = npx("mcp-server-memory");
    entry["env"]["MEMORY_FILE_PATH"] = "${workspaceFolder}/graph.jsonl".into();
    let servers = json!({ "memory": entry });
    let entities =
        json!([{ "name": "toolyard", "entityType": "program", "observations": ["runs tools"] }]);

    let host = serving(builder(&yard, servers.clone()), "memory_create_entities").await;
    succeed(&host, "memory_create_entities", json!({ "entities": entities.to_string() })).await;
    host.shutdown().await;
    assert!(yard.read("graph.jsonl").contains("runs tools"));

    let host = serving(builder(&yard, servers), "memory_search_nodes").await;
    let found = host.call("memory_search_nodes", json!({ "query": "runs" })).await.unwrap();
    assert_eq!(found.structured().unwrap()["entities"], entities);
    host.shutdown().await;
}

#[tokio::test]
#[ignore = "needs Node.js and npm's MCP server SDK"]
async fn a_server_of_the_new_generation_alone_works_over_stdio_and_http() {
    for is_http in [false, true] {
        let yard = Yard::new();
        let server = is_http.then(|| HttpServer::start(&yard, node("modern.mjs", &["--http"])));
        let entry =
            server.as_ref().map_or(node("modern.mjs", &[]), |it| json!({ "url": it.url() }));
        let host = serving(builder(&yard, json!({ "new": entry })), "new_count").await;

        let counted = with_progress(&host, "new_count", json!({ "to": "3" })).await;
        assert_eq!(counted, ("counted to 3".into(), vec![1.0, 2.0, 3.0]));

        let abandoned = tokio::spawn(host.call("new_hang", json!({})).into_future());
        noted(&yard, "hanging").await;
        abandoned.abort();
        noted(&yard, "cancelled").await;

        succeed(&host, "new_grow", json!({})).await;
        // Well before the periodic check would find it.
        let announced = tokio::time::timeout(Duration::from_secs(40), offered(&host, "new_grown"));
        announced.await.expect("the change is announced");
        assert_eq!(succeed(&host, "new_grown", json!({})).await, "here");
        host.shutdown().await;
    }
}
