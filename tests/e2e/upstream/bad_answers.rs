//! Servers whose answers are broken, too long, or late.

use super::*;
use crate::mcp::client::{Client, Generation, text};

fn unruly(flags: &[&str]) -> Value {
    standalone("unruly.mjs", flags)
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_broken_answer_fails_its_own_call_with_the_cause() {
    for transport in ["stdio", "json", "events"] {
        let yard = Yard::new();
        let server = (transport != "stdio")
            .then(|| HttpServer::start(&yard, unruly(&["--http", transport])));
        let entry = server.as_ref().map_or(unruly(&[]), |it| json!({ "url": it.url() }));
        let host = serving(builder(&yard, json!({ "up": entry })), "up_fine").await;
        assert_eq!(succeed(&host, "up_half_character", json!({})).await, "cut \u{fffd}");
        for tool in ["up_id_as_text", "up_null_error"] {
            assert_eq!(succeed(&host, tool, json!({})).await, "fine", "{transport}");
        }
        if transport != "stdio" {
            assert_has(
                &fail(&host, "up_fine", json!({ "silent": true })).await,
                &["empty (HTTP 202"],
            );
        }
        for (tool, cause) in [
            ("up_broken_off", "not JSON"),
            ("up_broken_before_id", "not JSON"),
            ("up_not_a_number", "not JSON"),
            ("up_no_result", "no JSON-RPC"),
            ("up_bare_result", "no object"),
            ("up_oversized", "16 MiB"),
        ] {
            let calls =
                tokio::join!(fail(&host, tool, json!({})), succeed(&host, "up_fine", json!({})));
            assert_has(
                &format!("{transport} {tool}: {}", calls.0),
                &[cause, "most likely taken effect"],
            );
        }
        assert_eq!(host.warnings(), [""; 0], "nothing was restarted");
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_line_that_never_ends_fails_its_call() {
    let yard = Yard::new();
    let host = serving(builder(&yard, json!({ "up": unruly(&[]) })), "up_fine").await;
    assert_has(&fail(&host, "up_fine", json!({ "endless": true })).await, &["16 MiB"]);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_large_record_is_cut_and_stays_a_success() {
    let yard = Yard::new();
    let host = serving(builder(&yard, json!({ "up": unruly(&[]) })), "up_fine").await;
    let answer = host.call("up_large_record", json!({})).await.unwrap().to_mcp();
    let record = &answer["structuredContent"];
    assert_eq!((&answer["isError"], &record["total"]), (&json!(false), &json!(7000)));
    assert!((5000..7000).contains(&record["rows"].as_array().unwrap().len()));
    assert_has(record["toolyard_notes"][0].as_str().unwrap(), &["Cut here", "do not repeat"]);

    let file = host.call("up_large_file", json!({})).await.unwrap();
    assert!(file.structured().unwrap()["file"].as_str().unwrap().ends_with('…'));
    let tools = host.tools();
    let schema = tools.iter().find(|it| it.name() == "up_large_file").unwrap().output_schema();
    assert_eq!(schema.unwrap()["properties"]["file"], json!({ "type": "string" }));

    let listed = host.tools().to_mcp();
    let tool =
        listed["tools"].as_array().unwrap().iter().find(|it| it["name"] == "up_large_record");
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:result", tool.unwrap()["outputSchema"].clone()).unwrap();
    let schema = compiler.compile("urn:result", &mut schemas).unwrap();
    schemas.validate(record, schema).unwrap();
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn an_empty_cursor_is_followed_and_endless_pages_are_not() {
    let yard = Yard::new();
    let servers = Value::from_iter(
        ["empty", "last", "endless"].map(|kind| (kind, unruly(&["--pages", kind]))),
    );
    let host = serving(builder(&yard, servers), "empty_calls").await;
    offered(&host, "last_calls").await;
    assert_has(&warning(&host, "`endless`").await, &["1000 pages"]);
    assert_eq!(host.tools().iter().filter(|it| it.name().ends_with("_fine")).count(), 2);
    assert_eq!(host.warnings().len(), 1, "{:?}", host.warnings());
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_server_that_limits_requests_is_left_alone_and_not_lost() {
    let yard = Yard::new();
    let server = HttpServer::start(&yard, unruly(&["--http", "json"]));
    let host = serving(builder(&yard, json!({ "up": { "url": server.url() } })), "up_fine").await;
    let before = journal(&yard).len();
    assert_has(&fail(&host, "up_overload", json!({})).await, &["did not take the call", "in 3 s"]);
    let served = async || !host.call("up_overload", json!({})).await.unwrap().is_error();
    crate::support::eventually("the pause is over", served).await;
    assert_eq!(journal(&yard)[before..], ["overload", "overload"]);
}

#[test]
#[ignore = "needs Node.js"]
fn a_servers_instructions_reach_the_scopes_that_have_its_tools() {
    let yard = Yard::new();
    write_servers(&yard, json!({ "up": unruly(&[]) }));
    let instructions = |generation, flag| {
        Client::serve(&yard, generation, &["--mcp-config=mcp.json", flag]).welcome["instructions"]
            .to_string()
    };
    for generation in Generation::BOTH {
        assert_has(&instructions(generation, "--preliminary"), &["`up`", "Mind the gap."]);
    }
    assert!(!instructions(Generation::Old, "--read-only").contains("Mind"));
    assert_has(
        &yard.run(&["tools", "--prompt", "--mcp-config=mcp.json"]).stdout,
        &["Mind the gap."],
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_call_waits_for_a_server_that_is_still_starting() {
    let yard = Yard::new();
    write_servers(&yard, json!({ "up": scripted(&["--gate", "go", "--label", "late"]) }));
    // The greeting has used up the patience for lists.
    let mut client = Client::serve(&yard, Generation::Old, &["--mcp-config=mcp.json"]);
    let call = client.send("tools/call", json!({ "name": "up_label" }));
    assert_eq!(client.request("tools/call", json!({ "name": "other" }))["error"]["code"], -32602);
    yard.write("go", "");
    assert_eq!(text(&client.response(call)["result"]), "late");
}
