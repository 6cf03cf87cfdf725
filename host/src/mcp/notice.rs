//! Progress and log lines, for the clients that ask for them.
#![expect(deprecated, reason = "the new generation deprecates logging, which the old one has")]

use rmcp::model::{
    LoggingLevel, LoggingMessageNotificationParam, ProgressNotificationParam, ProgressToken,
};
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;

use super::RequestInfo;
use super::call::CallEvent;
use crate::call::Call;
use crate::tool::Progress;

pub(super) type LogLevel = LoggingLevel;

pub(super) enum Notice {
    Progress(Progress),
    Log(LogLevel, String),
}

/// What one request asked to be told.
pub(super) struct Audience {
    progress_token: Option<ProgressToken>,
    log_level: Option<LogLevel>,
    last_progress: f64,
}

impl Audience {
    pub fn new(context: &RequestInfo, session_level: Option<LogLevel>) -> Self {
        Self {
            progress_token: context.meta.get_progress_token(),
            log_level: context.meta.log_level().or(session_level),
            last_progress: f64::NEG_INFINITY,
        }
    }

    /// Makes the call report those things to `events`.
    pub fn subscribe(&self, mut call: Call, events: &mpsc::UnboundedSender<CallEvent>) -> Call {
        let sender = || {
            let events = events.clone();
            move |notice| _ = events.send(CallEvent::Notice(notice))
        };
        if self.progress_token.is_some() {
            let send = sender();
            call = call.on_progress(move |progress| send(Notice::Progress(progress)));
        }
        if let Some(least) = self.log_level {
            let send = sender();
            call = call.on_log(move |level, line| {
                let level = log_level(level);
                if level as u8 >= least as u8 {
                    send(Notice::Log(level, line.to_owned()));
                }
            });
        }
        call
    }

    /// A notice that cannot be delivered does not fail the call.
    pub async fn tell(&mut self, notice: Notice, peer: &Peer<RoleServer>) {
        match notice {
            Notice::Progress(progress) => {
                if let Some(notification) = self.advance(progress) {
                    let _ = peer.notify_progress(notification).await;
                }
            }
            Notice::Log(level, line) if self.log_level.is_some() => {
                let notification = LoggingMessageNotificationParam::new(level, line.into());
                let _ = peer.notify_logging_message(notification).await;
            }
            Notice::Log(..) => {}
        }
    }

    /// The protocol wants progress to grow.
    fn advance(&mut self, progress: Progress) -> Option<ProgressNotificationParam> {
        let Progress { done, total, message } = progress;
        if done <= self.last_progress {
            return None;
        }
        self.last_progress = done;
        let mut notification = ProgressNotificationParam::new(self.progress_token.clone()?, done);
        notification.total = total;
        notification.message = message;
        Some(notification)
    }
}

fn log_level(level: tracing::Level) -> LogLevel {
    match level {
        tracing::Level::ERROR => LogLevel::Error,
        tracing::Level::WARN => LogLevel::Warning,
        tracing::Level::INFO => LogLevel::Info,
        _ => LogLevel::Debug,
    }
}
