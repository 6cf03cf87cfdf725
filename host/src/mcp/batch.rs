//! Several messages in one JSON array, which only protocol 2025-03-26 allows.

use serde_json::value::RawValue;

/// Their answers are held until the last is there.
const MOST_MESSAGES: usize = 100;

/// The messages of a batch, or why it is refused. None if `bytes` is no JSON array.
pub(super) fn split(bytes: &[u8]) -> Option<Result<Vec<&[u8]>, String>> {
    bytes.trim_ascii_start().starts_with(b"[").then_some(())?;
    let messages: Vec<&RawValue> = serde_json::from_slice(bytes).ok()?;
    Some(match messages.len() {
        1..=MOST_MESSAGES => Ok(messages.iter().map(|it| it.get().as_bytes()).collect()),
        _ => Err(format!("A batch holds 1 to {MOST_MESSAGES} messages")),
    })
}
