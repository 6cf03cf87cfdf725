//! One scope, as a service in the embedder's own HTTP server.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::combinators::BoxBody;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::body::{RequestBody, request_body};
use super::gate::Gate;
use super::reply::{self, HttpRefusal};
use super::router::Route;
use super::{Auth, IDLE_SESSION, Token};
use crate::host::Scope;
use crate::mcp::Endpoint;
use crate::support::Error;

/// Serves a scope over MCP's streamable HTTP, as a Tower service. Clones share their sessions.
///
/// It answers at whatever path it is given, and checks the `Host` and `Origin` headers.
///
/// ```
/// # fn example(host: toolyard::Host, token: &str) -> Result<(), toolyard::Error> {
/// let mcp = toolyard::HttpService::new(host.scope(), token)?.allow_host("tools.example.com");
/// let app: axum::Router = axum::Router::new().route_service("/mcp", mcp);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct HttpService {
    gate: Arc<Gate>,
    /// Its sessions end with the last clone, or the last response.
    route: Arc<(Route, DropGuard)>,
}

impl HttpService {
    /// For clients that send `Authorization: Bearer TOKEN`.
    pub fn new(scope: Scope, token: &str) -> Result<Self, Error> {
        let wrong = || Error::Config("a token has ASCII characters, and no spaces".into());
        Self::with(scope, Auth::Bearer(Token::parse(token).ok_or_else(wrong)?))
    }

    /// For every request that reaches it: the router around it must decide who may.
    pub fn without_token(scope: Scope) -> Result<Self, Error> {
        Self::with(scope, Auth::Open)
    }

    fn with(scope: Scope, auth: Auth) -> Result<Self, Error> {
        let stopped = CancellationToken::new();
        let endpoint = Endpoint::new(scope, stopped.child_token())?;
        let route = Route::new(endpoint, None, IDLE_SESSION, stopped.clone());
        let gate = Arc::new(Gate { auth, hosts: Vec::new() });
        Ok(Self { gate, route: Arc::new((route, stopped.drop_guard())) })
    }

    /// Accepts this name in the `Host` header, besides `localhost` and IP addresses.
    #[must_use]
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.gate).hosts.push(name.into());
        self
    }

    /// Takes no more requests, and ends the streams of notifications, for which a graceful shutdown
    /// would wait for ever. Running calls finish.
    pub fn close(&self) {
        self.route.0.endpoint.closing.cancel();
    }

    async fn serve(
        &self,
        mut request: Request<RequestBody>,
    ) -> Result<reply::Response, HttpRefusal> {
        // HTTP/2 names the host in the address alone.
        let named = request.uri().authority().map(|name| HeaderValue::from_str(name.as_str()));
        if let Some(Ok(host)) = named {
            request.headers_mut().entry(HOST).or_insert(host);
        }
        self.gate.check_site(request.headers())?;
        self.gate.check_token(request.headers(), None)?;
        if self.route.0.endpoint.closing.is_cancelled() {
            let why = "This server is shutting down.";
            return Err(HttpRefusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        self.route.0.serve(request).await
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: Body<Data = Bytes, Error: fmt::Display> + Send + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (service, request) = (self.clone(), request.map(request_body));
        Box::pin(async move {
            let response = service.serve(request).await.unwrap_or_else(reply::Response::from);
            Ok(response.map(|body| HttpBody { body, _service: service }))
        })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = &self.route.0.endpoint.scope;
        f.debug_struct("HttpService").field("scope", scope).finish_non_exhaustive()
    }
}

/// The body of an [`HttpService`]'s response.
#[derive(Debug)]
pub struct HttpBody {
    body: BoxBody<Bytes, Infallible>,
    _service: HttpService,
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
