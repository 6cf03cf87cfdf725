//! From a line to a JSON-RPC message, and back.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    JsonRpcError, JsonRpcMessage, JsonRpcResponse, JsonRpcVersion2_0, ListToolsResult, RequestId,
};
use serde::{Deserialize, Serialize};

use crate::mcp::message_too_long;
use crate::support::json_lines::{Line, Outline};
use crate::tool::{JsonObject, ToolList};

/// Windows PowerShell puts one before whatever it pipes.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(8 << 10);
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    Ok(line)
}

/// The answer to `tools/list`: the handler's `empty` one, with `tools` in it.
pub(super) fn encode_list(
    id: &RequestId,
    empty: &ListToolsResult,
    tools: &ToolList,
) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Filled<T> {
        #[serde(flatten)]
        rest: JsonObject,
        tools: T,
    }
    let mut rest: JsonObject = serde_json::from_value(serde_json::to_value(empty)?)?;
    rest.shift_remove("tools");
    let result = Filled { rest, tools: tools.mcp_text() };
    encode(&JsonRpcResponse { jsonrpc: JsonRpcVersion2_0, id: id.clone(), result })
}

/// The message on a line, or the error to send back.
pub(super) fn decode(line: Line) -> Result<ClientJsonRpcMessage, RefusalMessage> {
    let bytes = match &line {
        Line::Whole(bytes) => bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes),
        Line::TooLong { outline, limit } => {
            return Err(refuse(
                outline,
                ErrorData::invalid_request(message_too_long(*limit), None),
            ));
        }
    };
    if let Ok(call) = serde_json::from_slice::<ToolCall>(bytes) {
        return Ok(call.into());
    }
    serde_json::from_slice(bytes)
        .map_err(|error| refuse(&Outline::of(bytes), diagnose(bytes, error)))
}

fn diagnose(bytes: &[u8], error: serde_json::Error) -> ErrorData {
    match serde_json::from_slice::<serde_json::Value>(bytes) {
        Err(error) => ErrorData::parse_error(format!("The line is not JSON: {error}"), None),
        Ok(value) if value.is_array() => ErrorData::invalid_request(
            "Only protocol 2025-03-26 has batches: send one message a line",
            None,
        ),
        Ok(_) => ErrorData::invalid_request(format!("Not a JSON-RPC 2.0 message: {error}"), None),
    }
}

/// The common message, read in one pass. rmcp would buffer it and try each method in turn.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

impl From<ToolCall> for ClientJsonRpcMessage {
    fn from(call: ToolCall) -> Self {
        let mut request = CallToolRequest::new(call.params);
        if let Some(meta) = request.params.meta.take() {
            request.extensions.insert(meta);
        }
        JsonRpcMessage::request(request.into(), call.id)
    }
}

/// The error for a line that is no message.
pub(super) type RefusalMessage = Box<JsonRpcError>;

fn refuse(outline: &Outline, error: ErrorData) -> RefusalMessage {
    let top = outline.to_json();
    // Without a method it may be a response, whose id is one of ours.
    let id = top.get("method").and_then(|_| RequestId::deserialize(&top["id"]).ok());
    Box::new(JsonRpcError::new(id, error))
}

/// The answers to one batch so far. Each of its messages holds a clone.
#[derive(Clone, Default)]
pub(super) struct BatchAnswers(Arc<Mutex<Vec<u8>>>);

impl BatchAnswers {
    /// Ends one message's part, with its answer's line if it has one. The last gets the line for all.
    pub fn leave(self, answer: Option<Vec<u8>>) -> Option<Vec<u8>> {
        if let Some(answer) = answer {
            let mut all = self.0.lock();
            let lead = if all.is_empty() { b'[' } else { b',' };
            all.push(lead);
            all.extend(answer.trim_ascii_end());
        }
        let mut all = Arc::into_inner(self.0)?.into_inner();
        (!all.is_empty()).then(|| {
            all.extend(b"]\n");
            all
        })
    }
}
