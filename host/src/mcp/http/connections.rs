//! Accepts connections, within bounds.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::reply::HttpRefusal;
use super::router::Router;

const MOST_CONNECTIONS: usize = 512;
/// Connections past the limit that are being told so. Further ones wait to be accepted.
const MOST_REFUSED: usize = 64;
/// A connection is closed when no request's headers have arrived for this long.
const IDLE_CONNECTION: Duration = Duration::from_secs(30);
const LONGEST_HEADERS: usize = 64 << 10;

/// Serves each connection on a task of its own, which `open` can ask to finish.
pub(super) async fn accept(
    listener: TcpListener,
    router: &Arc<Router>,
    open: &GracefulShutdown,
) -> Infallible {
    let accepted = Arc::new(Semaphore::new(MOST_CONNECTIONS + MOST_REFUSED));
    let served = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let place = Arc::clone(&accepted).acquire_owned().await;
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                // Most likely out of descriptors, which takes a moment to pass.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(250)).await;
                continue;
            }
        };
        // Events are small, and a client is waiting for each.
        let _ = stream.set_nodelay(true);

        let turn = Arc::clone(&served).try_acquire_owned();
        let (router, has_turn) = (Arc::clone(router), turn.is_ok());
        let service = service_fn(move |request| {
            let router = Arc::clone(&router);
            async move {
                let response = if has_turn { router.respond(request).await } else { busy().into() };
                Ok::<_, Infallible>(response)
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_CONNECTION)
            .max_buf_size(LONGEST_HEADERS)
            .keep_alive(has_turn)
            .serve_connection(TokioIo::new(stream), service);
        let connection = open.watch(connection);
        tokio::spawn(async move {
            let _held = (place, turn);
            if let Err(error) = connection.await {
                tracing::debug!("a connection ended early: {error}");
            }
        });
    }
}

fn busy() -> HttpRefusal {
    let why = format!("{MOST_CONNECTIONS} connections are open: try again shortly.");
    HttpRefusal::new(StatusCode::SERVICE_UNAVAILABLE, why)
}
