//! A command's one way out: an HTTP proxy that admits the granted hosts.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolyard_files::Refusal;
use url::Url;

use crate::policy::net::{Destination, RequestPolicy};
use crate::runners::net::NetRoute;
use crate::tool::RunObserver;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A command must not use up the host's descriptors.
const MOST_CONNECTIONS: usize = 256;

type ProxyResponse = Response<Either<Incoming, Full<Bytes>>>;

pub(super) struct CommandProxy {
    policy: RequestPolicy,
    observer: RunObserver,
    runtime: Handle,
    room: Arc<Semaphore>,
    /// Cancelling it closes every connection.
    pub closed: CancellationToken,
}

#[derive(thiserror::Error, Debug)]
enum ProxyFailure {
    #[error("{0}")]
    Refused(Refusal),
    #[error("toolyard's proxy failed: {0}")]
    Io(#[from] io::Error),
    #[error("toolyard's proxy failed: {0}")]
    Http(#[from] hyper::Error),
}

impl CommandProxy {
    pub fn new(policy: RequestPolicy, observer: RunObserver) -> Arc<Self> {
        let (runtime, room) = (Handle::current(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
        Arc::new(Self { policy, observer, runtime, room, closed: CancellationToken::new() })
    }

    pub fn serve(self: &Arc<Self>, client: std::net::TcpStream) {
        let Ok(place) = self.room.clone().try_acquire_owned() else { return };
        let (proxy, place) = (self.clone(), Arc::new(place));
        self.spawn(async move {
            client.set_nonblocking(true)?;
            let client = TokioIo::new(TcpStream::from_std(client)?);
            let answer = hyper::service::service_fn(move |request| {
                let (proxy, place) = (proxy.clone(), place.clone());
                async move {
                    let response = proxy.forward(request, place).await;
                    Ok::<_, Infallible>(response.unwrap_or_else(|failure| proxy.explain(failure)))
                }
            });
            let server = hyper::server::conn::http1::Builder::new();
            Ok(server.serve_connection(client, answer).with_upgrades().await?)
        });
    }

    fn spawn(&self, work: impl Future<Output = Result<(), ProxyFailure>> + Send + 'static) {
        self.runtime.spawn(self.closed.clone().run_until_cancelled_owned(work));
    }

    fn explain(&self, failure: ProxyFailure) -> ProxyResponse {
        let mut response = Response::new(Either::Right(format!("{failure}\n").into()));
        *response.status_mut() = StatusCode::BAD_GATEWAY;
        if let ProxyFailure::Refused(refusal) = failure {
            self.observer.refuse(refusal);
            *response.status_mut() = StatusCode::FORBIDDEN;
        }
        response
    }

    /// A tunnel holds on to `place`, since it outlives the client's HTTP connection.
    async fn forward(
        &self,
        mut request: Request<Incoming>,
        place: impl Send + 'static,
    ) -> Result<ProxyResponse, ProxyFailure> {
        let is_tunnel = request.method() == Method::CONNECT;
        let uri = request.uri().clone();
        let url = Url::parse(&if is_tunnel { format!("https://{uri}") } else { uri.to_string() });
        let url = url.ok().filter(|url| is_tunnel || url.scheme() == "http");
        let (target, url) = url
            .and_then(|url| Some((Destination::of(&url)?, url)))
            .ok_or_else(|| io::Error::other("it takes CONNECT, or a whole http:// URL"))?;
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.connect(&url, &target));
        let (server, route) = connecting.await.map_err(io::Error::from)??;

        // The request is written anew, so that the next hop reads the target that was judged.
        let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let path = uri.path_and_query().map_or(path, |typed| typed.as_str());
        let next = match &route {
            _ if is_tunnel => target.to_string(),
            NetRoute::Proxy(_) => format!("http://{target}{path}"),
            NetRoute::Direct(_) => path.to_owned(),
        };
        *request.uri_mut() = next.parse().map_err(io::Error::other)?;
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let headers = request.headers_mut();
        headers.insert(HOST, host.parse().map_err(io::Error::other)?);
        headers.remove("proxy-connection");
        headers.remove(PROXY_AUTHORIZATION);
        if let NetRoute::Proxy(next) = &route {
            headers.extend(next.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone())));
        }
        if !is_tunnel {
            return Ok(self.send(server, request).await?.map(Either::Left));
        }

        let client = hyper::upgrade::on(&mut request);
        let mut server = match route {
            NetRoute::Direct(_) => tokio_util::either::Either::Left(server),
            NetRoute::Proxy(_) => {
                let response = self.send(server, request).await?;
                if !response.status().is_success() {
                    return Ok(response.map(Either::Left));
                }
                tokio_util::either::Either::Right(TokioIo::new(hyper::upgrade::on(response).await?))
            }
        };
        self.spawn(async move {
            let _place = place;
            tokio::io::copy_bidirectional(&mut TokioIo::new(client.await?), &mut server).await?;
            Ok(())
        });
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn send(
        &self,
        server: TcpStream,
        request: Request<Incoming>,
    ) -> hyper::Result<Response<Incoming>> {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(server)).await?;
        self.spawn(async move { Ok(connection.with_upgrades().await?) });
        sender.send_request(request).await
    }

    async fn connect(
        &self,
        url: &Url,
        target: &Destination,
    ) -> Result<(TcpStream, NetRoute), ProxyFailure> {
        self.policy.admit_command(target).map_err(ProxyFailure::Refused)?;
        let route = NetRoute::find(url, target).await;
        let route = route.map_err(|_| io::Error::other(format!("{target} has no address")))?;
        let server = match &route {
            NetRoute::Direct(found) => {
                let admitted = self.policy.admit_addresses(target, found.clone());
                TcpStream::connect(&admitted.map_err(ProxyFailure::Refused)?[..]).await?
            }
            NetRoute::Proxy(next) => {
                self.policy.admit_through_proxy(target).map_err(ProxyFailure::Refused)?;
                let next = next.uri();
                let host = next.host().filter(|_| next.scheme_str() == Some("http"));
                let host =
                    host.ok_or_else(|| io::Error::other("the system's proxy is not http://"))?;
                TcpStream::connect(format!("{host}:{}", next.port_u16().unwrap_or(80))).await?
            }
        };
        self.observer.contacted(target.to_string());
        server.set_nodelay(true)?;
        Ok((server, route))
    }
}
