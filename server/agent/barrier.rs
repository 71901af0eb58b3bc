//! Where a turn meets the user: staged edits are put up for review, and commands for approval.

use std::sync::atomic::Ordering;

use anyhow::Result;

use super::Audience;
use super::calls::Done;
use super::turn::{Halt, Turn};
use crate::config::Approve;
use crate::event::{Decision, NoticeKind, Subject, Verdict};
use crate::message::Status;
use crate::review::Fate;
use crate::shell::{Rules, Ruling};
use crate::text;

/// Something that reaches past the staged text: a command, another program's tool, a request.
pub struct Effect {
    /// What the user is shown.
    pub shown: String,
    pub ruling: Ruling,
    /// It sees the real disk, so staged edits must land first.
    pub is_barrier: bool,
    pub warning: Option<String>,
}

/// Caveats about the text that an effect will see, or else the result of one that may not run.
pub type Permit = Result<Vec<String>, Done>;

impl Turn {
    /// Ends the model's hold on newly staged hunks: policy decides them, or the user is asked.
    pub async fn present_edits(&self) -> Result<Vec<u64>> {
        let agent = &self.agent;
        let _proposing = agent.proposing.lock().await;
        let mut new = agent.show_new_hunks();
        let is_approved = self.config.approve >= Approve::Edits && agent.audience != Audience::Patch;
        if is_approved && agent.audience == Audience::Nobody {
            // Nobody else will ever decide those that an earlier run left staged.
            new = agent.shown_ids();
        }
        if new.is_empty() {
            return Ok(new);
        }
        if is_approved && !agent.accept(&new).await? && agent.audience == Audience::Nobody {
            agent.reject(&agent.shown_ids(), Fate::Unwritable).await?;
            self.reply_lost_edits.store(true, Ordering::Relaxed);
            self.turn_lost_edits.store(true, Ordering::Relaxed);
        }
        agent.refresh().await?;
        if agent.audience == Audience::Nobody && !is_approved {
            agent.reject(&new, Fate::Unapproved).await?;
            agent.refresh().await?;
        }
        Ok(new)
    }

    /// Waits until the reply's hunks are decided, or the user says something instead.
    pub async fn review_step(&self) -> Result<(), Halt> {
        let new = self.present_edits().await?;
        let agent = &self.agent;
        let may_go_on = |(): &()| {
            let is_open = agent.shown_ids().iter().any(|id| new.contains(id));
            agent.audience != Audience::User || !is_open || agent.state.lock().prompt_waits
        };
        let mut stirred = agent.stirred.subscribe();
        self.cancel.run_until_cancelled(stirred.wait_for(may_go_on)).await.map(drop).ok_or(Halt::Cancelled)
    }

    pub async fn permit(&self, effect: Effect) -> Result<Permit> {
        let (agent, Effect { shown, ruling, is_barrier, warning }) = (&self.agent, effect);
        let (is_allowed, rules, remedy) = match ruling {
            Ruling::Deny(rule) => {
                agent.notify(NoticeKind::Review, format!("Not run, because of the deny rule \"{rule}\"."));
                return declined(format!(
                    "Not run: the user's deny rule \"{rule}\" forbids it. Do not work around that."
                ));
            }
            _ if agent.audience == Audience::Patch => {
                agent.notify(NoticeKind::Review, "Not run, because --diff runs no command.");
                return declined("Declined: this run only proposes edits, and runs no command.");
            }
            Ruling::Allow => (true, Vec::new(), String::new()),
            Ruling::Ask(rules) => {
                (self.config.approve == Approve::All, rules, "To allow commands, pass --approve all.".into())
            }
            Ruling::AlwaysAsk(rules) => {
                let remedy = rules.first().map_or_else(
                    || {
                        "It needs your yes, which --approve all does not give. See `[sandbox]` in the config."
                            .into()
                    },
                    |rule| format!("To allow it, add \"{rule}\" to `permissions.allow`."),
                );
                (false, rules, remedy)
            }
        };
        if is_barrier {
            self.present_edits().await?;
        }
        if is_barrier && self.reply_lost_edits.load(Ordering::Relaxed) {
            return declined("Not run, because an edit before it could not be applied.");
        }
        let accepts_hunks =
            if is_barrier && agent.audience == Audience::User { agent.shown_ids().len() } else { 0 };
        if !is_allowed || accepts_hunks > 0 {
            let subject = Subject::Command {
                command: shown.clone(),
                accepts_hunks,
                rules: rules.clone(),
                warning: warning.clone(),
            };
            let answered = agent.ask_question(subject, is_allowed);
            if agent.audience == Audience::Nobody {
                agent.answer_question(None);
                agent.notify(
                    NoticeKind::Review,
                    format!("Declined the command {}. {remedy}", text::one_line(&shown, 100)),
                );
                let why = warning.map_or_else(String::new, |warning| format!(" {warning}"));
                return declined(format!(
                    "Declined: this run does not allow it.{why} Do not retry; go on without it."
                ));
            }
            match self.cancel.run_until_cancelled(answered).await.and_then(Result::ok) {
                Some(Decision { verdict: Verdict::Accept, .. }) => {}
                Some(Decision { verdict: Verdict::Always, .. }) => {
                    agent.report(Rules::load(&self.config).save(&rules))
                }
                refusal => return Ok(Err(self.refused(refusal))),
            }
        }
        if is_barrier && let Some(refusal) = self.wait_for_saves(&shown).await {
            return Ok(Err(refusal));
        }
        agent.state.lock().session.sync();
        Ok(if self.cancel.is_cancelled() { Err(Done::never_ran()) } else { Ok(self.caveats()) })
    }

    pub fn refused(&self, decision: Option<Decision>) -> Done {
        self.agent.answer_question(None);
        let Some(Decision { reason, .. }) = decision else { return Done::never_ran() };
        let advice = reason.map_or_else(
            || "Do not retry it; ask what they want instead.".into(),
            |reason| format!("Their reason: {reason}"),
        );
        Done::new(Status::Declined, format!("The user declined this command. {advice}"))
    }
}

fn declined(why: impl Into<String>) -> Result<Permit> {
    Ok(Err(Done::new(Status::Declined, why)))
}
