//! Where a turn meets the user: staged edits are put up for review, and commands for approval.

use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;

use super::Audience;
use super::turn::{Halt, Turn};
use crate::config::Approve;
use crate::event::{Decision, NoticeKind, Subject, Verdict};
use crate::review::Fate;
use crate::shell::{self, Rules, Ruling};
use crate::text;
use crate::workspace::{EditorRequest, RelPath, Standing};

/// Helix does not report every save, so the disk is watched too.
const SAVE_POLL: Duration = Duration::from_millis(200);
/// How long a plugin gets to save or reload before the user is asked to.
const PLUGIN_GRACE: Duration = Duration::from_secs(2);

pub enum Permit {
    /// With what the model should know about the text that the command sees.
    Granted {
        caveats: Vec<String>,
    },
    Declined(String),
    Cancelled,
}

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
            self.lost_edits.store(true, Ordering::Relaxed);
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

    /// `command` is what the user is shown. For a plugin, `tool` is what rules are matched on.
    pub async fn permit(&self, command: &str, tool: Option<&str>) -> Result<Permit> {
        let agent = &self.agent;
        let rules = Rules::load(&self.config, agent.workspace.root());
        let (is_allowed, suggested) =
            match tool.map_or_else(|| rules.judge(command), |tool| rules.judge_tool(tool)) {
                Ruling::Deny(rule) => {
                    return Ok(Permit::Declined(format!(
                        "Not run: the user's deny rule \"{rule}\" forbids it. Do not work around that."
                    )));
                }
                _ if agent.audience == Audience::Patch => {
                    return Ok(Permit::Declined(
                        "Declined: this run only proposes edits, and runs no command.".into(),
                    ));
                }
                Ruling::Allow => (true, Vec::new()),
                Ruling::Ask(rules) => (self.config.approve == Approve::All, rules),
            };
        let is_barrier = tool.is_some() || !shell::is_read_only(command);
        if is_barrier {
            self.present_edits().await?;
        }
        if is_barrier && self.lost_edits.load(Ordering::Relaxed) {
            return Ok(Permit::Declined("Not run, because an edit before it could not be applied.".into()));
        }
        let accepts_hunks =
            if is_barrier && agent.audience == Audience::User { agent.shown_ids().len() } else { 0 };
        if !is_allowed || accepts_hunks > 0 {
            let subject =
                Subject::Command { command: command.to_owned(), accepts_hunks, rules: suggested.clone() };
            let answered = agent.ask_question(subject, is_allowed);
            if agent.audience == Audience::Nobody {
                agent.answer_question(None);
                agent.notify(
                    NoticeKind::Review,
                    format!(
                        "Declined the command {}. To allow commands, pass --approve all.",
                        text::one_line(command, 100)
                    ),
                );
                return Ok(Permit::Declined(
                    "Declined: this run allows no commands. Do not retry; go on without it.".into(),
                ));
            }
            match self.cancel.run_until_cancelled(answered).await.and_then(Result::ok) {
                Some(Decision { verdict: Verdict::Accept, .. }) => {}
                Some(Decision { verdict: Verdict::Always, .. }) => agent.report(rules.save(&suggested)),
                refusal => return Ok(self.refused(refusal)),
            }
        }
        if is_barrier && let Some(refusal) = self.wait_for_saves(command).await {
            return Ok(refusal);
        }
        Ok(if self.cancel.is_cancelled() {
            Permit::Cancelled
        } else {
            Permit::Granted { caveats: self.caveats() }
        })
    }

    fn refused(&self, decision: Option<Decision>) -> Permit {
        self.agent.answer_question(None);
        match decision.map(|decision| decision.reason) {
            None => Permit::Cancelled,
            Some(Some(reason)) => {
                Permit::Declined(format!("The user declined this command. Their reason: {reason}"))
            }
            Some(None) => Permit::Declined(
                "The user declined this command. Do not retry it; ask what they want instead.".into(),
            ),
        }
    }

    /// Holds the command until accepted edits are on disk. `Some` if it is not to run after all.
    async fn wait_for_saves(&self, command: &str) -> Option<Permit> {
        let workspace = &self.agent.workspace;
        let owed = || workspace.buffers.owed_saves(workspace.root());
        let saved = || async {
            while !owed().is_empty() {
                let _ = tokio::time::timeout(SAVE_POLL, workspace.buffers.subscribe().changed()).await;
            }
        };
        if let Some(editor) = workspace.plugin().filter(|_| !owed().is_empty()) {
            // The plugin may put a question to the user, so its answer is not waited for.
            drop(editor.request(EditorRequest::Save(owed())));
            self.cancel.run_until_cancelled(tokio::time::timeout(PLUGIN_GRACE, saved())).await;
        }
        let paths: Vec<_> =
            owed().iter().filter_map(|owed| Some(workspace.relative(&owed.path)?.to_string())).collect();
        if paths.is_empty() {
            return None;
        }
        let answered = self.agent.ask_question(Subject::Save { command: command.to_owned(), paths }, false);
        tokio::select! {
            () = saved() => self.agent.answer_question(None),
            refusal = self.cancel.run_until_cancelled(answered) => return Some(self.refused(refusal.and_then(Result::ok))),
        }
        None
    }

    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.agent.shown_proposal().0.files().is_empty() {
            caveats.push("Staged edits are not on disk yet, so this did not see them.".to_owned());
        }
        let unsaved = self.open_files(&[Standing::Unsaved, Standing::Diverged]);
        if !unsaved.is_empty() {
            caveats
                .push(format!("This did not see the unsaved changes in the editor to: {}.", list(&unsaved)));
        }
        caveats
    }

    /// After a command such as a formatter, the disk is ahead of the editor.
    pub async fn reload_stale_buffers(&self) -> Result<()> {
        let (agent, stale) = (&self.agent, || self.open_files(&[Standing::Stale]));
        let workspace = &agent.workspace;
        if let Some(editor) = workspace.plugin().filter(|_| !stale().is_empty()) {
            drop(editor.request(EditorRequest::Reload(
                stale().iter().map(|path| workspace.absolute(path)).collect(),
            )));
            let _ = tokio::time::timeout(
                PLUGIN_GRACE,
                workspace.buffers.subscribe().wait_for(|()| stale().is_empty()),
            )
            .await;
        }
        let stale: Vec<_> = stale().into_iter().filter(|path| workspace.disk.exists(path)).collect();
        if !stale.is_empty() {
            agent.notify(
                NoticeKind::Warning,
                format!("Changed on disk: {}. Reload in the editor (:reload-all in Helix).", list(&stale)),
            );
        }
        let _proposing = agent.proposing.lock().await;
        agent.refresh().await
    }

    fn open_files(&self, standings: &[Standing]) -> Vec<RelPath> {
        let open = self.agent.workspace.open_files().into_iter();
        open.filter(|(_, standing)| standings.contains(standing)).map(|(path, _)| path).collect()
    }
}

fn list(paths: &[RelPath]) -> String {
    text::one_line(&paths.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", "), 500)
}
