//! MCP over streamable HTTP.

mod body;
mod connections;
mod gate;
mod lobby;
mod reply;
mod router;
mod service;
mod token;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::gate::Gate;
use self::router::{Route, Router};
pub use self::service::{HttpBody, HttpService};
pub(crate) use self::token::Token;
use super::Endpoint;
use crate::host::{Host, Scope};
use crate::support::Error;

/// A session ends after this long without a request or an open stream.
const IDLE_SESSION: Duration = Duration::from_secs(30 * 60);
/// How long a client gets to read its last answer, before we hang up.
const LINGER: Duration = Duration::from_secs(5);

/// What a client must show.
#[derive(Clone)]
pub(crate) enum Auth {
    /// This token, which opens every path, or a profile's own.
    Bearer(Token),
    /// Nothing. Only for a loopback address.
    Open,
}

/// A bound socket, and the scopes to serve on it.
pub(crate) struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
    /// Fires when no more requests are taken.
    closing: CancellationToken,
    /// Fires when the last of them has been answered.
    stopped: CancellationToken,
}

impl HttpServer {
    /// A server for `scope` at `/mcp`.
    pub async fn bind(address: SocketAddr, scope: Scope, auth: Auth) -> Result<Self, Error> {
        if matches!(auth, Auth::Open) && !address.ip().to_canonical().is_loopback() {
            return Err(Error::Config(format!(
                "other machines can reach {address}, so it needs a token: \
                 leave out --no-auth, or listen on 127.0.0.1"
            )));
        }
        let failed = || Error::io(format!("listen on {address}"));
        let listener = TcpListener::bind(address).await.map_err(failed())?;
        let mut server = Self {
            address: listener.local_addr().map_err(failed())?,
            listener,
            router: Router { gate: Gate { auth, hosts: Vec::new() }, routes: BTreeMap::new() },
            closing: CancellationToken::new(),
            stopped: CancellationToken::new(),
        };
        server.add_route("/mcp".to_owned(), scope, None)?;
        Ok(server)
    }

    /// Gives each profile its path, or `only` one: the others would offer more than was asked for.
    pub fn add_profiles(&mut self, host: &Host, only: Option<&str>) -> Result<(), Error> {
        let is_wanted = |name: &str| only.is_none_or(|only| only == name);
        for (name, profile) in host.profiles().iter().filter(|(name, _)| is_wanted(name)) {
            let token = profile.token_env.as_deref().map(Token::from_env).transpose()?.flatten();
            if let (Some(variable), None) = (&profile.token_env, &token) {
                tracing::warn!(
                    "{variable} is not set, so profile `{name}` has no token of its own"
                );
            }
            self.add_profile(name, host.profile(name)?, token)?;
        }
        Ok(())
    }

    /// Serves `scope` at `/mcp/<name>` as well, which `token` opens too.
    fn add_profile(&mut self, name: &str, scope: Scope, token: Option<Token>) -> Result<(), Error> {
        if let (Auth::Bearer(main), Some(own)) = (&self.router.gate.auth, &token)
            && main.matches(own.reveal())
        {
            return Err(Error::Config(format!(
                "profile `{name}` has the server's token, which opens everything: give it its own"
            )));
        }
        let is_same = |route: &Route| {
            route.token.as_ref().zip(token.as_ref()).is_some_and(|(a, b)| a.matches(b.reveal()))
        };
        if let Some((path, _)) = self.router.routes.iter().find(|(_, route)| is_same(route)) {
            return Err(Error::Config(format!(
                "profile `{name}` has the token of {path}, and would open that too: give it its own"
            )));
        }
        self.add_route(format!("/mcp/{name}"), scope, token)
    }

    fn add_route(&mut self, path: String, scope: Scope, token: Option<Token>) -> Result<(), Error> {
        let endpoint = Endpoint::new(scope, self.closing.clone())?;
        self.router
            .routes
            .insert(path, Route::new(endpoint, token, IDLE_SESSION, self.stopped.clone()));
        Ok(())
    }

    /// Accepts these names in the `Host` header, besides `localhost` and IP addresses.
    pub fn allow_hosts(&mut self, names: Vec<String>) {
        self.router.gate.hosts = names;
    }

    /// Where a client on this machine finds `/mcp`.
    pub fn url(&self) -> String {
        let mut address = self.address;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("http://{address}/mcp")
    }

    /// Serves until `shutdown`. It then takes no more requests, and lets running calls finish.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        let _stop = self.stopped.drop_guard();
        let router = Arc::new(self.router);
        let open = GracefulShutdown::new();
        tokio::select! {
            never = connections::accept(self.listener, &router, &open) => match never {},
            () = shutdown => self.closing.cancel(),
        }

        let calls_ended = || async {
            for route in router.routes.values() {
                route.endpoint.scope.idle().await;
            }
        };
        // Calls have deadlines, but a client that stops reading has none.
        let patience = async {
            calls_ended().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            () = open.shutdown() => {}
            () = patience => {}
        }
        // A call of the old generation runs on when its connection drops.
        calls_ended().await;
    }
}
