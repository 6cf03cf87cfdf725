//! From a request to the scope that its path names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::Token;
use super::body::{BudgetShares, RequestBody, RequestBudget, request_body};
use super::gate::Gate;
use super::lobby::Visitor;
use super::reply::{self, HttpRefusal, Response};
use crate::mcp::handler::Handler;
use crate::mcp::{Endpoint, batch};

const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");

pub(super) struct Router {
    pub gate: Gate,
    /// By path.
    pub routes: BTreeMap<String, Route>,
}

impl Router {
    pub async fn respond(&self, request: Request<Incoming>, visitor: &Visitor) -> Response {
        // A load balancer's probe has no token, and whichever Host it likes.
        if request.uri().path() == "/healthz" {
            return reply::text(StatusCode::OK, "ok");
        }
        self.route(request, visitor).await.unwrap_or_else(Response::from)
    }

    async fn route(
        &self,
        request: Request<Incoming>,
        visitor: &Visitor,
    ) -> Result<Response, HttpRefusal> {
        self.gate.check_site(request.headers())?;
        let route = self.routes.get(request.uri().path().trim_end_matches('/'));
        // Before the 404, so that the names of the profiles stay private.
        self.gate.check_token(request.headers(), route.and_then(|route| route.token.as_ref()))?;
        visitor.take_seat()?;
        let Some(route) = route else {
            let paths = Vec::from_iter(self.routes.keys().map(String::as_str)).join(", ");
            return Err(HttpRefusal::new(
                StatusCode::NOT_FOUND,
                format!("MCP is served at {paths}."),
            ));
        };
        route.serve(request.map(request_body)).await
    }
}

/// One scope at one path, with sessions of its own.
pub(super) struct Route {
    pub endpoint: Arc<Endpoint>,
    /// Opens this route and no other.
    pub token: Option<Token>,
    budget: RequestBudget,
    service: StreamableHttpService<Handler, LocalSessionManager>,
}

impl Route {
    /// A session ends once it has been `idle` for that long, or the server has `stopped`.
    pub fn new(
        endpoint: Arc<Endpoint>,
        token: Option<Token>,
        idle: Duration,
        stopped: CancellationToken,
    ) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(idle);
        let config = StreamableHttpServerConfig::default()
            // The gate has checked Host and Origin.
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(endpoint.message_limit())
            .with_cancellation_token(stopped);
        let shared = Arc::clone(&endpoint);
        let handler = move || Ok(Handler::new(Arc::clone(&shared)));
        let service = StreamableHttpService::new(handler, Arc::new(sessions), config);
        let budget = RequestBudget::new(endpoint.message_limit());
        Self { endpoint, token, budget, service }
    }

    pub async fn serve(&self, request: Request<RequestBody>) -> Result<Response, HttpRefusal> {
        let (head, body) = request.into_parts();
        let listens = head.method == Method::GET && !head.headers.contains_key("last-event-id");
        let (body, shares) = self.budget.read(body).await?;
        // Clients of that revision name it in no header.
        let version = head.headers.get("mcp-protocol-version");
        if version.is_none_or(|version| version == "2025-03-26")
            && let Some(messages) = batch::split(&body)
        {
            let messages =
                messages.map_err(|why| HttpRefusal::new(StatusCode::BAD_REQUEST, why))?;
            let messages = messages.into_iter().map(|message| body.slice_ref(message)).collect();
            return self.serve_batch(head, messages, shares).await;
        }
        let response = self.serve_one(head, body, shares).await?;
        if !listens {
            return Ok(response);
        }
        // A session's stream of notifications has no end of its own, and must not hold up ours.
        let closing = self.endpoint.closing.clone().cancelled_owned();
        let until_closing = |body| StreamBody::new(BodyStream::new(body).take_until(closing));
        Ok(response.map(|body| BodyExt::boxed(until_closing(body))))
    }

    async fn serve_one(
        &self,
        mut head: Parts,
        message: Bytes,
        mut shares: BudgetShares,
    ) -> Result<Response, HttpRefusal> {
        if head.method == Method::POST {
            self.budget.admit(&message, &mut shares)?;
            // rmcp hands the head to the handler, which keeps it for as long as the call runs.
            head.extensions.insert(shares);
        }
        Ok(self.service.handle(Request::from_parts(head, Full::new(message))).await)
    }

    /// Serves each message as if it had come alone, and sends all answers on one event stream.
    async fn serve_batch(
        &self,
        head: Parts,
        messages: Vec<Bytes>,
        shares: BudgetShares,
    ) -> Result<Response, HttpRefusal> {
        let mut streams = Vec::new();
        for message in messages {
            let served = self.serve_one(head.clone(), message.clone(), shares.clone()).await;
            let response = served.unwrap_or_else(Response::from);
            let body = match response.status() {
                StatusCode::ACCEPTED => continue,
                // The session is gone, which the client must hear as such.
                StatusCode::NOT_FOUND if streams.is_empty() => return Ok(response),
                _ if response.headers().get(CONTENT_TYPE) == Some(&EVENT_STREAM) => {
                    response.into_body()
                }
                _ => reply::as_event(response, &message).await,
            };
            streams.push(BodyStream::new(body));
        }
        if streams.is_empty() {
            let mut accepted = Response::default();
            *accepted.status_mut() = StatusCode::ACCEPTED;
            return Ok(accepted);
        }
        let events = StreamBody::new(futures::stream::select_all(streams));
        let mut response = Response::new(BodyExt::boxed(events));
        response.headers_mut().insert(CONTENT_TYPE, EVENT_STREAM);
        Ok(response)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::host::Host;

    #[tokio::test]
    async fn an_idle_session_ends_and_frees_its_place() {
        let home = tempfile::tempdir().unwrap();
        let host = Host::builder().home(home.path()).build().await.unwrap();
        let endpoint = Endpoint::new(host.scope(), CancellationToken::new()).unwrap();
        let sessions = Arc::clone(&endpoint.sessions);
        let places = sessions.available_permits();
        let route = Route::new(endpoint, None, Duration::from_millis(50), CancellationToken::new());

        let client = json!({ "name": "test", "version": "1" });
        let params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
        let request = Request::post("http://localhost/mcp")
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        let response = route.service.handle(request.body(hello.to_string()).unwrap()).await;
        assert!(response.headers().contains_key("mcp-session-id"));

        let all_free = sessions.acquire_many(places as u32);
        assert!(tokio::time::timeout(Duration::from_secs(60), all_free).await.is_ok());
    }
}
