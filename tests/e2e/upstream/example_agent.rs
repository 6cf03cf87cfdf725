//! The example agent, against an endpoint that plays a scripted model.

#[path = "../../../host/examples/agent/agent.rs"]
mod agent;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

/// One request to the Chat Completions API, waiting for its answer.
struct Turn {
    request: Value,
    stream: TcpStream,
}

impl Turn {
    async fn next(endpoint: &TcpListener) -> Self {
        let mut stream = tokio::io::BufReader::new(endpoint.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).await.unwrap(), 0);
        }
        assert!(head.starts_with("POST /v1/chat/completions ") && head.contains("Bearer key"));
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).await.unwrap();
        Self { request: serde_json::from_slice(&body).unwrap(), stream: stream.into_inner() }
    }

    fn offers(&self, name: &str) -> bool {
        self.request["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tool| tool["function"]["name"] == name)
    }

    fn last_message(&self) -> &Value {
        self.request["messages"].as_array().unwrap().last().unwrap()
    }

    async fn call(self, name: &str, arguments: Value) {
        let function = json!({ "name": name, "arguments": arguments.to_string() });
        let call =
            json!({ "id": format!("call-{name}"), "type": "function", "function": function });
        self.answer(json!({ "role": "assistant", "content": null, "tool_calls": [call] })).await;
    }

    async fn say(self, text: &str) {
        self.answer(json!({ "role": "assistant", "content": text })).await;
    }

    async fn answer(mut self, message: Value) {
        let body = json!({ "choices": [{ "message": message }] });
        let response = format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}");
        self.stream.write_all(response.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_subagent_calls_a_server_that_connected_after_it_was_spawned() {
    let yard = Yard::new();
    let servers = json!({ "slow": scripted(&["--gate", "go", "--label", "forty-two"]) });
    let host = builder(&yard, servers).bundled().build().await.unwrap();
    let endpoint = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", endpoint.local_addr().unwrap());
    let model = agent::Model::new(&url, "scripted", Some("key".into())).unwrap();
    host.register(agent::spawn_tool(model.clone())).unwrap();

    let script = async {
        let parent = Turn::next(&endpoint).await;
        assert!(parent.offers("spawn_agent"));
        parent.call("spawn_agent", json!({ "task": "Ask the slow server." })).await;

        let child = Turn::next(&endpoint).await;
        assert_eq!(child.last_message()["content"], "Ask the slow server.");
        assert!(!child.offers("slow_label") && !child.offers("spawn_agent"));
        yard.write("go", "");
        offered(&host, "slow_label").await;
        child.call("spawn_agent", json!({ "task": "Go deeper." })).await;

        let child = Turn::next(&endpoint).await;
        assert_eq!(child.last_message()["content"], "unknown tool `spawn_agent`");
        assert!(child.offers("slow_label"));
        child.call("slow_label", json!({})).await;

        let child = Turn::next(&endpoint).await;
        let result =
            json!({ "role": "tool", "tool_call_id": "call-slow_label", "content": "forty-two" });
        assert_eq!(*child.last_message(), result);
        child.say("It said forty-two.").await;

        let parent = Turn::next(&endpoint).await;
        assert_eq!(parent.last_message()["content"], "It said forty-two.");
        parent.say("The answer is forty-two.").await;
    };
    let scope = host.scope();
    let both = async { tokio::join!(agent::run(&model, &scope, "Find the answer."), script) };
    let (report, ()) = tokio::time::timeout(PATIENCE, both).await.unwrap();
    assert_eq!(report.unwrap(), "The answer is forty-two.");
}
