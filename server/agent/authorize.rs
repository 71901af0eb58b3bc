//! Gets leave for an action: from policy, or else from the user.

use super::outcome::ToolOutcome;
use super::{Question, Turn, TurnError};
use crate::message::Status;
use crate::policy::{self, Action, Ruling};
use crate::protocol::{ApprovalKind, Decision, Interactivity, NoticeKind, Verdict};
use crate::shell::Rules;
use crate::text;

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

impl Turn<'_> {
    /// Once an action that uses files is granted, the accepted edits are on disk.
    pub(super) async fn authorize(&mut self, action: &Action<'_>) -> Result<Permission, TurnError> {
        let ruling =
            policy::decide(action, self.config.approve, &self.context.settings, &Rules::load(&self.config));
        let uses_files = action.uses_files();
        if uses_files && !matches!(ruling, Ruling::Deny { .. }) {
            self.offer_edits().await?;
            if self.reply_lost_edits {
                return Ok(Permission::declined("Not run, because an edit before it could not be applied."));
            }
        }
        let mut permission = match ruling {
            Ruling::Allow { rules } => self.ask_about(action, rules, true).await?,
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

    async fn ask_about(
        &self,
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
        self.context.notify(NoticeKind::Review, format!("Declined the command {command}. {remedy}"));
        let why = action.warning().map(|warning| format!(" {warning}")).unwrap_or_default();
        Ok(Permission::declined(format!(
            "Declined: this run does not allow it.{why} Do not retry; go on without it."
        )))
    }

    fn question(&self, action: &Action, rules: Vec<String>, is_allowed: bool) -> Question {
        let warning = action.warning().map(str::to_owned);
        let kind = ApprovalKind::Action { command: action.describe(), accepts_hunks: 0, rules, warning };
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
