//! The requests that have been read and not yet answered, within bounds.
//!
//! A request starts once it has a place, which it keeps until its answer has been written. The
//! others wait here, so that the cancellations and replies behind them can still be read.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rmcp::model::{ClientRequest, JsonRpcRequest, RequestId};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::message::BatchAnswers;
use crate::support::note_backlog;

/// Places for calls, beyond those that the host runs at once.
const SPARE_CALLS: usize = 96;
/// Places for other requests, and as many for subscriptions.
const OTHERS: usize = 64;
/// A long request takes a further place for each of these.
const BYTES_PER_PLACE: usize = 256 << 10;
/// Once the waiting requests take this much, no more are read.
const MOST_WAITING_BYTES: usize = 16 << 20;
/// What a waiting request takes besides its text.
const OVERHEAD: usize = 1 << 10;

pub(super) struct ReadRequest {
    pub request: JsonRpcRequest<ClientRequest>,
    pub bytes: usize,
    pub batch: Option<BatchAnswers>,
}

/// What a request holds until it is answered.
pub(super) struct StartedRequest {
    pub place: OwnedSemaphorePermit,
    pub batch: Option<BatchAnswers>,
}

/// Requests of one kind, which start in the order that they came.
struct Lane {
    size: usize,
    places: Arc<Semaphore>,
    waiting: VecDeque<ReadRequest>,
}

impl Lane {
    fn new(size: usize) -> Self {
        Self { size, places: Arc::new(Semaphore::new(size)), waiting: VecDeque::new() }
    }

    async fn next(&mut self) -> (ReadRequest, OwnedSemaphorePermit) {
        let Some(first) = self.waiting.front() else { return std::future::pending().await };
        let needed = (1 + first.bytes / BYTES_PER_PLACE).min(self.size / 2);
        let place = Arc::clone(&self.places).acquire_many_owned(needed as u32).await;
        let first = self.waiting.pop_front().expect("nothing else can take it meanwhile");
        (first, place.expect("the semaphore is never closed"))
    }
}

pub(super) struct OpenRequests {
    /// Calls, subscriptions and the rest. The first two can last, and must not hold up a ping.
    lanes: [Lane; 3],
    waiting_bytes: usize,
    /// None for one that waits.
    by_id: HashMap<RequestId, Option<StartedRequest>>,
}

impl OpenRequests {
    /// For a host that runs this many `calls` at once.
    pub fn new(calls: usize) -> Self {
        let lanes = [calls + SPARE_CALLS, OTHERS, OTHERS].map(Lane::new);
        Self { lanes, waiting_bytes: 0, by_id: HashMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.waiting_bytes >= MOST_WAITING_BYTES
    }

    pub fn has(&self, id: &RequestId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn add(&mut self, read: ReadRequest) {
        let lane = match read.request.request {
            ClientRequest::CallToolRequest(_) => 0,
            ClientRequest::SubscriptionsListenRequest(_) => 1,
            _ => 2,
        };
        self.waiting_bytes += read.bytes + OVERHEAD;
        self.by_id.insert(read.request.id.clone(), None);
        self.note_backlog();
        self.lanes[lane].waiting.push_back(read);
    }

    /// The next request that has a place. Cancelling loses nothing.
    pub async fn start_next(&mut self) -> JsonRpcRequest<ClientRequest> {
        let [calls, subscriptions, others] = &mut self.lanes;
        let (ReadRequest { request, bytes, batch }, place) = tokio::select! {
            biased;
            next = others.next() => next,
            next = subscriptions.next() => next,
            next = calls.next() => next,
        };
        self.waiting_bytes -= bytes + OVERHEAD;
        self.by_id.insert(request.id.clone(), Some(StartedRequest { place, batch }));
        request
    }

    /// Forgets a request that has been answered.
    pub fn finish(&mut self, id: &RequestId) -> Option<StartedRequest> {
        let started = self.by_id.remove(id).flatten();
        self.note_backlog();
        started
    }

    /// A subscription is open for as long as its client stays, and is no work.
    fn note_backlog(&self) {
        let subscriptions = self.lanes[1].size - self.lanes[1].places.available_permits();
        note_backlog(self.by_id.len() > subscriptions + 1);
    }

    /// Forgets a request, whether it has started or not, and gives the batch that it came in.
    pub fn cancel(&mut self, id: &RequestId) -> Option<BatchAnswers> {
        if let Some(started) = self.by_id.remove(id)? {
            return started.batch;
        }
        let read = self.lanes.iter_mut().find_map(|lane| {
            let index = lane.waiting.iter().position(|read| read.request.id == *id)?;
            lane.waiting.remove(index)
        })?;
        self.waiting_bytes -= read.bytes + OVERHEAD;
        read.batch
    }
}
