//! A model behind a wire plugin.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Ask, items, number, string};
use crate::message::{Content, Usage};
use crate::plugin::{Plugin, Reply};
use crate::provider::draft::Draft;
use crate::provider::repair::Turn;
use crate::provider::{Completion, Error, Show, Stop};

pub async fn complete(
    plugin: &Plugin,
    ask: &Ask<'_>,
    limit: Duration,
    show: Show<'_>,
) -> Result<Completion, Error> {
    let mut params = json!({"request": request(ask)});
    if plugin.streams {
        params["stream"] = true.into();
    }
    let failed = |error: anyhow::Error| Error::from_body(None, &format!("plugin {}: {error:#}", plugin.name));
    let (mut replies, mut draft, mut streamed) =
        (plugin.process.send("wire/stream", Some(params), limit), Draft::default(), String::new());
    draft.release();
    let answer = loop {
        match replies.recv().await.ok_or_else(|| failed(plugin.process.inactive()))? {
            Reply::Answer(answer) => break answer.map_err(failed)?,
            Reply::Delta(delta) => {
                draft.reasoning(string(&delta["reasoning"]));
                draft.text(string(&delta["text"]));
                streamed.push_str(string(&delta["text"]));
                draft.take_deltas().into_iter().for_each(&mut *show);
            }
        }
    };
    draft.text(string(&answer["text"]).strip_prefix(&streamed).unwrap_or_default());
    for call in items(&answer["tool_calls"]) {
        draft.whole_call(
            call["id"].as_str(),
            string(&call["function"]["name"]),
            &call["function"]["arguments"],
        );
    }
    draft.usage = Usage {
        input: number(&answer["usage"]["prompt_tokens"]),
        cached: 0,
        output: number(&answer["usage"]["completion_tokens"]),
    };
    draft.stop = Some(Stop::Finished);
    let completion = draft.finish(ask.tools);
    draft.take_deltas().into_iter().for_each(show);
    Ok(completion)
}

/// The keys are capitalised, and an empty list is null.
fn request(ask: &Ask) -> Value {
    let list = |values: Vec<Value>| (!values.is_empty()).then_some(values);
    let message = |role: &str, text: &str, calls, id: &str| json!({"Role": role, "Content": text, "ToolCalls": list(calls), "ToolCallID": id});
    let mut messages = vec![message("system", ask.system, Vec::new(), "")];
    for turn in &ask.turns {
        match turn {
            Turn::User(text) => messages.push(message("user", text, Vec::new(), "")),
            Turn::Assistant { parts, answers } => {
                let (mut text, mut calls) = (String::new(), Vec::new());
                for part in parts {
                    match &part.content {
                        Content::Text(more) => text.push_str(more),
                        Content::Call(call) => calls.push(json!({"ID": call.id, "Name": call.name, "Arguments": call.arguments.to_string()})),
                        Content::Reasoning(_) => {}
                    }
                }
                messages.push(message("assistant", &text, calls, ""));
                messages.extend(
                    answers.iter().map(|answer| message("tool", &answer.text, Vec::new(), &answer.id)),
                );
            }
        }
    }
    let tools = ask.tools.iter().map(
        |tool| json!({"Name": tool.name, "Description": tool.description, "Parameters": tool.parameters}),
    );
    json!({"Model": ask.model, "Messages": messages, "Tools": list(tools.collect())})
}
