//! The stdio transport, and the life of a call on it.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::client::{Client, Generation, eventually, result, text};
use super::{fixtures, serve_with, slow_write};
use crate::support::Yard;

fn read(path: &str) -> Value {
    json!({ "name": "read_file", "arguments": { "path": path } })
}

/// Starts a call that writes `path` after a while, and waits until it runs.
fn start_slow_write(client: &mut Client, path: &str, milliseconds: u32) -> u64 {
    client.call("test_simple_text", json!({}));
    let id = client.send("tools/call", slow_write(path, milliseconds));
    client.wait_for(|message| message["params"]["message"] == "started");
    id
}

#[test]
fn both_generations_list_and_call() {
    let yard = Yard::new();
    yard.write("a.txt", "héllo\u{2028}\n");
    let listed: Value = serde_json::from_str(&yard.run(&["tools", "--json"]).stdout).unwrap();
    for generation in Generation::BOTH {
        let mut client = Client::serve(&yard, generation, &[]);
        assert_eq!(client.welcome["capabilities"]["tools"]["listChanged"], true);
        let instructions = client.welcome["instructions"].as_str().unwrap();
        assert!(instructions.contains(yard.workspace.to_str().unwrap()));
        assert_eq!(Value::from(client.tools()), listed["tools"]);

        let answer = client.call("read_file", json!({ "path": "a.txt" }));
        assert_eq!(text(&answer), "héllo\u{2028}\n");
        assert_eq!(answer["resultType"] == "complete", generation == Generation::New);
        assert_eq!(client.call("read_file", json!({ "path": "b.txt" }))["isError"], true);
        client.close();
    }
}

#[test]
fn an_older_client_gets_its_own_version() {
    let yard = Yard::new();
    let mut client = Client::spawn(yard.command().arg("serve"), Generation::Old, json!({}));
    let (method, mut params) = Generation::Old.greeting(&json!({}));
    params["protocolVersion"] = "2025-06-18".into();
    assert_eq!(result(client.request(method, params))["protocolVersion"], "2025-06-18");
}

#[test]
fn an_unknown_tool_and_one_out_of_scope_get_the_same_error() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let mut client = Client::serve(&yard, generation, &["--read-only"]);
        for name in ["no_such_tool", "save_to_file"] {
            let error = &client.request("tools/call", json!({ "name": name }))["error"];
            assert_eq!(
                *error,
                json!({ "code": -32602, "message": format!("unknown tool `{name}`") })
            );
        }
        client.close();
    }
}

#[test]
fn bad_lines_are_answered_and_the_server_goes_on() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let deep = format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{deep},"id":75}}"#);
    let cases: [(&[u8], i64, Value); 9] = [
        (b"hello", -32700, Value::Null),
        (b"\xff\xfe\0", -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","id":70,"method":"tools/ca"#, -32700, Value::Null),
        (br#"{"jsonrpc":"2.0","method":"x","params":{"a":"\ud800"},"id":71}"#, -32700, json!(71)),
        (deep.as_bytes(), -32700, json!(75)),
        (b"42", -32600, Value::Null),
        (br#"[{"jsonrpc":"2.0","id":72,"method":"ping"}]"#, -32600, Value::Null),
        (br#"{"jsonrpc":"1.0","id":"x","method":"ping"}"#, -32600, json!("x")),
        (br#"{"jsonrpc":"2.0","id":74,"method":"tools/call","params":{}}"#, -32602, json!(74)),
    ];
    let yard = Yard::new();
    for generation in Generation::BOTH {
        let mut client = Client::serve(&yard, generation, &[]);
        for (line, code, id) in &cases {
            client.write([line, &b"\n"[..]].concat());
            let answer = client.wait_for(|_| true);
            assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), id), "{answer}");
            assert!(!client.tools().is_empty());
        }
        client.close();
    }
}

#[test]
fn noise_before_the_handshake_is_survived() {
    let yard = Yard::new();
    let mut client = Client::spawn(yard.command().arg("serve"), Generation::Old, json!({}));
    client.write("\n \r\n{\"jsonrpc\":\"2.0\",\"id\":9,\"result\":{}}\n");
    client.write("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":8,\"method\":\"ping\"}\r\n");
    assert_eq!(client.wait_for(|_| true), json!({ "jsonrpc": "2.0", "id": 8, "result": {} }));
    client.close();
}

#[test]
fn an_oversized_line_is_refused_under_its_id() {
    let yard = Yard::new();
    let mut command = serve_with(&yard, "[limits]\nrequest = \"100KiB\"");
    let mut client = Client::start(&mut command, Generation::New, json!({}));
    // The id comes last, behind text that looks like one.
    let content = r#"\"}},"id":7,{["#.repeat(50_000);
    let save = json!({ "name": "save_to_file", "arguments": { "path": "a", "content": content } });
    let error = &client.request("tools/call", save)["error"];
    assert_eq!(error["code"], -32600);
    assert!(error["message"].as_str().unwrap().contains("100 KiB"), "{error}");
    assert!(!yard.path("a").exists());

    let content = "x".repeat(90_000);
    client.call("save_to_file", json!({ "path": "a", "content": content }));
    assert_eq!(yard.read("a"), content);
}

/// An old-generation session that reads `a.txt` `calls` times, without a last line break.
fn script(calls: u64) -> String {
    let (old, none) = (Generation::Old, json!({}));
    let (method, params) = old.greeting(&none);
    let mut lines = vec![old.request(0, method, params, &none).to_string()];
    lines.extend(
        (1..=calls).map(|id| old.request(id, "tools/call", read("a.txt"), &none).to_string()),
    );
    lines.join("\n")
}

fn count_answers(output: &str, content: &str) -> usize {
    let messages = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.filter(|message| message["result"]["content"][0]["text"] == content).count()
}

#[test]
fn a_client_may_write_everything_before_it_reads() {
    let yard = Yard::new();
    let content = "0123456789\n".repeat(2000);
    yard.write("a.txt", &content);
    let mut command = yard.command();
    let mut server =
        command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.take().unwrap().write_all(script(200).as_bytes()).unwrap();
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(count_answers(&String::from_utf8(output.stdout).unwrap(), &content), 200);
}

#[test]
fn files_serve_as_stdin_and_stdout() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    yard.write("in", script(3));
    let (input, output) = (File::open(yard.path("in")), File::create(yard.path("out")));
    let status = yard.command().arg("serve").stdin(input.unwrap()).stdout(output.unwrap()).status();
    assert!(status.unwrap().success());
    assert_eq!(count_answers(&yard.read("out"), "text"), 3);
}

#[cfg(unix)]
#[test]
fn one_socket_serves_as_both_and_is_left_blocking() {
    use std::io::{BufRead, BufReader};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    let yard = Yard::new();
    let content = "0123456789\n".repeat(2000);
    yard.write("a.txt", &content);
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let end = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut server = yard.command().arg("serve").stdin(end()).stdout(end()).spawn().unwrap();
    ours.set_read_timeout(Some(super::client::PATIENCE)).unwrap();
    ours.write_all(script(50).as_bytes()).unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    let lines: Vec<_> = BufReader::new(ours).lines().take(51).map(Result::unwrap).collect();
    assert_eq!(count_answers(&lines.join("\n"), &content), 50);
    assert!(server.wait().unwrap().success());
    assert!(!rustix::fs::fcntl_getfl(&theirs).unwrap().contains(rustix::fs::OFlags::NONBLOCK));
}

#[test]
fn empty_input_ends_the_server_quietly() {
    let output = Yard::new().command().arg("serve").stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
fn the_server_ends_when_nobody_reads() {
    let yard = Yard::new();
    let mut command = yard.command();
    let mut server =
        command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    drop(server.stdout.take());
    writeln!(server.stdin.as_ref().unwrap(), "{}", script(0)).unwrap();
    assert!(eventually("the server's exit", || server.try_wait().unwrap()).success());
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_the_server_points_to_connect() {
    let terminal = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    let yard = Yard::new();
    let mut server =
        yard.command().arg("serve").stdin(terminal).stderr(Stdio::piped()).spawn().unwrap();
    let log = super::client::lines_of(server.stderr.take().unwrap());
    let hint = log.recv_timeout(super::client::PATIENCE);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(hint.unwrap().contains("toolyard connect"));
}

#[test]
fn help_names_exactly_the_preliminary_tools() {
    let yard = Yard::new();
    let help = yard.run(&["serve", "--help"]).stdout;
    let named = help.split_once("Preliminary tools").map_or("", |(_, rest)| rest);
    let named: Vec<_> = named.split([' ', ',', '\n']).collect();
    for tool in Client::serve(&yard, Generation::New, &["--preliminary"]).tools() {
        let is_preliminary = tool["_meta"]["toolyard/stability"] == "preliminary";
        assert_eq!(named.contains(&tool["name"].as_str().unwrap()), is_preliminary, "{tool}");
    }
}

#[test]
#[ignore = "needs the test guests"]
fn calls_run_side_by_side_and_can_be_cancelled() {
    for generation in Generation::BOTH {
        let yard = Yard::new();
        let config = format!("[limits]\ntimeout = \"1h\"\n{}", fixtures());
        let mut client = Client::start(&mut serve_with(&yard, &config), generation, json!({}));
        let slow = start_slow_write(&mut client, "slow", 3_000_000);
        assert_eq!(text(&client.call("test_chatter", json!({}))).lines().next(), Some("Finished."));

        client.notify("notifications/cancelled", json!({ "requestId": slow }));
        client.close();
        assert!(client.unclaimed.iter().all(|message| message["id"] != slow));
        assert!(!yard.path("slow").exists());
    }
}

#[test]
#[ignore = "needs the test guests"]
fn closing_stdin_waits_for_calls_but_not_for_subscriptions() {
    let yard = Yard::new();
    let mut client = Client::start(&mut serve_with(&yard, &fixtures()), Generation::New, json!({}));
    client.watch_tools();
    // Longer than the five seconds that rmcp would wait.
    let slow = start_slow_write(&mut client, "slow", 5500);
    client.close();
    assert!(text(&result(client.response(slow))).starts_with(&yard.read("slow")));
}

#[cfg(unix)]
#[test]
#[ignore = "needs the test guests"]
fn sigterm_cancels_running_calls() {
    let yard = Yard::new();
    let config = format!("[limits]\ntimeout = \"1h\"\n{}", fixtures());
    let mut client = Client::start(&mut serve_with(&yard, &config), Generation::Old, json!({}));
    start_slow_write(&mut client, "slow", 3_000_000);
    super::terminate(&client.server);
    client.close();
    assert!(!yard.path("slow").exists());
}

#[cfg(unix)]
#[test]
fn the_first_list_or_call_waits_for_a_late_upstream_server() {
    let yard = Yard::new();
    let late = ["-c", "sleep 0.3; exec \"$0\" serve", env!("CARGO_BIN_EXE_toolyard")];
    let server = json!({ "command": "sh", "args": late, "env": { "TOOLYARD_HOME": yard.home } });
    yard.write("mcp.json", json!({ "mcpServers": { "late": server } }).to_string());
    let start = |generation| Client::serve(&yard, generation, &["--mcp-config", "mcp.json"]);

    assert!(start(Generation::Old).tool_names().contains(&"late_list_changes".to_owned()));
    assert_eq!(start(Generation::New).call("late_list_changes", json!({}))["isError"], false);
}
