//! Approvals as a question to the client's user.

use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequests,
};
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::RequestInfo;
use super::call::CallEvent;
use crate::policy::{ApprovalRequest, Approver, Decision};

/// The question's name in `inputRequests`, and its reply's in `inputResponses`.
const KEY: &str = "approval";
/// The form's one field.
const FIELD: &str = "approve";

/// The approver of every call over MCP: it hands the question to whoever serves the call.
pub(super) struct Relay {
    pub events: mpsc::UnboundedSender<CallEvent>,
    pub closing: CancellationToken,
}

impl Approver for Relay {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        let (reply, decision) = oneshot::channel();
        let _ =
            self.events.send(CallEvent::Question(Question { text: request.to_string(), reply }));
        // A reply that arrived just before the end still counts.
        tokio::select! {
            biased;
            decision = decision => decision.unwrap_or(Decision::Unavailable),
            () = self.closing.cancelled() => Decision::Unavailable,
        }
    }
}

/// How a client can be asked.
pub(super) enum Asking {
    /// The old generation: with a request of our own, while the client's stays open.
    Directly,
    /// The new one: we answer `input_required`, and the client calls again with its reply.
    ByRetry,
}

impl Asking {
    /// None for a client that cannot show a form.
    pub fn of(context: &RequestInfo) -> Option<Self> {
        context.client_capabilities()?.elicitation.filter(|modes| modes.supports_form())?;
        let old = context.protocol_version()?.has_initialize();
        Some(if old { Self::Directly } else { Self::ByRetry })
    }
}

/// What a call waits to hear. Dropping it refuses the call.
pub(super) struct Question {
    text: String,
    reply: oneshot::Sender<Decision>,
}

impl Question {
    pub fn settle(self, decision: Decision) {
        // If the question has expired, the call's answer says so.
        let _ = self.reply.send(decision);
    }

    /// Asks a client of the old generation, and withdraws the question once it is moot.
    pub async fn ask(mut self, context: &RequestInfo) {
        let options = PeerRequestOptions::no_options();
        let sent = context.peer.send_cancellable_request(self.form().into(), options).await;
        let Ok(mut request) = sent else { return };
        let why = tokio::select! {
            biased;
            reply = &mut request.rx => {
                if let Ok(Ok(ClientResult::ElicitResult(result))) = reply {
                    self.settle(decision(result));
                }
                return;
            }
            () = context.ct.cancelled() => "the call was cancelled",
            () = self.reply.closed() => "the call no longer waits for an approval",
        };
        let _ = request.cancel(Some(why.to_owned())).await;
    }

    /// The question for a client of the new generation.
    pub fn input_requests(&self) -> InputRequests {
        InputRequests::from([(KEY.to_owned(), InputRequest::Elicitation(self.form()))])
    }

    /// The reply that a retry carries, if it has one that can be read.
    pub fn reply_in(retry: &CallToolRequestParams) -> Option<Decision> {
        ElicitResult::deserialize(retry.input_responses.as_ref()?.get(KEY)?).ok().map(decision)
    }

    /// Codex accepts a form without fields by itself, so this has one. It is optional and ticked,
    /// which leaves the user with accept or decline.
    fn form(&self) -> ElicitRequest {
        let field = json!({ "type": "boolean", "title": "Go ahead", "default": true });
        let form = json!({ "type": "object", "properties": { FIELD: field } });
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: self.text.clone(),
            requested_schema: ElicitationSchema::deserialize(form).expect("it is a valid form"),
        })
    }
}

fn decision(result: ElicitResult) -> Decision {
    let field = result.content.as_ref().map(|content| &content[FIELD]);
    let is_ticked = field.is_none_or(|field| field.is_null() || field == true);
    match result.action {
        ElicitationAction::Accept if is_ticked => Decision::Approved,
        _ => Decision::Declined,
    }
}
