//! Bodies on their way through: requests are measured, responses redacted.

use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt as _, stream};
use http_body::Body;
use http_body_util::BodyExt as _;
use toolyard_files::readable_size;

use super::RequestFailure;
use crate::policy::{Redactor, limits};
use crate::tool::RunObserver;

/// Fails the call for a request body of more than `limit` bytes.
pub(super) fn too_large(limit: u64, observer: &RunObserver) -> RequestFailure {
    observer.exceed(limits::exceeded("An HTTP request went past", readable_size(limit), "request"));
    RequestFailure::TooLarge
}

/// A request body that breaks off before it passes `limit` bytes.
pub(super) fn measured<B>(body: B, limit: u64, observer: RunObserver) -> reqwest::Body
where
    B: Body<Data = Bytes, Error: ToString> + Send + 'static,
{
    if body.is_end_stream() {
        return Bytes::new().into();
    }
    let mut sent = 0;
    reqwest::Body::wrap_stream(body.into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| RequestFailure::Other(error.to_string()))?;
        sent += chunk.len() as u64;
        if sent > limit { Err(too_large(limit, &observer)) } else { Ok(chunk) }
    }))
}

/// A response's body, without secrets and without trailers.
pub(super) fn redacted(
    response: reqwest::Response,
    redactor: Redactor,
    patience: Option<Duration>,
) -> impl Stream<Item = Result<Bytes, RequestFailure>> + Send + use<> {
    let reader = BodyReader { response: Some(response), redactor, pending: Vec::new(), patience };
    stream::try_unfold(reader, |mut reader| async move {
        Ok(reader.next().await?.map(|chunk| (chunk, reader)))
    })
}

struct BodyReader {
    /// `None` once it has ended.
    response: Option<reqwest::Response>,
    redactor: Redactor,
    pending: Vec<u8>,
    patience: Option<Duration>,
}

impl BodyReader {
    async fn next(&mut self) -> Result<Option<Bytes>, RequestFailure> {
        while let Some(response) = &mut self.response {
            let ready = match within(self.patience, response.chunk()).await?? {
                Some(chunk) if self.redactor.is_empty() => chunk,
                Some(chunk) => {
                    self.pending.extend_from_slice(&chunk);
                    self.redactor.release(&mut self.pending).into()
                }
                None => {
                    self.response = None;
                    self.redactor.bytes(&mut self.pending);
                    std::mem::take(&mut self.pending).into()
                }
            };
            if !ready.is_empty() {
                return Ok(Some(ready));
            }
        }
        Ok(None)
    }
}

/// Waits for `work`, but no longer than `patience`.
pub(super) async fn within<T>(
    patience: Option<Duration>,
    work: impl Future<Output = T>,
) -> Result<T, RequestFailure> {
    match patience {
        Some(patience) => {
            tokio::time::timeout(patience, work).await.map_err(|_| RequestFailure::TimedOut)
        }
        None => Ok(work.await),
    }
}
