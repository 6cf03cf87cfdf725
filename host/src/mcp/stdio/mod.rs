//! MCP over the process's standard streams, a message on each line.

mod message;
mod requests;
#[cfg_attr(unix, path = "streams_unix.rs")]
#[cfg_attr(not(unix), path = "streams_portable.rs")]
mod streams;
mod transport;

use std::io;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::streams::Output;
use self::transport::{OutgoingLine, StdioTransport};
use super::Endpoint;
use super::handler::Handler;
use crate::host::Scope;
use crate::support::Error;

/// Messages that may wait for a slow reader before their senders do.
const OUTBOX: usize = 64;

impl Scope {
    /// Serves this scope's tools over MCP on stdin and stdout, to a client of either generation.
    ///
    /// Returns once stdin has closed and everything that was asked has been answered. On Unix,
    /// whatever else the process prints to stdout meanwhile goes to stderr.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        let endpoint = Endpoint::new(self.clone(), CancellationToken::new())?;
        let (input, output) = streams::open().map_err(Error::io("take over stdin and stdout"))?;
        let (outbox, outgoing) = mpsc::channel(OUTBOX);
        let transport = StdioTransport::new(&endpoint, input, outbox);
        let serve = async {
            match Handler::new(endpoint).leaving_tools_to_transport().serve(transport).await {
                Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        };
        let (served, written) = tokio::join!(serve, write_lines(outgoing, output));
        match written.and(served) {
            // The client has gone, which is how most of them say goodbye.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.map_err(Error::io("serve over stdio")),
        }
    }
}

/// Writes each message whole. Those that are ready together share one system call.
async fn write_lines(
    mut outgoing: mpsc::Receiver<OutgoingLine>,
    mut output: Output,
) -> io::Result<()> {
    const ONE_WRITE: usize = 64 << 10;
    while let Some((mut bytes, _place)) = outgoing.recv().await {
        while bytes.len() < ONE_WRITE
            && let Ok((line, _)) = outgoing.try_recv()
        {
            bytes.extend_from_slice(&line);
        }
        output.write_all(&bytes).await?;
    }
    Ok(())
}

/// For a fuzzer: splits `input` into lines and batches, and decodes each message.
#[cfg(debug_assertions)]
pub(crate) fn read_all_messages(input: &[u8]) {
    use futures::FutureExt;

    use crate::support::json_lines::{Line, Lines};

    /// Low, so that lines go past it.
    const LIMIT: usize = 200;
    let mut lines = Lines::new(input, LIMIT);
    while let Some(line) = lines.next().now_or_never().expect("memory is always ready") {
        if let Line::Whole(bytes) = &line
            && let Some(Ok(parts)) = super::batch::split(bytes)
        {
            parts.into_iter().for_each(|part| drop(message::decode(Line::Whole(part.to_vec()))));
        }
        if let Err(refusal) = message::decode(line) {
            message::encode(&refusal).expect("a refusal can be sent");
        }
    }
}
