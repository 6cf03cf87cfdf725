//! Calls that go on waiting for an approval after their caller has had its answer.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use toolyard_files::ReadablePath;

use super::record::AuditDraft;
use super::{Call, CallOutcome, Caller, path, subject};
use crate::policy::Approval;
use crate::support::{Error, digest};
use crate::tool::Answer;

/// Each holds a staged change or an answer. Past this, a call that nobody can be asked about is refused.
const MOST_DEFERRED: usize = 64;

#[derive(Clone)]
pub(super) enum Standing {
    /// It runs, or someone is being asked.
    Attended,
    /// Nobody is looking at the request with this id. Sent anew each time that this is found.
    Unattended(String),
    /// The call that waited as the request with this id has its answer.
    Ended(String, Box<Answer>),
}

/// By the digest of a call's scope, tool and arguments.
#[derive(Default)]
pub(super) struct DeferredCalls(Mutex<HashMap<String, watch::Receiver<Standing>>>);

impl DeferredCalls {
    /// Unless a later call has taken its place.
    fn forget(&self, key: &str, standing: &watch::Receiver<Standing>) {
        let mut calls = self.0.lock();
        if calls.get(key).is_some_and(|known| known.same_channel(standing)) {
            calls.remove(key);
        }
    }
}

/// Runs a call, but answers early if it needs an approval and nobody is there to give one.
pub(super) async fn execute(mut call: Call, record: Arc<AuditDraft>) -> Result<Answer, Error> {
    if call.served_until.is_none() || call.caller.terms().approval == Approval::Never {
        return path::execute(call, record).await;
    }
    let (caller, key) = (call.caller.clone(), key_of(&call));
    let deferred = &caller.services().deferred;
    let earlier = deferred.0.lock().get(&key).cloned();
    if let Some(arguments) = earlier.as_ref().and(call.arguments.as_object()) {
        record.is_about(arguments);
    }
    if let Some(answer) = join(&*caller, &key, earlier, &record).await {
        return Ok(answer);
    }
    let (sender, mut standing) = watch::channel(Standing::Attended);
    call.standing = Some(sender.clone());
    let mut running = path::execute(call, record).boxed();
    let id = loop {
        let id = tokio::select! {
            biased;
            answer = &mut running => return answer,
            Some(Standing::Unattended(id)) = next(&mut standing) => id,
        };
        let mut calls = deferred.0.lock();
        if calls.len() < MOST_DEFERRED {
            calls.insert(key.clone(), standing.clone());
            break id;
        }
        // With no receiver left, the call knows that it cannot wait.
        standing = watch::channel(Standing::Attended).1;
    };
    let answer = Answer::failure(still_waiting(&*caller, &id));
    tokio::spawn(async move {
        let answer = running.await.unwrap_or_else(|error| Answer::failure(error.to_string()));
        sender.send_replace(Standing::Ended(id, Box::new(answer)));
        let (kept_for, caller_if_alive) =
            (caller.services().limits.approval, Arc::downgrade(&caller));
        drop(caller);
        tokio::time::sleep(kept_for).await;
        if let Some(caller) = caller_if_alive.upgrade() {
            caller.services().deferred.forget(&key, &standing);
        }
    });
    Ok(answer)
}

/// The answer for a call that repeats a deferred one. A result is told once.
async fn join(
    caller: &dyn Caller,
    key: &str,
    earlier: Option<watch::Receiver<Standing>>,
    record: &AuditDraft,
) -> Option<Answer> {
    let mut standing = earlier?;
    let now = standing.borrow_and_update().clone();
    let news = match now {
        Standing::Ended(..) => Some(now),
        _ => next(&mut standing).await,
    };
    if let Some(Standing::Unattended(id)) = news {
        record.joined(&id, CallOutcome::Waiting);
        return Some(Answer::failure(still_waiting(caller, &id)));
    }
    caller.services().deferred.forget(key, &standing);
    let Some(Standing::Ended(id, mut answer)) = news else { return None };
    record.joined(&id, if answer.is_error { CallOutcome::Error } else { CallOutcome::Ok });
    record.answered(&answer);
    let once = if answer.is_error { "" } else { " It ran only once." };
    answer.note(format!("This is the result of the same call, which waited for approval.{once}"));
    if subject::has_run_a_program(&answer) {
        answer.note("Its output is from before that wait. Send it once more for a new run.");
    }
    Some(*answer)
}

/// The next news that calls for an answer.
async fn next(standing: &mut watch::Receiver<Standing>) -> Option<Standing> {
    loop {
        standing.changed().await.ok()?;
        match &*standing.borrow_and_update() {
            Standing::Attended => {}
            news => return Some(news.clone()),
        }
    }
}

fn key_of(call: &Call) -> String {
    let mut parts = json!([call.caller.terms().author, call.tool, call.arguments]);
    parts.sort_all_objects();
    digest::hex(parts.to_string().as_bytes())
}

fn still_waiting(caller: &dyn Caller, id: &str) -> String {
    let services = caller.services();
    let place = services.workspace.root().map(|root| format!(" in {}", root.readable()));
    format!(
        "The call waits for an approval, as request {id}. Nothing has changed yet. \
         Ask the user to run `toolyard approve {id}`{}, or `toolyard approve` to see it first. \
         It goes ahead if it is approved within {}. Send the same call again to learn its result.",
        place.unwrap_or_default(),
        humantime::format_duration(services.limits.approval)
    )
}
