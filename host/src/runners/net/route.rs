//! The way to one origin: straight to addresses that were checked, or through the system's proxy.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls_platform_verifier::BuilderVerifierExt as _;
use tokio::sync::OnceCell;
use url::Url;

use super::RequestFailure;
use crate::policy::net::{Destination, HostName};

const USER_AGENT: &str = concat!("toolyard/", env!("CARGO_PKG_VERSION"));

/// Makes rustls usable. Call it before building any HTTP client; a second call does nothing.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
pub(crate) fn install_tls_provider() {
    // An error means that there is a provider already, perhaps the embedding program's own.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) enum NetRoute {
    Direct(Vec<SocketAddr>),
    Proxy(Intercept),
}

impl NetRoute {
    /// The system's proxy for `url`, or else every address that its host has.
    pub async fn find(url: &Url, target: &Destination) -> Result<Self, RequestFailure> {
        // A proxy's loopback is not ours, and it would read a secret sent there in the clear.
        if !target.host.is_loopback()
            && let Ok(origin) = url.origin().ascii_serialization().parse()
            && let Some(proxy) = Matcher::from_system().intercept(&origin)
        {
            return Ok(Self::Proxy(proxy));
        }
        let port = target.port;
        Ok(Self::Direct(match &target.host {
            HostName::Address(address) => vec![(*address, port).into()],
            host if host.is_loopback() => {
                vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
            }
            HostName::Name(name) => {
                let found = tokio::net::lookup_host((name.as_str(), port)).await;
                found.map_err(|_| RequestFailure::UnknownHost)?.collect()
            }
        }))
    }

    /// A client that goes this way and no other. It follows no redirect: the plugin does, and
    /// so each hop is checked like a first request.
    pub async fn client(
        self,
        url: &Url,
        connect_timeout: Option<Duration>,
    ) -> Result<reqwest::Client, RequestFailure> {
        install_tls_provider();
        let mut builder = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(4)
            .no_proxy();
        if let Some(timeout) = connect_timeout {
            builder = builder.connect_timeout(timeout);
        }
        let mut needs_tls = url.scheme() == "https";
        builder = match self {
            Self::Direct(addresses) => builder.dns_resolver(Arc::new(CheckedAddresses(addresses))),
            Self::Proxy(found) => {
                needs_tls |= found.uri().scheme_str() == Some("https");
                let mut proxy = reqwest::Proxy::all(found.uri().to_string())?;
                if let Some(credentials) = found.basic_auth() {
                    proxy = proxy.custom_http_auth(credentials.clone());
                }
                builder.proxy(proxy)
            }
        };
        builder = match needs_tls {
            true => builder.tls_backend_preconfigured(system_tls().await?),
            false => builder.tls_certs_only([]),
        };
        Ok(builder.build()?)
    }
}

/// TLS with the system's roots, which are read once, by the first request that needs them.
async fn system_tls() -> Result<ClientConfig, RequestFailure> {
    static CONFIG: OnceCell<ClientConfig> = OnceCell::const_new();
    let load = || async {
        let loaded = tokio::task::spawn_blocking(read_roots).await.map_err(|e| e.to_string())?;
        loaded.map_err(|error| format!("cannot load the system's TLS roots: {error}"))
    };
    CONFIG.get_or_try_init(load).await.cloned().map_err(RequestFailure::Other)
}

fn read_roots() -> Result<ClientConfig, rustls::Error> {
    let provider = CryptoProvider::get_default().expect("installed before a client is built");
    let builder = ClientConfig::builder_with_provider(Arc::clone(provider));
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?
        .with_no_client_auth())
}

/// Answers every lookup with the addresses that were checked, so that DNS gets no second say.
struct CheckedAddresses(Vec<SocketAddr>);

impl Resolve for CheckedAddresses {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses: Addrs = Box::new(self.0.clone().into_iter());
        Box::pin(std::future::ready(Ok(addresses)))
    }
}
