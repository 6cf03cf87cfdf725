//! What the server tells a client on its own: progress, log lines and changes to the list.

use serde_json::{Value, json};

use super::client::{Client, Generation, result};
use super::{fixtures, serve_with};
use crate::support::{Yard, guest};

fn start(yard: &Yard, generation: Generation) -> Client {
    let mut client = Client::start(&mut serve_with(yard, &fixtures()), generation, json!({}));
    // The first call may report on the compiler.
    client.call("test_simple_text", json!({}));
    client
}

/// Makes a call, and gives `field` of each notification that came before its answer.
fn heard(client: &mut Client, params: Value, field: &str) -> Vec<Value> {
    assert_eq!(result(client.request("tools/call", params))["isError"], false);
    client.unclaimed.drain(..).map(|mut notice| notice["params"][field].take()).collect()
}

fn report(values: Value, times: u32) -> Value {
    let arguments = json!({ "values": values, "times": times });
    json!({ "name": "test_report", "arguments": arguments, "_meta": { "progressToken": 0 } })
}

#[test]
#[ignore = "needs the test guests"]
fn progress_reaches_those_who_ask_and_only_grows() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation);
        let mut call = json!({ "name": "test_tool_with_progress" });
        assert!(heard(&mut client, call.clone(), "progress").is_empty());
        call["_meta"] = json!({ "progressToken": "p" });
        assert_eq!(heard(&mut client, call.clone(), "progress"), [0.0, 50.0, 100.0]);
        assert_eq!(heard(&mut client, call, "progressToken"), ["p"; 3]);

        let unsteady = report(json!([1, 3, 3, 2, 4]), 1);
        assert_eq!(heard(&mut client, unsteady, "progress"), [1.0, 3.0, 4.0]);
    }
}

#[test]
#[ignore = "needs the test guests"]
fn a_flood_of_progress_is_thinned() {
    let yard = Yard::new();
    let count =
        heard(&mut start(&yard, Generation::New), report(json!([0]), 20_000), "progress").len();
    assert!((1..2000).contains(&count), "{count}");
}

#[test]
#[ignore = "needs the test guests"]
fn log_lines_reach_those_who_ask_from_their_level_up() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = start(&yard, generation);
        let mut call = json!({ "name": "test_tool_with_logging" });
        assert!(heard(&mut client, call.clone(), "data").is_empty());
        match generation {
            Generation::Old => drop(client.request("logging/setLevel", json!({ "level": "info" }))),
            Generation::New => {
                call["_meta"] = json!({ "io.modelcontextprotocol/logLevel": "info" })
            }
        }
        assert_eq!(heard(&mut client, call, "data"), ["started", "working", "finished"]);
    }
}

#[test]
#[ignore = "needs the test guests"]
fn a_changed_list_is_announced() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        std::fs::copy(guest("conformance"), yard.path("test.wasm")).unwrap();
        let mut client = Client::serve(&yard, generation, &["--plugin", "test.wasm"]);
        assert!(client.tool_names().contains(&"test_simple_text".to_owned()));
        client.watch_tools();

        std::fs::copy(guest("echo"), yard.path("next.wasm")).unwrap();
        std::fs::rename(yard.path("next.wasm"), yard.path("test.wasm")).unwrap();
        client.next("notifications/tools/list_changed");
        assert!(!client.tool_names().contains(&"test_simple_text".to_owned()));
        client.close();
    }
}
