//! A tool as the host sees it, whatever runs it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::trail::Trail;
use crate::workspace::Staged;
use crate::{Answer, Effect, Limits, Scope};

pub(crate) type Object = Map<String, Value>;

/// How far a caller can rely on a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stability {
    /// Keeps working in later versions.
    #[default]
    Stable,
    /// May change or go. Offered only on request, and marked in every answer.
    Preliminary,
    /// Works, but has a successor.
    Deprecated,
}

/// A tool's description. [`Scope::call`] runs it.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) group: String,
    /// The group's heading, if it has one besides its name.
    pub(crate) group_title: Option<String>,
    pub(crate) input_schema: Object,
    pub(crate) output_schema: Option<Object>,
    pub(crate) effect: Effect,
    pub(crate) stability: Stability,
    pub(crate) top_level: bool,
    pub(crate) origin: Origin,
    pub(crate) runner: Arc<dyn Runner>,
}

impl Tool {
    /// A stable `write` tool in its origin's group.
    pub(crate) fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Object,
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
            input_schema,
            output_schema: None,
            effect: Effect::default(),
            stability: Stability::default(),
            top_level: false,
            origin,
            runner,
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
        &self.input_schema
    }

    /// The JSON Schema of [`Answer::structured`], if it promises one.
    pub fn output_schema(&self) -> Option<&Map<String, Value>> {
        self.output_schema.as_ref()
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

impl fmt::Display for Stability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stable => "stable",
            Self::Preliminary => "preliminary",
            Self::Deprecated => "deprecated",
        })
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

/// How much of what a tool does the host controls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Containment {
    /// All of it: nothing happens until the host commits.
    Staged,
    /// Its files are staged, but it also reaches the network or the camera.
    Connected,
    /// None of it.
    Unsandboxed,
}

/// What runs a tool: a component, a Rust function or another server.
pub(crate) trait Runner: Send + Sync {
    fn containment(&self) -> Containment {
        Containment::Unsandboxed
    }

    /// The limits of its calls, in place of the host's.
    fn limits(&self) -> Option<&Limits> {
        None
    }

    /// When the call path gives up on it. None if it keeps the time itself, or has no limit.
    fn deadline(&self, limits: &Limits) -> Option<Duration> {
        Some(limits.timeout)
    }

    /// The digest of the component that runs.
    fn digest(&self) -> Option<&str> {
        None
    }

    /// Reads the arguments as they were meant, or says what is wrong with them.
    fn check(&self, tool: &Tool, arguments: Object) -> Result<Object, String> {
        crate::schema::conform(&tool.input_schema, arguments)
    }

    /// Runs it once. Dropping the future cancels the run.
    fn run(self: Arc<Self>, run: Run) -> BoxFuture<'static, Outcome>;
}

/// One run of a tool. A call has more than one if it meets a conflict.
pub(crate) struct Run {
    pub tool: Arc<Tool>,
    /// As [`Runner::check`] returned them.
    pub arguments: Arc<Object>,
    pub scope: Scope,
    pub limits: Limits,
    pub trail: Trail,
    pub progress: Option<ProgressSink>,
    pub log: Option<LogSink>,
    pub dry_run: bool,
    /// Whether a person typed the arguments, so that a folder among them grants itself.
    pub typed_by_person: bool,
}

pub(crate) struct Outcome {
    pub answer: Answer,
    /// The run's file changes, which the call path commits or drops.
    pub staged: Option<Staged>,
}

impl Outcome {
    pub fn failure(text: impl Into<String>) -> Self {
        Answer::failure(text).into()
    }
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        Self { answer, staged: None }
    }
}

pub(crate) type LogSink = Arc<dyn Fn(tracing::Level, &str) + Send + Sync>;
pub(crate) type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

/// How far a running call has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far, in a unit of the tool's choice.
    pub done: f64,
    /// All of the work, if the tool knows it.
    pub total: Option<f64>,
    /// What it is doing.
    pub message: Option<String>,
}

const LONGEST_NAME: usize = 64;

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Whether every model API accepts `name` for a tool.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_name_char)
}

/// `<prefix>_<name>`, made valid. A name that is too long ends in a hash of the whole.
pub(crate) fn tool_name(prefix: &str, name: &str) -> String {
    const HASH_DIGITS: usize = 8;
    let whole = if prefix.is_empty() { name.to_owned() } else { format!("{prefix}_{name}") };
    let valid = whole.replace(|c| !is_name_char(c), "_");
    if is_valid_name(&valid) {
        return valid;
    }
    let kept = &valid[..valid.len().min(LONGEST_NAME - HASH_DIGITS - 1)];
    format!("{kept}_{}", &crate::digest::hex(whole.as_bytes())[..HASH_DIGITS])
}
