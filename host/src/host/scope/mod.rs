//! An agent's view of the host: rules over the live registry, checked at each list and call.

mod builder;
mod instructions;
mod nested;
mod review;
mod rules;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;
use toolyard_files::{Change, SeenFiles};
use toolyard_wit::Effect;

pub use self::builder::ScopeBuilder;
use self::nested::NestedScope;
use self::rules::ToolRules;
use crate::call::{ActiveCall, Activity, Call, CallServices, Caller, NestedCalls};
use crate::host::settings::{Profile, Settings};
use crate::host::state::HostState;
use crate::policy::{Approval, DynApprover, ScopeTerms};
use crate::support::{Error, Home};
use crate::tool::{Tool, ToolList};

/// The tools and folders that one agent may use. Cheap to clone.
///
/// A scope holds rules, not tools: one that is registered later appears in every scope that admits it.
#[derive(Clone)]
pub struct Scope(Arc<ScopeNode>, Option<Arc<NestedCalls>>);

struct ScopeNode {
    state: Arc<HostState>,
    parent: Option<Scope>,
    rules: ToolRules,
    approver: Option<Arc<dyn DynApprover>>,
    activity: Activity,
    seen_files: SeenFiles,
    terms: ScopeTerms,
}

impl Scope {
    pub(super) fn root(state: Arc<HostState>, approver: Option<Arc<dyn DynApprover>>) -> Self {
        let settings = &state.settings;
        let node = ScopeNode {
            parent: None,
            rules: ToolRules::read_only(settings.read_only),
            approver,
            activity: Activity::default(),
            seen_files: SeenFiles::default(),
            terms: ScopeTerms {
                name: "host".to_owned(),
                author: "host".to_owned(),
                dir: None,
                read_only: settings.read_only,
                preliminary: settings.preliminary,
                approval: settings.approve,
            },
            state,
        };
        Self(Arc::new(node), None)
    }

    /// Starts a narrower scope.
    pub fn child(&self) -> ScopeBuilder {
        ScopeBuilder::new(self.clone(), Profile::default())
    }

    /// Its name in the audit log.
    pub fn name(&self) -> &str {
        &self.0.terms.name
    }

    /// The folder in which its relative paths start.
    pub fn workspace(&self) -> Option<&Path> {
        self.state().calls.folders.cwd(self.terms())
    }

    /// Which of its calls need an approval, by its own setting or one from above.
    pub fn approval(&self) -> Approval {
        self.terms().approval
    }

    /// Its tools, as of now.
    pub fn tools(&self) -> ToolList {
        let mut tools = self.state().registry.all();
        tools.retain(|tool| self.0.admits(tool) && self.terms().offers(tool.stability));
        ToolList { tools, skills: self.state().calls.folders.skills.clone() }
    }

    /// Calls a tool with a JSON object of arguments. Await the result; dropping it cancels the call.
    pub fn call(&self, tool: impl Into<String>, arguments: Value) -> Call {
        Call::new(self.caller(), tool.into(), arguments)
    }

    /// Subscribes to changes in its tools.
    pub fn changes(&self) -> ToolChanges {
        let registry = self.state().registry.subscribe();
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
        crate::call::history(&*self.0).await
    }

    /// Takes back the change with this id, or the last one, and returns that as a new change.
    /// Fails, changing nothing, if one of its files has changed since.
    pub async fn undo(&self, id: Option<&str>) -> Result<Change, Error> {
        crate::call::undo(self.caller(), id).await
    }

    pub(crate) fn terms(&self) -> &ScopeTerms {
        &self.0.terms
    }

    /// The tool of this name, whatever its stability.
    pub(crate) fn find(&self, name: &str) -> Option<Arc<Tool>> {
        self.0.find(name)
    }

    /// Whether its host has this tool, in this scope or not.
    #[cfg(feature = "cli")]
    pub(crate) fn host_has(&self, name: &str) -> bool {
        self.state().registry.get(name).is_some()
    }

    /// What its host was set up with.
    pub(crate) fn settings(&self) -> &Settings {
        &self.state().settings
    }

    /// Where its host keeps its own files.
    pub(crate) fn home(&self) -> &Home {
        &self.state().home
    }

    /// Its host's folder of state for this workspace.
    pub(crate) fn state_dir(&self) -> &Path {
        &self.state().calls.folders.state
    }

    /// Whether the rules hide a canonical path.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.state().calls.workspace.hides(path)
    }

    /// As [`Host::settled`](super::Host::settled).
    pub(crate) async fn settled(&self) {
        self.state().settled().await;
    }

    /// As [`Host::warm_up`](super::Host::warm_up). It does its work once, however often it is called.
    pub(crate) fn warm_up(&self) {
        self.state().plugins.warm_up();
    }

    pub(super) fn state(&self) -> &Arc<HostState> {
        &self.0.state
    }
}

impl Caller for ScopeNode {
    fn services(&self) -> &CallServices {
        &self.state.calls
    }

    fn terms(&self) -> &ScopeTerms {
        &self.terms
    }

    fn find(&self, name: &str) -> Option<Arc<Tool>> {
        let registry = &self.state.registry;
        let tool = registry.get(name).or_else(|| registry.get(ToolList::name_behind(name)?));
        tool.filter(|tool| self.admits(tool))
    }

    /// The approver of the highest scope that requires this approval, so that a child cannot wave
    /// through what its parent wants to see. Failing that, the nearest one.
    fn approver_for(&self, effect: Effect) -> Option<&Arc<dyn DynApprover>> {
        let with_approver = || self.lineage().filter(|node| node.approver.is_some());
        let highest = with_approver().filter(|node| node.terms.approval.covers(effect)).last();
        highest.or_else(|| with_approver().next())?.approver.as_ref()
    }

    fn seen_files(&self) -> &SeenFiles {
        &self.seen_files
    }

    fn enter(&self) -> ActiveCall {
        ActiveCall::new(self.lineage().map(|node| &node.activity))
    }

    fn nest(self: Arc<Self>, nested: Arc<NestedCalls>) -> Arc<dyn Caller> {
        Arc::new(NestedScope(self, nested))
    }
}

impl ScopeNode {
    fn admits(&self, tool: &Tool) -> bool {
        let inherited = self.parent.is_some();
        !(tool.top_level && inherited) && self.lineage().all(|node| node.rules.admit(tool))
    }

    /// Itself, then each scope above.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |node| node.parent.as_ref().map(|parent| &*parent.0))
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("name", &self.0.terms.name).finish_non_exhaustive()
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
