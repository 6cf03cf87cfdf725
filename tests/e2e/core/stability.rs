//! Stable, preliminary and deprecated tools.

use serde_json::{Value, json};
use toolyard::Stability;

use super::{assert_matches_schema, echo, fails, names, ok, plugin};
use crate::support::{Yard, assert_has};

const MARKER: &str = r#""preliminary": true"#;

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_preliminary_tool_is_not_listed_and_its_call_names_the_flag() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    assert!(host.tools().find("draft").is_none());
    fails(host.call("draft", json!({ "fail": false })), &["with `preliminary`"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_preliminary_tool_is_marked_in_its_description_and_in_every_answer() {
    let yard = Yard::new();
    let host = yard.builder().plugin(plugin("echo")).preliminary().build().await.unwrap();
    let tools = host.tools();
    let draft = tools.find("draft").unwrap();
    assert_eq!(
        (draft.description(), draft.stability()),
        ("Preliminary: Finds a point.", Stability::Preliminary)
    );

    let answer = host.call("draft", json!({ "fail": false })).await.unwrap();
    let structured = Value::from(answer.structured().unwrap().clone());
    assert_eq!(structured, json!({ "x_pos": 1, "preliminary": true }));
    assert_matches_schema(draft.output_schema().unwrap().clone(), &structured);
    assert_eq!(serde_json::from_str::<Value>(&answer.text()).unwrap(), structured);
    assert_has(&answer.text(), &[MARKER]);

    assert_has(&ok(host.call("draft_text", json!({}))).await, &["hello", MARKER]);
    for arguments in [json!({ "fail": true }), json!({})] {
        let error = host.call("draft", arguments).await.unwrap();
        assert!(error.is_error() && error.structured().is_none());
        assert_has(&error.text(), &[MARKER]);
    }
    assert_eq!(ok(host.call("text", json!({ "text": "plain" }))).await, "plain");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_deprecated_tool_says_so_and_works() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let listed = host.tools().to_mcp();
    let old =
        listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "old").unwrap();
    assert_eq!(old["description"], "Deprecated: Says goodbye.");
    assert_eq!(old["_meta"]["toolyard/stability"], "deprecated");
    assert_eq!(ok(host.call("old", json!({}))).await, "goodbye");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_child_can_give_up_preliminary_tools_for_good() {
    let yard = Yard::new();
    let host = yard.builder().plugin(plugin("echo")).preliminary().build().await.unwrap();
    let child = host.scope().child().stable_only().build().unwrap();
    let grandchild = child.child().allow("draft").build().unwrap();
    assert_eq!(names(&grandchild), [""; 0]);
    fails(grandchild.call("draft", json!({ "fail": false })), &["preliminary"]).await;
}

#[tokio::test]
async fn the_operator_can_override_a_tools_stability_and_effect() {
    let yard = Yard::new();
    let rules =
        "[tools.read_file]\nstability = 'preliminary'\n[tools.save_to_file]\neffect = 'read'\n";
    let host = yard
        .builder()
        .bundled()
        .config(yard.write("../toolyard.toml", rules))
        .build()
        .await
        .unwrap();
    fails(host.call("read_file", json!({ "path": "a" })), &["with `preliminary`"]).await;
    fails(host.call("save_to_file", json!({ "path": "a", "content": "" })), &["`@effect read`"])
        .await;
}
