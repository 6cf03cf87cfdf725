//! What a call gives back.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use toolyard_files::Change;

use super::Outcome;

/// The key of the host's notes in MCP's `structuredContent`.
pub(super) const NOTES: &str = "toolyard_notes";

/// The result of a call, whether the tool succeeded or failed.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub(crate) content: Vec<Content>,
    pub(crate) structured: Option<Map<String, Value>>,
    pub(crate) is_error: bool,
    /// Why it is an error, if the host knows more than that the tool failed.
    pub(crate) cause: Option<Outcome>,
    pub(crate) change: Change,
    /// The host's own words, which are in `content` too.
    pub(crate) notes: Vec<String>,
    pub(crate) command: Option<Box<CommandState>>,
}

/// The real command that an answer is about.
#[derive(Clone, Debug)]
pub(crate) struct CommandState {
    pub line: String,
    pub is_running: bool,
}

/// One part of an answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An image file.
    #[non_exhaustive]
    Image {
        /// The file's bytes.
        data: Vec<u8>,
        /// Such as `image/png`.
        mime_type: String,
    },
    /// A sound file.
    #[non_exhaustive]
    Audio {
        /// The file's bytes.
        data: Vec<u8>,
        /// Such as `audio/wav`.
        mime_type: String,
    },
    /// An embedded resource or any other MCP content block, as the protocol has it.
    Other(Value),
}

impl Answer {
    /// The text parts, one after another: the tool's own, then the host's notes on the call.
    pub fn text(&self) -> String {
        let mut all = String::new();
        for part in &self.content {
            if let Content::Text(text) = part {
                if !all.is_empty() && !all.ends_with('\n') {
                    all.push('\n');
                }
                all.push_str(text);
            }
        }
        all
    }

    /// Every part.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// The result as JSON, if the tool returns something other than text.
    pub fn structured(&self) -> Option<&Map<String, Value>> {
        self.structured.as_ref()
    }

    /// Whether the call failed or was refused. If so, a sandboxed tool changed no file.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// How the call ended: why it is an error, if it is one.
    pub fn outcome(&self) -> Outcome {
        if self.is_error { self.cause.unwrap_or(Outcome::Failed) } else { Outcome::Ok }
    }

    /// The files that the call changed or, in a dry run, would have changed.
    pub fn change(&self) -> &Change {
        &self.change
    }

    /// The answer as the result of MCP's `tools/call`.
    pub fn to_mcp(&self) -> Value {
        let content: Vec<_> = self.content.iter().map(Content::to_mcp).collect();
        let mut result = json!({ "content": content, "isError": self.is_error });
        if let Some(structured) = self.structured_with_notes() {
            result["structuredContent"] = structured;
        }
        result
    }

    /// Clients show a model the structured result in place of the text, so the notes go in it.
    pub(crate) fn structured_with_notes(&self) -> Option<Value> {
        let mut object = self.structured.clone()?;
        if !self.notes.is_empty() {
            // An upstream toolyard may have left notes of its own.
            let earlier = object.get(NOTES).and_then(Value::as_array).into_iter().flatten();
            let ours = self.notes.iter().map(String::as_str);
            let all = earlier.filter_map(Value::as_str).chain(ours).collect();
            object.insert(NOTES.into(), all);
        }
        Some(object.into())
    }

    pub(crate) fn from_text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text(text.into())], ..Self::default() }
    }

    pub(crate) fn from_object(object: Map<String, Value>) -> Self {
        let text = serde_json::to_string(&object).expect("JSON values serialise");
        Self { structured: Some(object), ..Self::from_text(text) }
    }

    /// Any value but a record stands under `result`, as MCP wants an object.
    pub(crate) fn from_result(value: Value) -> Self {
        Self::from_object(Map::from_iter([("result".to_owned(), value)]))
    }

    /// For a tool that returns nothing. Some model APIs reject an empty answer.
    pub(crate) fn done() -> Self {
        Self::from_text("Done.")
    }

    pub(crate) fn failure(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::from_text(text) }
    }

    pub(crate) fn ended(cause: Outcome, text: impl Into<String>) -> Self {
        Self { cause: Some(cause), ..Self::failure(text) }
    }

    /// Adds the host's own words, apart from the tool's.
    pub(crate) fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        self.notes.push(text.clone());
        self.content.push(Content::Text(text));
    }
}

impl Content {
    pub(crate) fn to_mcp(&self) -> Value {
        let media = |kind: &str, data: &[u8], mime_type: &str| json!({ "type": kind, "data": BASE64_STANDARD.encode(data), "mimeType": mime_type });
        match self {
            Self::Text(text) => json!({ "type": "text", "text": text }),
            Self::Image { data, mime_type } => media("image", data, mime_type),
            Self::Audio { data, mime_type } => media("audio", data, mime_type),
            Self::Other(block) => block.clone(),
        }
    }
}
