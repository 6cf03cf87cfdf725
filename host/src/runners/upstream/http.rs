//! The streamable HTTP transport, with its client set up for servers that come and go.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use reqwest::redirect::{Action, Attempt, Policy};
use rmcp::RoleClient;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::model::JsonRpcMessage::{Error, Request};
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, FixedInterval};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::{Host, Url};

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

pub(super) fn transport(
    url: &Url,
    headers: &HeaderMap,
) -> Result<impl Transport<RoleClient> + use<>, String> {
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
    let client = client.build().map_err(|error| format!("cannot set up HTTP: {error}"))?;

    // By default a broken stream is resumed for ever, and its call never hears that the server is gone.
    let mut resumption = FixedInterval::default();
    resumption.max_times = Some(2);
    resumption.duration = Duration::from_millis(500);

    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect())
        .max_concurrent_requests(256);
    config.retry_config = Arc::new(resumption);
    Ok(StreamableHttpClientTransport::with_client(Addressing(client), config))
}

/// The headers hold secrets, so they never follow a redirect to another origin.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let hops = attempt.previous();
    let stays = hops.len() < 5 && hops.iter().all(|hop| hop.origin() == attempt.url().origin());
    if keeps_body && stays { attempt.follow() } else { attempt.stop() }
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

/// Addresses an error to the request whose POST it answers.
///
/// Servers refuse a stale session with `"id": null`. rmcp drops such an error, and the call would
/// wait until its time ran out.
#[derive(Clone)]
struct Addressing(reqwest::Client);

impl StreamableHttpClient for Addressing {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let id = if let Request(request) = &message { Some(request.id.clone()) } else { None };
        let mut response = self.0.post_message(uri, message, session, token, headers).await?;
        if let StreamableHttpPostResponse::Json(Error(error), _) = &mut response {
            error.id = id;
        }
        Ok(response)
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.0.get_stream(uri, session, last_event, token, headers).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }
}
