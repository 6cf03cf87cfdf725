//! Opening a connection, in whichever generation of the protocol the server speaks.

use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;

use super::connection::{Connection, root_cause};
use super::http;
use super::mcp_json::{ServerAddress, ServerCommand};
use super::process::Process;
use super::tap::{ConnectionEvents, Tap};

/// Connects. A process that it starts is left in `process`, for the caller to stop whatever happens.
pub(super) async fn connect(
    endpoint: &ServerAddress,
    process: &mut Option<Process>,
) -> Result<Connection, String> {
    let old = ClientLifecycleMode::Initialize;
    let new = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    let outcome = match endpoint {
        // An old server may meet the new greeting with silence, which looks like a slow start, or
        // with a crash. A new one always answers the old greeting, if only to refuse it.
        ServerAddress::Stdio(launch) => {
            match greet(spawn(launch, process).await?, old, false).await {
                Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
                    greet(spawn(launch, process).await?, new, false).await.or(Err(refusal))
                }
                outcome => outcome,
            }
        }
        // Over HTTP every greeting gets an answer, so the new one goes first.
        ServerAddress::Http { url, headers } => {
            match greet(http::transport(url, headers)?, new, true).await {
                Err(_) => greet(http::transport(url, headers)?, old, true).await,
                outcome => outcome,
            }
        }
    };
    outcome.map_err(|error| match error {
        error if error.is_authorization_required() => {
            "it asks for authorization: give it a valid token under `headers`".into()
        }
        ClientInitializeError::TransportError { error, .. } if process.is_none() => {
            root_cause(&error)
        }
        ClientInitializeError::TransportError { .. }
        | ClientInitializeError::ConnectionClosed(_) => "it stopped before it answered".into(),
        error => error.to_string(),
    })
}

async fn spawn(
    launch: &ServerCommand,
    process: &mut Option<Process>,
) -> Result<impl Transport<RoleClient> + use<>, String> {
    if let Some(previous) = process.take() {
        previous.stop().await;
    }
    let (started, (stdout, stdin)) = Process::spawn(launch)?;
    *process = Some(started);
    Ok(AsyncRwTransport::new(stdout, stdin))
}

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
    is_remote: bool,
) -> Result<Connection, ClientInitializeError> {
    let us = Implementation::new("toolyard", env!("CARGO_PKG_VERSION"));
    let client = ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let events = ConnectionEvents::new();
    let tap = Tap { transport, events: events.clone() };
    let service = serve_client_with_lifecycle(client, tap, lifecycle).await?;
    Ok(Connection { service, events, is_remote })
}
