//! Between the lines and rmcp: what is passed on when, and what is answered here.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcError, JsonRpcMessage, ProtocolVersion,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::message::{self, BatchAnswers};
use super::requests::{OpenRequests, ReadRequest};
use super::streams::Input;
use crate::host::Scope;
use crate::mcp::{Endpoint, batch};
use crate::support::Workers;
use crate::support::json_lines::{Line, Lines};

/// When no more requests can wait and none has started for this long, further ones are refused.
/// The running ones may be waiting for a reply that stands behind them.
const STANDSTILL: Duration = Duration::from_secs(2);

/// A line to write, and the place of the request that it answers.
pub(super) type OutgoingLine = (Vec<u8>, Option<OwnedSemaphorePermit>);

pub(super) struct StdioTransport {
    lines: Lines<Input>,
    /// What is left of the last line, which may have been a batch.
    unread: VecDeque<(Line, Option<BatchAnswers>)>,
    requests: OpenRequests,
    last_start: Instant,
    outbox: mpsc::Sender<OutgoingLine>,
    /// An answer of our own. It is kept here as `receive` may be cancelled.
    own_answer: Option<Vec<u8>>,
    has_asked: bool,
    takes_batches: bool,
    closing: CancellationToken,
    scope: Scope,
}

impl StdioTransport {
    pub fn new(endpoint: &Endpoint, input: Input, outbox: mpsc::Sender<OutgoingLine>) -> Self {
        Self {
            lines: Lines::new(input, endpoint.message_limit()),
            unread: VecDeque::new(),
            requests: OpenRequests::new(endpoint.scope.settings().limits.calls),
            last_start: Instant::now(),
            outbox,
            own_answer: None,
            has_asked: false,
            takes_batches: false,
            closing: endpoint.closing.clone(),
            scope: endpoint.scope.clone(),
        }
    }

    fn split(&mut self, line: Line) {
        let parts = match &line {
            Line::Whole(bytes) if self.takes_batches => batch::split(bytes),
            _ => None,
        };
        match parts {
            None => self.unread.push_back((line, None)),
            Some(Ok(parts)) => {
                let batch = BatchAnswers::default();
                let part = |part: &[u8]| (Line::Whole(part.to_vec()), Some(batch.clone()));
                self.unread.extend(parts.into_iter().map(part));
            }
            Some(Err(why)) => {
                self.refuse(&JsonRpcError::new(None, ErrorData::invalid_request(why, None)), None);
            }
        }
    }

    /// Takes in one message, and gives it back if rmcp is to have it at once.
    fn take_in(&mut self, line: Line, batch: Option<BatchAnswers>) -> Option<ClientJsonRpcMessage> {
        let bytes = if let Line::Whole(bytes) = &line { bytes.len() } else { 0 };
        let message = match message::decode(line) {
            Ok(message) => message,
            Err(refusal) => {
                self.refuse(&refusal, batch);
                return None;
            }
        };
        if let JsonRpcMessage::Request(request) = message {
            let error = if self.requests.has(&request.id) {
                ErrorData::invalid_request("A request with this id is still open", None)
            } else if self.requests.is_full() {
                ErrorData::internal_error("Too many requests are waiting: try again later", None)
            } else {
                self.requests.add(ReadRequest { request, bytes, batch });
                return None;
            };
            self.refuse(&JsonRpcError::new(Some(request.id), error), batch);
            return None;
        }

        self.own_answer = batch.and_then(|batch| batch.leave(None));
        let JsonRpcMessage::Notification(notice) = &message else {
            // A stray response before the first request would end rmcp's handshake.
            return self.has_asked.then_some(message);
        };
        if let ClientNotification::CancelledNotification(cancel) = &notice.notification
            && let Some(id) = &cancel.params.request_id
            && let Some(answers) = self.requests.cancel(id).and_then(|batch| batch.leave(None))
        {
            self.own_answer.get_or_insert_default().extend(answers);
        }
        Some(message)
    }

    fn refuse(&mut self, refusal: &JsonRpcError, batch: Option<BatchAnswers>) {
        let line = message::encode(refusal).ok();
        self.own_answer = match batch {
            Some(batch) => batch.leave(line),
            None => line,
        };
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut list = None;
        let answered = match &message {
            JsonRpcMessage::Response(response) => {
                match &response.result {
                    ServerResult::InitializeResult(welcome) => {
                        self.takes_batches =
                            welcome.protocol_version == ProtocolVersion::V_2025_03_26;
                    }
                    ServerResult::ListToolsResult(empty) => {
                        list = Some(message::encode_list(&response.id, empty, &self.scope.tools()));
                    }
                    _ => {}
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let started = answered.and_then(|id| self.requests.finish(id));
        let (place, batch) = started.map_or((None, None), |it| (Some(it.place), it.batch));
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let outbox = self.outbox.clone();
        async move {
            let line = list.unwrap_or_else(|| message::encode(&message))?;
            let line = match batch {
                Some(batch) => batch.leave(Some(line)),
                None => Some(line),
            };
            let Some(line) = line else { return Ok(()) };
            outbox.send((line, place)).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    /// rmcp calls this anew after each message that it sends.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if self.own_answer.is_some() {
                let slot = self.outbox.reserve().await.ok()?;
                slot.send((self.own_answer.take()?, None));
            }
            let has_ended = self.closing.is_cancelled();
            // rmcp gives running calls five seconds after the input ends, so the end waits for them.
            if has_ended && self.requests.is_empty() && self.unread.is_empty() {
                return None;
            }
            let standstill = self.requests.is_full().then_some(self.last_start + STANDSTILL);
            let start = async {
                // Nothing starts for a client that is behind with its reading.
                if self.outbox.capacity() == 0 {
                    drop(self.outbox.reserve().await);
                }
                self.requests.start_next().await
            };
            let read = async {
                if let Some(standstill) = standstill.filter(|it| *it > Instant::now()) {
                    sleep_until(standstill).await;
                }
                match self.unread.pop_front() {
                    Some(part) => Arrival::Message(part),
                    None if has_ended => std::future::pending().await,
                    None => self.lines.next().await.map_or(Arrival::End, Arrival::Line),
                }
            };
            let arrival = tokio::select! {
                biased;
                () = self.outbox.closed() => return None,
                request = start => {
                    self.last_start = Instant::now();
                    return Some(JsonRpcMessage::Request(request));
                }
                arrival = read => arrival,
            };
            match arrival {
                Arrival::Line(line) => {
                    Workers.expect_job();
                    self.split(line);
                }
                Arrival::Message((line, batch)) => {
                    if let Some(message) = self.take_in(line, batch) {
                        return Some(message);
                    }
                }
                Arrival::End => self.closing.cancel(),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Arrival {
    Line(Line),
    Message((Line, Option<BatchAnswers>)),
    End,
}
