//! Servers that are reached over HTTP.

use super::*;

#[test]
#[ignore = "needs Node.js"]
fn a_token_comes_from_the_environment_and_is_never_shown() {
    let yard = Yard::new();
    let flags = ["--http", "0", "--token", "right-token", "--label", "admitted"];
    let server = HttpServer::start(&yard, scripted(&flags));
    let headers = json!({ "Authorization": "Bearer ${TOKEN}" });
    write_servers(&yard, json!({ "up": { "url": server.url(), "headers": headers } }));
    let call = |token: &str| {
        let mut command = yard.command();
        command.args(["call", "up_label", "--mcp-config"]).arg(yard.path("mcp.json"));
        let output = command.env("TOKEN", token).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(call("right-token").trim(), "admitted");
    assert_eq!(journal(&yard).last().unwrap(), "session ended");
    let refusal = call("wrong-token");
    assert!(refusal.contains("asks for authorization"), "{refusal}");
    assert!(!refusal.contains("wrong-token"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_server_that_goes_away_gives_a_clear_error_and_works_once_it_is_back() {
    let yard = Yard::new();
    let server = HttpServer::start(&yard, scripted(&["--http", "0"]));
    let port = server.port.clone();
    let host = serving(builder(&yard, json!({ "up": { "url": server.url() } })), "up_wait").await;

    let cut_short = fail(&host, "up_die", json!({})).await;
    assert!(cut_short.contains("`up` failed: the connection was lost"), "{cut_short}");
    let down = fail(&host, "up_label", json!({})).await;
    assert!(down.contains("`up` is not available: Connection refused"), "{down}");

    let _server = HttpServer::start(&yard, scripted(&["--http", &port, "--label", "back"]));
    assert_eq!(succeed(&host, "up_label", json!({})).await, "back");
    assert_eq!(host.log(1).await.unwrap()[0].hosts, ["127.0.0.1"]);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_restart_between_calls_costs_one_call_at_most() {
    // The specification has 404 for a forgotten session, but many servers answer 400.
    for stale in ["404", "400"] {
        let yard = Yard::new();
        let server = HttpServer::start(&yard, scripted(&["--http", "0"]));
        let port = server.port.clone();
        let host =
            serving(builder(&yard, json!({ "up": { "url": server.url() } })), "up_label").await;
        drop(server);
        let flags = ["--http", &port, "--stale", stale, "--label", "back"];
        let _server = HttpServer::start(&yard, scripted(&flags));

        let first = host.call("up_label", json!({})).await.unwrap().text();
        assert!(first == "back" || first.contains("The next call reconnects"), "{first}");
        assert_eq!(succeed(&host, "up_label", json!({})).await, "back");
    }
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_redirect_is_followed_only_within_the_origin() {
    let yard = Yard::new();
    let [first, second] = [(); 2].map(|()| HttpServer::start(&yard, scripted(&["--http", "0"])));
    let moved =
        |to: String| json!({ "url": first.url().replace("mcp", &format!("moved?to={to}")) });
    let servers = json!({ "near": moved(first.url()), "far": moved(second.url()) });
    let host = serving(builder(&yard, servers), "near_echo").await;
    warning(&host, "`far` is skipped").await;
    assert!(host.tools().find("far_echo").is_none());
}
