//! Sizes a call's result to the window before it enters the history, and saves what is cut.

use std::path::PathBuf;

use anyhow::Result;

use crate::agent::Turn;
use crate::agent::outcome::ToolOutcome;
use crate::exec::sandbox::TMP;
use crate::message::{Call, Message, ToolResult};
use crate::protocol::Event;
use crate::text;
use crate::tools::MAX_RESULT_BYTES;

const MIN_RESULT_BYTES: usize = 1500;
/// A tool that pages its answer goes a little past the size that it is given.
const SLACK_BYTES: usize = 1024;
const MAX_REMARK_BYTES: usize = 2000;

impl Turn<'_> {
    /// How much a result should hold. All those of one reply take about a third of the window at most.
    pub fn result_bytes(&self) -> usize {
        let window = self.profile.model.window();
        let share =
            (window * 4 / 3 / self.step.calls_in_reply.max(1)).max(MIN_RESULT_BYTES) + self.step.spare_bytes;
        share.min(window * 2 / 3).min(MAX_RESULT_BYTES - SLACK_BYTES)
    }

    pub async fn finish(&self, call: &Call, outcome: ToolOutcome) -> Result<()> {
        let ToolOutcome { status, mut text, mut remarks, images, exit, .. } = outcome;
        remarks.extend(self.profile.tools.remark_on_arguments(call));
        let remarks: String =
            remarks.iter().map(|remark| format!("\n[{}]", text::clip(remark, MAX_REMARK_BYTES))).collect();
        let room = self.result_bytes().saturating_sub(remarks.len()).max(SLACK_BYTES);
        if text.len() > room + SLACK_BYTES {
            let advice = match self.save_output(call, text.clone()).await {
                Ok(file) => format!("The whole output is in {}, which you can read or grep.", file.display()),
                Err(error) => format!("It could not be saved: {error:#}."),
            };
            text = without_middle(&text, room, &advice);
        }
        let text = format!("{text}{remarks}").trim_start_matches('\n').to_owned();
        let result = ToolResult { call: call.id.clone(), status, text, exit, images };
        let finished = Event::tool_finished(&call.name, &result);
        self.context.append(Message::Tool(result)).await?;
        self.context.emit(finished);
        self.queue_folder_instructions(call).await
    }

    /// Gives the file as both the tools and the commands name it.
    async fn save_output(&self, call: &Call, output: String) -> Result<PathBuf> {
        let name = format!("og-output-{}.txt", call.id);
        let executor = self.context.executor.clone();
        let config = self.profile.config.clone();
        let file = name.clone();
        let folder =
            tokio::task::spawn_blocking(move || executor.save_in_tmp(&file, &output, &config)).await??;
        Ok(if self.profile.terms.has_own_tmp() { PathBuf::from(TMP) } else { folder }.join(name))
    }
}

/// About `bytes` of a longer text. Most of that is its end, where a build or a test gives its verdict.
pub fn without_middle(text: &str, bytes: usize, advice: &str) -> String {
    let mut head = text::head(text, bytes / 4);
    if let Some(end) = head.rfind('\n').filter(|end| *end > head.len() / 2) {
        head = &head[..end];
    }
    let start = text.len().saturating_sub(bytes - bytes / 4).max(head.len());
    let mut tail = &text[text.ceil_char_boundary(start)..];
    if let Some(end) = tail.find('\n').filter(|end| *end < tail.len() / 2) {
        tail = &tail[end + 1..];
    }
    let cut = &text[head.len()..text.len() - tail.len()];
    let first = head.matches('\n').count() + 1 + usize::from(cut.starts_with('\n'));
    let last = first + cut.trim_matches('\n').matches('\n').count();
    format!(
        "{head}\n[Cut here: {} bytes, in lines {first}-{last} of this output. {advice}]\n{tail}",
        cut.len()
    )
}
