//! The steps of a call that ask for an approval.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::Fuse;
use toolyard_files::{Change, ReadablePath, StagedChange, random_id};
use toolyard_wit::{Effect, Need};

use super::deferred::Standing;
use super::path::{CallSteps, OrAnswer};
use super::requests::{self, OpenRequest, PostedRequest, RequestFolder};
use crate::policy::{ApprovalRequest, Decision};
use crate::support::Workers;
use crate::tool::{Answer, Containment, Content, JsonObject, Outcome, Reach};

/// How often a request looks for an answer from another terminal.
const POLL: Duration = Duration::from_millis(50);

impl CallSteps<'_> {
    /// What cannot be staged is approved before it runs. True if someone was asked.
    pub async fn approve_first(&self, arguments: &JsonObject) -> OrAnswer<bool> {
        let containment = self.tool.containment();
        if let Some(why) = self.why_no_dry_run().filter(|_| self.call.dry_run) {
            let message = format!("`{}` {why}, so it has no dry run.", self.tool.name);
            return Err(self.refuse(Outcome::Refused, message));
        }
        let is_due = containment != Containment::Staged && self.requires(self.tool.effect);
        if is_due {
            let request = self.request(arguments, self.tool.effect, None);
            self.ask(ApprovalRequest { hosts: self.hosts(), ..request }).await?;
        }
        Ok(is_due)
    }

    /// Those that the tool may connect to.
    fn hosts(&self) -> Vec<String> {
        match self.tool.runner.reach() {
            Reach::ScopeAndNetwork(hosts) => hosts.to_vec(),
            Reach::Plugin(entitlement) => entitlement.hosts(),
            Reach::Scope | Reach::NativeFiles | Reach::Unsandboxed => Vec::new(),
        }
    }

    fn why_no_dry_run(&self) -> Option<&'static str> {
        match self.tool.runner.reach() {
            Reach::Unsandboxed => Some("runs outside the sandbox"),
            Reach::Plugin(entitlement) if entitlement.has(&Need::Camera) => Some("uses the camera"),
            Reach::Plugin(_) | Reach::Scope | Reach::ScopeAndNetwork(_) | Reach::NativeFiles => {
                None
            }
        }
    }

    /// The approval that is due once a run's change is known, if any.
    pub fn request_after(
        &self,
        arguments: &JsonObject,
        answer: &Answer,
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
        (is_news && self.requires(effect)).then(|| ApprovalRequest {
            command: answer.command.as_ref().map(|command| command.line.clone()),
            ..self.request(arguments, effect, change)
        })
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
            hosts: Vec::new(),
            command: None,
            reason: Arc::default(),
        }
    }

    pub async fn ask(&self, request: ApprovalRequest) -> OrAnswer<()> {
        let scope = &self.call.caller;
        let expiry = scope.services().limits.approval;
        let own = scope.approver_for(request.effect);
        // A program that has given its scope an approver has said who decides.
        let is_public = own.is_none() && self.call.is_public;
        let decision = match own.or(self.call.approver.as_ref()) {
            _ if is_public => self.ask_anywhere(&request).await,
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
        let remedy = "Start `toolyard approve` in another terminal, and send the call again.";
        let unchanged = self.nested.unchanged();
        let message = match decision {
            Some(Decision::Unavailable) if is_public => {
                format!("{why} {unchanged}. {remedy}")
            }
            _ => format!("{why} {unchanged}."),
        };
        if decision != Some(Decision::Declined) {
            return Err(self.refuse(Outcome::Unapproved, message));
        }
        // The reason may quote the arguments, so it stays out of the log.
        let mut answer = self.refuse(Outcome::Declined, message);
        let reason = request.reason().filter(|reason| !reason.trim().is_empty());
        answer.content.extend(reason.map(|reason| Content::Text(format!("The reason: {reason}"))));
        Err(answer)
    }

    /// Asks the call's approver and `toolyard approve` at once. None if the request expires.
    async fn ask_anywhere(&self, request: &ApprovalRequest) -> Option<Decision> {
        let services = self.call.caller.services();
        let folder = RequestFolder::of_state(&services.folders.state);
        let posted = self.post(&folder, request).await.inspect_err(|error| {
            tracing::warn!("`toolyard approve` cannot be asked: {error}");
        });
        let waiting = self.first_answer(request, &folder, posted.as_ref().ok());
        let decision = tokio::time::timeout(services.limits.approval, waiting).await.ok();
        self.call.standing.as_ref().map(|standing| standing.send(Standing::Attended));
        let Ok((_, posted)) = posted else { return decision };
        Workers.drive(async move { posted.withdraw() }).await.ok().flatten().or(decision)
    }

    async fn first_answer(
        &self,
        request: &ApprovalRequest,
        folder: &RequestFolder,
        posted: Option<&(String, Arc<PostedRequest>)>,
    ) -> Decision {
        let approver = self.call.approver.as_ref();
        let mut asking = approver.map_or_else(Fuse::terminated, |it| it.ask(request).fuse());
        let mut is_asking = approver.is_some();
        loop {
            tokio::select! {
                decision = &mut asking => match decision {
                    Decision::Unavailable => is_asking = false,
                    decision => return decision,
                },
                () = tokio::time::sleep(POLL) => {}
            }
            let (file, folder) = (posted.map(|(_, file)| file.clone()), folder.clone());
            let look = async move { (file.and_then(|file| file.answer()), folder.is_watched()) };
            let (answer, is_watched) = Workers.drive(look).await.unwrap_or_default();
            if let Some(decision) = answer {
                return decision;
            }
            if !is_asking && !posted.is_some_and(|(id, _)| self.can_wait(id, is_watched)) {
                return Decision::Unavailable;
            }
        }
    }

    /// Whether someone is watching, or the caller can be told to come back.
    fn can_wait(&self, id: &str, is_watched: bool) -> bool {
        let has_left = self.call.served_until.as_ref().is_some_and(|end| end.is_cancelled());
        let defer = |standing: &tokio::sync::watch::Sender<Standing>| {
            standing.send(Standing::Unattended(id.to_owned())).is_ok()
        };
        !has_left && (is_watched || self.call.standing.as_ref().is_some_and(defer))
    }

    async fn post(
        &self,
        folder: &RequestFolder,
        request: &ApprovalRequest,
    ) -> std::io::Result<(String, Arc<PostedRequest>)> {
        let files = request.change.iter().flat_map(Change::files);
        let mut open = OpenRequest {
            version: requests::VERSION,
            id: random_id()?,
            time: jiff::Timestamp::now(),
            scope: request.scope.clone(),
            tool: request.tool.clone(),
            effect: request.effect.to_string(),
            files: files.map(|file| format!("{} ({})", file.path.readable(), file.kind)).collect(),
            question: request.to_string(),
        };
        self.call.caller.services().secrets.redactor().text(&mut open.question);
        let (id, folder) = (open.id.clone(), folder.clone());
        let posted = Workers.drive(async move { folder.post(&open) }).await;
        let posted = posted.map_err(std::io::Error::other)??;
        self.record.asks(&id);
        Ok((id, Arc::new(posted)))
    }
}
