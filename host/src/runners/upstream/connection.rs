//! Listing and calling tools over an open connection.
//!
//! Results are passed on as JSON. rmcp's types are all or nothing, and one malformed tool or content
//! block must not cost the rest.

use std::collections::HashSet;
use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientConfig,
    ClientRequest, ListToolsRequest, PaginatedRequestParams, RequestId, SubscriptionFilter,
};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::http::{HttpError, ServerAccess, TurnedAway};
use super::incoming::{LONGEST_MESSAGE, UNREADABLE};
use super::tap::ConnectionEvents;
use crate::tool::{JsonObject, Progress, Reporter};

const MOST_PAGES: usize = 1_000;
const MOST_ROUNDS: usize = 20;
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const UNCERTAIN: &str = "The call may or may not have taken effect";

/// Dropping it closes it.
pub(super) struct Connection {
    pub service: RunningService<RoleClient, ClientConfig>,
    pub events: ConnectionEvents,
    /// None for a process.
    pub access: Option<Arc<ServerAccess>>,
}

impl Connection {
    pub async fn list_tools(&self) -> Result<Vec<Value>, String> {
        let mut tools = Vec::<Value>::new();
        let mut cursors = HashSet::new();
        let (mut cursor, mut bytes) = (None, 0);
        for _ in 0..MOST_PAGES {
            // An empty cursor is one like any other, but some servers mean "no more" by it.
            let may_be_past_the_end = cursor.as_deref() == Some("");
            let mut page = match self.page(cursor).await {
                Ok(page) => page,
                Err(ServiceError::McpError(_)) if may_be_past_the_end || !self.claims_tools() => {
                    return Ok(tools);
                }
                Err(error) => return Err(format!("cannot list its tools: {}", explain(&error))),
            };
            bytes += page.to_string().len();
            if bytes > LONGEST_MESSAGE {
                return Err(format!(
                    "its list of tools is larger than {} MiB",
                    LONGEST_MESSAGE >> 20
                ));
            }
            let listed = page.get_mut("tools").and_then(Value::as_array_mut);
            let listed = listed.ok_or("its answer to `tools/list` holds no list of tools")?;
            if listed.first().is_some_and(|first| tools.contains(first)) {
                let known: HashSet<_> = tools.iter().map(|tool| tool["name"].as_str()).collect();
                listed.retain(|tool| !known.contains(&tool["name"].as_str()));
            }
            tools.append(listed);
            cursor = match page["nextCursor"].as_str() {
                Some(next) if cursors.insert(next.to_owned()) => Some(next.to_owned()),
                _ => return Ok(tools),
            };
        }
        Err(format!("its list of tools has more than {MOST_PAGES} pages"))
    }

    /// The result of `tools/call`. Dropping the future cancels the call at the server.
    ///
    /// An error completes "The server …".
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        reporter: &Reporter,
    ) -> Result<Value, String> {
        let mut call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        for _ in 0..MOST_ROUNDS {
            let request = ClientRequest::CallToolRequest(CallToolRequest::new(call.clone()));
            let result = match self.request(request, Some(reporter)).await {
                Ok(result) if result["resultType"] == "input_required" => result,
                Ok(result) if result.is_object() => return Ok(result),
                Ok(_) => return Err(unreadable_answer("its result is no object")),
                Err(error) => return Err(self.assess(&error).await),
            };
            if result["inputRequests"].as_object().is_some_and(|asked| !asked.is_empty()) {
                return Err(
                    "failed: it asked the user a question, which toolyard does not pass on".into(),
                );
            }
            // With no question, it only wants to be called again with its state.
            call.request_state = result["requestState"].as_str().map(str::to_owned);
            sleep(Duration::from_millis(100)).await;
        }
        Err(format!("failed: it put off its answer {MOST_ROUNDS} times"))
    }

    /// Keeps a server of the new generation announcing changes to its tools. Old ones do so unasked.
    pub async fn subscribe(&self) -> Infallible {
        let announces = self.service.peer_info().is_some_and(|server| {
            let tools = server.capabilities.tools.as_ref();
            !server.protocol_version.has_initialize()
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        while announces && let Ok(mut subscription) = self.service.listen(filter.clone()).await {
            // Once now, for a change before the subscription. The tap reports the later ones.
            self.events.tools_changed.notify_one();
            while let Ok(Some(_)) = subscription.next().await {}
            sleep(Duration::from_secs(1)).await;
        }
        if announces {
            // A refused subscription may mean that the server is gone, which a listing finds out.
            self.events.tools_changed.notify_one();
        }
        std::future::pending().await
    }

    /// What the server wants a model to know about its tools.
    pub fn instructions(&self) -> Option<Arc<str>> {
        let server = self.service.peer_info()?;
        server.instructions.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(Arc::from)
    }

    fn claims_tools(&self) -> bool {
        self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_some())
    }

    async fn page(&self, cursor: Option<String>) -> Result<Value, ServiceError> {
        let page = PaginatedRequestParams::default().with_cursor(cursor);
        self.request(ClientRequest::ListToolsRequest(ListToolsRequest::with_param(page)), None)
            .await
    }

    async fn request(
        &self,
        request: ClientRequest,
        reporter: Option<&Reporter>,
    ) -> Result<Value, ServiceError> {
        let mut reports = self.events.progress.subscribe();
        let options = PeerRequestOptions::no_options();
        let handle = self.service.send_cancellable_request(request, options).await?;
        let token = handle.progress_token.clone();
        let mut pending = CancelOnDrop { peer: &self.service, id: Some(handle.id.clone()) };

        let mut response = std::pin::pin!(handle.await_response());
        let result = loop {
            tokio::select! {
                biased;
                report = reports.recv(), if reporter.is_some_and(Reporter::wants_progress) => {
                    if let (Ok(report), Some(reporter)) = (report, reporter)
                        && report.progress_token == token
                    {
                        let (done, total, message) = (report.progress, report.total, report.message);
                        reporter.progress(Progress { done, total, message });
                    }
                }
                result = &mut response => break result,
            }
        };
        pending.id = None;
        serde_json::to_value(result?).map_err(|_| ServiceError::UnexpectedResponse)
    }

    /// Explains a failed call. If the connection is to blame, the next call gets a new one.
    async fn assess(&self, error: &ServiceError) -> String {
        match error {
            ServiceError::McpError(error) if error.code == UNREADABLE => {
                return unreadable_answer(&error.message);
            }
            ServiceError::TransportSend(error) if TurnedAway::behind(error).is_some() => {
                return format!("did not take the call, as {}", root_cause(error));
            }
            _ => {}
        }
        // A restarted HTTP server refuses the old session in any number of ways, so ask it something else.
        let is_lost = if let Some(access) = &self.access {
            !matches!(timeout(PROBE_TIMEOUT, self.page(None)).await, Ok(Ok(_)))
                && !access.is_limited()
        } else {
            matches!(error, ServiceError::TransportClosed | ServiceError::TransportSend(_))
        };
        if !is_lost {
            return match error {
                ServiceError::McpError(_) => format!("failed: {}", explain(error)),
                _ => format!("gave no answer: {}. {UNCERTAIN}", explain(error)),
            };
        }
        self.events.lost.cancel();
        let what = match self.access.is_some() {
            true => format!("the connection was lost ({})", explain(error)),
            false => "it stopped during the call".to_owned(),
        };
        format!("failed: {what}. {UNCERTAIN}. The next call reconnects")
    }
}

/// Tells the server about a request that nobody waits for any more.
struct CancelOnDrop<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            let peer = self.peer.clone();
            let notice = CancelledNotificationParam::new(Some(id), None);
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}

fn unreadable_answer(cause: &str) -> String {
    format!(
        "answered, but the answer cannot be read: {cause}. \
         The call has most likely taken effect, so check before you repeat it"
    )
}

fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) if error.code == UNREADABLE => {
            format!("its answer cannot be read: {}", error.message)
        }
        ServiceError::McpError(error) => format!("{} (code {})", error.message, error.code.0),
        ServiceError::TransportClosed => "it closed the connection".into(),
        other => root_cause(other),
    }
}

/// The innermost error, in one bounded line. The outer ones name Rust types and quote the URL.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(HttpError::Client(inner)), _) => root_cause(inner),
        (_, Some(inner)) => root_cause(inner),
        (_, None) => error.to_string().replace(char::is_control, " ").chars().take(300).collect(),
    }
}
