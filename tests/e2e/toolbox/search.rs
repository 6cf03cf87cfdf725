//! `web_search`.

use serde_json::{Value, json};
use toolyard::{Grant, Secret};

use super::{Toolbox, env};
use crate::net::server::{Reply, Server};

const KEY: &str = "brave-key-51c0";

async fn duckduckgo(server: &Server) -> Toolbox {
    Toolbox::research(server, [env("SEARCH_URL", server.url("/html/"))]).await
}

async fn brave(server: &Server) -> Toolbox {
    let key = Secret::new(KEY, server.host()).header("X-Subscription-Token");
    let endpoint = env("SEARCH_URL", server.url("/res/v1/web/search"));
    let grants = [env("SEARCH_PROVIDER", "brave"), endpoint, Grant::Secret("brave".into(), key)];
    Toolbox::research(server, grants).await
}

fn tea() -> Value {
    json!({ "query": "tea" })
}

fn result(class: &str, href: &str, title: &str) -> String {
    format!(
        r#"<div class="result results_links {class}"><div class="result__body">
        <h2 class="result__title"><a class="result__a" href="{href}">{title}</a></h2>
        <a class="result__snippet" href="{href}">It&#x27;s <b>tea</b>
        time</a></div></div>"#
    )
}

fn brave_limit(limit: &str, remaining: &str, reset: &str) -> Reply {
    Reply::json(json!({ "type": "ErrorResponse", "error": { "code": "RATE_LIMITED" } }))
        .status(429)
        .header("X-RateLimit-Limit", limit)
        .header("X-RateLimit-Remaining", remaining)
        .header("X-RateLimit-Reset", reset)
}

#[tokio::test]
async fn duckduckgo_results_come_without_advertisements_or_detours() {
    let page = [
        result("result--ad", "https://ads.test/", "Buy"),
        result(
            "web-result",
            "//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fx%3D1&amp;rut=0",
            "A &amp; B",
        ),
        result("web-result", "https://b.test/", "B"),
        result("web-result", "https://c.test/", "C"),
    ];
    let server = Server::always(Reply::html(page.concat()));
    let arguments = json!({ "query": "c++ & thé #1 !important", "count": 2 });
    let expected = json!({ "results": [
        { "title": "A & B", "url": "https://a.test/?x=1", "snippet": "It's tea time" },
        { "title": "B", "url": "https://b.test/", "snippet": "It's tea time" },
    ] });
    assert_eq!(duckduckgo(&server).await.json("web_search", arguments).await, expected);
    assert_eq!(server.only_request().query("q").unwrap(), "c++ & thé #1 \"!important\"");
}

#[tokio::test]
async fn only_a_page_that_says_so_means_no_results() {
    let server = Server::in_turn([
        Reply::html(
            "<div class='result result--no-result'><div class=no-results>No results.</div></div>",
        ),
        Reply::html("<form id=challenge-form></form>").status(202),
        Reply::html("<p>A new layout"),
        Reply::new("").status(500),
    ]);
    let toolbox = duckduckgo(&server).await;
    assert_eq!(toolbox.json("web_search", tea()).await, json!({ "results": [] }));
    for cause in ["limiting requests", "not one of DuckDuckGo's", "status 500"] {
        toolbox.fails("web_search", tea(), &[cause]).await;
    }
}

#[tokio::test]
async fn brave_gets_its_key_from_the_host() {
    let found = json!({ "title": "Vec<T>", "url": "https://a.test/", "description": "<strong>Tea</strong> &amp; more" });
    let server = Server::in_turn([
        Reply::json(json!({ "type": "search", "web": { "results": [found] } })).gzipped(),
        Reply::json(json!({ "type": "search" })),
    ]);
    let toolbox = brave(&server).await;
    assert_eq!(
        toolbox.json("web_search", json!({ "query": "tea", "count": 99 })).await["results"],
        json!([{ "title": "Vec<T>", "url": "https://a.test/", "snippet": "Tea & more" }])
    );
    let request = server.only_request();
    assert_eq!(request.header("x-subscription-token"), Some(KEY));
    assert_eq!(request.header("accept"), Some("application/json"));
    assert_eq!(
        (request.query("q").unwrap(), request.query("count").unwrap()),
        ("tea".into(), "20".into())
    );
    assert_eq!(toolbox.json("web_search", tea()).await, json!({ "results": [] }));
}

#[tokio::test]
async fn fetch_url_cannot_spend_the_search_key() {
    let server = Server::always(Reply::new("page"));
    brave(&server).await.ok("fetch_url", json!({ "url": server.url("/") })).await;
    assert_eq!(server.only_request().header("x-subscription-token"), None);
}

#[tokio::test]
async fn braves_second_is_waited_for_and_its_month_is_not() {
    let server = Server::in_turn([
        brave_limit("50, 0", "0, 0", "1, 864000"),
        Reply::json(json!({ "type": "search" })),
        brave_limit("1, 2000", "0, 0", "1, 864000"),
    ]);
    let toolbox = brave(&server).await;
    toolbox.ok("web_search", tea()).await;
    toolbox.fails("web_search", tea(), &["in 240 hours"]).await;
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn retries_come_to_an_end() {
    let server = Server::always(brave_limit("1, 2000", "0, 5", "0, 864000"));
    brave(&server).await.fails("web_search", tea(), &["limiting requests"]).await;
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn a_wrong_key_names_the_setting() {
    let error = json!({ "code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "The token is invalid." });
    let server =
        Server::always(Reply::json(json!({ "type": "ErrorResponse", "error": error })).status(422));
    brave(&server)
        .await
        .fails("web_search", tea(), &["The token is invalid.", "secrets.brave"])
        .await;
}

#[tokio::test]
async fn a_search_that_cannot_work_is_not_sent() {
    let server = Server::in_turn([]);
    let query = |text: String| json!({ "query": text });
    brave(&server).await.fails("web_search", query("a ".repeat(51)), &["50 words"]).await;
    duckduckgo(&server).await.fails("web_search", query("a".repeat(500)), &["499"]).await;
    duckduckgo(&server).await.fails("web_search", query(" ".into()), &["empty"]).await;
    let unknown = [env("SEARCH_PROVIDER", "other"), env("SEARCH_URL", server.url("/"))];
    Toolbox::research(&server, unknown).await.fails("web_search", tea(), &["`brave`"]).await;
    assert!(server.requests().is_empty());
}
