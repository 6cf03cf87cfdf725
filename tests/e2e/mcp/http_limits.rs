//! The HTTP transport: its bounds, and how it stops.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::approvals::{CAREFUL, edit};
use super::client::{Generation, PATIENCE, eventually, result, text};
use super::http_client::{Request, Response, Server, TOKEN};
use super::{fixtures, serve_with, slow_write};
use crate::support::Yard;

fn start(yard: &Yard) -> Server {
    Server::start(yard.command().arg("serve"))
}

fn quick_call() -> Request {
    Request::call("/mcp", json!({ "name": "test_simple_text" }))
}

/// Sends a slow write and waits until it runs. A quick call sees the compiler through first.
fn started(server: &Server, slow_write: &Request) -> Response {
    server.send(&quick_call()).message();
    let mut response = server.send(slow_write);
    assert_eq!(response.message()["params"]["message"], "started");
    response
}

#[test]
fn bodies_and_headers_are_bounded() {
    let yard = Yard::new();
    let server = Server::start(&mut serve_with(&yard, "[limits]\nrequest = \"1KiB\""));
    // Refused on its word, before it is sent.
    let announced = server.send(&Request::list("/mcp").header("Content-Length", "1000000000"));
    assert_eq!(announced.status, 413);
    assert!(announced.text().contains("1 KiB"));

    let mut stream = TcpStream::connect(server.address).unwrap();
    let head = format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}");
    // More than the sockets hold, so it can be sent only if the server goes on reading.
    let chunk = format!("1000000\r\n{}\r\n", " ".repeat(0x100_0000));
    stream
        .write_all(format!("{head}\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}").as_bytes())
        .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let padded = Request::list("/mcp").header("Padding", &"x".repeat(200_000));
    assert_eq!(server.send(&padded).status, 431);

    let mut broken = server.send(&Request::list("/mcp").body("{".into()));
    assert_eq!((broken.status, &broken.message()["error"]["code"]), (400, &json!(-32700)));
}

#[cfg(target_os = "linux")]
#[test]
fn connections_are_bounded() {
    let yard = Yard::new();
    let server = start(&yard);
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

#[cfg(target_os = "linux")]
#[test]
fn connections_without_a_token_make_way_for_its_holder() {
    let yard = Yard::new();
    let server = start(&yard);
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    let mut listener =
        server.send(&Request::mcp(Generation::New, "/mcp", "subscriptions/listen", listen));
    listener.message();

    let openings = [
        "",
        "POST /mcp HT",
        "GET /healthz HTTP/1.1\r\n\r\n",
        "GET /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ];
    let strangers = Vec::from_iter(openings.iter().cycle().take(700).map(|opening| {
        let mut stream = TcpStream::connect(server.address).unwrap();
        stream.write_all(opening.as_bytes()).unwrap();
        stream
    }));
    assert_eq!(server.send(&Request::list("/mcp")).status, 200);
    assert_eq!((&strangers[0]).read(&mut [0]).unwrap(), 0, "the oldest was closed");

    // The listener is older still, and hears of the end.
    super::terminate(&server.process);
    assert!(listener.message()["result"].is_object());
}

#[test]
fn calls_that_outlive_their_connections_are_bounded() {
    let yard = Yard::new();
    let server =
        Server::start(&mut serve_with(&yard, "[profiles.careful]\napprove = \"always\"\n"));
    let (method, params) = Generation::Old.greeting(&json!({ "elicitation": {} }));
    let welcome = server.send(&Request::mcp(Generation::Old, "/mcp/careful", method, params));
    let session = welcome.header("Mcp-Session-Id").unwrap();
    let post = |message: serde_json::Value| {
        let request = Request::new("POST", "/mcp/careful").header("Mcp-Session-Id", session);
        let padded =
            format!("{message}{}", " ".repeat(if message["id"].is_null() { 0 } else { 15 << 20 }));
        server.send(&request.header("Content-Type", "application/json").body(padded)).status
    };
    let call = |id| {
        post(Generation::Old.request(
            id,
            "tools/call",
            json!({ "name": "list_changes" }),
            &json!({}),
        ))
    };

    let served = (1..40).take_while(|id| call(*id) == 200).count();
    assert_eq!((served, call(50)), (17, 503));
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    assert_eq!(post(cancel), 202);
    eventually("room for a call", || (call(60) == 200).then_some(()));
}

#[test]
fn sessions_are_bounded() {
    let yard = Yard::new();
    let server = start(&yard);
    let sessions: Vec<_> = (0..1024).map(|_| server.open_session("/mcp")).collect();
    let one_more = || server.send(&Request::initialize("/mcp")).message();
    assert!(one_more()["error"]["message"].as_str().unwrap().contains("1024 sessions"));

    server.send(&Request::new("DELETE", "/mcp").header("Mcp-Session-Id", &sessions[0]));
    eventually("a free session", || one_more().get("result").map(drop));
    assert_eq!(
        server.send(&Request::in_session(&sessions[0], "/mcp", "ping", json!({}))).status,
        404
    );
}

#[test]
#[ignore = "needs the test guests"]
fn hanging_up_cancels_a_call_of_the_new_generation() {
    let yard = Yard::new();
    let config = format!("[limits]\ntimeout = \"1h\"\ncalls = 1\n{}", fixtures());
    let server = Server::start(&mut serve_with(&yard, &config));

    drop(started(&server, &Request::call("/mcp", slow_write("slow", 3_000_000))));
    // The only slot is free again.
    assert_eq!(result(server.send(&quick_call()).message())["isError"], false);
    assert!(!yard.path("slow").exists());
}

#[cfg(unix)]
#[test]
#[ignore = "needs the test guests"]
fn sigterm_lets_running_calls_finish() {
    let yard = Yard::new();
    yard.write("a.txt", "one\n");
    let mut server = Server::start(&mut serve_with(&yard, &format!("{CAREFUL}{}", fixtures())));

    // These would wait for ever: a parked call, and each generation's stream of notifications.
    server.send(&Request::call("/mcp/careful", edit())).message();
    let session = server.open_session("/mcp");
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    let _listeners = [
        Request::new("GET", "/mcp").header("Mcp-Session-Id", &session),
        Request::mcp(Generation::New, "/mcp", "subscriptions/listen", listen),
    ]
    .map(|request| server.send(&request));

    let running = [
        ("old", Request::in_session(&session, "/mcp", "tools/call", slow_write("old", 2000))),
        ("new", Request::call("/mcp", slow_write("new", 2000))),
    ]
    .map(|(path, request)| (path, started(&server, &request)));
    super::terminate(&server.process);

    for (path, mut response) in running {
        assert!(text(&result(response.message())).starts_with(&yard.read(path)));
    }
    assert!(eventually("the server's exit", || server.process.try_wait().unwrap()).success());
    assert_eq!(yard.read("a.txt"), "one\n");
}

#[cfg(unix)]
#[test]
#[ignore = "needs the test guests"]
fn a_second_signal_cancels_them() {
    let yard = Yard::new();
    let config = format!("[limits]\ntimeout = \"1h\"\n{}", fixtures());
    let mut server = Server::start(&mut serve_with(&yard, &config));
    let _slow = started(&server, &Request::call("/mcp", slow_write("slow", 3_000_000)));

    super::terminate(&server.process);
    eventually("the server to stop listening", || TcpStream::connect(server.address).err());
    assert!(server.process.try_wait().unwrap().is_none());
    super::terminate(&server.process);
    assert!(eventually("the server's exit", || server.process.try_wait().unwrap()).success());
    assert!(!yard.path("slow").exists());
}

#[test]
#[ignore = "opt-in: waits for a minute"]
fn opt_in_a_stalled_client_is_dropped() {
    let yard = Yard::new();
    let server = start(&yard);
    let mut silent = TcpStream::connect(server.address).unwrap();
    silent.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(server.send(&Request::list("/mcp").header("Content-Length", "9999")).status, 408);
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}
