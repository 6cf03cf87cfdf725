//! The SDK's HTTP client.

use serde_json::json;

use super::server::{Delivery, Reply, Server};
use super::{Probe, net};
use crate::support::assert_has;

async fn probe() -> Probe {
    Probe::new([net("127.0.0.1")]).await
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn large_bodies_arrive_whole_both_ways() {
    let server = Server::always(Reply::new(vec![b'y'; 30_000]).gzipped());
    let arguments = json!({ "url": server.url("/ä b?q=é"), "method": "put", "body_size": 3 << 20 });
    assert!(probe().await.send(arguments).await.ends_with(&format!("\n{}", "y".repeat(30_000))));
    let request = server.only_request();
    assert_eq!((&*request.method, &*request.target), ("PUT", "/%C3%A4%20b?q=%C3%A9"));
    assert_eq!(request.body.len(), 3 << 20);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_location_is_resolved_like_a_link() {
    let probe = probe().await;
    for (location, expected) in [
        ("/top", "/top"),
        ("next?x=a:b", "/a/next?x=a:b"),
        ("../up#part", "/up"),
        ("?y=2", "/a/b?y=2"),
        ("//HOST/net", "/net"),
        ("HTTP://HOST", "/"),
    ] {
        let server = Server::new(move |request| match request.target.as_str() {
            "/a/b?q=/1" => {
                Reply::redirect(301, &location.replace("HOST", request.header("host").unwrap()))
            }
            _ => Reply::new("arrived"),
        });
        assert_has(&probe.get(&server.url("/a/b?q=/1")).await, &["arrived"]);
        assert_eq!(server.requests()[1].target, expected);
    }
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_redirect_keeps_what_a_browser_would() {
    let probe = probe().await;
    for (status, method, size) in [(302, "GET", 0), (303, "GET", 0), (307, "POST", 5)] {
        let end = Server::always(Reply::new(""));
        let start = Server::always(Reply::redirect(status, &end.url("/")));
        let headers = json!([["Authorization", "own"], ["Accept", "text/plain"]]);
        probe.send(json!({ "url": start.url("/"), "method": "POST", "body_size": 5, "headers": headers })).await;
        let arrived = end.only_request();
        assert_eq!((&*arrived.method, arrived.body.len()), (method, size));
        assert_eq!(
            (arrived.header("authorization"), arrived.header("accept")),
            (None, Some("text/plain"))
        );
    }
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn each_failure_is_named() {
    let probe = probe().await;
    let circle = Server::always(Reply::redirect(302, "/"));
    let broken = Server::always(Reply::new("half and half").delivery(Delivery::BrokenOff));
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for (url, cause) in [
        (circle.url("/"), "more than 10 redirects"),
        (broken.url("/"), "broke off"),
        (format!("http://{}/", not_listening.local_addr().unwrap()), "refused the connection"),
        (format!("ftp://{}/", circle.host()), "not an http or https URL"),
        (format!("http://user:word@{}/", circle.host()), "use a secret"),
    ] {
        assert_has(&probe.get(&url).await, &["failed: ", cause]);
    }
    let silent = Server::always(Reply::new("late").delivery(Delivery::Stalled));
    let impatient = json!({ "url": silent.url("/"), "timeout_ms": 100 });
    assert_has(&probe.send(impatient).await, &["took too long"]);
}
