//! A tool as the host sees it, whatever runs it: its description, its answer, and the [`Runner`]
//! behind it.

mod answer;
mod denied_reads;
mod list;
mod name;
mod observer;
mod outcome;
mod report;
mod runner;
pub(crate) mod schema;
mod schemas;

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};
use toolyard_wit::{Effect, Stability};

pub(crate) use self::answer::CommandState;
pub use self::answer::{Answer, Content};
pub use self::list::ToolList;
pub(crate) use self::list::{signature, summary};
pub(crate) use self::name::{is_valid_name, tool_name};
pub(crate) use self::observer::{Observations, RunObserver};
pub use self::outcome::Outcome;
pub use self::report::Progress;
pub(crate) use self::report::{LogSink, ProgressSink, Reporter};
pub(crate) use self::runner::{Arguments, Containment, Reach, Run, RunOutput, Runner};
pub(crate) use self::schemas::{LazySchemas, McpSchemasText, Schemas};

pub(crate) type JsonObject = Map<String, Value>;

/// A tool's description. [`Scope::call`](crate::Scope::call) runs it.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) group: String,
    /// The group's heading, if it has one besides its name.
    pub(crate) group_title: Option<String>,
    pub(crate) schemas: LazySchemas,
    pub(crate) effect: Effect,
    pub(crate) stability: Stability,
    pub(crate) top_level: bool,
    /// It writes whole files from what its caller remembers, which may be out of date.
    pub(crate) writes_blind: bool,
    pub(crate) origin: Origin,
    pub(crate) runner: Arc<dyn Runner>,
}

impl Tool {
    /// A stable `write` tool in its origin's group.
    pub(crate) fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schemas: impl Into<LazySchemas>,
        origin: Origin,
        runner: Arc<dyn Runner>,
    ) -> Self {
        let group = match &origin {
            Origin::Bundled(name) | Origin::Plugin(name) => name.clone(),
            Origin::Native(_) => "native".to_owned(),
            Origin::Upstream(server) => format!("mcp:{server}"),
        };
        Self {
            name: name.into(),
            description: description.into(),
            group,
            group_title: None,
            schemas: schemas.into(),
            effect: Effect::default(),
            stability: Stability::default(),
            top_level: false,
            writes_blind: false,
            origin,
            runner,
        }
    }

    pub(crate) fn containment(&self) -> Containment {
        match self.runner.reach() {
            Reach::Unsandboxed => Containment::Unsandboxed,
            Reach::Plugin(entitlement) if entitlement.is_connected() => Containment::Connected,
            Reach::ScopeAndNetwork(_) => Containment::Connected,
            Reach::Plugin(_) | Reach::Scope | Reach::NativeFiles => Containment::Staged,
        }
    }

    /// The name to call it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does, for a model to read.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The group that it is shown in, and that a rule can name as `group:NAME`.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Map<String, Value> {
        &self.schemas.input
    }

    /// The JSON Schema of [`Answer::structured`], if it promises one.
    pub fn output_schema(&self) -> Option<&Map<String, Value>> {
        self.schemas.output.as_ref()
    }

    /// The most that it does.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// How far it can be relied on.
    pub fn stability(&self) -> Stability {
        self.stability
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Where a tool comes from. The tools of one origin are added and removed together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Bundled(String),
    Plugin(String),
    Native(String),
    Upstream(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(name) => write!(f, "the bundled plugin `{name}`"),
            Self::Plugin(name) => write!(f, "the plugin `{name}`"),
            Self::Native(name) => write!(f, "the native tool `{name}`"),
            Self::Upstream(name) => write!(f, "the MCP server `{name}`"),
        }
    }
}
