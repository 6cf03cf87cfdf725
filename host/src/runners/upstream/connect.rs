//! Opening a connection, in whichever generation of the protocol the server speaks.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::Transport;

use super::connection::{Connection, root_cause};
use super::http::{self, ServerAccess, TurnedAway};
use super::incoming::UNREADABLE;
use super::mcp_json::{ServerAddress, ServerCommand};
use super::pipes::ServerPipes;
use super::process::Process;
use super::tap::{ConnectionEvents, Tap};

/// Connects. A process that it starts is left in `process`, for the caller to stop whatever happens.
pub(super) async fn connect(
    endpoint: &ServerAddress,
    access: &Arc<ServerAccess>,
    process: &mut Option<Process>,
) -> Result<Connection, String> {
    let old = ClientLifecycleMode::Initialize;
    let new = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
    let outcome = match endpoint {
        // An old server may meet the new greeting with silence, which looks like a slow start, or
        // with a crash. A new one always answers the old greeting, if only to refuse it.
        ServerAddress::Stdio(launch) => {
            match greet(spawn(launch, process).await?, old, None).await {
                Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
                    greet(spawn(launch, process).await?, new, None).await.or(Err(refusal))
                }
                outcome => outcome,
            }
        }
        // Over HTTP every greeting gets an answer, so the new one goes first.
        ServerAddress::Http { url, headers } => {
            match greet(http::transport(url, headers, access)?, new, Some(access)).await {
                Err(error) if !is_turned_away(&error) => {
                    greet(http::transport(url, headers, access)?, old, Some(access)).await
                }
                outcome => outcome,
            }
        }
    };
    outcome.map_err(|error| match error {
        ClientInitializeError::JsonRpcError(error) if error.code == UNREADABLE => {
            format!("its greeting cannot be read: {}", error.message)
        }
        ClientInitializeError::TransportError { error, .. } if process.is_none() => {
            root_cause(&error)
        }
        ClientInitializeError::TransportError { .. }
        | ClientInitializeError::ConnectionClosed(_) => "it stopped before it answered".into(),
        error => error.to_string(),
    })
}

fn is_turned_away(error: &ClientInitializeError) -> bool {
    matches!(error, ClientInitializeError::TransportError { error, .. } if TurnedAway::behind(error).is_some())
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
    Ok(ServerPipes::new(stdout, stdin))
}

async fn greet(
    transport: impl Transport<RoleClient> + 'static,
    lifecycle: ClientLifecycleMode,
    access: Option<&Arc<ServerAccess>>,
) -> Result<Connection, ClientInitializeError> {
    let us = Implementation::new("toolyard", env!("CARGO_PKG_VERSION"));
    let client = ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let events = ConnectionEvents::new();
    let tap = Tap { transport, events: events.clone() };
    let service = serve_client_with_lifecycle(client, tap, lifecycle).await?;
    Ok(Connection { service, events, access: access.cloned() })
}
