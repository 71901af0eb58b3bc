//! What hooks have said, by their exit codes and their output.

use serde_json::Value;

use crate::config::{Hook, HookEvent};
use crate::text;

const BLOCKS: i32 = 2;
const MAX_TEXT_BYTES: usize = 10_000;

/// The answers of all the hooks for one event.
#[derive(Default)]
pub struct Answers {
    /// The reasons to refuse, or for the model to go on.
    pub blocks: Vec<String>,
    /// The reasons to ask the user.
    pub questions: Vec<String>,
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub warnings: Vec<String>,
    pub new_input: Option<Value>,
    /// The turn is to end, for this reason.
    pub halt: Option<String>,
}

impl Answers {
    pub fn add(&mut self, hook: &Hook, exit: i32, stdout: &str, stderr: &str) {
        let clip = |text: &str| text::clip(text.trim(), MAX_TEXT_BYTES).into_owned();
        let stdout = stdout.trim();
        let reply = serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object);
        match (exit, reply) {
            _ if hook.is_async => {}
            (0, Some(reply)) => self.add_reply(&reply),
            (0, None) if stdout.starts_with('{') && hook.event == HookEvent::PreToolUse => {
                self.add_failure(hook, "gave an answer that is not valid JSON");
            }
            (0, None)
                if [HookEvent::UserPromptSubmit, HookEvent::SessionStart].contains(&hook.event)
                    && !stdout.is_empty() =>
            {
                self.context.push(clip(stdout));
            }
            (0, None) => {}
            (BLOCKS, _) if hook.event != HookEvent::SessionStart => {
                self.blocks.push(clip(
                    [stderr.trim(), stdout, "It gave no reason."]
                        .iter()
                        .find(|text| !text.is_empty())
                        .unwrap_or(&""),
                ));
            }
            _ => self.add_failure(
                hook,
                &format!(
                    "failed with exit code {exit}: {}",
                    text::one_line(stderr.trim().lines().next_back().unwrap_or_default(), 300)
                ),
            ),
        }
    }

    /// A guard that gives no answer has allowed nothing.
    pub fn add_failure(&mut self, hook: &Hook, what: &str) {
        let failure = text::sentence(&format!(
            "The {:?} hook `{}` {}",
            hook.event,
            text::one_line(&hook.command, 100),
            what.trim_end_matches([':', ' '])
        ));
        if hook.event.is_guard() && !hook.is_async { &mut self.questions } else { &mut self.warnings }
            .push(failure);
    }

    fn add_reply(&mut self, reply: &Value) {
        let string = |value: &Value| value.as_str().map(|text| text::clip(text, MAX_TEXT_BYTES).into_owned());
        let own = &reply["hookSpecificOutput"];
        let reason = string(&own["permissionDecisionReason"])
            .or(string(&reply["reason"]))
            .unwrap_or("It gave no reason.".into());
        let decisions = [&own["permissionDecision"], &reply["permissionDecision"], &reply["decision"]];
        let says = |words: &[&str]| {
            decisions
                .iter()
                .filter_map(|decision| decision.as_str())
                .any(|said| words.contains(&said.to_lowercase().as_str()))
        };
        if says(&["deny", "block"]) {
            self.blocks.push(reason);
        } else if says(&["ask"]) {
            self.questions.push(format!("A hook asks first: {reason}"));
        }
        self.context.extend(string(&own["additionalContext"]));
        self.warnings.extend(string(&reply["systemMessage"]));
        if own["updatedInput"].is_object() {
            self.new_input = Some(own["updatedInput"].clone());
        }
        if reply["continue"] == false {
            self.halt = Some(string(&reply["stopReason"]).unwrap_or("It gave no reason.".into()));
        }
    }
}
