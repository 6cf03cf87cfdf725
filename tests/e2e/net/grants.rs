//! Each refusal, and its twin that passes with the grant.

use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use toolyard::{Grant, Limits, Plugin};

use super::server::{Delivery, Reply, Server};
use super::{Probe, net, seen};
use crate::support::{assert_has, guest};

fn hello() -> Server {
    Server::always(Reply::new("hello"))
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_request_needs_a_grant_and_the_refusal_names_it() {
    let server = hello();
    let refusal = Probe::new([]).await.refused("send", json!({ "url": server.url("/") })).await;
    assert_has(&refusal, &["HTTP GET", "grants", &format!("`net={}` for `net`", server.host())]);
    assert!(server.requests().is_empty());

    let granted = Probe::new([net(server.host())]).await;
    assert_has(&granted.get(&server.url("/")).await, &["200 ", "content-length: 5\nhello"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_grant_with_a_port_covers_no_other_and_one_without_covers_all() {
    let (first, second) = (hello(), hello());
    Probe::new([net(first.host())]).await.refused("send", json!({ "url": second.url("/") })).await;
    assert!(second.requests().is_empty());

    assert_has(&Probe::new([net("127.0.0.1")]).await.get(&second.url("/")).await, &["hello"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn any_host_does_not_cover_loopback() {
    let server = hello();
    let probe = Probe::new([net("*")]).await;
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{}/", server.port());
        assert_has(&probe.refused("send", json!({ "url": url })).await, &["must be named"]);
    }
    assert!(server.requests().is_empty());

    let named = Probe::new([net("*"), net("localhost")]).await;
    assert_has(&named.get(&format!("http://localhost:{}/", server.port())).await, &["hello"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_grant_does_not_reach_past_what_the_tool_needs() {
    let server = hello();
    let probe = Probe::new([net("127.0.0.1"), net("localhost")]).await;
    let refusal = probe.refused("send_narrow", json!({ "url": server.url("/") })).await;
    assert_has(&refusal, &[&format!("@needs net {}", server.host())]);
    assert!(server.requests().is_empty());

    let needed = json!({ "url": format!("http://localhost:{}/", server.port()) });
    assert_has(&seen(&probe.call("send_narrow", needed).await.text()), &["hello"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_name_is_reached_at_the_address_that_was_checked() {
    // The host takes this name for loopback by itself, where many systems' resolvers know none.
    let server = hello();
    let host = format!("app.localhost:{}", server.port());
    assert_has(
        &Probe::new([net("*.localhost")]).await.get(&format!("http://{host}/")).await,
        &["hello"],
    );
    assert_eq!(server.only_request().header("host"), Some(&*host));
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn each_redirect_is_checked() {
    let end = hello();
    let start = Server::always(Reply::redirect(302, &end.url("/end")));
    let probe = Probe::new([net(start.host())]).await;
    assert_has(&probe.refused("send", json!({ "url": start.url("/") })).await, &[&end.host()]);
    assert!(end.requests().is_empty());

    let both = Probe::new([net(start.host()), net(end.host())]).await;
    assert_has(&both.get(&start.url("/")).await, &[&end.url("/end"), "hello"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_guest_cannot_set_host() {
    let server = hello();
    let probe = Probe::new([net(server.host())]).await;
    let with = |name| json!({ "url": server.url("/"), "headers": [[name, "other"]] });
    assert_has(&probe.refused("send", with("Host")).await, &["`Host` header"]);

    probe.send(with("X-Host")).await;
    let request = server.only_request();
    assert_eq!(request.header("host"), Some(&*server.host()));
    assert_eq!(request.header("x-host"), Some("other"));
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn raw_sockets_and_tunnels_stay_closed_whatever_is_granted() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let probe = Probe::new([net("*"), net("127.0.0.1"), net("localhost")]).await;
    for (kind, address, what) in [
        ("tcp", address.to_string(), "a TCP socket"),
        ("udp", address.to_string(), "a UDP socket"),
        ("lookup", format!("localhost:{}", address.port()), "look up localhost"),
    ] {
        let refusal = probe.refused("raw", json!({ "kind": kind, "address": address })).await;
        assert_has(&refusal, &["failed: ", what, "wasi:http"]);
    }
    let tunnel = json!({ "url": format!("http://{address}/"), "method": "CONNECT" });
    assert_has(&probe.refused("send", tunnel).await, &["tunnel"]);
    assert!(listener.accept().is_err());
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_read_only_scope_or_a_dry_run_sends_only_get_and_head() {
    let server = hello();
    let probe = Probe::new([net(server.host())]).await;
    let with = |method| {
        let headers = json!([["X-HTTP-Method-Override", "DELETE"]]);
        json!({ "url": server.url("/"), "method": method, "headers": headers })
    };
    let reader = probe.host.scope().child().read_only().build().unwrap();
    let read = async |method| reader.call("net_send_reading", with(method)).await.unwrap().text();
    for method in ["POST", "PUT", "DELETE", "PATCH", "PURGE"] {
        assert_has(&read(method).await, &["Refused: ", method, "GET and HEAD"]);
    }
    let dry_run = probe.host.call("net_send", with("POST")).dry_run().await.unwrap();
    assert_has(&dry_run.text(), &["Refused: ", "GET and HEAD"]);
    let careful = probe.host.scope().child().approve(toolyard::Approval::Writes).build().unwrap();
    let unasked = careful.call("net_send_reading", with("POST")).await.unwrap();
    assert_has(&unasked.text(), &["Refused: ", "GET and HEAD"]);
    read("GET").await;
    read("HEAD").await;
    probe.call("send", with("POST")).await;

    let requests = server.requests();
    let arrived = requests.iter().map(|r| (r.method.as_str(), r.header("x-http-method-override")));
    assert_eq!(Vec::from_iter(arrived), [("GET", None), ("HEAD", None), ("POST", Some("DELETE"))]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_request_body_has_a_limit_whether_or_not_its_length_is_declared() {
    let server = hello();
    let mut limits = Limits::default();
    limits.request = 10_000;
    let probe = Probe::with([net(server.host())], |builder| builder.limits(limits)).await;
    let calls = |size: u32| {
        let declared = json!({ "url": server.url("/"), "method": "POST", "body_size": size });
        [("send", declared), ("upload", json!({ "authority": server.host(), "size": size }))]
    };
    for (function, arguments) in calls(10_001) {
        let answer = probe.call(function, arguments).await;
        assert!(answer.is_error());
        assert_has(&answer.text(), &["HTTP request", "`request`"]);
    }
    for (function, arguments) in calls(10_000) {
        assert!(!probe.call(function, arguments).await.is_error());
    }
    let sizes: Vec<_> = server.requests().iter().map(|request| request.body.len()).collect();
    assert_eq!(sizes, [10_000, 10_000]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_silent_server_cannot_hold_a_call_past_its_deadline() {
    let server = Server::always(Reply::new("late").delivery(Delivery::Stalled));
    let mut limits = Limits::default();
    limits.timeout = Duration::from_millis(300);
    let probe = Probe::with([net(server.host())], |builder| builder.limits(limits)).await;
    let answer = probe.call("send", json!({ "url": server.url("/") })).await;
    assert!(answer.is_error());
    assert_has(&answer.text(), &["`timeout`"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn the_system_and_the_camera_must_be_needed_as_well_as_granted() {
    let probe = Probe::new([Grant::System, Grant::Camera]).await;
    let refusal = probe.refused("pry", json!({})).await;
    assert_has(&refusal, &["[false, false, false]", "@needs system", "@needs camera"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_grant_that_is_no_host_fails_the_load() {
    let probe = Probe::new([]).await;
    let plugin = Plugin::file(guest("net")).grant(net("https://example.com/api"));
    let error = probe.host.add_plugin(plugin).await.unwrap_err();
    assert_has(&error.to_string(), &["`example.com:443`"]);
}
