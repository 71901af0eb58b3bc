//! A model behind a wire plugin.

use std::time::Duration;

use serde_json::{Value, json};

use super::{WireRequest, items, number, string};
use crate::message::{Content, Usage};
use crate::plugin::{Plugin, Reply};
use crate::provider::repair::{Repair, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;
use crate::provider::{Completion, Delta, Error, Show, Stop, complaint};

pub async fn complete(
    plugin: &Plugin,
    request: &WireRequest<'_>,
    limit: Duration,
    show: Show<'_>,
) -> Result<Completion, Error> {
    let mut params = json!({"request": request_json(request)});
    if plugin.streams {
        params["stream"] = true.into();
    }
    let failed =
        |error: anyhow::Error| complaint::read(None, &format!("plugin {}: {error:#}", plugin.name), "");
    let (mut replies, mut builder, mut streamed) =
        (plugin.process.send("wire/stream", Some(params), limit), ReplyBuilder::default(), String::new());
    builder.release();
    let answer = loop {
        match replies.recv().await.ok_or_else(|| failed(plugin.process.inactive()))? {
            Reply::Answer(answer) => break answer.map_err(failed)?,
            Reply::Delta(delta) => {
                builder.reasoning(string(&delta["reasoning"]));
                builder.text(string(&delta["text"]));
                streamed.push_str(string(&delta["text"]));
                show(Delta::Received { reply_bytes: builder.bytes() });
                builder.take_deltas().into_iter().for_each(&mut *show);
            }
        }
    };
    builder.text(string(&answer["text"]).strip_prefix(&streamed).unwrap_or_default());
    for call in items(&answer["tool_calls"]) {
        builder.whole_call(
            call["id"].as_str(),
            string(&call["function"]["name"]),
            &call["function"]["arguments"],
        );
    }
    builder.usage = Usage {
        input: number(&answer["usage"]["prompt_tokens"]),
        output: number(&answer["usage"]["completion_tokens"]),
        ..Usage::default()
    };
    builder.stop = Some(Stop::Finished);
    let completion = builder.finish(request.tools);
    builder.take_deltas().into_iter().for_each(show);
    Ok(completion)
}

/// The keys are capitalised, and an empty list is null.
fn request_json(request: &WireRequest) -> Value {
    let list = |values: Vec<Value>| (!values.is_empty()).then_some(values);
    let to_json = |role: &str, text: &str, calls, id: &str| json!({"Role": role, "Content": text, "ToolCalls": list(calls), "ToolCallID": id});
    let mut messages = vec![to_json("system", request.system, Vec::new(), "")];
    for message in &Repair::new(request.history, request.recipient.clone()).rest(request.history) {
        match message {
            WireMessage::User(user) => messages.push(to_json("user", &user.text, Vec::new(), "")),
            WireMessage::Assistant { parts, answers } => {
                let (mut text, mut calls) = (String::new(), Vec::new());
                for part in parts {
                    match &part.content {
                        Content::Text(more) => text.push_str(more),
                        Content::Call(call) => calls.push(json!({"ID": call.id, "Name": call.name, "Arguments": call.arguments.to_string()})),
                        Content::Reasoning(_) => {}
                    }
                }
                messages.push(to_json("assistant", &text, calls, ""));
                messages.extend(
                    answers.iter().map(|answer| to_json("tool", &answer.text, Vec::new(), &answer.id)),
                );
            }
        }
    }
    let tools = request.tools.iter().map(
        |tool| json!({"Name": tool.name, "Description": tool.description, "Parameters": tool.parameters}),
    );
    json!({"Model": request.model, "Messages": messages, "Tools": list(tools.collect())})
}
