//! What the user's hooks make of a turn. A hook can refuse or ask, and grants nothing.

mod answer;
mod run;
mod shapes;

use anyhow::anyhow;
use serde_json::json;

use self::answer::Answers;
use self::shapes::ToolUse;
use super::gate::Permission;
use super::outcome::ToolOutcome;
use super::{HistoryChange, Turn, TurnContext, TurnError};
use crate::config::{Config, HookEvent, PathRules};
use crate::message::{Call, Message, Prompt, Status};
use crate::policy::{Actor, EditRuling};
use crate::protocol::{ApprovalKind, Interactivity, NoticeKind, Verdict};
use crate::text;

/// How often in one turn a `Stop` hook can send the model back to work.
const MAX_STOP_BLOCKS: usize = 3;

/// What hooks have done to this turn.
#[derive(Default)]
pub struct HookState {
    stop_blocks: usize,
    /// The turn is to end, for this reason.
    halt: Option<String>,
}

/// Asks whether the hooks in Claude Code's home folder may run. Gives whether they now may.
pub async fn ask_about_users_hooks(config: &Config, context: &TurnContext) -> Result<bool, TurnError> {
    let offer = &config.hooks.of_user;
    if offer.is_empty() || context.settings.interactivity == Interactivity::Nobody || offer.is_trusted() {
        return Ok(false);
    }
    let warning = Some(
        "These are your hooks from ~/.claude. With a yes, og runs them in every project, until they change."
            .into(),
    );
    let kind = ApprovalKind::Action {
        command: offer.lines.join("\n"),
        accepts_hunks: 0,
        rules: Vec::new(),
        warning,
        question: Some("Run these hooks from now on?".into()),
    };
    let decision = context.ask(super::Question { kind, is_allowed: false, follows_edits: false }).await?;
    let is_accepted = decision.ok_or(TurnError::Cancelled)?.verdict != Verdict::Reject;
    if is_accepted {
        offer.trust()?;
    }
    Ok(is_accepted)
}

impl Turn<'_> {
    /// `source` is why the conversation starts, in Claude Code's word for it.
    pub(super) async fn on_session_start(&self, source: &str) -> Result<(), TurnError> {
        let answers =
            self.run_hooks(HookEvent::SessionStart, &[source], None, json!({"source": source})).await?;
        for context in answers.context {
            self.context
                .change(HistoryChange::Note(format!("A hook of the user's says:\n{context}")))
                .await?;
        }
        Ok(())
    }

    /// Gives what goes with the prompt. A prompt that is refused never reaches the model.
    pub(super) async fn before_prompt(&self, prompt: &Prompt) -> Result<String, TurnError> {
        let answers =
            self.run_hooks(HookEvent::UserPromptSubmit, &[], None, json!({"prompt": prompt.text})).await?;
        let mut refusal = answers
            .blocks
            .first()
            .or(answers.halt.as_ref())
            .map(|why| format!("A hook refused the prompt: {why}"));
        if refusal.is_none() && !answers.questions.is_empty() {
            let warning = answers.questions.join(" ");
            let permission = self
                .gate
                .confirm(format!("send the prompt: {}", text::one_line(&prompt.text, 200)), warning.clone())
                .await?;
            refusal = matches!(permission, Permission::Refused(_))
                .then(|| format!("The prompt was not sent. {warning}"));
        }
        if let Some(refusal) = refusal {
            self.context.change(HistoryChange::Withdraw).await?;
            return Err(anyhow!(refusal).into());
        }
        Ok(answers
            .context
            .iter()
            .map(|context| format!("[og: a hook of the user's says]\n{context}\n"))
            .collect())
    }

    /// Gives the call as it is to run, with remarks for its result, or else the result that the model gets instead.
    pub(super) async fn before_call(
        &mut self,
        call: &Call,
    ) -> Result<Result<(Call, Vec<String>), ToolOutcome>, TurnError> {
        let (mut call, mut all) = (call.clone(), Answers::default());
        for tool in ToolUse::all_of(&call, &self.profile.tools, &self.profile.config.root) {
            let fields =
                json!({"tool_name": tool.names[0], "tool_input": tool.input, "tool_use_id": call.id});
            let names: Vec<_> = tool.names.iter().map(String::as_str).collect();
            let answers = self.run_hooks(HookEvent::PreToolUse, &names, Some(&tool), fields).await?;
            match answers.new_input {
                Some(input) if tool.is_whole => call.arguments = input,
                Some(_) => all.blocks.push("It changes such calls. Use edit, write or bash instead.".into()),
                None => {}
            }
            all.blocks.extend(answers.blocks.into_iter().chain(answers.halt.clone()));
            all.questions.extend(answers.questions);
            all.context.extend(answers.context);
            self.hooks.halt = self.hooks.halt.take().or(answers.halt);
        }
        if !all.blocks.is_empty() {
            let why = all.blocks.join("\n");
            self.context.notify(
                NoticeKind::Review,
                format!("A hook refused {}: {}", call.summary(), text::one_line(&why, 300)),
            );
            return Ok(Err(ToolOutcome::new(
                Status::Declined,
                format!("Not run: a hook of the user's refused it. {why}"),
            )));
        }
        let config = &self.profile.config;
        for path in self.profile.tools.paths(&call) {
            let rule = PathRules::first_covering(
                &config.paths.asked_to_read,
                &config.root.join(config.dirs.expand(&path)),
            );
            all.questions.extend(rule.map(|rule| format!("The ask rule \"{}\" covers this.", rule.source)));
        }
        if !all.questions.is_empty() {
            let what = call.arguments["command"].as_str().map_or_else(|| call.summary(), String::from);
            if let Permission::Refused(outcome) = self.gate.confirm(what, all.questions.join(" ")).await? {
                return Ok(Err(outcome));
            }
        }
        Ok(Ok((call, all.context)))
    }

    pub(super) async fn after_call(
        &mut self,
        call: &Call,
        outcome: &mut ToolOutcome,
    ) -> Result<(), TurnError> {
        if outcome.status != Status::Ok || !self.settle_edits_for(HookEvent::PostToolUse).await? {
            return Ok(());
        }
        for tool in ToolUse::all_of(call, &self.profile.tools, &self.profile.config.root) {
            let fields = json!({"tool_name": tool.names[0], "tool_input": tool.input, "tool_use_id": call.id, "tool_response": tool.response(&outcome.text)});
            let names: Vec<_> = tool.names.iter().map(String::as_str).collect();
            let answers = self.run_hooks(HookEvent::PostToolUse, &names, Some(&tool), fields).await?;
            outcome
                .remarks
                .extend(answers.blocks.iter().map(|why| format!("A hook of the user's objects: {why}")));
            outcome.remarks.extend(answers.context);
            self.hooks.halt = self.hooks.halt.take().or(answers.halt);
        }
        Ok(())
    }

    /// Gives whether a hook has sent the model back to work.
    pub(super) async fn before_stop(&mut self) -> Result<bool, TurnError> {
        if self.profile.terms.actor == Actor::Subagent || !self.settle_edits_for(HookEvent::Stop).await? {
            return Ok(false);
        }
        let last = match self.context.history().await?.messages.last() {
            Some(Message::Assistant(reply)) => reply.text(),
            _ => String::new(),
        };
        let fields = json!({"stop_hook_active": self.hooks.stop_blocks > 0, "last_assistant_message": last});
        let answers = self.run_hooks(HookEvent::Stop, &[], None, fields).await?;
        if answers.blocks.is_empty() || answers.halt.is_some() {
            return Ok(false);
        }
        let why = answers.blocks.join("\n");
        if self.hooks.stop_blocks == MAX_STOP_BLOCKS {
            let warning = format!(
                "A Stop hook still objects after {MAX_STOP_BLOCKS} tries, so the turn ends: {}",
                text::one_line(&why, 300)
            );
            self.context.notify(NoticeKind::Warning, warning);
            return Ok(false);
        }
        self.hooks.stop_blocks += 1;
        self.context.notify(
            NoticeKind::Info,
            format!("A Stop hook has the model go on: {}", text::one_line(&why, 300)),
        );
        self.context
            .change(HistoryChange::Note(format!("A hook of the user's says that you are not done:\n{why}")))
            .await?;
        Ok(true)
    }

    /// Gives whether a hook has ended the turn, and tells the user.
    pub(super) fn is_halted(&mut self) -> bool {
        self.hooks
            .halt
            .take()
            .map(|why| self.context.notify(NoticeKind::Warning, format!("A hook has ended the turn: {why}")))
            .is_some()
    }

    /// Edits that go ahead unasked must be on disk before such hooks. Gives whether there are any.
    async fn settle_edits_for(&mut self, event: HookEvent) -> Result<bool, TurnError> {
        let has_hooks = self.profile.config.hooks.has(event);
        if has_hooks && self.gate.terms().edits() == EditRuling::Apply {
            self.context.unless_cancelled(self.gate.offer_edits()).await??;
            self.context.save_edits(false).await?;
        }
        Ok(has_hooks)
    }
}
