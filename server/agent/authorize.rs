//! Gets leave for an action: from policy, or else from the user.

use super::outcome::ToolOutcome;
use super::{Question, Turn, TurnError};
use crate::config::{Approve, draft_choice};
use crate::message::Status;
use crate::policy::{self, Action, Ruling};
use crate::protocol::{ApprovalKind, Decision, Interactivity, NoticeKind, Offer, Verdict};
use crate::shell::Rules;
use crate::text;

const DRAFTS_ON_OFFER: &str = "og can run commands unasked in a draft, which changes nothing of yours until you accept it. To use drafts from now on, choose that below, or send /draft.";

pub enum Permission {
    Granted,
    /// With the result that the model gets instead.
    Refused(ToolOutcome),
    /// The user chose drafts, so the command is to run in one instead.
    UseDraft,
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

impl Turn<'_> {
    /// Once an action that uses files is granted, the accepted edits are on disk.
    pub(super) async fn authorize(&mut self, action: &Action<'_>) -> Result<Permission, TurnError> {
        self.authorize_with(action, None).await
    }

    /// The same, where a question also makes this offer. Once the user has taken the offer to work
    /// in place, it covers every action that comes with it.
    pub(super) async fn authorize_with(
        &mut self,
        action: &Action<'_>,
        offer: Option<Offer>,
    ) -> Result<Permission, TurnError> {
        let is_covered = self.works_in_place && offer == Some(Offer::InPlace);
        let approve = match action {
            _ if is_covered => Approve::All,
            Action::Read { .. } => self.approve_reads,
            _ => self.approve,
        };
        let offer = if self.works_in_place { None } else { offer };
        let ruling = policy::decide(action, approve, &self.context.settings, &Rules::load(&self.config));
        let uses_files = action.uses_files();
        if uses_files && !matches!(ruling, Ruling::Deny { .. }) {
            self.offer_edits().await?;
            if self.reply_lost_edits {
                return Ok(Permission::declined("Not run, because an edit before it could not be applied."));
            }
        }
        let mut permission = match ruling {
            Ruling::Allow { rules } => self.ask_about(action, rules, true, offer).await?,
            Ruling::Ask { rules } => self.ask_about(action, rules, false, offer).await?,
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

    async fn ask_about(
        &mut self,
        action: &Action<'_>,
        rules: Vec<String>,
        is_allowed: bool,
        mut offer: Option<Offer>,
    ) -> Result<Permission, TurnError> {
        if offer == Some(Offer::Draft) {
            if is_allowed || std::mem::replace(&mut self.memory.has_offered_drafts, true) {
                offer = None;
            } else {
                self.context.show(NoticeKind::Info, DRAFTS_ON_OFFER);
            }
        }
        let decision = self.context.ask(self.question(action, rules.clone(), is_allowed, offer)).await?;
        let decision = decision.ok_or(TurnError::Cancelled)?;
        match decision.verdict {
            Verdict::Reject => return Ok(Permission::rejected(decision)),
            Verdict::Accept => {}
            Verdict::InPlace => self.works_in_place = true,
            Verdict::Draft => {
                if let Err(error) = draft_choice::save(&self.config.dirs) {
                    self.context.notify(NoticeKind::Error, format!("{error:#}"));
                }
                self.approve = Approve::Draft;
                return Ok(Permission::UseDraft);
            }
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
        self.context.ask(self.question(action, rules, false, None)).await?;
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

    fn question(
        &self,
        action: &Action,
        rules: Vec<String>,
        is_allowed: bool,
        offer: Option<Offer>,
    ) -> Question {
        let warning = action.warning();
        let kind =
            ApprovalKind::Action { command: action.describe(), accepts_hunks: 0, rules, warning, offer };
        let follows_edits =
            action.uses_files() && self.context.settings.interactivity != Interactivity::Nobody;
        Question { kind, is_allowed, follows_edits }
    }

    /// A command sees only the disk, so it waits until the accepted edits are there.
    async fn wait_for_saves(&self, action: &Action<'_>) -> Result<Permission, TurnError> {
        let paths = self.context.save_edits().await?;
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
