//! Making a narrower scope from a wider one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolyard_files::ReadablePath;

use super::rules::ToolRules;
use super::{Scope, ScopeNode};
use crate::host::settings::Profile;
use crate::policy::{Approval, Approver, DynApprover, ScopeTerms};
use crate::support::Error;

/// The rules of a child scope. Each can only take away from what the parent has.
#[must_use]
pub struct ScopeBuilder {
    parent: Scope,
    name: Option<String>,
    profile: Profile,
    stable_only: bool,
    approver: Option<Arc<dyn DynApprover>>,
}

impl ScopeBuilder {
    pub(in crate::host) fn new(parent: Scope, profile: Profile) -> Self {
        Self { parent, name: None, profile, stable_only: false, approver: None }
    }

    /// Names it in the audit log and in requests for approval.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Admits only the tools that match one of the `allow` rules. A rule is a glob for a tool's name,
    /// such as `read_*`, or `group:` and a glob for its group.
    pub fn allow(mut self, rule: impl Into<String>) -> Self {
        self.profile.allow.get_or_insert_default().push(rule.into());
        self
    }

    /// Like [`Self::allow`] for each of `rules`, but an empty list admits no tool rather than all.
    pub fn allow_only(mut self, rules: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.profile.allow.get_or_insert_default().extend(rules.into_iter().map(Into::into));
        self
    }

    /// Leaves out the tools that match, whatever `allow` says.
    pub fn deny(mut self, rule: impl Into<String>) -> Self {
        self.profile.deny.push(rule.into());
        self
    }

    /// Admits only tools whose effect is `read`. Plugins may send only GET and HEAD.
    pub fn read_only(mut self) -> Self {
        self.profile.read_only = true;
        self
    }

    /// Makes a folder inside the parent's its workspace, with its own plugin state and no further
    /// folders. It gets a native or upstream tool only if `allow` names it or its group, without a wildcard.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.profile.dir = Some(dir.into());
        self
    }

    /// Admits no tool that is registered later.
    pub fn isolated(mut self) -> Self {
        self.profile.isolated = true;
        self
    }

    /// Leaves out preliminary tools, even if the parent has them.
    pub fn stable_only(mut self) -> Self {
        self.stable_only = true;
        self
    }

    /// Requires approvals at this level, or at the parent's if that is stricter.
    pub fn approve(mut self, approval: Approval) -> Self {
        self.profile.approve = approval;
        self
    }

    /// Who decides on the approvals that this scope requires. Where the parent has an approver and
    /// requires the approval too, the parent's decides.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Makes the scope. Fails if a rule is no glob, or `dir` is no folder inside the parent's.
    pub fn build(self) -> Result<Scope, Error> {
        let Self { parent, profile, .. } = self;
        let (above, wider) = (&parent.0, parent.terms());
        let dir = match &profile.dir {
            Some(dir) => Some(folder_inside(parent.workspace(), dir)?),
            None => wider.dir.clone(),
        };
        let names_now =
            || above.state.registry.all().iter().map(|tool| tool.name.clone()).collect();
        let unique = || toolyard_files::random_id().map_err(Error::io("make up a scope's id"));
        let author = format!("{}/{}", wider.author, self.name.clone().map_or_else(unique, Ok)?);
        let name = self.name.unwrap_or_else(|| "child".to_owned());
        let node = ScopeNode {
            state: above.state.clone(),
            rules: ToolRules::new(&profile, profile.isolated.then(names_now))?,
            terms: ScopeTerms {
                name: if above.parent.is_some() { format!("{}/{name}", wider.name) } else { name },
                author,
                dir,
                read_only: wider.read_only || profile.read_only,
                preliminary: wider.preliminary && !self.stable_only,
                approval: wider.approval.max(profile.approve),
            },
            approver: self.approver,
            activity: Default::default(),
            seen_files: Default::default(),
            parent: Some(parent.clone()),
        };
        let scope = Scope(Arc::new(node), parent.1);
        warn_of_unmatched_rules(&scope);
        Ok(scope)
    }
}

impl fmt::Debug for ScopeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeBuilder").field("rules", &self.profile).finish_non_exhaustive()
    }
}

fn folder_inside(parent: Option<&Path>, dir: &Path) -> Result<PathBuf, Error> {
    let wrong =
        |why: String| Error::Config(format!("a scope cannot have `{}`: {why}", dir.readable()));
    let parent = parent.ok_or_else(|| wrong("there is no workspace".into()))?;
    let folder = crate::support::folder_from(parent, dir).map_err(|e| wrong(e.to_string()))?;
    if !folder.starts_with(parent) {
        return Err(wrong(format!("it is outside {}", parent.readable())));
    }
    Ok(folder)
}

/// A misspelt `deny` rule would otherwise deny nothing, in silence.
fn warn_of_unmatched_rules(scope: &Scope) {
    let node = scope.0.clone();
    scope.state().when_settled(move |state| {
        for rule in node.rules.unmatched(&state.registry.all()) {
            state.warn(format!("the rule `{rule}` of scope `{}` matches no tool", node.terms.name));
        }
    });
}
