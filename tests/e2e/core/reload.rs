//! A plugin's file changes while the host runs.

use std::fs;

use serde_json::json;
use toolyard::Plugin;

use super::loading::{component, constant};
use super::{names, ok, started};
use crate::support::{Yard, assert_has, eventually, guest};

#[tokio::test]
async fn a_new_version_takes_over_and_a_broken_one_does_not() {
    let yard = Yard::new();
    let file = yard.path("../p.wasm");
    let host = yard.builder().reload().plugin(Plugin::file(&file)).build().await.unwrap();
    let mut changes = host.scope().changes();
    let answer = || ok(host.call("p_answer", json!({})));

    for number in [1, 2] {
        fs::write(&file, constant(number)).unwrap();
        changes.next().await;
        assert_eq!(answer().await, format!(r#"{{"result":{number}}}"#));
    }
    for (broken, cause) in [
        (constant(3)[..30].to_vec(), "truncated"),
        (component("", "i64.const 3"), "does not compile"),
    ] {
        fs::write(&file, broken).unwrap();
        eventually("it warns", async || {
            host.warnings().iter().any(|warning| warning.contains(cause))
        })
        .await;
        assert_eq!(answer().await, r#"{"result":2}"#);
    }
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    a_running_call_finishes_on_the_old_version
);
async fn a_running_call_finishes_on_the_old_version() {
    let yard = Yard::new();
    let host = yard.builder().plugin(Plugin::file(guest("probe")).name("p")).build().await.unwrap();
    let running = started(host.call("p_sleep", json!({ "millis": 1500 }))).await;
    host.replace_plugin(Plugin::bytes("p", constant(1))).await.unwrap();
    assert_eq!(names(&host.scope()), ["p_answer"]);
    assert_eq!(running.await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn a_tool_cannot_replace_a_plugin_that_is_in_the_workspace() {
    let yard = Yard::new();
    let host = yard.builder().bundled().build().await.unwrap();
    host.add_plugin(Plugin::file(yard.write("plugins/p.wasm", constant(1)))).await.unwrap();
    let answer = host
        .call("save_to_file", json!({ "path": "plugins/p.wasm", "content": "" }))
        .await
        .unwrap();
    assert_has(&answer.text(), &["Refused", "p.wasm"]);
    assert_eq!(fs::read(yard.path("plugins/p.wasm")).unwrap(), constant(1));
}
