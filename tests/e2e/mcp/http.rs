//! The HTTP transport: who gets in, and what they see.

use serde_json::{Value, json};

use super::approvals::{CAREFUL, edit, retry};
use super::client::{PATIENCE, result};
use super::http_client::{Request, Server, TOKEN};
use super::serve_with;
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
    let session = server.open_session("/mcp");
    let borrowed = Request::in_session(&session, "/mcp/reader", "tools/list", json!({}));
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
    let twins = "[profiles.a]\ntoken_env = 'OWN'\n[profiles.b]\ntoken_env = 'OWN'\n";
    let said = complaint(serve_with(&yard, twins).env("OWN", TOKEN.repeat(2)), &local);
    assert!(said.contains("`b` has the token of /mcp/a"), "{said}");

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
