//! From a line to a JSON-RPC message, and back.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage,
    JsonRpcError, JsonRpcMessage, JsonRpcVersion2_0, RequestId,
};
use serde::{Deserialize, Serialize};

use super::lines::Line;
use crate::mcp::message_too_long;

/// Windows PowerShell puts one before whatever it pipes.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn encode(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(8 << 10);
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    Ok(line)
}

/// The message on a line, or the error to send back.
pub(super) fn decode(line: Line) -> Result<ClientJsonRpcMessage, RefusalMessage> {
    let bytes = match &line {
        Line::Whole(bytes) => bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes),
        Line::TooLong { outline, limit } => {
            return Err(outline.refuse(ErrorData::invalid_request(message_too_long(*limit), None)));
        }
    };
    if let Ok(call) = serde_json::from_slice::<ToolCall>(bytes) {
        return Ok(call.into());
    }
    serde_json::from_slice(bytes).map_err(|error| Outline::of(bytes).refuse(diagnose(bytes, error)))
}

fn diagnose(bytes: &[u8], error: serde_json::Error) -> ErrorData {
    match serde_json::from_slice::<serde_json::Value>(bytes) {
        Err(error) => ErrorData::parse_error(format!("The line is not JSON: {error}"), None),
        Ok(value) if value.is_array() => {
            ErrorData::invalid_request("MCP has no batches: send one message a line", None)
        }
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

/// The top level of a JSON object, with the values nested in it emptied.
///
/// It finds the id of a request that cannot be read, wherever that stands, so that the client
/// hears of the error instead of waiting for its time-out.
#[derive(Default)]
pub(super) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    const LONGEST: usize = 1024;

    pub fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(bytes);
        outline
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < Self::LONGEST {
                self.kept.push(byte);
            }
        }
    }

    fn refuse(&self, error: ErrorData) -> RefusalMessage {
        let top: serde_json::Value = serde_json::from_slice(&self.kept).unwrap_or_default();
        // Without a method it may be a response, whose id is one of ours.
        let id = top.get("method").and_then(|_| RequestId::deserialize(&top["id"]).ok());
        Box::new(JsonRpcError::new(id, error))
    }
}
