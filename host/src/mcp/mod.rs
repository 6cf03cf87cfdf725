//! The MCP server: a scope's tools over stdio or HTTP, in both generations of the protocol.
//!
//! The old generation opens a session with `initialize`, in which the server may send requests of
//! its own. The new one (2026-07-28) has no sessions: each request says who is asking.

mod approval;
mod batch;
mod call;
mod handler;
pub(crate) mod http;
mod notice;
mod parked;
pub(crate) mod stdio;

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use toolyard_files::readable_size;

use self::parked::Parked;
use crate::host::Scope;
use crate::policy::limits::exceeded;
use crate::support::Error;

/// Old-generation sessions open at once on one endpoint.
const MOST_SESSIONS: usize = 1024;

type RequestInfo = rmcp::service::RequestContext<rmcp::RoleServer>;

/// A scope as it is served: what all of its clients share.
struct Endpoint {
    scope: Scope,
    parked: Parked,
    sessions: Arc<Semaphore>,
    /// Fires when no more messages will arrive. Calls run on, but nothing waits for a client.
    closing: CancellationToken,
}

impl Endpoint {
    fn new(scope: Scope, closing: CancellationToken) -> Result<Arc<Self>, Error> {
        let sessions = Arc::new(Semaphore::new(MOST_SESSIONS));
        Ok(Arc::new(Self { scope, parked: Parked::new()?, sessions, closing }))
    }

    /// The longest message that is read, in bytes.
    fn message_limit(&self) -> usize {
        self.scope.settings().limits.request.try_into().unwrap_or(usize::MAX)
    }
}

fn message_too_long(limit: usize) -> String {
    exceeded("The message is longer than", readable_size(limit as u64), "request")
}

fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::io("get random bytes")(std::io::Error::other(error.to_string())))?;
    Ok(bytes)
}
