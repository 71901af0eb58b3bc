//! Makes a history fit the window: the recent steps stay whole, and the rest becomes a summary and
//! og's own record of the work. A failure leaves the history as it was.

use std::fmt::Write;

use anyhow::anyhow;
use serde_json::Value;

use crate::agent::calls::results::without_middle;
use crate::agent::step::reply::Reader;
use crate::agent::{Recap, Turn, TurnError};
use crate::message::{Content, Message, Prefix, Prompt};
use crate::protocol::Purpose;
use crate::provider::{CompletionRequest, Model, Stop};
use crate::text;
use crate::workspace::RelPath;

const MIN_SHRUNK_BYTES: usize = 300;
/// The least that the summariser sees of each result. It sees more if that takes no further request.
const SUMMARISED_BYTES: usize = 2400;
const MAX_RECENT_TOKENS: usize = 24_000;
const SUMMARISE: &str = "You keep notes for a coding agent whose memory is about to be cleared, and who must go on from them alone. From the record below, write: \
    the goal and its constraints; what was found, with the exact paths, names, commands and errors; what was changed and how; \
    what was tried and failed, or was declined; the state of the build and the tests; and what remains. \
    The agent keeps its latest steps, which are not in the record, so some of that may be done by now.";
const RECORD_HEADING: &str = "og's own record of the conversation so far.";

/// What is carried over as it is, whatever the summary says.
pub struct Carried {
    pub recap: Recap,
    /// A line for each job that still runs.
    pub jobs: Vec<String>,
}

pub fn tokens(history: &[Message]) -> usize {
    history.iter().map(Message::tokens).sum()
}

/// Whether a request of this size leaves too little room for a reply.
pub fn is_near_limit(tokens: usize, window: usize) -> bool {
    tokens + (window / 5).min(32_000) > window
}

/// A history of about `budget` tokens or fewer, as far as the latest prompt allows.
pub async fn compact(
    turn: &Turn<'_>,
    history: &[Message],
    carried: &Carried,
    budget: usize,
) -> Result<Vec<Message>, TurnError> {
    let starts = exchange_starts(history);
    let tail_fits = |start: &&usize| tokens(&history[**start..]) <= (budget / 2).min(MAX_RECENT_TOKENS);
    let recent = starts.iter().find(tail_fits).or(starts.last()).copied().unwrap_or(0);
    let mut old = history[..recent].to_vec();
    let mut kept = history[recent..].to_vec();
    if !old.iter().any(|message| matches!(message, Message::Assistant(_))) {
        // There is no work to summarise yet.
        kept = history.to_vec();
        old.clear();
    }
    if tokens(&kept) > budget {
        let share = (budget * 2 / kept.len()).max(MIN_SHRUNK_BYTES);
        kept.iter_mut().for_each(|message| shrink(message, share));
    }
    if old.is_empty() {
        return Ok(kept);
    }
    old.retain(|message| !matches!(message, Message::Note { text } if text.starts_with(RECORD_HEADING)));
    let lengths = old.iter().map(|message| as_text(std::slice::from_ref(message)).len()).collect();
    let share = fair_share(lengths, piece_bytes(&turn.profile.model) * 9 / 10).max(SUMMARISED_BYTES);
    old.iter_mut().for_each(|message| shrink(message, share));
    let summary = summarise(turn, &old).await?;

    // The task at hand stays a message of the user's.
    let is_prompt = |message: &&Message| matches!(message, Message::User(_));
    let task = old.iter().rfind(is_prompt).filter(|task| task.tokens() < budget / 3);
    if let Some(task) = task.filter(|_| !kept.iter().any(|message| is_prompt(&message))) {
        kept.insert(0, task.clone());
    }
    let mut compacted = vec![Message::note(format!("Summary of the conversation so far:\n{summary}"))];
    compacted.extend(carried.record(&kept, budget).map(Message::note));
    compacted.extend(kept);
    Ok(compacted)
}

impl Carried {
    /// In about `bytes` for the user's words, and half of that for each list of files.
    fn record(&self, kept: &[Message], bytes: usize) -> Option<String> {
        let Recap { prompts, plan, skills, read, changed } = &self.recap;
        let is_kept = |words: &String| {
            kept.iter().any(|message| matches!(message, Message::User(prompt) if prompt.text == *words))
        };
        let prompts: Vec<_> = prompts.iter().filter(|words| !is_kept(words)).collect();
        let share =
            fair_share(prompts.iter().map(|words| words.len()).collect(), bytes).max(MIN_SHRUNK_BYTES);
        let mut record = String::new();
        // Of very many, the first and the latest matter most.
        let left_out = 1..prompts.len().saturating_sub(bytes / MIN_SHRUNK_BYTES + 1);
        let is_over = prompts.iter().map(|words| words.len().min(share)).sum::<usize>() > bytes;
        for (_, words) in
            prompts.iter().enumerate().filter(|(index, _)| !(is_over && left_out.contains(index)))
        {
            let mut words = (*words).clone();
            cut(&mut words, share);
            record += &format!("\nThe user said:\n{}", text::fenced("", &words).trim_end());
        }
        if !plan.is_empty() {
            record += "\nYour plan:";
            record.extend(plan.iter().map(|step| format!("\n{}", step.line())));
        }
        for (verb, paths) in [("changed", changed.clone()), ("read", read - changed)] {
            if !paths.is_empty() {
                let names: Vec<_> = paths.iter().map(RelPath::as_str).collect();
                record += &format!("\nFiles {verb}: {}", text::one_line(&names.join(", "), bytes / 2));
            }
        }
        record.extend(
            skills.iter().map(|skill| {
                format!("\nYou were following a skill. Open it again before you go on: {skill}")
            }),
        );
        record.extend(self.jobs.iter().map(|job| format!("\n{job}")));
        if record.is_empty() { None } else { Some(format!("{RECORD_HEADING}{record}")) }
    }
}

/// The most that any one may keep, so that all fit in `total` and the short ones stay whole.
fn fair_share(mut lengths: Vec<usize>, mut total: usize) -> usize {
    lengths.sort_unstable();
    for (index, &length) in lengths.iter().enumerate() {
        let share = total / (lengths.len() - index);
        if length > share {
            return share;
        }
        total -= length;
    }
    lengths.last().copied().unwrap_or(0)
}

/// Where a history can be cut without parting a call from its result.
fn exchange_starts(history: &[Message]) -> Vec<usize> {
    let starts = history
        .iter()
        .enumerate()
        .filter(|(_, message)| matches!(message, Message::User(_) | Message::Assistant(_)));
    starts.map(|(index, _)| index).collect()
}

fn cut(text: &mut String, bytes: usize) {
    if text.len() > bytes + 100 {
        *text = without_middle(text, bytes, "That was to save room.");
    }
}

fn shrink(message: &mut Message, bytes: usize) {
    match message {
        Message::Tool(result) => cut(&mut result.text, bytes),
        Message::User(prompt) => cut(&mut prompt.context, bytes),
        Message::Note { .. } => {}
        Message::Assistant(reply) => {
            reply.parts.retain(|part| !matches!(part.content, Content::Reasoning(_)));
            for part in &mut reply.parts {
                let Content::Call(call) = &mut part.content else { continue };
                for value in
                    call.arguments.as_object_mut().into_iter().flat_map(|arguments| arguments.values_mut())
                {
                    if let Value::String(text) = value {
                        cut(text, bytes);
                    }
                }
            }
        }
    }
}

/// How much of the record one request for a summary holds.
fn piece_bytes(model: &Model) -> usize {
    (model.window() * 3 / 2).max(1000)
}

/// In pieces that each fit the window, with the summary so far carried into the next.
async fn summarise(turn: &Turn<'_>, history: &[Message]) -> Result<String, TurnError> {
    let record = as_text(history);
    let piece_bytes = piece_bytes(&turn.profile.model);
    let prefix = Prefix { system: SUMMARISE.into(), ..Prefix::default() };
    let (mut rest, mut summary) = (record.as_str(), String::new());
    while !rest.is_empty() {
        let piece = text::head(rest, piece_bytes);
        rest = &rest[piece.len()..];
        let earlier = if summary.is_empty() {
            String::new()
        } else {
            format!("Summary of what came before:\n{summary}\n\n")
        };
        let prompt = Prompt::new(format!("{earlier}The record:\n{piece}\n\nWrite the summary now."));
        let history = vec![Message::User(prompt)].into();
        let request = CompletionRequest::new(&prefix, &history);
        let completion = turn.request(request, Reader::Og(Purpose::Compaction)).await.result??;
        summary = text::clip(completion.reply.text().trim(), piece_bytes / 3).into_owned();
        if summary.is_empty() || !matches!(completion.stop, Stop::Finished | Stop::Length) {
            return Err(anyhow!("the model gave no summary").into());
        }
    }
    Ok(summary)
}

fn as_text(history: &[Message]) -> String {
    let mut record = String::new();
    for message in history {
        let _ = match message {
            Message::User(prompt) => writeln!(record, "User: {}", prompt.text),
            Message::Note { text } => writeln!(record, "Note: {text}"),
            Message::Tool(result) => writeln!(record, "Result: {}", result.text),
            Message::Assistant(reply) => {
                let calls = reply.calls().map(|call| format!("\nCall: {} {}", call.name, call.arguments));
                writeln!(record, "Agent: {}{}", reply.text(), calls.collect::<String>())
            }
        };
    }
    record
}
