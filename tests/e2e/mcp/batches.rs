//! Batches, which protocol 2025-03-26 has.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::client::Generation;
use super::http_client::{Request, Server};
use crate::support::Yard;

fn hello() -> Value {
    let (method, mut params) = Generation::Old.greeting(&json!({}));
    params["protocolVersion"] = "2025-03-26".into();
    Generation::Old.request(0, method, params, &json!({}))
}

fn batch() -> Value {
    json!([
        { "jsonrpc": "2.0", "method": "notifications/initialized" },
        { "jsonrpc": "2.0", "id": 1, "method": "ping" },
        { "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "list_changes" } },
        { "jsonrpc": "1.0", "id": 3, "method": "ping" },
    ])
}

fn assert_answered(mut answers: Vec<Value>) {
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 3, "{answers:?}");
    assert_eq!(answers[0]["result"], json!({}));
    assert_eq!(answers[1]["result"]["isError"], false);
    assert_eq!((&answers[2]["id"], answers[2]["error"].is_object()), (&json!(3), true));
}

#[test]
fn on_stdio_the_answers_come_in_one_array() {
    let yard = Yard::new();
    let mut command = yard.command();
    let mut server =
        command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let silent = json!([batch()[0]]);
    writeln!(server.stdin.take().unwrap(), "{}\n[]\n{silent}\n{}", hello(), batch()).unwrap();
    let output = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    let lines = Vec::from_iter(output.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(lines.len(), 3, "{output}");
    assert_eq!(lines[1]["error"]["code"], -32600);
    assert_answered(lines[2].as_array().unwrap().clone());
}

#[test]
fn over_http_they_come_on_one_stream() {
    let yard = Yard::new();
    let server = Server::start(yard.command().arg("serve"));
    let post = |body: Value| {
        Request::new("POST", "/mcp")
            .header("Content-Type", "application/json")
            .body(body.to_string())
    };
    let session = server.send(&post(hello())).header("Mcp-Session-Id").unwrap().to_owned();
    let send = |body, session| server.send(&post(body).header("Mcp-Session-Id", session));
    assert_eq!(send(json!([batch()[0]]), &session).status, 202);
    assert_eq!(send(batch(), "forgotten").status, 404);
    let mut events = send(batch(), &session);
    assert_answered(
        std::iter::from_fn(|| Some(events.message()).filter(Value::is_object)).collect(),
    );
}
