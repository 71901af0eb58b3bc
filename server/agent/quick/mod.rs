//! The quick edit: requests with no tools rewrite some lines, and the project's checks choose among the tries.
//! og makes the calls to `edit` itself, so the result is staged and reviewed like any other.

mod approaches;
mod ask;
mod clues;
mod rewrite;
mod target;

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::json;

use self::approaches::{Approach, Approaches};
use self::ask::{NewTexts, Try, reply_of};
use super::attempts::{Board, Judge, Judged};
use super::side_turn::SideNews;
use super::{HistoryChange, Turn, TurnError};
use crate::evidence::CheckRun;
use crate::map::syntax;
use crate::message::{Call, Content, Message, Prompt, Status};
use crate::protocol::{AttemptId, AttemptState, NoticeKind};
use crate::review::{self, StagedSnapshot};
use crate::text::{self, endings};
use crate::tools::{ReadVersion, Toolbox};
use crate::workspace::{FileBytes, RelPath};

/// With a check, and no number from the user.
const USUAL_ATTEMPTS: usize = 3;
/// How much of a failure a try is shown.
const FAILURE_LINES: usize = 4;

struct Best {
    number: AttemptId,
    place: String,
    texts: NewTexts,
    judged: Judged,
}

impl Turn<'_> {
    /// Such a model cannot drive tools, so each change that it is asked for is a quick edit.
    pub(super) fn is_guided(&self) -> bool {
        self.profile.config.guided.unwrap_or(self.profile.model.is_tiny())
    }

    /// Gives false if the prompt is one for the usual loop.
    pub(super) async fn edit_quickly(
        &mut self,
        prompt: &Prompt,
        attempts: Option<(usize, Arc<Judge>)>,
    ) -> Result<bool, TurnError> {
        if !prompt.is_quick && !self.is_guided() {
            return Ok(false);
        }
        self.deliver_inbox().await?;
        let is_change = prompt.is_quick || attempts.is_some();
        if !is_change && (self.profile.terms.is_planning() || !self.wants_change(&prompt.text).await?) {
            return Ok(false);
        }
        if self.profile.terms.is_planning() || !self.profile.config.offers("edit") {
            return Err(anyhow!("A quick edit needs the tool `edit`, and plan mode off.").into());
        }
        let is_asked_for = attempts.is_some();
        let attempts = match attempts {
            Some(attempts) => Some(attempts),
            None => self.judge().await?.map(|judge| (USUAL_ATTEMPTS, judge)),
        };
        let Some((count, judge)) = attempts else { return self.edit_unchecked(prompt).await.map(|()| true) };
        let board = Board::new(self.context, count);
        let best = self.find_best(prompt, &judge, &board).await;
        board.close(best.as_ref().ok().and_then(|best| Some(best.as_ref()?.number)));
        match best? {
            Some(best) => {
                self.gate.holds_edits = is_asked_for;
                self.propose(&best.place, best.texts).await?;
                if is_asked_for {
                    self.release_edits_if_passing(&judge).await?;
                }
            }
            None => {
                self.say(
                    "No attempt changed anything. Say more exactly what should change, or select the lines."
                        .into(),
                )
                .await?
            }
        }
        Ok(true)
    }

    async fn edit_unchecked(&mut self, prompt: &Prompt) -> Result<(), TurnError> {
        let mut approaches = self.find_approaches(prompt, String::new()).await?;
        let Some((approach, earlier)) = approaches.next() else { return Ok(()) };
        let place = place_of(approach);
        self.context.show(NoticeKind::Info, format!("Rewriting {place}."));
        let this = Try { request: &request_in(prompt), earlier, failure: "" };
        let texts = self.carry_out_approach(approach, &this).await?.map_err(anyhow::Error::msg)?;
        if texts.is_empty() {
            let advice = "Say more exactly what should change, or select other lines.";
            return Err(anyhow!("{} left {place} as it was. {advice}", self.profile.model.id).into());
        }
        self.propose(&place, texts).await
    }

    async fn find_best(
        &self,
        prompt: &Prompt,
        judge: &Arc<Judge>,
        board: &Board<'_>,
    ) -> Result<Option<Best>, TurnError> {
        // Where the user has pointed, there is nothing for a stack trace to find.
        let at_start = if prompt.place.is_some() { None } else { judge.failures(&judge.start).await };
        let trace = at_start.iter().flatten().map(|run| run.result.output.as_str()).collect();
        let mut approaches = self.find_approaches(prompt, trace).await?;
        let (mut best, mut failure) = (None::<Best>, String::new());
        for number in board.numbers() {
            let Some((approach, earlier)) = approaches.next() else { break };
            let place = place_of(approach);
            board.report(number, SideNews::Step(format!("rewriting {place}")));
            // A failure helps as often as it distracts, so every other try goes without.
            let this = Try {
                request: &request_in(prompt),
                earlier,
                failure: if earlier % 2 == 1 { &failure } else { "" },
            };
            let spent = self.context.spent().await?.known_cost;
            let answer = match self.carry_out_approach(approach, &this).await {
                Err(TurnError::CostLimit { .. }) if best.is_some() => {
                    board.end(number, None, (AttemptState::Stopped, "stopped at `max_cost`".into()));
                    break;
                }
                answer => answer?,
            };
            board.report(number, SideNews::Cost(self.context.spent().await?.cost.map(|now| now - spent)));
            let why = answer.as_ref().err().cloned().unwrap_or(format!("left {place} as it was"));
            let texts = answer.unwrap_or_default();
            let (start, new) = (judge.start.clone(), texts.clone());
            let judged =
                judge.judge(tokio::task::spawn_blocking(move || with_texts(&start, &new)).await??).await?;
            self.context.unless_cancelled(async {}).await?;
            board.end(number, judged.as_ref(), (AttemptState::Lost, why));
            let Some(judged) = judged else { continue };
            failure = judged.failures.first().map(telling_lines).unwrap_or_default();
            let has_passed = judged.failures.is_empty();
            if best.as_ref().is_none_or(|best| judged.rank() < best.judged.rank()) {
                best = Some(Best { number, place, texts, judged });
            }
            if has_passed {
                break;
            }
        }
        Ok(best)
    }

    async fn find_approaches(&self, prompt: &Prompt, failure: String) -> Result<Approaches> {
        let (context, prompt, is_guided) = (self.tool_context().await?, prompt.clone(), self.is_guided());
        tokio::task::spawn_blocking(move || Approaches::find(&prompt, &failure, is_guided, &context)).await?
    }

    async fn propose(&mut self, place: &str, texts: NewTexts) -> Result<(), TurnError> {
        self.set_tools(Toolbox::new(&self.profile.config, &[], true, false));
        for (path, (before, after)) in texts {
            let version = ReadVersion { path: path.clone(), version: endings::fingerprint(&before) };
            self.context.change(HistoryChange::Read(vec![version])).await?;
            let call = edit_call(&path, &before, &after);
            self.context.append(reply_of(Content::Call(call.clone()))).await?;
            self.run_calls(&[call]).await?;
            if let Some(error) = syntax::new_errors(&path, &before, &after).first() {
                self.context
                    .notify(NoticeKind::Warning, format!("The rewrite has a syntax error at {error}"));
            }
            let history = self.context.history().await?.messages;
            let why = match history.last() {
                Some(Message::Tool(result)) if result.status == Status::Ok => continue,
                Some(Message::Tool(result)) if result.status == Status::Declined => &result.text,
                _ => "The file has changed meanwhile. Ask again.",
            };
            return Err(anyhow!("The rewrite could not be proposed. {why}").into());
        }
        Ok(self.say(format!("I rewrote {place}.")).await?)
    }
}

/// The model gets whole lines, so it must be told if only a part of one is meant.
fn request_in(prompt: &Prompt) -> String {
    let line = prompt
        .place
        .as_ref()
        .filter(|(_, lines)| lines.len() == 1)
        .and_then(|(_, lines)| prompt.seen_text.as_ref()?.lines().nth(lines.start));
    match (line, text::code_block(&prompt.context).map(str::trim)) {
        (Some(line), Some(part)) if line.trim() != part && line.contains(part) => {
            format!("{} (This is about `{part}`.)", prompt.text)
        }
        _ => prompt.text.clone(),
    }
}

fn place_of(approach: &Approach) -> String {
    match approach {
        Approach::Rewrite(passages) => text::list(passages.iter().map(|passage| passage.target.place())),
        Approach::Add { below, .. } => below.path.to_string(),
        Approach::Rename { within, .. } => RelPath::list(within.iter().map(|target| &target.path)),
    }
}

fn with_texts(start: &StagedSnapshot, texts: &NewTexts) -> Result<StagedSnapshot> {
    let mut files = Vec::new();
    for (path, (_, after)) in texts {
        let file = start.file(path)?;
        let is_crlf = file.text.is_some_and(|text| text.contains("\r\n"));
        let text = if is_crlf { after.replace('\n', "\r\n") } else { after.clone() };
        files.push((path.clone(), Some(FileBytes::of_text(&text, file.current.attributes))));
    }
    start.with_contents(&files)
}

/// The first lines that assert something or name an error.
fn telling_lines(run: &CheckRun) -> String {
    let is_telling = |line: &&str| {
        ["assert", "error", "expected"].iter().any(|word| line.to_lowercase().contains(word))
            && !line.starts_with("at ")
    };
    let lines: Vec<_> = run
        .result
        .output
        .lines()
        .map(str::trim)
        .filter(is_telling)
        .take(FAILURE_LINES)
        .map(|line| text::clip(line, 160))
        .collect();
    if lines.is_empty() { run.result.summary.clone() } else { lines.join("\n") }
}

/// One call, whose `oldText` spans every change and enough lines around them to be unique.
fn edit_call(path: &RelPath, before: &str, after: &str) -> Call {
    let old = text::lines(before);
    let new = text::lines(after);
    let hunks = review::diff_hunks(before, after);
    let mut head = hunks.first().map_or(0, |hunk| hunk.lines.start);
    let mut tail = hunks.last().map_or(0, |hunk| old.len() - hunk.lines.end);
    let middle = |lines: &[&str], head, tail| lines[head..lines.len() - tail].concat();
    let is_unique = |part: String| !part.trim().is_empty() && before.find(&part) == before.rfind(&part);
    while head + tail > 0 && !is_unique(middle(&old, head, tail)) {
        head = head.saturating_sub(1);
        tail = tail.saturating_sub(1);
    }
    Call::new(
        "edit",
        json!({"path": path, "oldText": middle(&old, head, tail), "newText": middle(&new, head, tail)}),
    )
}
