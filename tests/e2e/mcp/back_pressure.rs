//! A stdio client that sends far more than it reads, or than can run.

use serde_json::json;

use super::approvals::{CAREFUL, edit};
use super::client::{Client, Generation, result};
use super::serve_with;
use crate::support::Yard;

#[cfg(target_os = "linux")]
#[test]
fn a_client_that_never_reads_is_made_to_wait() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;
    use std::sync::mpsc::channel;
    use std::time::Duration;

    const CALLS: u64 = 100_000;
    let yard = Yard::new();
    yard.write("a.txt", "0123456789\n".repeat(1900));
    // With the code compiled, the memory is the calls' alone.
    yard.run(&["call", "read_file", "path=a.txt"]);
    let mut command = serve_with(&yard, "");
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, (sent, progress)) = (server.stdin.take().unwrap(), channel());
    std::thread::spawn(move || {
        let read = json!({ "name": "read_file", "arguments": { "path": "a.txt" } });
        (0..CALLS).try_for_each(|id| {
            let call = Generation::New.request(id, "tools/call", read.clone(), &json!({}));
            stdin.write_all(format!("{call}\n").as_bytes()).ok()?;
            sent.send(id).ok()
        })
    });
    let taken = std::iter::from_fn(|| progress.recv_timeout(Duration::from_secs(5)).ok()).count();
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("RssAnon")).unwrap();
    let kibibytes: u64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();

    let answers = BufReader::new(server.stdout.take().unwrap()).lines().take(500);
    let served = answers.filter(|line| line.as_ref().unwrap().contains("0123456789")).count();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(taken < 20_000, "it took {taken} requests");
    assert!(kibibytes < 250 << 10, "it holds {kibibytes} KiB");
    assert!(served > 250, "it goes on once the client reads: {served}");
}

#[test]
fn replies_and_cancellations_pass_the_requests_that_wait() {
    let yard = Yard::new();
    yard.write("a.txt", "one\n");
    let mut command = serve_with(&yard, CAREFUL);
    command.args(["--profile", "careful"]);
    let mut client = Client::start(&mut command, Generation::Old, json!({ "elicitation": {} }));
    let first = client.send("tools/call", edit());
    let question = client.next("elicitation/create");

    // Each waits for its approval, and together they are more than may wait.
    let save = |content: &str| json!({ "name": "save_to_file", "arguments": { "path": "b", "content": content } });
    for _ in 0..130 {
        client.send("tools/call", save("short"));
    }
    let waiting =
        Vec::from_iter((0..20).map(|_| client.send("tools/call", save(&"x".repeat(1 << 20)))));
    let refusal = client.response(waiting[19]);
    assert!(refusal["error"]["message"].as_str().unwrap().contains("Too many"), "{refusal}");

    for id in &waiting {
        client.notify("notifications/cancelled", json!({ "requestId": id }));
    }
    assert_eq!(result(client.request("ping", json!({}))), json!({}));
    let reply = json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept" } });
    client.write(format!("{reply}\n"));
    assert_eq!(result(client.response(first))["isError"], false);
    assert_eq!(yard.read("a.txt"), "two\n");

    client.write(format!("{}\n", json!({ "jsonrpc": "2.0", "id": first + 1, "method": "ping" })));
    assert_eq!(client.response(first + 1)["error"]["code"], -32600, "that id is in use");
    client.close();
    assert!(
        client
            .unclaimed
            .iter()
            .all(|message| message["id"] != waiting[0] || message["method"].is_string())
    );
    assert!(!yard.path("b").exists());
}
