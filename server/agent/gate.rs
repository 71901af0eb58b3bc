//! The one gate: policy, and then the user. Only it makes a [`Permit`], and lets go of staged edits.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::outcome::ToolOutcome;
use super::{OfferedEdits, Question, TurnContext, TurnError};
use crate::config::Config;
use crate::exec::Job;
use crate::message::Status;
use crate::policy::{
    self, Action, CleanDraft, CommandRequest, EditRuling, Machine, Permit, Refusal, Route, Ruling, Terms,
};
use crate::protocol::{ApprovalKind, Decision, NoticeKind, Verdict};
use crate::shell::{Rules, Script, effects};
use crate::text;

pub(super) struct Gate<'a> {
    context: &'a TurnContext,
    config: Arc<Config>,
    terms: Terms,
    tried_machine: OnceCell<Result<Machine, String>>,
    /// An edit of the last reply could not be written, so its commands must not run.
    reply_lost_edits: bool,
    /// The same of any reply, so the turn fails however the model goes on.
    turn_lost_edits: bool,
    /// The edits wait for the user, whatever goes ahead unasked.
    pub holds_edits: bool,
    /// No rule spares the user a question.
    pub always_asks: bool,
}

pub enum Permission {
    Granted,
    /// With the result that the model gets instead.
    Refused(ToolOutcome),
}

impl Permission {
    fn declined(why: impl Into<String>) -> Self {
        Self::Refused(ToolOutcome::new(Status::Declined, why))
    }

    fn rejected(decision: Decision) -> Self {
        let advice = match decision.reason {
            Some(reason) => format!("Their reason: {reason}"),
            None => "Do not retry it; ask what they want instead.".into(),
        };
        Self::declined(format!("The user declined this command. {advice}"))
    }
}

/// Leave for a run that og makes by itself, which asks nobody. `has_leave` says that the user has asked
/// for this very run, which counts where there is no sandbox. The error is for the user.
pub(super) fn permit_check(
    script: Script,
    draft: CleanDraft,
    terms: &Terms,
    config: &Config,
    has_leave: bool,
) -> Result<Permit, String> {
    let request = CommandRequest { script, clean_draft: Some(draft), ..CommandRequest::default() };
    let route = policy::route(&request, terms).map_err(|refusal| refusal.why)?;
    let action =
        Action::Command { script: &request.script.source, route: &route, ignored: &[], has_secrets: false };
    if route.is_unconfined_draft() && config.untrusted_checks.contains(&request.script.source) {
        return Err(
            "Not run, because there is no sandbox and the project is not trusted. Run `og trust`.".into()
        );
    }
    match policy::decide(&action, terms, &Rules::load(config)) {
        Ruling::Ask { .. } | Ruling::Decline { .. } if has_leave => Ok(Permit::new(request.script, route)),
        Ruling::Allow { .. } => Ok(Permit::new(request.script, route)),
        Ruling::Deny { for_user, .. } => Err(for_user),
        Ruling::Ask { .. } | Ruling::Decline { .. } => {
            Err("Not run, because there is no sandbox. /check runs it.".into())
        }
    }
}

impl<'a> Gate<'a> {
    pub fn new(context: &'a TurnContext, config: Arc<Config>, terms: Terms) -> Self {
        Self {
            context,
            config,
            terms,
            tried_machine: OnceCell::new(),
            reply_lost_edits: false,
            turn_lost_edits: false,
            holds_edits: false,
            always_asks: false,
        }
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// The turn began with what the machine could do last time. A command needs what it has just been seen to do.
    pub async fn terms_for_commands(&self) -> Terms {
        let machine =
            self.tried_machine.get_or_init(|| self.context.services.probe.machine(&self.config)).await;
        let mut terms = self.terms.clone();
        terms.machine.clone_from(machine);
        terms
    }

    pub fn begin_reply(&mut self) {
        self.reply_lost_edits = false;
    }

    pub fn has_lost_edits(&self) -> bool {
        self.turn_lost_edits
    }

    /// Returns once policy has dealt with the staged hunks, or the user has them.
    pub async fn offer_edits(&mut self) -> Result<OfferedEdits, TurnError> {
        let ruling = match self.terms.edits() {
            EditRuling::Apply | EditRuling::ApplyAndShow if self.holds_edits => EditRuling::Keep,
            ruling => ruling,
        };
        let offered = self.context.offer_edits(ruling).await?;
        self.reply_lost_edits |= offered.were_lost;
        self.turn_lost_edits |= offered.were_lost;
        Ok(offered)
    }

    /// The inner error is the result that the model gets instead.
    pub async fn permit(
        &mut self,
        request: &CommandRequest,
    ) -> Result<Result<Permit, ToolOutcome>, TurnError> {
        self.terms = self.terms_for_commands().await;
        let route = match policy::route(request, &self.terms) {
            Ok(route) => route,
            Err(Refusal { status, why }) => return Ok(Err(ToolOutcome::new(status, why))),
        };
        for (kind, text) in route.introduction(&self.terms) {
            self.context.show_once(kind, text);
        }
        self.permit_by(route, &request.script.source, request.script.clone()).await
    }

    /// The user has trusted each hook, but not the edits that it may run. The inner error says why it does not start.
    pub async fn permit_hook(
        &self,
        script: Script,
        route: Route,
        has_edits: bool,
    ) -> Result<Result<Permit, String>, TurnError> {
        if route.is_unconfined_draft() && has_edits {
            let action =
                Action::Command { script: &script.source, route: &route, ignored: &[], has_secrets: false };
            let ruling =
                policy::decide(&action, &self.terms_for_commands().await, &Rules::load(&self.config));
            let warning = "This hook would run with no sandbox, on edits that you have not reviewed.";
            if !matches!(ruling, Ruling::Allow { .. })
                && let Permission::Refused(_) = self.confirm(script.source.clone(), warning.into()).await?
            {
                return Ok(Err("did not run, because there is no sandbox".into()));
            }
        }
        Ok(Ok(Permit::new(script, route)))
    }

    /// Input to a shell or an interpreter is a command, so it needs the same leave as one.
    pub async fn permit_input(
        &mut self,
        job: &Job,
        input: String,
    ) -> Result<Result<Permit, ToolOutcome>, TurnError> {
        let shown = format!("# Input for job {}: {}\n{input}", job.id, text::one_line(&job.command, 100));
        self.permit_by(job.route.clone(), &shown, Script { source: input, ..Script::default() }).await
    }

    async fn permit_by(
        &mut self,
        route: Route,
        shown: &str,
        script: Script,
    ) -> Result<Result<Permit, ToolOutcome>, TurnError> {
        let ignored = &self.context.executor.ignored_in_draft();
        let workspace = Arc::clone(&self.context.services.workspace);
        let has_secrets =
            !route.is_in_draft() && tokio::task::spawn_blocking(move || workspace.has_secret_files()).await?;
        Ok(
            match self
                .authorize(&Action::Command { script: shown, route: &route, ignored, has_secrets })
                .await?
            {
                Permission::Granted => Ok(Permit::new(script, route)),
                Permission::Refused(outcome) => Err(outcome),
            },
        )
    }

    /// Once an action that uses files is granted, the accepted edits are on disk.
    pub async fn authorize(&mut self, action: &Action<'_>) -> Result<Permission, TurnError> {
        if self.terms.is_cut_off && !matches!(action, Action::Command { .. } | Action::Read { .. }) {
            return Ok(Permission::declined(policy::ATTEMPT_LIMIT));
        }
        let ruling = policy::decide(action, &self.terms, &Rules::load(&self.config));
        let uses_files = action.uses_files();
        if uses_files && !matches!(ruling, Ruling::Deny { .. }) {
            let offered = self.context.unless_cancelled(self.offer_edits()).await??;
            if !offered.hunks.is_empty() && self.terms.edits() == EditRuling::Ask && self.terms.has_draft() {
                let command = text::one_line(&action.describe(), 100);
                self.context.notify(NoticeKind::Info, format!("The review comes now, because this needs your real files: {command}. You can refuse it, and keep the hunks."));
            }
            if self.reply_lost_edits {
                return Ok(Permission::declined("Not run, because an edit before it could not be applied."));
            }
        }
        let mut permission = match ruling {
            Ruling::Allow { rules } => self.ask_about(action, rules, !self.always_asks).await?,
            Ruling::Ask { rules } => self.ask_about(action, rules, false).await?,
            Ruling::Decline { rules, remedy } => self.decline(action, rules, &remedy).await?,
            Ruling::Deny { for_user, for_model } => {
                self.context.notify(NoticeKind::Review, for_user);
                Permission::declined(for_model)
            }
        };
        if uses_files && matches!(permission, Permission::Granted) {
            permission = self.wait_for_saves(action).await?;
        }
        if matches!(permission, Permission::Granted) {
            self.context.sync_log().await?;
        }
        Ok(permission)
    }

    /// Asks about something that policy has yet to judge, because a hook or a rule wants that.
    pub async fn confirm(&self, command: String, warning: String) -> Result<Permission, TurnError> {
        let declined =
            format!("Declined {}, since nobody is there to ask. {warning}", text::one_line(&command, 100));
        let kind = ApprovalKind::Action {
            command,
            accepts_hunks: 0,
            rules: Vec::new(),
            warning: Some(warning),
            question: Some("Go ahead?".into()),
        };
        match self.context.ask(Question { kind, is_allowed: false, follows_edits: false }).await? {
            Some(decision) if decision.verdict == Verdict::Reject => Ok(Permission::rejected(decision)),
            Some(_) => Ok(Permission::Granted),
            None if self.terms.is_attended => Err(TurnError::Cancelled),
            None => {
                self.context.notify(NoticeKind::Review, &declined);
                Ok(Permission::declined(declined))
            }
        }
    }

    async fn ask_about(
        &mut self,
        action: &Action<'_>,
        rules: Vec<String>,
        is_allowed: bool,
    ) -> Result<Permission, TurnError> {
        let decision = self.context.ask(self.question(action, rules.clone(), is_allowed)).await?;
        let decision = decision.ok_or(TurnError::Cancelled)?;
        match decision.verdict {
            Verdict::Reject => return Ok(Permission::rejected(decision)),
            Verdict::Accept => {}
            Verdict::Always => {
                if let Err(error) = Rules::load(&self.config).save(&rules) {
                    self.context.notify(NoticeKind::Error, format!("{error:#}"));
                }
            }
        }
        Ok(Permission::Granted)
    }

    /// With nobody there, the question opens and closes at once, so that `--json` shows it.
    async fn decline(
        &self,
        action: &Action<'_>,
        rules: Vec<String>,
        remedy: &str,
    ) -> Result<Permission, TurnError> {
        self.context.ask(self.question(action, rules, false)).await?;
        let command = text::one_line(&action.describe(), 100);
        let what = if matches!(action, Action::Read { .. }) { "to" } else { "the command" };
        self.context.notify(NoticeKind::Review, format!("Declined {what} {command}. {remedy}"));
        let why = action.warning().map(|warning| format!(" {warning}")).unwrap_or_default();
        let remedy = if matches!(action, Action::Read { .. }) {
            format!(" The user was told: {remedy}")
        } else {
            String::new()
        };
        Ok(Permission::declined(format!(
            "Declined: this run does not allow it.{why} Do not retry; go on without it.{remedy}"
        )))
    }

    fn question(&self, action: &Action, rules: Vec<String>, is_allowed: bool) -> Question {
        let leaves_draft =
            self.terms.has_draft() && matches!(action, Action::Command { route, .. } if !route.is_in_draft());
        let question = leaves_draft.then(|| "Run this on your real files?".to_owned());
        let kind = ApprovalKind::Action {
            command: action.describe(),
            accepts_hunks: 0,
            rules,
            warning: action.warning(),
            question,
        };
        let follows_edits = action.uses_files() && self.terms.is_attended;
        Question { kind, is_allowed, follows_edits }
    }

    /// A command sees only the disk, so it waits until the accepted edits are there, and any typing that it might write under.
    async fn wait_for_saves(&self, action: &Action<'_>) -> Result<Permission, TurnError> {
        let may_write =
            matches!(action, Action::Command { script, .. } if effects::may_write_sources(script));
        let paths = self.context.save_edits(may_write).await?;
        if paths.is_empty() {
            return Ok(Permission::Granted);
        }
        let kind = ApprovalKind::Save { command: action.describe(), paths, uris: Vec::new() };
        // The project closes this question itself once the files are saved.
        Ok(match self.context.ask(Question { kind, is_allowed: false, follows_edits: false }).await? {
            Some(rejection) => Permission::rejected(rejection),
            None => Permission::Granted,
        })
    }
}
