//! Accepts connections, within bounds.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;

use super::lobby::Lobby;
use super::router::Router;

/// A connection is closed when no request's headers have arrived for this long.
const IDLE_CONNECTION: Duration = Duration::from_secs(30);
const LONGEST_HEADERS: usize = 64 << 10;

/// Serves each connection on a task of its own, which `open` can ask to finish.
pub(super) async fn accept(
    listener: TcpListener,
    router: &Arc<Router>,
    open: &GracefulShutdown,
) -> Infallible {
    let lobby = Lobby::default();
    loop {
        // The connections that are here get their turn, however fast new ones come.
        tokio::task::yield_now().await;
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            // Most likely out of descriptors.
            Err(_) if lobby.make_room() => continue,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(250)).await;
                continue;
            }
        };
        // Events are small, and a client is waiting for each.
        let _ = stream.set_nodelay(true);

        let (router, visitor) = (Arc::clone(router), Arc::new(lobby.enter()));
        let dismissed = visitor.dismissed.clone();
        let service = service_fn(move |request| {
            let (router, visitor) = (Arc::clone(&router), Arc::clone(&visitor));
            async move { Ok::<_, Infallible>(router.respond(request, &visitor).await) }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_CONNECTION)
            .max_buf_size(LONGEST_HEADERS)
            .serve_connection(TokioIo::new(stream), service);
        let connection = open.watch(connection);
        tokio::spawn(async move {
            if let Some(Err(error)) = dismissed.run_until_cancelled(connection).await {
                tracing::debug!("a connection ended early: {error}");
            }
        });
    }
}
