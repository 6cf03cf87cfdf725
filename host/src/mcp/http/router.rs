//! From a request to the scope that its path names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::{Method, Request, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, BodyStream, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::Incoming;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::gate::Gate;
use super::reply::{self, HttpRefusal, Response};
use super::{LINGER, Token};
use crate::mcp::handler::Handler;
use crate::mcp::{Endpoint, message_too_long};

/// How long a request's body may take to arrive.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Router {
    pub gate: Gate,
    /// By path.
    pub routes: BTreeMap<String, Route>,
}

impl Router {
    pub async fn respond(&self, request: Request<Incoming>) -> Response {
        // A load balancer's probe has no token, and whichever Host it likes.
        if request.uri().path() == "/healthz" {
            return reply::text(StatusCode::OK, "ok");
        }
        self.route(request).await.unwrap_or_else(Response::from)
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Response, HttpRefusal> {
        self.gate.check_site(request.headers())?;
        let route = self.routes.get(request.uri().path().trim_end_matches('/'));
        // Before the 404, so that the names of the profiles stay private.
        self.gate.check_token(request.headers(), route.and_then(|route| route.token.as_ref()))?;
        let Some(route) = route else {
            let paths = Vec::from_iter(self.routes.keys().map(String::as_str)).join(", ");
            return Err(HttpRefusal::new(
                StatusCode::NOT_FOUND,
                format!("MCP is served at {paths}."),
            ));
        };
        route.serve(request).await
    }
}

/// One scope at one path, with sessions of its own.
pub(super) struct Route {
    pub endpoint: Arc<Endpoint>,
    /// Opens this route and no other.
    pub token: Option<Token>,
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
        Self { endpoint, token, service }
    }

    async fn serve(&self, request: Request<Incoming>) -> Result<Response, HttpRefusal> {
        let (head, body) = request.into_parts();
        let listens = head.method == Method::GET && !head.headers.contains_key("last-event-id");
        let body = read_body(body, self.endpoint.message_limit()).await?;
        let response = self.service.handle(Request::from_parts(head, Full::new(body))).await;
        if !listens {
            return Ok(response);
        }
        // A session's stream of notifications has no end of its own, and must not hold up ours.
        let closing = self.endpoint.closing.clone().cancelled_owned();
        let until_closing = |body| StreamBody::new(BodyStream::new(body).take_until(closing));
        Ok(response.map(|body| BodyExt::boxed(until_closing(body))))
    }
}

async fn read_body(mut body: Incoming, limit: usize) -> Result<Bytes, HttpRefusal> {
    let too_long = |rest| {
        tokio::spawn(tokio::time::timeout(LINGER, discard(rest)));
        HttpRefusal::new(StatusCode::PAYLOAD_TOO_LARGE, message_too_long(limit))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_long(body));
    }
    let read = tokio::time::timeout(BODY_TIMEOUT, Limited::new(&mut body, limit).collect()).await;
    match read {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_long(body)),
        Ok(Err(error)) => {
            Err(HttpRefusal::new(StatusCode::BAD_REQUEST, format!("Cannot read the body: {error}")))
        }
        Err(_) => {
            Err(HttpRefusal::new(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time."))
        }
    }
}

/// A client that is cut off while it sends sees a broken pipe, and not our reason.
async fn discard(mut body: Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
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
