//! The steps of a call that ask for an approval.

use super::path::{Step, Steps};
use crate::tool::{Containment, Object};
use crate::workspace::Staged;
use crate::{ApprovalRequest, Change, Decision, Effect};

impl Steps<'_> {
    /// What cannot be staged is approved before it runs. True if someone was asked.
    pub async fn approve_first(&self, arguments: &Object) -> Step<bool> {
        let containment = self.tool.runner.containment();
        if self.call.dry_run && containment == Containment::Unsandboxed {
            let name = &self.tool.name;
            return Err(
                self.refuse(format!("`{name}` runs outside the sandbox, so it has no dry run."))
            );
        }
        let is_due = containment != Containment::Staged && self.requires(self.tool.effect);
        if is_due {
            self.ask(self.request(arguments, self.tool.effect, None)).await?;
        }
        Ok(is_due)
    }

    /// The approval that is due once a run's change is known, if any.
    pub fn request_after(
        &self,
        arguments: &Object,
        staged: Option<&Staged>,
        approved: bool,
    ) -> Option<ApprovalRequest> {
        if !self.requires(Effect::Destructive) {
            return None;
        }
        let change = staged.map(Staged::change);
        let effect = match &change {
            None => Effect::Read,
            Some(change) if change.deletes() => Effect::Destructive,
            Some(_) => self.tool.effect.max(Effect::Write),
        };
        let is_news = change.is_some() || !approved;
        (is_news && self.requires(effect)).then(|| self.request(arguments, effect, change))
    }

    fn requires(&self, effect: Effect) -> bool {
        !self.call.dry_run && self.call.scope.approval().covers(effect)
    }

    fn request(
        &self,
        arguments: &Object,
        effect: Effect,
        change: Option<Change>,
    ) -> ApprovalRequest {
        ApprovalRequest {
            tool: self.tool.name.clone(),
            scope: self.call.scope.name().to_owned(),
            effect,
            arguments: arguments.clone(),
            change,
        }
    }

    pub async fn ask(&self, request: ApprovalRequest) -> Step<()> {
        let scope = &self.call.scope;
        let expiry = scope.shared().settings.limits.approval;
        let decision = match scope.approver_for(request.effect).or(self.call.approver.as_ref()) {
            Some(approver) => tokio::time::timeout(expiry, approver.ask(&request)).await.ok(),
            None => Some(Decision::Unavailable),
        };
        let why = match decision {
            Some(Decision::Approved) => return Ok(()),
            Some(Decision::Declined) => "The call was declined.".to_owned(),
            Some(Decision::Unavailable) => format!(
                "The call needs an approval, by the `approve` setting of scope `{}`, and nobody can be asked.",
                scope.name()
            ),
            None => {
                format!(
                    "The request for approval expired after {}.",
                    humantime::format_duration(expiry)
                )
            }
        };
        Err(self.refuse(format!("{why} Nothing was changed.")))
    }
}
