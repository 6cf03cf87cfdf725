//! The calls running in a scope and its children: waiting for them, and cancelling them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Activity(Arc<ActivityCounter>);

#[derive(Default)]
struct ActivityCounter {
    running: AtomicUsize,
    became_idle: Notify,
    /// Replaced after each use, so that later calls start afresh.
    cancel: Mutex<CancellationToken>,
}

impl Activity {
    pub async fn idle(&self) {
        loop {
            // Made first, so that it hears of a call that ends right after the check.
            let became_idle = self.0.became_idle.notified();
            if self.0.running.load(SeqCst) == 0 {
                return;
            }
            became_idle.await;
        }
    }

    pub fn cancel_all(&self) {
        std::mem::take(&mut *self.0.cancel.lock()).cancel();
    }
}

/// One call, counted in its scope and in every scope above until this is dropped.
#[derive(Default)]
pub(crate) struct ActiveCall(Vec<(Activity, CancellationToken)>);

impl ActiveCall {
    pub fn new<'a>(scopes: impl Iterator<Item = &'a Activity>) -> Self {
        let enter = |activity: &Activity| {
            activity.0.running.fetch_add(1, SeqCst);
            (activity.clone(), activity.0.cancel.lock().clone())
        };
        Self(scopes.map(enter).collect())
    }

    pub async fn cancelled(&self) {
        futures::future::select_all(self.0.iter().map(|(_, token)| Box::pin(token.cancelled())))
            .await;
    }
}

impl Drop for ActiveCall {
    fn drop(&mut self) {
        for (activity, _) in &self.0 {
            if activity.0.running.fetch_sub(1, SeqCst) == 1 {
                activity.0.became_idle.notify_waiters();
            }
        }
    }
}
