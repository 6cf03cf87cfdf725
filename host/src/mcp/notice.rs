//! Progress and log lines, for the clients that ask for them.
#![expect(deprecated, reason = "the new generation deprecates logging, which the old one has")]

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use rmcp::model::{
    LoggingLevel, LoggingMessageNotificationParam, ProgressNotificationParam, ProgressToken,
};
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc;

use super::Context;
use super::call::Event;
use crate::{Call, Progress};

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
    pub fn new(context: &Context, session_level: Option<LogLevel>) -> Self {
        Self {
            progress_token: context.meta.get_progress_token(),
            log_level: context.meta.log_level().or(session_level),
            last_progress: f64::NEG_INFINITY,
        }
    }

    /// Makes the call report those things to `events`.
    pub fn subscribe(&self, mut call: Call, events: &mpsc::UnboundedSender<Event>) -> Call {
        if self.progress_token.is_some() {
            let outlet = Outlet::new(events);
            call = call.on_progress(move |progress| outlet.send(Notice::Progress(progress)));
        }
        if let Some(least) = self.log_level {
            let outlet = Outlet::new(events);
            call = call.on_log(move |level, line| {
                let level = log_level(level);
                if level as u8 >= least as u8 {
                    outlet.send(Notice::Log(level, line.to_owned()));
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

    /// The protocol wants progress to grow, and JSON has no NaN or infinity.
    fn advance(&mut self, progress: Progress) -> Option<ProgressNotificationParam> {
        let Progress { done, total, message } = progress;
        if !done.is_finite() || done <= self.last_progress {
            return None;
        }
        self.last_progress = done;
        let mut notification = ProgressNotificationParam::new(self.progress_token.clone()?, done);
        notification.total = total.filter(|total| total.is_finite());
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

/// Drops the notices of a tool that reports in a tight loop, which would swamp the connection.
struct Outlet {
    events: mpsc::UnboundedSender<Event>,
    opened: Instant,
    sent: AtomicU64,
}

impl Outlet {
    const BURST: u64 = 128;
    const EACH_SECOND: f64 = 20.0;

    fn new(events: &mpsc::UnboundedSender<Event>) -> Self {
        Self { events: events.clone(), opened: Instant::now(), sent: AtomicU64::new(0) }
    }

    fn send(&self, notice: Notice) {
        let earned = (self.opened.elapsed().as_secs_f64() * Self::EACH_SECOND) as u64;
        if self.sent.load(Ordering::Relaxed) < Self::BURST + earned {
            self.sent.fetch_add(1, Ordering::Relaxed);
            let _ = self.events.send(Event::Notice(notice));
        }
    }
}
