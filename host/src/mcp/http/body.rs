//! Reads requests' bodies, within bounds on each and on all that are being served.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::LINGER;
use super::reply::HttpRefusal;
use crate::mcp::message_too_long;
use crate::support::json_lines::Outline;

/// How long a request's body may take to arrive.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A request takes one share, and another for each of these.
const BYTES_PER_SHARE: usize = 128 << 10;
const SHARES: usize = 2048;

pub(super) type RequestBody = UnsyncBoxBody<Bytes, String>;

/// One type for the bodies of every server.
pub(super) fn request_body(
    body: impl Body<Data = Bytes, Error: Display> + Send + 'static,
) -> RequestBody {
    body.map_err(|error| error.to_string()).boxed_unsync()
}

/// What one path's open requests may hold. A call of the old generation outlives its connection,
/// so the bound on connections is none on calls.
pub(super) struct RequestBudget {
    shares: Arc<Semaphore>,
    longest: usize,
}

/// Travels with a request, until it has been served.
#[derive(Clone, Default)]
pub(super) struct BudgetShares(Vec<Arc<OwnedSemaphorePermit>>);

impl RequestBudget {
    pub fn new(longest: usize) -> Self {
        let shares = SHARES + (longest / BYTES_PER_SHARE).min(1 << 20);
        Self { shares: Arc::new(Semaphore::new(shares)), longest }
    }

    pub async fn read(&self, mut body: RequestBody) -> Result<(Bytes, BudgetShares), HttpRefusal> {
        let Ok(read) = tokio::time::timeout(BODY_TIMEOUT, self.collect(&mut body)).await else {
            let why = "The body did not arrive in time.";
            return Err(HttpRefusal::new(StatusCode::REQUEST_TIMEOUT, why));
        };
        if read.is_err() {
            // A client that is cut off while it sends sees a broken pipe, and not our reason.
            let discard = async move { while let Some(Ok(_)) = body.frame().await {} };
            tokio::spawn(tokio::time::timeout(LINGER, discard));
        }
        read
    }

    /// Takes the share for one message. A cancellation or a reply needs none: it ends a request.
    pub fn admit(&self, message: &[u8], shares: &mut BudgetShares) -> Result<(), HttpRefusal> {
        self.take(shares).or_else(|refusal| {
            let top = Outline::of(message).to_json();
            let is_request = top.get("id").is_some() && top.get("method").is_some();
            if message.is_empty() || (top.is_object() && !is_request) {
                Ok(())
            } else {
                Err(refusal)
            }
        })
    }

    async fn collect(&self, body: &mut RequestBody) -> Result<(Bytes, BudgetShares), HttpRefusal> {
        let (mut bytes, mut shares) = (Vec::new(), BudgetShares::default());
        loop {
            if bytes.len() as u64 + body.size_hint().lower() > self.longest as u64 {
                let why = message_too_long(self.longest);
                return Err(HttpRefusal::new(StatusCode::PAYLOAD_TOO_LARGE, why));
            }
            while shares.0.len() < bytes.len() / BYTES_PER_SHARE {
                self.take(&mut shares)?;
            }
            let Some(frame) = body.frame().await else { return Ok((bytes.into(), shares)) };
            let frame = frame.map_err(|error| {
                HttpRefusal::new(StatusCode::BAD_REQUEST, format!("Cannot read the body: {error}"))
            })?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    }

    fn take(&self, shares: &mut BudgetShares) -> Result<(), HttpRefusal> {
        let share = Arc::clone(&self.shares).try_acquire_owned().map_err(|_| {
            let why = "Too many requests are being served: try again shortly.";
            HttpRefusal::new(StatusCode::SERVICE_UNAVAILABLE, why)
        })?;
        shares.0.push(Arc::new(share));
        Ok(())
    }
}
