//! `toolyard login` and `logout`, against an authorisation server on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;
use crate::support::Ran;

fn start(yard: &Yard, flags: &[&str], oauth: Value) -> HttpServer {
    let server = HttpServer::start(yard, standalone("authorising.mjs", flags));
    write_servers(yard, json!({ "up": { "url": server.url(), "oauth": oauth } }));
    server
}

fn run(yard: &Yard, args: &[&str]) -> String {
    let Ran { stdout, stderr, .. } = yard.run(&[args, &["--mcp-config=mcp.json"]].concat());
    stdout + &stderr
}

/// The whole response to a browser's request.
fn visit(address: &str) -> String {
    let (host, path) = address.strip_prefix("http://").unwrap().split_once('/').unwrap();
    assert!(host.starts_with("127.0.0.1:"), "{address}");
    let (mut stream, mut response) = (TcpStream::connect(host).unwrap(), String::new());
    write!(stream, "GET /{path} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn log_in(yard: &Yard) {
    let mut command = yard.command();
    command
        .args(["login", "up", "--mcp-config=mcp.json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut login = command.spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = said.find(|line| line.starts_with("http")).expect("it shows an address");
    let response = visit(&page);
    let back = response.lines().find_map(|line| line.strip_prefix("location: ")).unwrap();
    assert_has(&visit(&back.replace("state=", "state=x")), &[" 400 "]);
    assert_has(&visit(back), &[" 200 "]);
    let ran = Ran::from(login.wait_with_output().unwrap());
    assert_eq!(ran.stdout, "Logged in to `up`.\n", "{:?}", Vec::from_iter(said));
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_servers_tools_appear_after_the_login_and_stop_with_the_logout() {
    let yard = Yard::new();
    let _server = start(&yard, &[], Value::Null);
    let host = yard.builder().mcp_config(yard.path("mcp.json")).build().await.unwrap();
    assert_has(&warning(&host, "`up` is skipped").await, &["toolyard login up --mcp-config /"]);

    log_in(&yard);
    offered(&host, "up_whoami").await;
    assert_eq!(succeed(&host, "up_whoami", json!({})).await, "read with [redacted]");
    #[cfg(unix)]
    for file in std::fs::read_dir(yard.home.join("state/logins")).unwrap() {
        use std::os::unix::fs::PermissionsExt;
        let path = file.unwrap().path();
        let private =
            if path.extension().unwrap() == "json" { &*path } else { path.parent().unwrap() };
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o077, 0, "{private:?}");
    }

    assert_has(
        &fail(&host, "up_admin", json!({})).await,
        &["more permissions", "toolyard login up"],
    );
    log_in(&yard);
    assert_has(&succeed(&host, "up_admin", json!({})).await, &["read admin"]);

    assert_eq!(run(&yard, &["logout", "up"]), "Logged out of `up`.\n");
    assert_eq!(journal(&yard).last().unwrap(), "revoked");
    assert_has(
        &fail(&host, "up_whoami", json!({})).await,
        &["did not take the call", "toolyard login up"],
    );
    assert_has(&run(&yard, &["logout", "up"]), &["no login"]);
}

#[test]
#[ignore = "needs Node.js"]
fn processes_that_share_a_login_renew_it_once() {
    let yard = Yard::new();
    let _server = start(&yard, &[], Value::Null);
    log_in(&yard);
    for _ in 0..2 {
        run(&yard, &["call", "up_expire"]);
        std::thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| assert_has(&run(&yard, &["call", "up_whoami"]), &["read with"]));
            }
        });
    }
    assert_eq!(journal(&yard), ["authorization_code", "refresh_token", "refresh_token"]);

    run(&yard, &["call", "up_end"]);
    for _ in 0..2 {
        assert_has(&run(&yard, &["call", "up_whoami"]), &["toolyard login up"]);
    }
    assert_eq!(journal(&yard).len(), 4, "a dead refresh token is tried once");
}

#[test]
#[ignore = "needs Node.js"]
fn a_renewal_is_finished_before_toolyard_ends() {
    let yard = Yard::new();
    let _server = start(&yard, &["--loose"], Value::Null);
    log_in(&yard);
    run(&yard, &["call", "up_expire"]);
    let mut command = yard.command();
    let command = command.args(["serve", "--mcp-config=mcp.json"]).stdin(Stdio::piped());
    let mut server = command.spawn().unwrap();
    while journal(&yard).len() < 2 {
        assert!(server.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    // This closes its input.
    server.wait().unwrap();
    assert_has(&run(&yard, &["call", "up_whoami"]), &["read with"]);
}

#[test]
#[ignore = "needs Node.js"]
fn a_client_that_was_registered_by_hand_can_be_named() {
    let yard = Yard::new();
    let server = start(&yard, &["--client", "mine:sesame"], Value::Null);
    assert_has(&run(&yard, &["login", "up"]), &["no registration endpoint", "`oauth.clientId`"]);
    assert_has(&run(&yard, &["login", "down"]), &["`down`", "`up`"]);

    let oauth = json!({ "clientId": "mine", "clientSecret": "sesame", "scopes": ["admin"] });
    write_servers(&yard, json!({ "up": { "url": server.url(), "oauth": oauth } }));
    log_in(&yard);
    run(&yard, &["call", "up_expire"]);
    assert_eq!(run(&yard, &["call", "up_admin"]), "admin with [redacted]\n");

    // The login goes with the address, and not with the name.
    let other = HttpServer::start(&yard, standalone("authorising.mjs", &[]));
    write_servers(&yard, json!({ "up": { "url": other.url() } }));
    assert_has(&run(&yard, &["logout", "up"]), &["no login"]);
}
