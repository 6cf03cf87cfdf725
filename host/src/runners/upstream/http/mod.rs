//! The streamable HTTP transport, with its client set up for servers that come and go.

mod access;
mod exchange;

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::RoleClient;
use rmcp::transport::common::client_side_sse::FixedInterval;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::{Host, Url};

pub(super) use self::access::{ServerAccess, TurnedAway};
use self::exchange::HttpExchange;

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

pub(super) fn transport(
    url: &Url,
    headers: &HeaderMap,
    access: &Arc<ServerAccess>,
) -> Result<impl Transport<RoleClient> + use<>, String> {
    // By default a broken stream is resumed for ever, and its call never hears that the server is gone.
    let mut resumption = FixedInterval::default();
    resumption.max_times = Some(2);
    resumption.duration = Duration::from_millis(500);

    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect())
        .max_concurrent_requests(256);
    config.retry_config = Arc::new(resumption);
    let exchange = HttpExchange { client: client(url)?, access: Arc::clone(access) };
    Ok(StreamableHttpClientTransport::with_client(exchange, config))
}

pub(super) fn client(url: &Url) -> Result<reqwest::Client, String> {
    crate::runners::net::install_tls_provider();
    let mut client = reqwest::Client::builder()
        .user_agent(concat!("toolyard/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        // A connection whose event stream was not read to the end stalls its next request.
        .pool_max_idle_per_host(0)
        .redirect(Policy::custom(within_origin));
    if is_loopback(url) {
        client = client.no_proxy();
    }
    client.build().map_err(|error| format!("cannot set up HTTP: {error}"))
}

/// A response's body. None if it is longer than `limit`.
pub(super) async fn read_body(
    mut response: reqwest::Response,
    limit: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The headers hold secrets, so they never follow a redirect to another origin.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let hops = attempt.previous();
    let stays = hops.len() < 5 && hops.iter().all(|hop| hop.origin() == attempt.url().origin());
    if keeps_body && stays { attempt.follow() } else { attempt.stop() }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}
