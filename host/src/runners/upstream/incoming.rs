//! Reads what a server sends, and turns an answer that cannot be read into an error for its call.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde_json::Value;

use crate::support::json_lines::Outline;

pub(super) const LONGEST_MESSAGE: usize = 16 << 20;
/// Marks an error as ours. It is outside the range that JSON-RPC reserves, and is never sent.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(i32::MIN);

pub(super) fn too_long() -> String {
    format!("it is larger than {} MiB", LONGEST_MESSAGE >> 20)
}

/// The message, or what is wrong with it.
pub(super) fn decode(bytes: &[u8]) -> Result<ServerJsonRpcMessage, String> {
    serde_json::from_value(mended(bytes)?).map_err(|_| "it is no JSON-RPC 2.0 message".to_owned())
}

/// Broken characters become U+FFFD.
pub(super) fn mended(bytes: &[u8]) -> Result<Value, String> {
    let text = String::from_utf8_lossy(bytes);
    let text = without_lone_surrogates(text.trim_start_matches('\u{feff}'));
    let mut message: Value =
        serde_json::from_str(&text).map_err(|error| format!("it is not JSON ({error})"))?;
    forgive(&mut message);
    Ok(message)
}

/// Mends the slips of hand-written servers that leave no doubt about what they mean.
fn forgive(message: &mut Value) {
    if let Some(Value::Object(server)) = message.pointer_mut("/result/serverInfo") {
        server.entry("version").or_insert("".into());
    }
    let Value::Object(fields) = message else { return };
    if let Some(unused) =
        ["error", "result"].iter().find(|it| fields.get(**it) == Some(&Value::Null))
        && fields.contains_key("error")
        && fields.contains_key("result")
    {
        fields.remove(*unused);
    }
}

/// Whether what could not be read was meant as an answer, and not as a notice or a log line.
pub(super) fn is_answer(outline: &Outline) -> bool {
    let has = |key| outline.has_key(key);
    !has("method") && (has("jsonrpc") || (has("id") && has("result")))
}

/// What stands in for the answer to request `id`.
pub(super) fn unreadable(id: RequestId, cause: String) -> ServerJsonRpcMessage {
    JsonRpcMessage::error(ErrorData::new(UNREADABLE, cause, None), Some(id))
}

/// JavaScript writes half of a character where a text was cut between the two halves.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at =
        |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(offset) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest))
    {
        at += offset;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_lone_halves_are_replaced() {
        let json = r#""\ud83d \ud83d\ude00 \\ud83d \ude00\ud83d\u0041 \é \"#;
        let mended = r#""\ufffd \ud83d\ude00 \\ud83d \ufffd\ufffd\u0041 \é \"#;
        assert_eq!(super::without_lone_surrogates(json), mended);
    }
}
