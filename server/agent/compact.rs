//! Makes a history fit the window: old tool output shrinks first, then whole exchanges become a
//! summary. A failure leaves the history as it was.

use std::fmt::Write;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::message::{Content, Message, Prefix, Prompt, Usage};
use crate::provider::{CompletionRequest, Model, Stop};
use crate::text;

const SHRUNK_BYTES: usize = 300;
const SUMMARISE: &str = "You keep notes for a coding agent whose memory is about to be cleared. From the record below, write a short summary: \
    what the user asked for, what was found, which files changed and how, what was declined, and what remains. Keep exact names and paths.";

pub fn tokens(history: &[Message]) -> usize {
    history.iter().map(Message::tokens).sum()
}

/// Whether a request of this size leaves too little room for a reply.
pub fn is_near_limit(tokens: usize, window: usize) -> bool {
    tokens + (window / 5).min(32_000) > window
}

/// A history of about `budget` tokens or fewer, as far as the latest prompt allows. The tokens of a
/// summary are added to `usage`.
pub async fn compact(
    model: &Model,
    history: &[Message],
    budget: usize,
    usage: &mut Usage,
) -> Result<Vec<Message>> {
    let starts = exchange_starts(history);
    let tail_fits = |start: &&usize| tokens(&history[**start..]) <= budget / 2;
    let recent = starts.iter().find(tail_fits).or(starts.last()).copied().unwrap_or(0);
    let (mut old, mut kept) = (history[..recent].to_vec(), history[recent..].to_vec());
    old.iter_mut().for_each(|message| shrink(message, SHRUNK_BYTES));
    if tokens(&kept) > budget {
        let share = (budget * 2 / kept.len()).max(SHRUNK_BYTES);
        kept.iter_mut().for_each(|message| shrink(message, share));
    }
    if old.is_empty() || tokens(&old) + tokens(&kept) <= budget {
        return Ok([old, kept].concat());
    }
    let note = Message::Note {
        text: format!("Summary of the conversation so far:\n{}", summarise(model, &old, usage).await?),
    };
    // The task at hand stays in the user's own words.
    let is_prompt = |message: &&Message| matches!(message, Message::User(_));
    let task = old
        .iter()
        .rfind(is_prompt)
        .filter(|task| task.tokens() < budget / 3 && !kept.iter().any(|message| is_prompt(&message)));
    Ok([note].into_iter().chain(task.cloned()).chain(kept).collect())
}

/// Where a history can be cut without parting a call from its result.
fn exchange_starts(history: &[Message]) -> Vec<usize> {
    let starts = history
        .iter()
        .enumerate()
        .filter(|(_, message)| matches!(message, Message::User(_) | Message::Assistant(_)));
    starts.map(|(index, _)| index).collect()
}

fn shrink(message: &mut Message, bytes: usize) {
    let cut = |text: &mut String| {
        if text.len() > bytes + 100 {
            *text = format!("{}\n[Cut to save room. Get it again if you need it.]", text::head(text, bytes));
        }
    };
    match message {
        Message::Tool(result) => cut(&mut result.text),
        Message::User(prompt) => cut(&mut prompt.context),
        Message::Note { .. } => {}
        Message::Assistant(reply) => {
            reply.parts.retain(|part| !matches!(part.content, Content::Reasoning(_)));
            for part in &mut reply.parts {
                let Content::Call(call) = &mut part.content else { continue };
                for value in
                    call.arguments.as_object_mut().into_iter().flat_map(|arguments| arguments.values_mut())
                {
                    if let Value::String(text) = value {
                        cut(text);
                    }
                }
            }
        }
    }
}

/// In pieces that each fit the window, with the summary so far carried into the next.
async fn summarise(model: &Model, history: &[Message], usage: &mut Usage) -> Result<String> {
    let (record, piece_bytes) = (as_text(history), (model.window() * 3 / 2).max(1000));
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
        let request =
            [Message::User(Prompt::new(format!("{earlier}The record:\n{piece}\n\nWrite the summary now.")))];
        let completion = model.complete(CompletionRequest::new(&prefix, &request), &mut drop).await?;
        usage.add(completion.usage);
        summary = text::clip(completion.reply.text().trim(), piece_bytes / 3).into_owned();
        ensure!(
            !summary.is_empty() && matches!(completion.stop, Stop::Finished | Stop::Length),
            "the model gave no summary"
        );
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
