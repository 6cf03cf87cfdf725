//! The HTTP transport: who gets in, what they see, its bounds, and how it stops.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::approvals::{CAREFUL, edit, retry};
use super::client::{Generation, PATIENCE, eventually, result, text};
use super::http_client::{Request, Server, TOKEN};
use super::{fixtures, serve_with};
use crate::support::Yard;

const PROFILES: &str = r#"
[profiles.reader]
allow = ["read_file"]
token_env = "READER_TOKEN"

[profiles.writer]
allow = ["save_to_file"]
"#;

fn start(yard: &Yard, flags: &[&str]) -> Server {
    Server::start(serve_with(yard, PROFILES).env("READER_TOKEN", "for-the-reader").args(flags))
}

fn names(server: &Server, list: &Request) -> Vec<Value> {
    let listed = result(server.send(list).message());
    listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

fn open_session(server: &Server, path: &str) -> String {
    let mut welcome = server.send(&Request::initialize(path));
    assert_eq!(result(welcome.message())["serverInfo"]["name"], "toolyard");
    welcome.header("Mcp-Session-Id").unwrap().to_owned()
}

fn in_session(session: &str, path: &str, method: &str, params: Value) -> Request {
    Request::mcp(Generation::Old, path, method, params).header("Mcp-Session-Id", session)
}

/// What `toolyard serve --http` says when it refuses to start.
fn complaint(command: &mut std::process::Command, flags: &[&str]) -> String {
    let output = command.args(flags).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_token_is_needed_but_for_the_health_check() {
    let yard = Yard::new();
    let server = start(&yard, &[]);
    let list = || Request::list("/mcp");
    assert_eq!(server.send(&list()).status, 200);
    assert_eq!(
        server.send(&list().header("Authorization", &format!("bearer {TOKEN}"))).status,
        200
    );
    for request in [
        list().without("Authorization"),
        list().token(&TOKEN[1..]),
        list().token(""),
        list().header("Authorization", &format!("Basic {TOKEN}")),
        Request::list("/mcp/nobody").without("Authorization"),
    ] {
        let response = server.send(&request);
        assert_eq!((response.status, response.header("WWW-Authenticate")), (401, Some("Bearer")));
    }
    assert_eq!(server.send(&Request::list("/mcp/nobody")).status, 404);
    assert_eq!(server.send(&Request::new("GET", "/healthz").without("Authorization")).text(), "ok");
}

#[test]
fn a_token_is_made_up_and_shown_if_none_is_set() {
    let yard = Yard::new();
    let server = Server::launch(yard.command().arg("serve"));
    let line = server.log.recv_timeout(PATIENCE).unwrap();
    let token = line.rsplit(' ').next().unwrap();
    assert!(token.len() >= 40, "{line}");
    assert_eq!(server.send(&Request::list("/mcp").token(token)).status, 200);
    assert_eq!(server.send(&Request::list("/mcp")).status, 401);
}

#[test]
fn a_profile_token_opens_that_profile_alone() {
    let yard = Yard::new();
    let server = start(&yard, &[]);
    let as_reader = |path| Request::list(path).token("for-the-reader");
    assert_eq!(names(&server, &as_reader("/mcp/reader")), ["read_file"]);
    for path in ["/mcp", "/mcp/", "/mcp/writer", "/mcp/reader/../writer"] {
        assert_eq!(server.send(&as_reader(path)).status, 401, "{path}");
    }
    assert_eq!(names(&server, &Request::list("/mcp/writer")), ["save_to_file"]);

    // Nor does a session of the whole server carry over.
    let session = open_session(&server, "/mcp");
    let borrowed = in_session(&session, "/mcp/reader", "tools/list", json!({}));
    assert_eq!(server.send(&borrowed.token("for-the-reader")).status, 404);
}

#[test]
fn no_path_offers_more_than_the_flags_do() {
    let yard = Yard::new();
    let server = start(&yard, &["--profile", "reader"]);
    assert_eq!(names(&server, &Request::list("/mcp")), ["read_file"]);
    assert_eq!(server.send(&Request::list("/mcp/writer")).status, 404);

    let server = start(&yard, &["--read-only"]);
    assert!(names(&server, &Request::list("/mcp/writer")).is_empty());
}

#[test]
fn unsafe_settings_are_refused_at_start() {
    let yard = Yard::new();
    let serve = || serve_with(&yard, PROFILES);
    assert!(complaint(&mut serve(), &["--http", "0.0.0.0:0", "--no-auth"]).contains("token"));
    let local = ["--http", "127.0.0.1:0"];
    assert!(complaint(serve().env("TOOLYARD_TOKEN", ""), &local).contains("TOOLYARD_TOKEN"));
    let shared = [("TOOLYARD_TOKEN", TOKEN), ("READER_TOKEN", TOKEN)];
    assert!(complaint(serve().envs(shared), &local).contains("`reader`"));

    let taken = start(&yard, &[]);
    let address = taken.address.to_string();
    assert!(complaint(&mut serve(), &["--http", &address]).contains(&address));
}

#[test]
fn host_and_origin_are_checked() {
    let yard = Yard::new();
    let server = start(&yard, &["--no-auth", "--allow-host", "tools.example"]);
    for (host, origin, status) in [
        ("localhost:8080", None, 200),
        ("[::1]:8080", Some("http://[::1]:8080"), 200),
        ("Tools.Example", Some("https://tools.example"), 200),
        ("other.example", None, 403),
        ("localhost.other.example", Some("http://localhost.other.example"), 403),
        ("localhost:8080", Some("http://localhost:3000"), 403),
        ("localhost", Some("https://other.example"), 403),
        ("localhost", Some("null"), 403),
        ("", None, 400),
    ] {
        let mut request = Request::list("/mcp").without("Authorization").header("Host", host);
        if let Some(origin) = origin {
            request = request.header("Origin", origin);
        }
        assert_eq!(server.send(&request).status, status, "{host} {origin:?}");
    }
}

#[test]
fn bodies_are_bounded() {
    let yard = Yard::new();
    let server = Server::start(&mut serve_with(&yard, "[limits]\nrequest = \"1KiB\""));
    // Refused on its word, before it is sent.
    let announced = server.send(&Request::list("/mcp").header("Content-Length", "1000000000"));
    assert_eq!(announced.status, 413);
    assert!(announced.text().contains("1 KiB"));

    let mut stream = TcpStream::connect(server.address).unwrap();
    let head = format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}");
    let chunk = format!("800\r\n{}\r\n", " ".repeat(0x800));
    stream
        .write_all(format!("{head}\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}").as_bytes())
        .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let mut broken = server.send(&Request::list("/mcp").body("{".into()));
    assert_eq!((broken.status, &broken.message()["error"]["code"]), (400, &json!(-32700)));
}

#[cfg(target_os = "linux")]
#[test]
fn connections_are_bounded() {
    let yard = Yard::new();
    let server = start(&yard, &[]);
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    let listen = Request::mcp(Generation::New, "/mcp", "subscriptions/listen", listen);
    let mut held: Vec<_> = (0..512).map(|_| server.send(&listen)).collect();
    assert!(held.iter().all(|response| response.status == 200));
    assert_eq!(server.send(&Request::list("/mcp")).status, 503);
    held.pop();
    eventually("a free connection", || {
        (server.send(&Request::list("/mcp")).status == 200).then_some(())
    });
}

#[test]
fn sessions_are_bounded() {
    let yard = Yard::new();
    let server = start(&yard, &[]);
    let sessions: Vec<_> = (0..1024).map(|_| open_session(&server, "/mcp")).collect();
    let one_more = || server.send(&Request::initialize("/mcp")).message();
    assert!(one_more()["error"]["message"].as_str().unwrap().contains("1024 sessions"));

    server.send(&Request::new("DELETE", "/mcp").header("Mcp-Session-Id", &sessions[0]));
    eventually("a free session", || one_more().get("result").map(drop));
    assert_eq!(server.send(&in_session(&sessions[0], "/mcp", "ping", json!({}))).status, 404);
}

#[test]
fn an_approval_that_reaches_another_replica_or_profile_is_asked_again() {
    let yard = Yard::new();
    yard.write("a.txt", "one\n");
    let config = format!("{CAREFUL}{}", CAREFUL.replace("careful", "other"));
    let [first, second] = [(); 2].map(|()| Server::start(&mut serve_with(&yard, &config)));
    let call =
        |server: &Server, path, params| result(server.send(&Request::call(path, params)).message());

    let approval = retry(edit(), &call(&first, "/mcp/careful", edit()), "accept");
    assert_eq!(call(&first, "/mcp/other", approval.clone())["resultType"], "input_required");
    let again = call(&second, "/mcp/careful", approval);
    assert_eq!(again["resultType"], "input_required");
    assert_eq!(yard.read("a.txt"), "one\n");

    call(&second, "/mcp/careful", retry(edit(), &again, "accept"));
    assert_eq!(yard.read("a.txt"), "two\n");
}

fn slow_write(path: &str, milliseconds: u32) -> Value {
    let arguments = json!({ "path": path, "milliseconds": milliseconds });
    json!({ "name": "test_write_slowly", "arguments": arguments, "_meta": { "progressToken": 1 } })
}

#[test]
#[ignore = "needs the test guests"]
fn hanging_up_cancels_a_call_of_the_new_generation() {
    let yard = Yard::new();
    let config = format!("[limits]\ntimeout = \"1h\"\ncalls = 1\n{}", fixtures());
    let server = Server::start(&mut serve_with(&yard, &config));
    let quick = Request::call("/mcp", json!({ "name": "test_simple_text" }));
    server.send(&quick).message();

    let mut slow = server.send(&Request::call("/mcp", slow_write("slow", 3_000_000)));
    assert_eq!(slow.message()["params"]["message"], "started");
    drop(slow);
    // The only slot is free again.
    assert_eq!(result(server.send(&quick).message())["isError"], false);
    assert!(!yard.path("slow").exists());
}

#[cfg(unix)]
#[test]
#[ignore = "needs the test guests"]
fn sigterm_lets_running_calls_finish() {
    use rustix::process::{Pid, Signal, kill_process};

    let yard = Yard::new();
    yard.write("a.txt", "one\n");
    let mut server = Server::start(&mut serve_with(&yard, &format!("{CAREFUL}{}", fixtures())));
    server.send(&Request::call("/mcp", json!({ "name": "test_simple_text" }))).message();

    // These would wait for ever: a parked call, and each generation's stream of notifications.
    server.send(&Request::call("/mcp/careful", edit())).message();
    let session = open_session(&server, "/mcp");
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    let _listeners = [
        Request::new("GET", "/mcp").header("Mcp-Session-Id", &session),
        Request::mcp(Generation::New, "/mcp", "subscriptions/listen", listen),
    ]
    .map(|request| server.send(&request));

    let running = [
        ("old", in_session(&session, "/mcp", "tools/call", slow_write("old", 2000))),
        ("new", Request::call("/mcp", slow_write("new", 2000))),
    ]
    .map(|(path, request)| {
        let mut response = server.send(&request);
        assert_eq!(response.message()["params"]["message"], "started");
        (path, response)
    });
    kill_process(Pid::from_child(&server.process), Signal::TERM).unwrap();

    for (path, mut response) in running {
        assert!(text(&result(response.message())).starts_with(&yard.read(path)));
    }
    assert!(eventually("the server's exit", || server.process.try_wait().unwrap()).success());
    assert_eq!(yard.read("a.txt"), "one\n");
}
