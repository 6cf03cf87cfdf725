//! An agent's view of the host: rules over the live registry, checked at each list and call.

mod activity;
mod builder;
mod rules;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;

use self::activity::Activity;
pub(crate) use self::activity::Running;
pub use self::builder::ScopeBuilder;
use self::rules::Rules;
use crate::approval::DynApprover;
use crate::host::Shared;
use crate::settings::Profile;
use crate::{Approval, Call, Change, Effect, Error, Stability, Tool, ToolList};

/// The tools and folders that one agent may use. Cheap to clone.
///
/// A scope holds rules, not tools: one that is registered later appears in every scope that admits it.
#[derive(Clone)]
pub struct Scope(Arc<Node>);

struct Node {
    shared: Arc<Shared>,
    parent: Option<Scope>,
    name: String,
    rules: Rules,
    approver: Option<Arc<dyn DynApprover>>,
    activity: Activity,
    // These four already include what the scopes above say.
    dir: Option<PathBuf>,
    read_only: bool,
    preliminary: bool,
    approval: Approval,
}

impl Scope {
    pub(crate) fn root(shared: Arc<Shared>, approver: Option<Arc<dyn DynApprover>>) -> Self {
        let settings = &shared.settings;
        Self(Arc::new(Node {
            parent: None,
            name: "host".to_owned(),
            rules: Rules::read_only(settings.read_only),
            approver,
            activity: Activity::default(),
            dir: None,
            read_only: settings.read_only,
            preliminary: settings.preliminary,
            approval: settings.approve,
            shared,
        }))
    }

    /// Starts a narrower scope.
    pub fn child(&self) -> ScopeBuilder {
        ScopeBuilder::new(self.clone(), Profile::default())
    }

    /// Its name in the audit log.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The folder in which its relative paths start.
    pub fn workspace(&self) -> Option<&Path> {
        self.dir().or(self.shared().workspace.root())
    }

    /// Its tools, as of now.
    pub fn tools(&self) -> ToolList {
        let mut tools = self.shared().registry.all();
        tools.retain(|tool| self.admits(tool) && self.offers(tool.stability));
        ToolList { tools, skills: self.shared().skills.clone() }
    }

    /// Calls a tool with a JSON object of arguments. Await the result; dropping it cancels the call.
    pub fn call(&self, tool: impl Into<String>, arguments: Value) -> Call {
        Call::new(self.clone(), tool.into(), arguments)
    }

    /// Subscribes to changes in its tools.
    pub fn changes(&self) -> ToolChanges {
        let registry = self.shared().registry.subscribe();
        ToolChanges { scope: self.clone(), registry, last: self.tools() }
    }

    /// Waits until no call is running in it or in its children.
    pub async fn idle(&self) {
        self.0.activity.idle().await;
    }

    /// Cancels the calls that are running in it and in its children. Later calls are not affected.
    pub fn cancel_all(&self) {
        self.0.activity.cancel_all();
    }

    /// The changes made within its folders that can still be undone, newest first.
    pub async fn history(&self) -> Result<Vec<Change>, Error> {
        let (shared, view) = (self.shared().clone(), self.view());
        self.shared().workers.run(move || shared.workspace.history(&view)).await?
    }

    /// Takes back the change with this id, or the last one, and returns that as a new change.
    /// Fails, changing nothing, if one of its files has changed since.
    pub async fn undo(&self, id: Option<&str>) -> Result<Change, Error> {
        crate::call::undo(self, id).await
    }

    /// What a model should know before it uses the tools: the workspace and the skills.
    pub(crate) fn instructions(&self) -> String {
        let mut text = match self.workspace() {
            Some(folder) => format!(
                "The workspace is {}. Paths may be relative to it, or absolute. \
                 A call's file changes land whole or not at all.\n",
                folder.display()
            ),
            None => format!("There is no workspace. {}\n", crate::permit::NO_WORKSPACE),
        };
        if let Some(skills) = self.tools().skills_section() {
            text = format!("{text}\n{skills}");
        }
        text
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    /// The folder that a `dir` rule confines it to.
    pub(crate) fn dir(&self) -> Option<&Path> {
        self.0.dir.as_deref()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.0.read_only
    }

    pub(crate) fn approval(&self) -> Approval {
        self.0.approval
    }

    /// The approver of the highest scope that requires this approval, so that a child cannot wave
    /// through what its parent wants to see. Failing that, the nearest one.
    pub(crate) fn approver_for(&self, effect: Effect) -> Option<&Arc<dyn DynApprover>> {
        let with_approver = || self.lineage().filter(|node| node.approver.is_some());
        let highest = with_approver().filter(|node| node.approval.covers(effect)).last();
        highest.or_else(|| with_approver().next())?.approver.as_ref()
    }

    /// The tool of this name, whatever its stability.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.shared().registry.get(name).filter(|tool| self.admits(tool))
    }

    pub(crate) fn offers(&self, stability: Stability) -> bool {
        self.0.preliminary || stability != Stability::Preliminary
    }

    pub(crate) fn enter(&self) -> Running {
        Running::new(self.lineage().map(|node| &node.activity))
    }

    fn admits(&self, tool: &Tool) -> bool {
        let inherited = self.0.parent.is_some();
        !(tool.top_level && inherited) && self.lineage().all(|node| node.rules.admit(tool))
    }

    /// Itself, then each scope above.
    fn lineage(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(&*self.0), |node| node.parent.as_ref().map(|parent| &*parent.0))
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("name", &self.0.name).finish_non_exhaustive()
    }
}

/// A subscription to one scope's tools, from [`Scope::changes`].
#[derive(Debug)]
pub struct ToolChanges {
    scope: Scope,
    registry: watch::Receiver<()>,
    last: ToolList,
}

impl ToolChanges {
    /// Waits until a tool of the scope has been added, replaced or removed, and gives the new list.
    pub async fn next(&mut self) -> ToolList {
        loop {
            // The scope keeps the sender alive.
            let _ = self.registry.changed().await;
            let now = self.scope.tools();
            if !now.iter().map(Arc::as_ptr).eq(self.last.iter().map(Arc::as_ptr)) {
                self.last = now.clone();
                return now;
            }
        }
    }
}
