//! Native tools, and changing the registry while it runs.

use std::convert::Infallible;
use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard::{Error, NativeTool, Plugin};

use super::loading::constant;
use super::{fails, names, ok};
use crate::support::Yard;

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

/// A tool that answers with its own name.
pub fn named(name: &str) -> NativeTool {
    let text = name.to_owned();
    NativeTool::new(name, "Says its name.", move |_: Nothing| {
        std::future::ready(Ok::<_, Infallible>(text.clone()))
    })
}

#[derive(Deserialize, JsonSchema)]
struct Division {
    /// What is divided.
    dividend: i32,
    divisor: Option<i32>,
}

async fn divide(Division { dividend, divisor }: Division) -> Result<Value, &'static str> {
    assert!(dividend >= 0, "negative");
    Ok(json!({ "quotient": dividend.checked_div(divisor.unwrap_or(1)).ok_or("division by zero")? }))
}

on_both_runtimes!(an_async_function_is_a_tool);
async fn an_async_function_is_a_tool() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    host.register(NativeTool::new("divide", "Divides.", divide)).unwrap();
    let call = |arguments| host.call("divide", arguments);

    let answer = call(json!({ "dividend": "6", "divisor": 3 })).await.unwrap();
    assert_eq!(answer.structured().unwrap()["quotient"], 2);
    fails(call(json!({ "dividend": 6, "divisor": 0 })), &["division by zero"]).await;
    fails(call(json!({ "dividend": -1 })), &["panicked", "negative"]).await;
    fails(call(json!({})), &["dividend"]).await;
    fails(call(json!({ "dividend": 6, "divsor": 3 })), &["divsor"]).await;
    fails(call(json!({ "dividend": 6 })).dry_run(), &["no dry run"]).await;
}

#[tokio::test]
async fn a_native_tool_can_have_a_deadline() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    let wait = NativeTool::new("wait", "Waits.", |_: Nothing| {
        std::future::pending::<Result<(), Infallible>>()
    });
    host.register(wait.timeout(Duration::from_millis(10))).unwrap();
    fails(host.call("wait", json!({})), &["timed out", "10ms"]).await;
}

#[tokio::test]
async fn a_list_comes_in_each_model_apis_form() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    host.register(NativeTool::new("divide", "Divides.\n\nRounds down.", divide).group("maths"))
        .unwrap();
    let tools = host.tools();
    let schema = Value::from(tools[0].input_schema().clone());
    assert_eq!(schema["properties"]["dividend"]["description"], "What is divided.");

    let description = "Divides.\n\nRounds down.";
    assert_eq!(tools.to_mcp()["tools"][0]["inputSchema"], schema);
    assert_eq!(
        tools.to_anthropic(),
        json!([{ "name": "divide", "description": description, "input_schema": schema }])
    );
    let function = json!({ "name": "divide", "description": description, "parameters": schema });
    assert_eq!(tools.to_openai(), json!([{ "type": "function", "function": function }]));
    assert_eq!(
        tools.to_prompt(),
        "# Tools\n\n## maths\n\n- `divide(dividend, divisor?)`: Divides.\n"
    );
}

#[tokio::test]
async fn groups_come_bundled_first_then_others_then_upstream() {
    let yard = Yard::new();
    let host =
        yard.builder().bundled().plugin(Plugin::bytes("zebra", constant(1))).build().await.unwrap();
    host.register(named("first").group("mcp:a")).unwrap();
    host.register(named("second")).unwrap();
    let mut groups: Vec<_> = host.tools().iter().map(|tool| tool.group().to_owned()).collect();
    groups.dedup();
    let bundled =
        ["editing", "documents", "history", "coding", "research", "system", "memory", "docs"];
    assert_eq!(groups, [&bundled[..], &["native", "zebra", "mcp:a"]].concat());
}

on_both_runtimes!(tools_come_and_go_while_the_host_runs_and_subscribers_are_told);
async fn tools_come_and_go_while_the_host_runs_and_subscribers_are_told() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    let scope = host.scope().child().deny("unseen").build().unwrap();
    let mut changes = scope.changes();

    host.register(named("unseen")).unwrap();
    assert!(changes.next().now_or_never().is_none());
    host.register(named("tool")).unwrap();
    assert_eq!(changes.next().await[0].description(), "Says its name.");
    host.replace(NativeTool::new("tool", "Divides.", divide)).unwrap();
    assert_eq!(changes.next().await[0].description(), "Divides.");
    assert!(host.unregister("tool") && !host.unregister("tool"));
    assert!(changes.next().await.is_empty());

    host.add_plugin(Plugin::bytes("p", constant(1))).await.unwrap();
    assert!(host.add_plugin(Plugin::bytes("p", constant(2))).await.is_err());
    assert_eq!(ok(scope.call("p_answer", json!({}))).await, r#"{"result":1}"#);
    host.replace_plugin(Plugin::bytes("p", constant(3))).await.unwrap();
    assert_eq!(ok(scope.call("p_answer", json!({}))).await, r#"{"result":3}"#);
    assert!(host.remove_plugin("p"));
    assert!(matches!(scope.call("p_answer", json!({})).await, Err(Error::UnknownTool(_))));
}

#[tokio::test]
async fn a_taken_or_invalid_name_is_an_error_and_changes_nothing() {
    let yard = Yard::new();
    let host = yard.builder().bundled().build().await.unwrap();
    let before = names(&host.scope());
    for result in [host.register(named("read_file")), host.replace(named("read_file"))] {
        let Err(Error::NameClash { name, first, second, .. }) = result else {
            panic!("{result:?}")
        };
        assert_eq!(
            [name, first, second],
            ["read_file", "the bundled plugin `editing`", "the native tool `read_file`"]
        );
    }
    assert!(matches!(host.register(named("no spaces")), Err(Error::Config(_))));
    assert!(!host.unregister("read_file"));
    assert_eq!(names(&host.scope()), before);
}

#[tokio::test]
async fn a_programs_own_tool_keeps_a_name_that_was_bundled_later() {
    let yard = Yard::new();
    let host = yard.builder().bundled().build().await.unwrap();
    host.register(named("apply_patch")).unwrap();
    assert_eq!(host.call("apply_patch", json!({})).await.unwrap().text(), "apply_patch");
    assert!(host.register(named("edit_file")).is_err());
}
