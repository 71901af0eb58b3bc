//! OpenAI Responses, with nothing stored on the server.

use serde_json::{Value, json};

use super::{Wire, WireBody, WireRequest, number, string};
use crate::message::{Content, Image, PATCH_TOOL, Part, ToolSpec, Usage};
use crate::provider::model_info::Reasoning;
use crate::provider::repair::{Answer, ImageSupport, Recipient, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;
use crate::provider::{CHATGPT, Error, Stop};

/// The server holds the model's patches to this.
const PATCH_GRAMMAR: &str = r#"start: "*** Begin Patch\n" section+ "*** End Patch" "\n"?
section: "*** Add File: " NAME "\n" ADDED*
    | "*** Delete File: " NAME "\n"
    | "*** Update File: " NAME "\n" ("*** Move to: " NAME "\n")? (HEADING | KEPT | REMOVED | ADDED)* "*** End of File\n"?
NAME: /[^\n]+/
HEADING: /@@[^\n]*\n/
KEPT: / [^\n]*\n/
REMOVED: /-[^\n]*\n/
ADDED: /\+[^\n]*\n/
"#;

pub struct Responses;

impl Wire for Responses {
    fn path(&self, _: &str) -> String {
        "/responses".into()
    }

    fn image_support(&self, _: &str) -> ImageSupport {
        ImageSupport::InResultsToo
    }

    fn messages(&self, step: &[WireMessage], recipient: &Recipient) -> Vec<Value> {
        let mut input = Vec::new();
        for message in step {
            match message {
                WireMessage::User(user) => input.push(
                    json!({"type": "message", "role": "user", "content": content(&user.text, &user.images)}),
                ),
                WireMessage::Assistant { parts, answers } => {
                    // Reasoning is refused without the item that it led to.
                    let last = parts.iter().rposition(|part| !matches!(part.content, Content::Reasoning(_)));
                    let parts = &parts[..last.map_or(0, |last| last + 1)];
                    let items: Vec<_> =
                        parts.iter().filter_map(|part| item(part, recipient.takes_patches)).collect();
                    let outputs: Vec<_> = answers.iter().map(|answer| output(answer, &items)).collect();
                    input.extend(items.into_iter().chain(outputs));
                }
            }
        }
        input
    }

    fn body(&self, request: &WireRequest, last_step: Vec<Value>) -> WireBody {
        let mut body = json!({"model": request.model, "stream": true, "store": false});
        if request.takes_extras {
            body["prompt_cache_key"] = request.conversation.into();
        }
        let is_before_reasoning = request.model.starts_with("gpt-4") || request.model.starts_with("gpt-3");
        if request.info.reasoning.map_or(!is_before_reasoning, |reasoning| reasoning != Reasoning::None) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = request.effort {
            body["reasoning"]["effort"] = effort.name().into();
        }
        if request.takes_extras
            && (request.effort.is_some() || request.info.reasoning == Some(Reasoning::Effort))
        {
            body["reasoning"]["summary"] = "auto".into();
        }
        // A ChatGPT plan takes no limit on a reply, and takes tools only as an item of the input.
        let is_on_plan = request.is_for(CHATGPT);
        if let Some(limit) = request.max_output.filter(|_| !is_on_plan) {
            body["max_output_tokens"] = limit.into();
        }
        let mut first_item = None;
        if !request.tools.is_empty() {
            let tools: Value = request.tools.iter().map(tool).collect();
            if is_on_plan {
                first_item = Some(json!({"type": "additional_tools", "role": "developer", "tools": tools}));
            } else {
                body["tools"] = tools;
            }
        }
        body["instructions"] = request.system.into();
        WireBody { fields: body, list_name: "input", system: first_item, last_step }
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let (index, item, response) = (event["output_index"].as_u64(), &event["item"], &event["response"]);
        match (string(&event["type"]).trim_start_matches("response."), string(&item["type"])) {
            ("output_text.delta" | "refusal.delta", _) => builder.text(string(&event["delta"])),
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => {
                builder.reasoning(string(&event["delta"]))
            }
            ("reasoning_summary_part.added", _) if number(&event["summary_index"]) > 0 => {
                builder.reasoning("\n\n")
            }
            ("function_call_arguments.delta", _) => {
                builder.call(index).iter_mut().for_each(|call| call.extend(&event["delta"]))
            }
            ("output_item.added", "function_call" | "custom_tool_call") => {
                builder.open_call(index, item["call_id"].as_str(), string(&item["name"]))
            }
            ("output_item.added", "reasoning") => builder.open(Content::Reasoning(String::new()), index),
            ("output_item.added", "message") => builder.open(Content::Text(String::new()), index),
            ("output_item.done", "function_call") => finish_call(item, &item["arguments"], index, builder),
            ("output_item.done", "custom_tool_call") => {
                finish_call(item, &json!({"input": item["input"]}), index, builder)
            }
            ("output_item.done", "message") => builder.sign(index, "phase", string(&item["phase"])),
            ("output_item.done", "reasoning") if !string(&item["encrypted_content"]).is_empty() => {
                let summary = if item["summary"].is_array() { item["summary"].clone() } else { json!([]) };
                let replay = json!({"type": "reasoning", "id": item["id"], "summary": summary, "encrypted_content": item["encrypted_content"]});
                builder.reasoning_part(index).opaque = Some(replay);
            }
            (end @ ("completed" | "incomplete" | "failed"), _) => {
                let usage = &response["usage"];
                builder.usage = Usage {
                    input: number(&usage["input_tokens"]),
                    cached: number(&usage["input_tokens_details"]["cached_tokens"]),
                    cache_write: number(&usage["input_tokens_details"]["cache_write_tokens"]),
                    output: number(&usage["output_tokens"]),
                    ..Usage::default()
                };
                match end {
                    "completed" => builder.stop = Some(Stop::Finished),
                    // The rest of the response repeats the request.
                    "failed" => {
                        return Err(Error::in_stream(json!({"error": response["error"]}).to_string()));
                    }
                    _ => {
                        builder.stop_for(response["incomplete_details"]["reason"].as_str().unwrap_or(end))?
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// A user's own tool may have the same name.
pub fn is_patch_tool(tool: &ToolSpec) -> bool {
    tool.name == PATCH_TOOL && tool.description.contains("*** Begin Patch")
}

fn tool(tool: &ToolSpec) -> Value {
    if is_patch_tool(tool) {
        let format = json!({"type": "grammar", "syntax": "lark", "definition": PATCH_GRAMMAR});
        return json!({"type": "custom", "name": tool.name, "description": tool.description, "format": format});
    }
    // Left out, `strict` can make optional parameters required.
    json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
}

fn content(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return json!(text);
    }
    let images = images
        .iter()
        .map(|image| json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"}));
    images.chain([json!({"type": "input_text", "text": text})]).collect()
}

/// It must be of the kind that its call, among `items`, is.
fn output(answer: &Answer, items: &[Value]) -> Value {
    let is_custom =
        items.iter().any(|item| item["call_id"] == answer.id && item["type"] == "custom_tool_call");
    let kind = if is_custom { "custom_tool_call_output" } else { "function_call_output" };
    json!({"type": kind, "call_id": answer.id, "output": content(&answer.text, &answer.images)})
}

fn item(part: &Part, takes_patches: bool) -> Option<Value> {
    Some(match &part.content {
        Content::Reasoning(_) => part.opaque.clone()?,
        Content::Call(call) if takes_patches && call.name == PATCH_TOOL => {
            json!({"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": string(&call.arguments["input"])})
        }
        Content::Call(call) => {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string()})
        }
        Content::Text(text) => {
            let mut message = json!({"type": "message", "role": "assistant", "content": text});
            if let Some(phase) = part.opaque_field("phase") {
                message["phase"] = phase.clone();
            }
            message
        }
    })
}

/// The finished item has the whole arguments. llama-server names it by id alone.
fn finish_call(item: &Value, arguments: &Value, index: Option<u64>, builder: &mut ReplyBuilder) {
    let id = item["call_id"].as_str();
    if builder.call_with_id(index, id).is_none() {
        builder.open_call(index, id, string(&item["name"]));
    }
    if let Some(mut call) =
        builder.call_with_id(index, id).filter(|_| arguments != "" && !arguments.is_null())
    {
        call.arguments.clear();
        call.extend(arguments);
    }
}
