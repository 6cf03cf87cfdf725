//! `tools/call`: runs a call and passes on what it has to say.

use std::time::Duration;

use futures::FutureExt;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::approval::{Asking, Question, Relay};
use super::notice::{Audience, Notice};
use super::parked::{CallFingerprint, Waiting};
use super::{Endpoint, RequestInfo};
use crate::policy::{Approval, Decision};
use crate::support::Error;
use crate::tool::{Answer, Content};

/// How long a call waits for its upstream server to start. Clients give up after a minute.
const START_PATIENCE: Duration = Duration::from_secs(20);

/// What a running call tells whoever serves it, in order.
pub(super) enum CallEvent {
    Notice(Notice),
    Question(Question),
    Done(Result<Answer, Error>),
}

/// A call that can outlive a request. Dropping it cancels the call.
pub(super) struct ServedCall {
    events: mpsc::UnboundedReceiver<CallEvent>,
    /// None if it ended as it started, as small calls do.
    task: Option<AbortOnDropHandle<()>>,
}

impl ServedCall {
    fn start(
        endpoint: &Endpoint,
        request: CallToolRequestParams,
        context: &RequestInfo,
        audience: &Audience,
    ) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let relay = Relay { events: sender.clone(), closing: endpoint.closing.clone() };
        let call = endpoint.scope.call(request.name, arguments).approver(relay);
        let call = call.served(context.client_info().map(|it| it.name), endpoint.closing.clone());
        let call = audience.subscribe(call, &sender).into_future();
        let mut call = call.map(move |answer| _ = sender.send(CallEvent::Done(answer)));
        let is_pending = (&mut call).now_or_never().is_none();
        Self { events, task: is_pending.then(|| AbortOnDropHandle::new(tokio::spawn(call))) }
    }

    pub fn is_finished(&self) -> bool {
        self.task.as_ref().is_none_or(AbortOnDropHandle::is_finished)
    }

    async fn next(&mut self) -> Result<CallEvent, ErrorData> {
        let lost = || ErrorData::internal_error("the call ended without an answer", None);
        self.events.recv().await.ok_or_else(lost)
    }
}

/// Serves one request: a new call, or the reply to the question of a parked one.
pub(super) async fn serve(
    endpoint: &Endpoint,
    request: CallToolRequestParams,
    context: &RequestInfo,
    mut audience: Audience,
) -> Result<CallToolResponse, ErrorData> {
    let Endpoint { scope, parked, .. } = endpoint;
    // A client may know a tool from an earlier run, before its upstream server is back.
    if scope.find(&request.name).is_none() {
        let started = tokio::time::timeout(START_PATIENCE, scope.settled_for(&request.name));
        if unless_cancelled(context, started).await?.is_err() {
            let why =
                "The MCP server for this tool is still starting, so it was not called. Try again.";
            return Ok(response(Answer::failure(why)));
        }
    }

    // Only a call that can be parked pays for hashing its arguments.
    let subject =
        (scope.terms().approval != Approval::Never).then(|| CallFingerprint::of(&request));
    let resumed = match (&request.request_state, &subject) {
        (Some(state), Some(subject)) => parked.take(state, subject)?.zip(Some(subject)),
        _ => None,
    };
    let mut running = match resumed {
        None => ServedCall::start(endpoint, request, context, &audience),
        Some((waiting, subject)) => match Question::reply_in(&request) {
            None => return Ok(parked.park(waiting, subject).into()),
            Some(decision) => {
                waiting.question.settle(decision);
                waiting.running
            }
        },
    };

    loop {
        match unless_cancelled(context, running.next()).await?? {
            CallEvent::Notice(notice) => {
                unless_cancelled(context, audience.tell(notice, &context.peer)).await?;
            }
            CallEvent::Question(question) => match (Asking::of(context), &subject) {
                (Some(Asking::Directly), _) => question.ask(context).await,
                (Some(Asking::ByRetry), Some(subject)) => {
                    return Ok(parked.park(Waiting { running, question }, subject).into());
                }
                _ => question.settle(Decision::Unavailable),
            },
            CallEvent::Done(answer) => return answer.map(response).map_err(protocol_error),
        }
    }
}

async fn unless_cancelled<T>(
    context: &RequestInfo,
    work: impl Future<Output = T>,
) -> Result<T, ErrorData> {
    let done = context.ct.run_until_cancelled(work).await;
    done.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))
}

fn response(answer: Answer) -> CallToolResponse {
    let structured = answer.structured_with_notes();
    let mut result = CallToolResult::success(answer.content.into_iter().map(block).collect());
    result.is_error = Some(answer.is_error);
    result.structured_content = structured;
    result.into()
}

fn block(content: Content) -> ContentBlock {
    match content {
        Content::Text(text) => ContentBlock::text(text),
        other => serde_json::from_value(other.to_mcp()).unwrap_or_else(|error| {
            ContentBlock::text(format!("A part of the answer is not valid MCP content: {error}"))
        }),
    }
}

fn protocol_error(error: Error) -> ErrorData {
    match error {
        Error::UnknownTool(_) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
