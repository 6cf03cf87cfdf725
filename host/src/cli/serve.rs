//! `toolyard serve`.

use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use super::CommonFlags;
use crate::host::plugin::bundled;
use crate::host::{Host, Scope};
use crate::mcp::http::{Auth, HttpServer, Token};
use crate::support::signals::{Catch, Signals};
use crate::support::status;

const TOKEN_VARIABLE: &str = "TOOLYARD_TOKEN";

const EXAMPLES: &str = "\
Examples:
  toolyard serve --workspace ~/project     On stdio, as an MCP client starts it
  toolyard serve --http 127.0.0.1:8700     At /mcp, with the token in TOOLYARD_TOKEN or a new one";

#[derive(clap::Args)]
#[command(after_help = after_help())]
pub(super) struct ServeArgs {
    /// Serve over HTTP at this address, in place of stdio. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,

    /// Ask for no token. Only on a loopback address
    #[arg(long, requires = "http")]
    no_auth: bool,

    /// Accept this name in the Host header, besides localhost and IP addresses
    #[arg(long, requires = "http", value_name = "NAME", value_parser = parse_host)]
    allow_host: Vec<String>,
}

impl ServeArgs {
    pub fn is_started_by_client(&self) -> bool {
        self.http.is_none() && !io::stdin().is_terminal()
    }
}

/// clap builds this on every start, so the plugins are read only if help is likely to be shown.
fn after_help() -> String {
    let wants_help =
        std::env::args_os().any(|word| word == "--help" || word == "-h" || word == "help");
    let tools = if wants_help { bundled::preliminary_tools() } else { Vec::new() };
    match tools.join(", ").as_str() {
        "" => EXAMPLES.to_owned(),
        tools => format!("{EXAMPLES}\n\nPreliminary tools, which --preliminary adds:\n  {tools}"),
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, String> {
    // For a name such as localhost, IPv4 is what every client can reach.
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give an address and a port, such as 127.0.0.1:8700".to_owned())
}

fn parse_host(text: &str) -> Result<String, String> {
    match text.parse::<http::uri::Authority>() {
        Ok(name) if name.host() == text && !text.contains('*') => Ok(text.to_owned()),
        _ => Err("give one name without a scheme or port, such as tools.example.com".to_owned()),
    }
}

pub(super) async fn run(args: ServeArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let is_attended = !args.is_started_by_client();
    let (host, scope) = common.open().await?;
    status::end();
    let served = match args.http {
        Some(address) => over_http(address, args, common, &host, scope).await,
        None => over_stdio(scope).await,
    };
    if is_attended {
        status::begin("Stopping");
    }
    host.shutdown().await;
    served.map(|()| ExitCode::SUCCESS)
}

async fn over_stdio(scope: Scope) -> anyhow::Result<()> {
    let mut signals = Signals::catch(Catch::Stop)?;
    if io::stdin().is_terminal() {
        eprintln!(
            "This is an MCP server, for a client to start: `toolyard connect CLIENT` prints the settings.\n\
             Waiting for messages on stdin. Ctrl-C stops."
        );
    }
    tokio::select! {
        served = scope.serve_stdio() => Ok(served?),
        _ = signals.next() => Ok(()),
    }
}

async fn over_http(
    address: SocketAddr,
    args: ServeArgs,
    common: &CommonFlags,
    host: &Host,
    scope: Scope,
) -> anyhow::Result<()> {
    let mut signals = Signals::catch(Catch::Stop)?;
    let (auth, generated) = match Token::from_env(TOKEN_VARIABLE) {
        _ if args.no_auth => (Auth::Open, None),
        Ok(Some(token)) => (Auth::Bearer(token), None),
        Ok(None) => Token::generate().map(|token| (Auth::Bearer(token.clone()), Some(token)))?,
        Err(error) => return Err(error.into()),
    };
    let mut server = HttpServer::bind(address, scope, auth).await?;
    server.allow_hosts(args.allow_host);
    server.add_profiles(host, common.profile.as_deref())?;

    eprintln!("Serving MCP at {}", server.url());
    if let Some(token) = generated {
        eprintln!("{TOKEN_VARIABLE} is not set, so this run's token is {}", token.reveal());
    }
    host.warm_up();

    let stop = CancellationToken::new();
    let second_signal = async {
        signals.next().await;
        stop.cancel();
        signals.next().await;
    };
    tokio::select! {
        () = server.run(stop.cancelled()) => {}
        () = second_signal => {}
    }
    Ok(())
}
