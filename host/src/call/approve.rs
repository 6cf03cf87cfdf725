//! The steps of a call that ask for an approval.

use toolyard_files::{Change, StagedChange};
use toolyard_wit::{Effect, Need};

use super::path::{CallSteps, OrAnswer};
use crate::policy::{ApprovalRequest, Decision};
use crate::tool::{Containment, JsonObject, Reach};

impl CallSteps<'_> {
    /// What cannot be staged is approved before it runs. True if someone was asked.
    pub async fn approve_first(&self, arguments: &JsonObject) -> OrAnswer<bool> {
        let containment = self.tool.containment();
        if let Some(why) = self.why_no_dry_run().filter(|_| self.call.dry_run) {
            return Err(self.refuse(format!("`{}` {why}, so it has no dry run.", self.tool.name)));
        }
        let is_due = containment != Containment::Staged && self.requires(self.tool.effect);
        if is_due {
            self.ask(self.request(arguments, self.tool.effect, None)).await?;
        }
        Ok(is_due)
    }

    fn why_no_dry_run(&self) -> Option<&'static str> {
        match self.tool.runner.reach() {
            Reach::Unsandboxed => Some("runs outside the sandbox"),
            Reach::Plugin(entitlement) if entitlement.has(&Need::Camera) => Some("uses the camera"),
            Reach::Plugin(_) | Reach::Scope => None,
        }
    }

    /// The approval that is due once a run's change is known, if any.
    pub fn request_after(
        &self,
        arguments: &JsonObject,
        staged: Option<&StagedChange>,
        approved: bool,
    ) -> Option<ApprovalRequest> {
        if !self.requires(Effect::Destructive) {
            return None;
        }
        let change = staged.map(StagedChange::change);
        let effect = match staged {
            None => Effect::Read,
            Some(staged) if staged.deletes() => Effect::Destructive,
            Some(_) => self.tool.effect.max(Effect::Write),
        };
        let is_news = change.is_some() || !approved;
        (is_news && self.requires(effect)).then(|| self.request(arguments, effect, change))
    }

    fn requires(&self, effect: Effect) -> bool {
        !self.call.dry_run && self.call.caller.terms().approval.covers(effect)
    }

    fn request(
        &self,
        arguments: &JsonObject,
        effect: Effect,
        change: Option<Change>,
    ) -> ApprovalRequest {
        ApprovalRequest {
            tool: self.tool.name.clone(),
            scope: self.call.caller.terms().name.clone(),
            effect,
            arguments: arguments.clone(),
            change,
        }
    }

    pub async fn ask(&self, request: ApprovalRequest) -> OrAnswer<()> {
        let scope = &self.call.caller;
        let expiry = scope.services().limits.approval;
        let decision = match scope.approver_for(request.effect).or(self.call.approver.as_ref()) {
            Some(approver) => tokio::time::timeout(expiry, approver.ask(&request)).await.ok(),
            None => Some(Decision::Unavailable),
        };
        let why = match decision {
            Some(Decision::Approved) => return Ok(()),
            Some(Decision::Declined) => "The call was declined.".to_owned(),
            Some(Decision::Unavailable) => format!(
                "The call needs an approval, by the `approve` setting of scope `{}`, and nobody can be asked.",
                scope.terms().name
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
