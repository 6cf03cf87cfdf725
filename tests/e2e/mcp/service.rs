//! `HttpService` in an embedder's own router.

use std::net::{SocketAddr, TcpStream};

use axum::Router;
use axum::routing::get;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;
use toolyard::{HttpService, Limits, McpServer};

use super::client::Generation;
use super::http_client::{Request, Response, TOKEN};
use crate::support::{Yard, assert_has};

fn send(address: SocketAddr, request: Request) -> Response {
    block_in_place(|| request.send(TcpStream::connect(address).unwrap()).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn scopes_are_served_beside_the_programs_own_routes() {
    let yard = Yard::new();
    yard.write("a.txt", "hello");
    let mut limits = Limits::default();
    limits.request = 4 << 10;
    let host = yard.builder().bundled().limits(limits).build().await.unwrap();
    let all = HttpService::new(host.scope(), TOKEN).unwrap().allow_host("tools.test");
    let reader = host.scope().child().read_only().build().unwrap();
    let inner = Router::new().route_service("/mcp", HttpService::without_token(reader).unwrap());
    let app = Router::new()
        .route("/", get(async || "the program's own"))
        .route_service("/tools", all.clone())
        .nest("/readers", inner);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, stop) = (listener.local_addr().unwrap(), CancellationToken::new());
    let server = axum::serve(listener, app).with_graceful_shutdown(stop.clone().cancelled_owned());
    let server = tokio::spawn(server.into_future());

    assert_eq!(send(address, Request::new("GET", "/")).text(), "the program's own");
    let list = || Request::list("/tools");
    assert_eq!(send(address, list().token("wrong")).status, 401);
    assert_eq!(send(address, list().header("Origin", "http://evil.test")).status, 403);
    assert_eq!(send(address, list().header("Host", "tools.test")).status, 200);
    assert_has(&send(address, list().header("Host", "other.test")).text(), &["`allow_host`"]);
    assert_eq!(send(address, list().body("x".repeat(5 << 10))).status, 413);
    let offered = send(address, Request::list("/readers/mcp").without("Authorization")).message();
    let offered = offered.to_string();
    assert!(offered.contains(r#""read_file""#) && !offered.contains(r#""edit_file""#));

    // A second host is a real client.
    let client = Yard::new();
    let client = client.builder().build().await.unwrap();
    let remote = || McpServer::url(format!("http://{address}/tools"));
    let refused = client.add_mcp_server("far", remote().header("Authorization", "Bearer wrong"));
    assert_has(&refused.await.unwrap_err().to_string(), &["cannot add the MCP server `far`"]);
    let remote = remote().header("Authorization", format!("Bearer {TOKEN}"));
    client.add_mcp_server("far", remote).await.unwrap();
    let answer = client.call("far_read_file", json!({ "path": "a.txt" })).await.unwrap();
    assert_eq!(answer.text(), "hello");

    let welcome = send(address, Request::initialize("/tools"));
    let session = welcome.header("Mcp-Session-Id").unwrap();
    let listen = Request::new("GET", "/tools").header("Accept", "text/event-stream");
    let stream = send(address, listen.header("Mcp-Session-Id", session));
    assert_eq!(stream.status, 200);

    all.close();
    assert_eq!(
        send(address, Request::mcp(Generation::New, "/tools", "ping", json!({}))).status,
        503
    );
    stop.cancel();
    server.await.unwrap().unwrap();
    client.shutdown().await;
    assert!(HttpService::new(host.scope(), "two words").is_err());
}
