//! A tool's schemas. To build them as trees of JSON values is most of the cost of loading a plugin,
//! and a server needs the trees only of the tools that are called.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::answer::NOTES;
use super::{JsonObject, schema};

#[derive(Clone)]
pub(crate) struct Schemas {
    pub input: JsonObject,
    pub output: Option<JsonObject>,
}

/// The schemas as MCP lists them: as trees, or as text.
#[derive(Serialize, Deserialize)]
pub(crate) struct McpSchemas<S> {
    pub input: S,
    pub output: Option<S>,
}

pub(crate) type McpSchemasText = McpSchemas<Box<RawValue>>;

impl Schemas {
    /// The input schema with keys that Anthropic takes, where any client or gateway may send it.
    pub fn parameters(&self) -> Cow<'_, JsonObject> {
        schema::with_keys(&self.input, |name| {
            (1..=64).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        })
    }

    pub fn for_mcp(&self) -> McpSchemas<Cow<'_, JsonObject>> {
        let output = self.output.clone().map(|mut schema| {
            schema.entry("properties").or_insert(Value::Null)[NOTES] =
                json!({ "type": "array", "items": { "type": "string" } });
            Cow::Owned(schema)
        });
        McpSchemas { input: self.parameters(), output }
    }

    pub fn text_for_mcp(&self) -> McpSchemasText {
        let McpSchemas { input, output } = self.for_mcp();
        let text = |schema| to_raw_value(&schema).expect("JSON values can be written");
        McpSchemas { input: text(input), output: output.map(text) }
    }
}

#[derive(Clone)]
pub(crate) struct LazySchemas {
    trees: Arc<LazyLock<Schemas, Box<dyn FnOnce() -> Schemas + Send>>>,
    #[cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "only a server writes it"))]
    text: OnceLock<Arc<McpSchemasText>>,
}

impl LazySchemas {
    /// `text` is what [`Schemas::text_for_mcp`] would give, if that is at hand.
    pub fn new(
        build: impl FnOnce() -> Schemas + Send + 'static,
        text: Option<Arc<McpSchemasText>>,
    ) -> Self {
        let text = text.map(OnceLock::from).unwrap_or_default();
        Self { trees: Arc::new(LazyLock::new(Box::new(build))), text }
    }

    #[cfg(feature = "mcp")]
    pub fn text(&self) -> McpSchemas<&RawValue> {
        let text = self.text.get_or_init(|| Arc::new(self.text_for_mcp()));
        McpSchemas { input: &text.input, output: text.output.as_deref() }
    }
}

impl From<Schemas> for LazySchemas {
    fn from(schemas: Schemas) -> Self {
        Self::new(|| schemas, None)
    }
}

/// For a tool that promises no structured answer.
impl From<JsonObject> for LazySchemas {
    fn from(input: JsonObject) -> Self {
        Schemas { input, output: None }.into()
    }
}

impl Deref for LazySchemas {
    type Target = Schemas;

    fn deref(&self) -> &Schemas {
        &self.trees
    }
}
