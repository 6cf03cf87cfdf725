//! Audit lines on their way to the disk, which an embedder's executor must not wait for.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{ActiveCall, AuditLog, LogEntry};
use crate::support::{Workers, is_own_thread, program};

pub(super) struct AuditQueue {
    pub log: AuditLog,
    backlog: Mutex<AuditBacklog>,
    /// How many lines have been written.
    written: watch::Sender<u64>,
}

#[derive(Default)]
struct AuditBacklog {
    /// Each with its call, which keeps its scope busy until the line is written.
    lines: Vec<(LogEntry, ActiveCall)>,
    ever_added: u64,
    has_writer: bool,
}

impl AuditQueue {
    pub fn new(log: AuditLog) -> Arc<Self> {
        Arc::new(Self { log, backlog: Mutex::default(), written: watch::Sender::new(0) })
    }

    pub fn add(self: &Arc<Self>, entry: LogEntry, call: ActiveCall) {
        let mut backlog = self.backlog.lock();
        backlog.lines.push((entry, call));
        backlog.ever_added += 1;
        if std::mem::replace(&mut backlog.has_writer, true) {
            return;
        }
        drop(backlog);
        let queue = self.clone();
        if is_own_thread() || Workers.detach(move || queue.write_all()).is_err() {
            self.write_all();
        }
    }

    /// Waits for the lines that have been added so far.
    pub async fn written(&self) {
        let added = self.backlog.lock().ever_added;
        let _ = self.written.subscribe().wait_for(|written| *written >= added).await;
    }

    fn write_all(&self) {
        loop {
            let mut backlog = self.backlog.lock();
            let lines = std::mem::take(&mut backlog.lines);
            if lines.is_empty() {
                backlog.has_writer = false;
                return;
            }
            drop(backlog);
            lines.iter().for_each(|(entry, _)| self.log.append(entry));
            // A program may have more hosts than descriptors.
            if !program::is_command() {
                self.log.close();
            }
            let count = lines.len() as u64;
            drop(lines);
            self.written.send_modify(|written| *written += count);
        }
    }
}
