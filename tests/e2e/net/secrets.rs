//! The host adds a secret where it belongs, and the guest never sees it.

use serde_json::json;
use toolyard::{Grant, Secret};

use super::server::{Delivery, Reply, Server};
use super::{Probe, net, seen};
use crate::support::{Ran, Yard, assert_has, guest};

const VALUE: &str = "tok-4f9a/7c21+e5d3";

fn token(host: String) -> Grant {
    Grant::Secret("token".into(), Secret::new(VALUE, host).format("Bearer {}"))
}

async fn probe(server: &Server) -> Probe {
    Probe::new([net("127.0.0.1"), token(server.host())]).await
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn the_secret_goes_to_its_host_and_not_across_a_redirect() {
    let other = Server::always(Reply::new("other"));
    let own = Server::always(Reply::redirect(307, &other.url("/")));
    let arguments = json!({ "url": own.url("/"), "headers": [["Authorization", "the guest's"]] });
    assert_has(&probe(&own).await.send(arguments).await, &["other"]);
    assert_eq!(own.only_request().header("authorization"), Some(&*format!("Bearer {VALUE}")));
    assert_eq!(other.only_request().header("authorization"), None);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_tool_that_does_not_need_the_secret_sends_none() {
    let server = Server::always(Reply::new(""));
    let refusal =
        probe(&server).await.refused("send_reading", json!({ "url": server.url("/") })).await;
    assert_has(&refusal, &["@needs secret token"]);
    assert_eq!(server.only_request().header("authorization"), None);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn an_echo_of_the_secret_never_reaches_the_guest() {
    let echo = || Reply::new(format!("<{VALUE}> and {VALUE}")).header("x-echo", VALUE);
    let trickled = |reply: Reply| reply.delivery(Delivery::Trickled);
    for reply in [echo(), trickled(echo()), echo().gzipped(), trickled(echo().gzipped())] {
        let server = Server::always(reply);
        let headers = json!([["Accept-Encoding", "br"], ["Range", "bytes=0-3"]]);
        let seen =
            probe(&server).await.send(json!({ "url": server.url("/"), "headers": headers })).await;
        let expected =
            format!("200 {}\nx-echo: [redacted]\n<[redacted]> and [redacted]", server.url("/"));
        assert_eq!(seen, expected);
        let request = server.only_request();
        assert_eq!(
            (request.header("accept-encoding"), request.header("range")),
            (Some("gzip"), None)
        );
    }
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_body_that_cannot_be_searched_is_withheld_from_a_plugin_with_secrets() {
    let server = Server::always(Reply::new("packed").header("content-encoding", "br"));
    let refusal = probe(&server).await.refused("send", json!({ "url": server.url("/") })).await;
    assert_has(&refusal, &["failed: ", "compressed"]);

    assert_has(&Probe::new([net(server.host())]).await.get(&server.url("/")).await, &["packed"]);
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn a_secret_can_go_in_the_query() {
    let server = Server::new(|request| Reply::new(request.target.clone()));
    let secret = Secret::new(VALUE, server.host()).query("key");
    let probe = Probe::new([net(server.host()), Grant::Secret("token".into(), secret)]).await;
    assert!(probe.get(&server.url("/?key=guess&q=1")).await.ends_with("\n/?q=1&key=[redacted]"));
    assert_eq!(server.only_request().query("key").as_deref(), Some(VALUE));
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn the_environment_holds_settings_and_no_secret() {
    let probe =
        Probe::new([token("localhost".into()), Grant::Env("UNITS".into(), "metric".into())]).await;
    let environment = seen(&probe.call("environment", json!({})).await.text());
    assert_has(&environment, &[r#"("UNITS", "metric")"#]);
    assert!(!environment.contains(VALUE));
}

#[tokio::test]
#[ignore = "needs the net guest"]
async fn answers_and_logs_are_redacted() {
    let yard = Yard::new();
    let secret = "secrets.token = { env = 'TOKEN', host = 'localhost' }";
    let config = format!("[plugins.net]\nsource = {:?}\n{secret}", guest("net"));
    let mut command = yard.command();
    command.env("TOKEN", VALUE).arg("--config").arg(yard.write("../net.toml", config));
    let ran =
        Ran::from(command.args(["call", "net_blurt", &format!("text={VALUE}")]).output().unwrap());
    let printed = ran.stdout + &ran.stderr;
    assert_has(&printed, &["logged [redacted]", "returned [redacted]", "Refused: "]);
    let log = yard.run(&["log", "--json"]).stdout;
    assert_has(&log, &["net_blurt", "[redacted]"]);
    assert!(!printed.contains(VALUE) && !log.contains(VALUE));
}
