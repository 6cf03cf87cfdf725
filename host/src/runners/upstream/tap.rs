//! Listens in on a transport.
//!
//! rmcp hands each notification to a task of its own, so progress could overtake progress, or
//! arrive after its call's result. Here it is still in the order sent.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ProgressNotificationParam, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::{Notify, broadcast};
use tokio_util::sync::CancellationToken;

/// What a server says unasked.
#[derive(Clone)]
pub(super) struct ConnectionEvents {
    pub progress: broadcast::Sender<ProgressNotificationParam>,
    pub tools_changed: Arc<Notify>,
    /// Fires when the connection is of no more use.
    pub lost: CancellationToken,
    /// Fires once we have taken our leave, which over HTTP ends the session.
    pub closed: CancellationToken,
}

impl ConnectionEvents {
    pub fn new() -> Self {
        Self {
            progress: broadcast::Sender::new(256),
            tools_changed: Arc::default(),
            lost: CancellationToken::new(),
            closed: CancellationToken::new(),
        }
    }
}

pub(super) struct Tap<T> {
    pub transport: T,
    pub events: ConnectionEvents,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await;
        match &message {
            None => self.events.lost.cancel(),
            Some(ServerJsonRpcMessage::Notification(notice)) => match &notice.notification {
                ServerNotification::ProgressNotification(progress) => {
                    let _ = self.events.progress.send(progress.params.clone());
                }
                ServerNotification::ToolListChangedNotification(_) => {
                    self.events.tools_changed.notify_one();
                }
                _ => {}
            },
            Some(_) => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        let _closed = self.events.closed.drop_guard_ref();
        self.transport.close().await
    }
}
