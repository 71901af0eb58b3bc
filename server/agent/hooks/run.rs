//! Runs the hooks of one event.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::answer::Answers;
use super::shapes::{self, ToolUse};
use crate::agent::{Turn, TurnError};
use crate::config::{Hook, HookEvent, PathRules, read_script};
use crate::exec::sandbox::TMP;
use crate::exec::{Exit, Ran, Report, Run};
use crate::policy;
use crate::protocol::{Event, NoticeKind};
use crate::review::{HunkSet, StagedSnapshot};
use crate::shell::Script;

const TRANSCRIPT: &str = "og-transcript.jsonl";
/// A command's two streams come as one, so this prints the hook's stderr after its stdout and a mark.
const WRAPPER: &str = r#"exec 3>&1; errors=$("$0" -c "$OG_HOOK" 2>&1 1>&3); code=$?; printf '\n%s\n%s' '[og: stderr]' "$errors"; exit $code"#;
const MARK: &str = "[og: stderr]";

impl Turn<'_> {
    /// `names` are what matchers are compared with, and `fields` what the hooks get beside the usual ones.
    pub(super) async fn run_hooks(
        &self,
        event: HookEvent,
        names: &[&str],
        tool: Option<&ToolUse>,
        fields: Value,
    ) -> Result<Answers, TurnError> {
        let mut answers = Answers::default();
        let is_due = |hook: &&Hook| {
            hook.event == event
                && hook.matches(names)
                && hook.condition.as_ref().zip(tool).is_none_or(|(rule, tool)| tool.fits(rule))
        };
        let config = &self.profile.config;
        let mut done = Vec::new();
        for hook in config.hooks.all.iter().filter(is_due) {
            let key = (&hook.command, &hook.folder, hook.is_async);
            if done.contains(&key) {
                continue;
            }
            done.push(key);
            let offers = [&config.hooks.of_project, &config.hooks.of_user];
            if hook.has_lapsed || offers.iter().any(|offer| offer.hooks.contains(hook) && !offer.is_trusted())
            {
                answers.add_failure(
                    hook,
                    "has changed since you trusted it, so it did not run. Run `og trust` to accept it",
                );
                continue;
            }
            if let Err(why) = self.run_hook(hook, fields.clone(), &mut answers).await? {
                answers.add_failure(hook, &why);
            }
        }
        for warning in answers.warnings.drain(..) {
            self.context.notify(NoticeKind::Warning, warning);
        }
        Ok(answers)
    }

    /// The inner error says what went wrong with it.
    async fn run_hook(
        &self,
        hook: &Hook,
        mut input: Value,
        answers: &mut Answers,
    ) -> Result<Result<(), String>, TurnError> {
        let (context, config) = (self.context, &self.profile.config);
        let route =
            match policy::hook_route(hook.event.follows_edits(), &self.gate.terms_for_commands().await) {
                Ok(route) => route,
                Err(why) => return Ok(Err(format!("could not start: {why}"))),
            };
        context.emit(Event::Activity { text: format!("running a {:?} hook", hook.event) });
        let is_in_draft = route.is_in_draft();
        let folder = self.save_transcript(hook).await?;
        input["transcript_path"] =
            json!(if is_in_draft { PathBuf::from(TMP) } else { folder }.join(TRANSCRIPT));
        input["session_id"] = context.conversation.as_str().into();
        input["cwd"] = json!(config.root);
        input["hook_event_name"] = format!("{:?}", hook.event).into();
        input["permission_mode"] = if self.profile.terms.is_planning() { "plan" } else { "default" }.into();
        let script = Script {
            source: hook.command.clone(),
            reporting: Some(WRAPPER.into()),
            timeout: Some(hook.timeout),
            input: Some(format!("{input}\n")),
            variables: vec![
                ("OG_HOOK", hook.command.clone()),
                ("CLAUDE_PROJECT_DIR", hook.folder.to_string_lossy().into_owned()),
            ],
            ..Script::default()
        };
        if is_in_draft {
            answers.context.extend(self.take_in(context.executor.changes_of_jobs().await).await?);
        }
        let staged = self.with_trusted_scripts(context.snapshot().await?.0);
        let has_edits = staged.proposal.paths().next().is_some();
        let permit = match self.gate.permit_hook(script, route, has_edits).await? {
            Ok(permit) => permit,
            Err(why) => return Ok(Err(why)),
        };
        let mut report = Report::default();
        let run = async |end_marker| {
            let run = Run {
                config,
                turn: context.turn,
                staged,
                cancel: &context.cancel,
                end_marker,
                on_output: &drop,
            };
            context.executor.run(permit, run, &mut report).await
        };
        let ran = if hook.event.follows_edits() && !is_in_draft {
            context.record_changes(run).await?
        } else {
            run(None).await
        };
        report.remarks.clear();
        answers
            .context
            .extend(self.take_in(report).await?.into_iter().map(|remark| format!("After a hook: {remark}")));
        let ended = match ran {
            Ok(Ran::Ended(ended)) => ended,
            Ok(Ran::Job(_)) => return Ok(Ok(())),
            Err(error) => return Ok(Err(format!("could not start: {error:#}"))),
        };
        let output = context.services.workspace.withhold_secrets(&ended.output);
        Ok(match (ended.exit, output.rsplit_once(MARK)) {
            (Exit::Stopped, _) => return Err(TurnError::Cancelled),
            (Exit::TimedOut(limit), _) => Err(format!("gave no answer in {} s", limit.as_secs_f32())),
            (Exit::Code(code), Some((stdout, stderr))) => {
                answers.add(hook, code, stdout, stderr);
                Ok(())
            }
            _ => Err(format!("was ended, or could not start: {}", crate::text::one_line(&output, 200))),
        })
    }

    /// The model's changes to a hook's script count only once the user has accepted and trusted them.
    fn with_trusted_scripts(&self, staged: StagedSnapshot) -> StagedSnapshot {
        let config = &self.profile.config;
        let mut changed = HunkSet::new();
        for (path, file) in staged.proposal.files() {
            if PathRules::first_covering(&config.paths.protected, &config.root.join(path.as_path())).is_some()
            {
                changed.insert(path.clone(), file.phases().map(|(id, _)| id).collect());
            }
        }
        staged.without(&changed)
    }

    /// Gives its folder. It grows with each step, so it is written only for a hook that may read it.
    async fn save_transcript(&self, hook: &Hook) -> Result<PathBuf, TurnError> {
        let (config, tools, executor) = (
            Arc::clone(&self.profile.config),
            self.profile.tools.clone(),
            Arc::clone(&self.context.executor),
        );
        let (messages, hook) = (self.context.history().await?.messages, hook.clone());
        let save = move || {
            let mut scripts = config.paths.protected.iter().filter_map(|script| read_script(&script.start));
            let may_read = hook.event == HookEvent::Stop
                || hook.command.contains("transcript")
                || scripts.any(|script| String::from_utf8_lossy(&script).contains("transcript"));
            let text = if may_read {
                shapes::transcript(messages.iter(), &tools, &config.root)
            } else {
                String::new()
            };
            executor.save_in_tmp(TRANSCRIPT, &text, &config)
        };
        Ok(tokio::task::spawn_blocking(save).await??)
    }
}
