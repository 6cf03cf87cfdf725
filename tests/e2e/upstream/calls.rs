//! What a server's tools look like here, and what happens to their calls.

use toolyard::{Approval, Effect, Limits, NativeTool};

use super::*;

fn one_server(yard: &Yard) -> HostBuilder {
    builder(yard, json!({ "up": scripted(&["--label", "up"]) }))
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn every_page_is_listed_in_a_portable_form_despite_banners_and_bad_tools() {
    let yard = Yard::new();
    let host = serving(one_server(&yard), "up_echo").await;
    let tools = host.tools();
    assert_eq!(tools.iter().filter(|tool| tool.group() == "mcp:up").count(), 18);

    let schema = |name| Value::from(tools.find(name).unwrap().input_schema().clone());
    let either = json!({ "id": { "type": "integer" }, "url": { "type": "string" } });
    let inlined =
        json!({ "paths": { "type": "array", "items": {} }, "limit": { "type": "integer" } });
    assert_eq!(schema("up_no_schema"), json!({ "type": "object", "properties": {} }));
    assert_eq!(schema("up_union"), json!({ "type": "object", "properties": either }));
    assert_eq!(
        schema("up_loose"),
        json!({ "type": "object", "properties": inlined, "required": ["paths"] })
    );
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn names_that_are_too_long_or_alike_stay_apart() {
    let yard = Yard::new();
    let host = serving(one_server(&yard), "up_echo").await;
    // The suffixes are the start of the SHA-256 of the original names, and must never change.
    let long = &format!("up_{}", "long".repeat(13));
    for (name, answer) in [
        (format!("{long}_61299c7f"), "a"),
        (format!("{long}_0ebf0e61"), "b"),
        ("up_files_read_601e4eb6".into(), "dot"),
        ("up_files_read_2b733164".into(), "slash"),
    ] {
        assert!(name.len() <= 64);
        assert_eq!(succeed(&host, &name, json!({})).await, answer);
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_tool_whose_name_is_taken_is_the_only_one_left_out() {
    let yard = Yard::new();
    let host = builder(&yard, json!({ "up": scripted(&["--gate", "go"]) })).build().await.unwrap();
    let ours = |_: Value| async { Ok::<_, String>("ours") };
    host.register(NativeTool::new("up_label", "Ours.", ours)).unwrap();
    yard.write("go", "");
    offered(&host, "up_echo").await;
    assert!(warning(&host, "the MCP server `up`").await.contains("the native tool `up_label`"));
    assert_eq!(succeed(&host, "up_label", json!({})).await, "ours");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn loose_arguments_reach_the_server_as_meant_and_wrong_ones_do_not() {
    let yard = Yard::new();
    let host = serving(one_server(&yard), "up_loose").await;
    let received = succeed(&host, "up_loose", json!({ "paths": "[\"a\"]", "limit": "5" })).await;
    assert_eq!(received, r#"{"paths":["a"],"limit":5}"#);
    assert!(fail(&host, "up_loose", json!({})).await.contains("`paths`: expected an array"));
    assert!(fail(&host, "up_record", json!({ "entry": "x", "y": 1 })).await.contains("`y`"));
    assert!(!journal(&yard).contains(&"recorded x".into()));
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn odd_answers_and_protocol_errors_become_plain_answers() {
    let yard = Yard::new();
    let host = serving(one_server(&yard), "up_echo").await;
    let pid = succeed(&host, "up_pid", json!({})).await;
    assert_eq!(succeed(&host, "up_odd_content", json!({})).await, "{\"type\":\"hologram\"}\nplain");
    let refusal = fail(&host, "up_refuse", json!({})).await;
    assert_eq!(refusal, "The MCP server `up` failed: not today (code -32603).");
    assert_eq!(succeed(&host, "up_pid", json!({})).await, pid, "an error is no reason to restart");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_slow_server_holds_up_nobody_and_reaches_scopes_made_before_it() {
    let yard = Yard::new();
    let servers = json!({ "quick": scripted(&[]), "slow": scripted(&["--gate", "go"]) });
    let host = builder(&yard, servers).build().await.unwrap();
    host.settled().await;
    warning(&host, "`slow` is slow to start").await;
    offered(&host, "quick_echo").await;
    let child = host.scope().child().allow("group:mcp:slow").build().unwrap();
    let isolated = host.scope().child().isolated().build().unwrap();
    assert_eq!(succeed(&host, "quick_echo", json!({})).await, "{}");
    assert!(child.tools().is_empty());

    yard.write("go", "");
    offered(&host, "slow_grow").await;
    assert_eq!(child.call("slow_grow", json!({})).await.unwrap().text(), "grown");
    offered(&host, "slow_grown").await;
    assert_eq!(child.call("slow_grown", json!({})).await.unwrap().text(), "here");
    assert!(child.tools().find("slow_grow").is_none());
    assert!(isolated.tools().find("slow_echo").is_none());
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn progress_arrives_in_order_and_cancellation_reaches_the_server() {
    let yard = Yard::new();
    let host = serving(one_server(&yard), "up_wait").await;
    let abandoned = tokio::spawn(host.call("up_wait", json!({ "gate": "never" })).into_future());
    noted(&yard, "waiting never").await;

    let outcome = with_progress(&host, "up_wait", json!({ "gate": "." })).await;
    assert_eq!(outcome, ("up".into(), vec![1.0, 2.0, 3.0]));
    abandoned.abort();
    noted(&yard, "cancelled never").await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn time_and_output_limits_apply() {
    let yard = Yard::new();
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(3);
    let host = serving(one_server(&yard), "up_flood").await;
    let flood = succeed(&host, "up_flood", json!({})).await;
    assert!(flood.len() < 100_000 && flood.contains("Cut here"));

    let host = serving(one_server(&yard).limits(limits), "up_wait").await;
    assert_has(
        &fail(&host, "up_wait", json!({ "gate": "never" })).await,
        &["3s", "may have taken effect"],
    );
    noted(&yard, "cancelled never").await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn only_the_operator_can_vouch_for_a_tool() {
    let yard = Yard::new();
    let overrides = "tools.up_label.effect = 'read'\ntools.up_pid.stability = 'preliminary'";
    yard.write("toolyard.toml", overrides);
    let builder = one_server(&yard).config(yard.path("toolyard.toml"));
    let host = serving(builder.approve(Approval::Destructive), "up_echo").await;

    assert_eq!(host.tools().find("up_echo").unwrap().effect(), Effect::Destructive);
    let readable = host.scope().child().allow("up_*").read_only().build().unwrap().tools();
    assert_eq!(readable.iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["up_label"]);
    assert_eq!(succeed(&host, "up_label", json!({})).await, "up");
    assert!(fail(&host, "up_pid", json!({})).await.contains("with `preliminary`"));
    assert!(fail(&host, "up_record", json!({ "entry": "x" })).await.contains("approv"));
    assert!(!journal(&yard).contains(&"recorded x".into()));

    let logged: Vec<_> = host.log(3).await.unwrap().into_iter().map(|entry| entry.tool).collect();
    assert_eq!(logged, ["up_record", "up_pid", "up_label"]);
}
