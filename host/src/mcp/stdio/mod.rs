//! MCP over the process's standard streams, a message on each line.

mod lines;
mod message;
#[cfg_attr(unix, path = "streams_unix.rs")]
#[cfg_attr(not(unix), path = "streams_portable.rs")]
mod streams;

use std::collections::HashSet;
use std::io;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::lines::Lines;
use self::streams::{Input, Output};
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
        let transport = Stdio {
            lines: Lines::new(input, endpoint.message_limit()),
            outbox,
            unanswered: HashSet::new(),
            refusal: None,
            has_asked: false,
            closing: endpoint.closing.clone(),
        };
        let serve = async {
            match Handler::new(endpoint).serve(transport).await {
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
async fn write_lines(mut outgoing: mpsc::Receiver<Vec<u8>>, mut output: Output) -> io::Result<()> {
    const BATCH: usize = 64 << 10;
    while let Some(mut bytes) = outgoing.recv().await {
        while bytes.len() < BATCH
            && let Ok(line) = outgoing.try_recv()
        {
            bytes.extend_from_slice(&line);
        }
        output.write_all(&bytes).await?;
    }
    Ok(())
}

struct Stdio {
    lines: Lines<Input>,
    outbox: mpsc::Sender<Vec<u8>>,
    /// rmcp gives running calls five seconds after the input ends, so the end waits for these.
    unanswered: HashSet<RequestId>,
    /// The answer to a line that was no message. It is kept here as `receive` may be cancelled.
    refusal: Option<Vec<u8>>,
    has_asked: bool,
    closing: CancellationToken,
}

impl Stdio {
    /// Notes what a message means for the end of the input, and says whether to pass it on.
    fn admit(&mut self, message: &ClientJsonRpcMessage) -> bool {
        match message {
            JsonRpcMessage::Request(request) => {
                self.unanswered.insert(request.id.clone());
            }
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancel) = &message.notification
                    && let Some(id) = &cancel.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            // A stray response before the first request would end rmcp's handshake.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return self.has_asked,
        }
        true
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let outbox = self.outbox.clone();
        async move {
            let line = message::encode(&message)?;
            outbox.send(line).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.closing.is_cancelled() {
            if self.refusal.is_some() {
                let slot = self.outbox.reserve().await.ok()?;
                slot.send(self.refusal.take()?);
            }
            let line = tokio::select! {
                line = self.lines.next() => line,
                () = self.outbox.closed() => return None,
            };
            match line.map(message::decode) {
                Some(Ok(message)) if self.admit(&message) => return Some(message),
                Some(Ok(_)) => {}
                Some(Err(refusal)) => self.refusal = message::encode(&refusal).ok(),
                None => self.closing.cancel(),
            }
        }
        // rmcp calls `receive` anew after each message that it sends.
        if !self.unanswered.is_empty() {
            self.outbox.closed().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
