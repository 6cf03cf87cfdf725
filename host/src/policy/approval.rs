//! Asking someone before a call takes effect.

use std::fmt;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Map, Value};
use toolyard_files::{Change, ReadablePath};
use toolyard_wit::Effect;

use crate::support::loose_json::shortened;
use crate::support::{defused, one_line, program};

/// The most files that a question names.
const MOST_NAMED: usize = 1000;

/// Which calls need an approval. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Approval {
    /// None.
    #[default]
    Never,
    /// Calls of a destructive tool, and changes that delete a file.
    Destructive,
    /// Calls that change anything.
    Writes,
    /// Every call.
    Always,
}

impl Approval {
    pub(crate) fn covers(self, effect: Effect) -> bool {
        self >= match effect {
            Effect::Read => Self::Always,
            Effect::Write => Self::Writes,
            _ => Self::Destructive,
        }
    }
}

/// Decides on the calls that need an approval.
///
/// ```
/// use toolyard::{ApprovalRequest, Approver, Decision};
///
/// struct SmallChangesOnly;
///
/// impl Approver for SmallChangesOnly {
///     async fn approve(&self, request: &ApprovalRequest) -> Decision {
///         match request.change() {
///             Some(change) if change.files().len() <= 3 => Decision::Approved,
///             _ => request.decline("Change at most three files at a time."),
///         }
///     }
/// }
/// ```
pub trait Approver: Send + Sync + 'static {
    /// Answers one request. The future is dropped when the request expires or the call is cancelled.
    fn approve(&self, request: &ApprovalRequest) -> impl Future<Output = Decision> + Send;
}

/// [`Approver`] in a form that can stand behind a pointer.
pub(crate) trait DynApprover: Send + Sync {
    fn ask<'a>(&'a self, request: &'a ApprovalRequest) -> BoxFuture<'a, Decision>;
}

impl<A: Approver> DynApprover for A {
    fn ask<'a>(&'a self, request: &'a ApprovalRequest) -> BoxFuture<'a, Decision> {
        Box::pin(self.approve(request))
    }
}

/// An [`Approver`]'s answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Go ahead, this once.
    Approved,
    /// Do not. [`ApprovalRequest::decline`] gives a reason too.
    Declined,
    /// Nobody could be asked. The call is refused.
    Unavailable,
}

/// A call that waits for an approval. It displays as a question for a person.
#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    pub(crate) tool: String,
    pub(crate) scope: String,
    pub(crate) effect: Effect,
    pub(crate) arguments: Map<String, Value>,
    pub(crate) change: Option<Change>,
    /// Those that a call which has not run yet may connect to.
    pub(crate) hosts: Vec<String>,
    /// The line of the real command that has run, which the arguments of `wait_command` lack.
    pub(crate) command: Option<String>,
    /// Here, since a [`Decision`] holds no data. Clones share it.
    pub(crate) reason: Arc<OnceLock<String>>,
}

impl ApprovalRequest {
    /// A request from the scope `host` with no change, to test an [`Approver`] with.
    pub fn new(tool: impl Into<String>, effect: Effect, arguments: Map<String, Value>) -> Self {
        let (tool, scope) = (tool.into(), "host".to_owned());
        Self {
            tool,
            scope,
            effect,
            arguments,
            change: None,
            hosts: Vec::new(),
            command: None,
            reason: Arc::default(),
        }
    }

    /// The same, from the scope of this name.
    #[must_use]
    pub fn with_scope(mut self, name: impl Into<String>) -> Self {
        self.scope = name.into();
        self
    }

    /// The same, about this change: one from a dry run, or one that was deserialised.
    #[must_use]
    pub fn with_change(mut self, change: Change) -> Self {
        self.change = Some(change);
        self
    }

    /// Gives [`Decision::Declined`] to return, and has the call's answer tell the model why.
    /// The first reason stands.
    #[must_use = "the approver must return the decision"]
    pub fn decline(&self, reason: impl Into<String>) -> Decision {
        let _ = self.reason.set(reason.into());
        Decision::Declined
    }

    /// What [`Self::decline`] was given.
    pub fn reason(&self) -> Option<&str> {
        self.reason.get().map(String::as_str)
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The name of the scope that called it.
    pub fn scope(&self) -> &str {
        &self.scope
    }

    /// The tool's effect, or `Destructive` if the change deletes a file.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// The call's arguments.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.arguments
    }

    /// Exactly what an approval commits. None if the call has not run, as its effects cannot be staged.
    pub fn change(&self) -> Option<&Change> {
        self.change.as_ref()
    }
}

impl fmt::Display for ApprovalRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, effect, .. } = self;
        let given = self.arguments.get("command").and_then(Value::as_str);
        match self.change.as_ref().filter(|change| !change.files().is_empty()) {
            Some(change) => {
                let files = toolyard_files::list_files(change);
                writeln!(f, "Allow `{tool}` to make this change?\n{}", one_line(&files))?;
                if let Some(line) = self.command.as_deref().or(given) {
                    writeln!(f, "By running: {}", one_line(&shortened(line)))?;
                }
                if change.files().len() > toolyard_files::MOST_LISTED {
                    name_every_file(change, f)?;
                }
                write!(f, "\n{}", defused(&change.diff()))
            }
            None => {
                let arguments = defused(&format!("{:#}", Value::Object(self.arguments.clone())));
                write!(f, "Allow this call of `{tool}` (effect: {effect})?\n{arguments}")?;
                if let Some(line) = self.command.as_deref().filter(|_| given.is_none()) {
                    write!(f, "\nThe command: {}", one_line(&shortened(line)))?;
                }
                if !self.hosts.is_empty() {
                    write!(f, "\nIt can connect to: {}", one_line(&self.hosts.join(", ")))?;
                }
                Ok(())
            }
        }
    }
}

/// The diff may be cut, so it cannot be relied on to name them.
fn name_every_file(change: &Change, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(f, "\nThe {} files:", change.files().len())?;
    for file in change.files().iter().take(MOST_NAMED) {
        writeln!(f, "  {}", one_line(&format!("{} ({})", file.path.readable(), file.kind)))?;
    }
    match change.files().len().saturating_sub(MOST_NAMED) {
        0 => Ok(()),
        more => {
            let remedy = program::worded(": `toolyard approve --json` lists all", "");
            writeln!(f, "{more} more are not named here{remedy}.")
        }
    }
}
