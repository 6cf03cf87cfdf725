//! Rust as it comes naturally: `tests/guests/modules`.

use serde_json::{Value, json};

use super::call_modules;
use crate::net::server::{Reply, Server};
use crate::support::{Yard, assert_has, guest};

#[track_caller]
fn answer(tool: &str, arguments: &Value) -> Value {
    let ran = call_modules(&Yard::new(), tool, &["--args", &arguments.to_string()]);
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
}

#[track_caller]
fn refusal(tool: &str, arguments: &Value) -> String {
    let ran = call_modules(&Yard::new(), tool, &["--args", &arguments.to_string()]);
    assert_eq!(ran.code, Some(1), "{ran:?}");
    ran.stdout
}

fn inspected(tool: &str) -> Value {
    let ran = Yard::new().run(&["inspect", "--json", guest("modules").to_str().unwrap()]);
    assert_eq!(ran.stderr, "");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    report["tools"].as_array().unwrap().iter().find(|it| it["name"] == tool).unwrap().clone()
}

#[test]
#[ignore = "needs the test guests"]
fn defaults_ranges_and_maps_reach_the_schema_and_are_applied() {
    let properties = json!({
        "values": { "type": "object", "additionalProperties": { "type": "number" }, "default": { "one": 1 } },
        "factor": { "type": "number", "minimum": 0.5, "default": 2 },
    });
    let schema =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let tool = inspected("scale");
    assert_eq!(
        (&tool["inputSchema"], &tool["description"]),
        (&schema, &json!("Multiplies each value."))
    );

    assert_eq!(answer("scale", &json!({})), json!({ "result": { "one": 2.0 } }));
    assert_eq!(
        answer("scale", &json!({ "values": null, "factor": "0.5" })),
        json!({ "result": { "one": 0.5 } })
    );
    // A key is the caller's text, which no rule for names touches.
    let scaled = answer("scale", &json!({ "values": { "b-B": 1, "": 2, "é": "3" } }));
    assert_eq!(scaled.to_string(), r#"{"result":{"":4.0,"b-B":2.0,"é":6.0}}"#);
    assert_has(
        &refusal("scale", &json!({ "factor": 0.4 })),
        &["`factor`: expected a number of at least 0.5"],
    );
    assert_has(
        &refusal("scale", &json!({ "values": { "a": true } })),
        &["`values.a`: expected a number"],
    );
    assert_has(&refusal("scale", &json!({ "values": [["a", 1]] })), &["expected an object"]);
}

#[test]
#[ignore = "needs the test guests"]
fn types_from_other_files_follow_their_tags_and_serde_attributes() {
    let filled = json!({
        "lines": { "tea": { "count": 12, "unit": "piece" }, "ink": { "count": 1, "unit": "piece" } },
        "copies": 1,
        "notes": [],
        "shipping": "slow",
    });
    let order = json!({ "lines": { "tea": {}, "ink": { "count": 1 } } });
    assert_eq!(answer("review", &json!({ "order": order })), filled);
    let whole = json!({ "lines": {}, "copies": 9, "notes": ["x"], "shipping": "nextday" });
    assert_eq!(answer("review", &json!({ "order": whole })), whole);
    for (order, problem) in [
        (json!({ "lines": {}, "copies": 10 }), "`order.copies`: expected an integer from 1 to 9"),
        (json!({ "lines": {}, "checked": true }), "Unknown argument `order.checked`"),
    ] {
        assert_has(&refusal("review", &json!({ "order": order })), &[problem]);
    }
    assert_eq!(answer("next", &json!({ "line": 4 })), json!({ "result": 5 }));

    // The tags bind what is sent, and promise nothing about what comes back.
    let tool = inspected("review");
    assert_eq!(tool["inputSchema"]["properties"]["order"]["required"], json!(["lines"]));
    assert_eq!(
        tool["outputSchema"]["properties"]["copies"],
        json!({ "type": "integer", "minimum": 0, "maximum": 255 })
    );
}

#[test]
#[ignore = "needs the test guests"]
fn several_modules_make_one_declaration_that_can_be_kept_and_checked() {
    let (yard, plugin) = (Yard::new(), guest("modules"));
    let plugin = plugin.to_str().unwrap();
    yard.write("released.wit", yard.run(&["inspect", "--wit", plugin]).stdout);
    for (old, new) in [("released.wit", plugin), (plugin, "released.wit")] {
        let ran = yard.run(&["check", old, new]);
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }
    assert_eq!(inspected("send")["needs"], json!(["net 127.0.0.1", "secret shop"]));
    assert_eq!(inspected("file")["needs"], json!(["workspace read"]));
}

#[test]
#[ignore = "needs the test guests"]
fn the_advice_for_a_path_and_for_a_temporary_folder_works() {
    let yard = Yard::new();
    yard.write("a.txt", "text\n");
    let read =
        |tool| call_modules(&yard, tool, &["path=a.txt", "--grant=it:workspace=read"]).stdout;
    assert_has(&read("read_unasked"), &["can add `@needs workspace read`"]);
    assert_eq!(read("read_as_advised"), "text\n");
    assert_has(&refusal("temporary", &json!({})), &["no temporary folder", "state_dir()"]);
}

#[test]
#[ignore = "needs the test guests"]
fn a_request_without_its_secret_says_so() {
    let server = Server::always(Reply::new("who are you?").status(401));
    let arguments = [&format!("url={}", server.url("/")), "--grant=it:net=127.0.0.1"];
    let ran = call_modules(&Yard::new(), "send", &arguments);
    assert_has(
        &ran.stdout,
        &["who are you?", "`secret shop`, which is not granted", "secrets.shop under [plugins.it]"],
    );
}
