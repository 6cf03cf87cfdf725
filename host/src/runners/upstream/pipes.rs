//! The stdio transport. rmcp's own skips a line that it cannot read, and leaves its call waiting.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;

use super::incoming::{self, LONGEST_MESSAGE};
use crate::support::json_lines::{Line, Lines, Outline};

pub(super) struct ServerPipes {
    lines: Lines<ChildStdout>,
    stdin: Arc<Mutex<Option<ChildStdin>>>,
    unanswered: HashSet<RequestId>,
    /// What was wrong with each answer that named no request. Once there are as many of them as
    /// there are unanswered requests, it is plain whose they were.
    nameless: Vec<String>,
}

impl ServerPipes {
    pub fn new(stdout: ChildStdout, stdin: ChildStdin) -> Self {
        Self {
            lines: Lines::new(stdout, LONGEST_MESSAGE).impatient(),
            stdin: Arc::new(Mutex::new(Some(stdin))),
            unanswered: HashSet::new(),
            nameless: Vec::new(),
        }
    }

    /// None for a line that is no message, such as a banner.
    fn read(&mut self, line: Line) -> Option<ServerJsonRpcMessage> {
        let is_cut = matches!(line, Line::TooLong { .. });
        let (outline, cause) = match line {
            Line::TooLong { outline, .. } => (outline, incoming::too_long()),
            Line::Whole(bytes) => {
                // A print without a line break may stand before a message.
                let start = memchr::memchr(b'{', &bytes)?;
                match incoming::decode(&bytes[start..]) {
                    Ok(JsonRpcMessage::Error(error)) if error.id.is_none() => {
                        return self
                            .note_nameless(format!("it names no request ({})", error.error));
                    }
                    Ok(message) if start == 0 || self.is_awaited(&message) => return Some(message),
                    Err(cause) if bytes[..start].trim_ascii().is_empty() => {
                        (Outline::of(&bytes), cause)
                    }
                    _ => return None,
                }
            }
        };
        match outline.numeric_id().map(RequestId::Number) {
            _ if !(incoming::is_answer(&outline) || is_cut && outline.has_key("result")) => None,
            Some(id) => self.unanswered.contains(&id).then(|| incoming::unreadable(id, cause)),
            None => self.note_nameless(cause),
        }
    }

    fn note_nameless(&mut self, cause: String) -> Option<ServerJsonRpcMessage> {
        if self.nameless.len() < self.unanswered.len() {
            self.nameless.push(cause);
        }
        None
    }

    fn is_awaited(&self, message: &ServerJsonRpcMessage) -> bool {
        answered_by(message).is_some_and(|id| self.unanswered.contains(&id))
    }

    fn next_given_up(&mut self) -> Option<ServerJsonRpcMessage> {
        if self.unanswered.is_empty() {
            self.nameless.clear();
        }
        let all_came = self.nameless.len() >= self.unanswered.len();
        let id = self.unanswered.iter().next().filter(|_| all_came)?.clone();
        self.unanswered.remove(&id);
        Some(incoming::unreadable(id, self.nameless.pop()?))
    }
}

fn answered_by(message: &ServerJsonRpcMessage) -> Option<RequestId> {
    let id = match message {
        JsonRpcMessage::Response(response) => &response.id,
        JsonRpcMessage::Error(error) => error.id.as_ref()?,
        JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => return None,
    };
    // Some servers give our number back as text, and rmcp takes that.
    id.to_string().parse().ok().map(RequestId::Number)
}

impl Transport<RoleClient> for ServerPipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message
            && !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_))
        {
            self.unanswered.insert(request.id.clone());
        } else if let JsonRpcMessage::Notification(notice) = &message
            && let ClientNotification::CancelledNotification(cancel) = &notice.notification
            && let Some(id) = &cancel.params.request_id
            && self.unanswered.remove(id)
        {
            // One of them may have been its answer.
            self.nameless.pop();
        }
        let stdin = Arc::clone(&self.stdin);
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdin.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Some(given_up) = self.next_given_up() {
                return Some(given_up);
            }
            let line = self.lines.next().await?;
            if let Some(message) = self.read(line) {
                answered_by(&message).map(|id| self.unanswered.remove(&id));
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.lock().await.take();
        Ok(())
    }
}
