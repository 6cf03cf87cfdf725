//! Listing and calling tools over an open connection.
//!
//! Results are passed on as JSON. rmcp's types are all or nothing, and one malformed tool or content
//! block must not cost the rest.

use std::collections::HashSet;
use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientConfig,
    ClientRequest, ListToolsRequest, PaginatedRequestParams, RequestId, SubscriptionFilter,
};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::http::HttpError;
use super::tap::ConnectionEvents;
use crate::tool::{JsonObject, Progress, Reporter};

const MOST_PAGES: usize = 1_000;
const MOST_ROUNDS: usize = 20;
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// Dropping it closes it.
pub(super) struct Connection {
    pub service: RunningService<RoleClient, ClientConfig>,
    pub events: ConnectionEvents,
    pub is_remote: bool,
}

impl Connection {
    pub async fn list_tools(&self) -> Result<Vec<Value>, String> {
        let mut tools = Vec::new();
        let mut cursors = HashSet::new();
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let mut page = match self.page(cursor).await {
                Ok(page) => page,
                Err(ServiceError::McpError(_)) if !self.claims_tools() => return Ok(tools),
                Err(error) => return Err(format!("cannot list its tools: {}", explain(&error))),
            };
            let listed = page.get_mut("tools").and_then(Value::as_array_mut);
            tools.append(listed.ok_or("its answer to `tools/list` holds no list of tools")?);
            cursor = match page["nextCursor"].as_str() {
                Some(next) if !next.is_empty() && cursors.insert(next.to_owned()) => {
                    Some(next.to_owned())
                }
                _ => return Ok(tools),
            };
        }
        Err(format!("its list of tools has more than {MOST_PAGES} pages"))
    }

    /// The result of `tools/call`. Dropping the future cancels the call at the server.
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
                Ok(result) => return Ok(result),
                Err(error) => return Err(self.assess(&error).await),
            };
            if result["inputRequests"].as_object().is_some_and(|asked| !asked.is_empty()) {
                return Err("it asked the user a question, which toolyard does not pass on".into());
            }
            // With no question, it only wants to be called again with its state.
            call.request_state = result["requestState"].as_str().map(str::to_owned);
            sleep(Duration::from_millis(100)).await;
        }
        Err(format!("it put off its answer {MOST_ROUNDS} times"))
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
        // A restarted HTTP server refuses the old session in any number of ways, so ask it something else.
        let is_lost = if self.is_remote {
            !matches!(timeout(PROBE_TIMEOUT, self.page(None)).await, Ok(Ok(_)))
        } else {
            matches!(error, ServiceError::TransportClosed | ServiceError::TransportSend(_))
        };
        if !is_lost {
            return explain(error);
        }
        self.events.lost.cancel();
        let what = match self.is_remote {
            true => format!("the connection was lost ({})", explain(error)),
            false => "it stopped during the call".to_owned(),
        };
        format!("{what}. The call may or may not have taken effect. The next call reconnects")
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

fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("{} (code {})", error.message, error.code.0),
        ServiceError::TransportClosed => "it closed the connection".into(),
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer is larger than {} MiB", max_line_length >> 20)
        }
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
