//! Where the browser comes back to, on loopback.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

type Query = HashMap<String, String>;

pub(super) struct CallbackListener {
    listener: TcpListener,
    pub address: String,
}

impl CallbackListener {
    pub async fn bind(port: Option<u16>) -> Result<Self, String> {
        let port = port.unwrap_or(0);
        let failed = |error| format!("cannot listen on 127.0.0.1:{port}: {error}");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let address = format!("http://{}/callback", listener.local_addr().map_err(failed)?);
        Ok(Self { listener, address })
    }

    /// The query of the request that carries `state`. Any page or program may send others.
    pub async fn wait(&self, state: &str) -> Result<Query, String> {
        // Browsers open connections that they never use, so each has a task.
        let mut visits = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (stream, _) = accepted.map_err(|error| format!("cannot hear the browser: {error}"))?;
                    visits.spawn(visit(stream, state.to_owned()));
                }
                Some(visited) = visits.join_next() => if let Ok(Some(query)) = visited {
                    return Ok(query);
                },
            }
        }
    }
}

async fn visit(stream: TcpStream, state: String) -> Option<Query> {
    let found = Mutex::new(None);
    let service = service_fn(|request: Request<_>| {
        let query = request.uri().query().unwrap_or_default();
        let query = Query::from_iter(url::form_urlencoded::parse(query.as_bytes()).into_owned());
        let (status, text) = if query.get("state") == Some(&state) {
            *found.lock() = Some(query);
            (StatusCode::OK, "You can close this page. The terminal says how the login went.\n")
        } else {
            (StatusCode::BAD_REQUEST, "This is not the login that toolyard is waiting for.\n")
        };
        let mut response = Response::new(Full::new(Bytes::from(text)));
        *response.status_mut() = status;
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let connection =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
    let _ = connection.await;
    found.into_inner()
}
