//! Google generateContent.

use serde_json::{Value, json};

use super::{Alternating, Wire, WireBody, WireRequest, items, number, string};
use crate::message::{Content, Image, Part, Usage};
use crate::provider::Error;
use crate::provider::model_info::Reasoning;
use crate::provider::repair::{Answer, ImageSupport, Recipient, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;

const SIGNATURE: &str = "thoughtSignature";
/// What Google documents for calls that another model made.
pub const PLACEHOLDER: &str = "skip_thought_signature_validator";
/// Models that are too old for the table.
const WITHOUT_THOUGHTS: [&str; 3] = ["gemini-1", "gemini-2.0", "gemma"];

pub struct Google;

impl Wire for Google {
    fn path(&self, model: &str) -> String {
        format!("/models/{}:streamGenerateContent?alt=sse", model.trim_start_matches("models/"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn image_support(&self, model: &str) -> ImageSupport {
        let version = model.split_once("gemini-").and_then(|(_, rest)| rest.chars().next()?.to_digit(10));
        if version >= Some(3) { ImageSupport::InResultsToo } else { ImageSupport::InUserMessages }
    }

    fn messages(&self, step: &[WireMessage], _: &Recipient) -> Vec<Value> {
        let mut contents = Alternating::default();
        for message in step {
            match message {
                WireMessage::User(user) => {
                    contents.push("user", user.images.iter().map(inline).chain([json!({"text": user.text})]))
                }
                WireMessage::Assistant { parts, answers } => {
                    let mut parts: Vec<_> = parts.iter().filter_map(part).collect();
                    let first_call = parts.iter_mut().find(|part| part.get("functionCall").is_some());
                    if let Some(call) = first_call.filter(|call| call.get(SIGNATURE).is_none()) {
                        call[SIGNATURE] = PLACEHOLDER.into();
                    }
                    contents.push("model", parts);
                    contents.push("user", answers.iter().map(response));
                }
            }
        }
        contents.into_json("parts")
    }

    fn body(&self, request: &WireRequest, last_step: Vec<Value>) -> WireBody {
        let mut body =
            json!({"generationConfig": {}, "systemInstruction": {"parts": [{"text": request.system}]}});
        let is_before_thinking = WITHOUT_THOUGHTS.iter().any(|family| request.model.starts_with(family));
        if request.info.reasoning.map_or(!is_before_thinking, |reasoning| reasoning != Reasoning::None) {
            let mut thinking = json!({"includeThoughts": true});
            match (request.effort, request.info.reasoning) {
                (None, _) => {}
                (Some(effort), Some(Reasoning::Budget)) => {
                    thinking["thinkingBudget"] = effort.budget().into()
                }
                (Some(effort), _) => thinking["thinkingLevel"] = effort.name().to_uppercase().into(),
            }
            body["generationConfig"]["thinkingConfig"] = thinking;
        }
        if let Some(limit) = request.max_output {
            body["generationConfig"]["maxOutputTokens"] = limit.into();
        }
        if !request.tools.is_empty() {
            let declared = request.tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}));
            body["tools"] = json!([{"functionDeclarations": declared.collect::<Value>()}]);
        }
        WireBody { fields: body, list_name: "contents", system: None, last_step }
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            if let Some(call) = part.get("functionCall") {
                builder.whole_call(call["id"].as_str(), string(&call["name"]), &call["args"]);
            } else if part["thought"] == true {
                builder.reasoning(string(&part["text"]));
            } else {
                builder.text(string(&part["text"]));
            }
            if let Some(signature) = part[SIGNATURE].as_str() {
                builder.seal(json!({SIGNATURE: signature}));
            }
        }
        let reason =
            event["promptFeedback"]["blockReason"].as_str().unwrap_or(string(&candidate["finishReason"]));
        if let Some(usage) = event.get("usageMetadata").filter(|usage| usage["promptTokenCount"].is_number())
        {
            let output = number(&usage["candidatesTokenCount"]) + number(&usage["thoughtsTokenCount"]);
            builder.usage = Usage {
                input: number(&usage["promptTokenCount"]),
                cached: number(&usage["cachedContentTokenCount"]),
                output,
                ..Usage::default()
            };
        }
        builder.stop_for(reason)
    }
}

fn part(part: &Part) -> Option<Value> {
    let signature = part.opaque_field(SIGNATURE);
    let mut json = match &part.content {
        Content::Text(text) => json!({"text": text}),
        Content::Reasoning(text) => signature.map(|_| json!({"text": text, "thought": true}))?,
        Content::Call(call) => {
            json!({"functionCall": with_id(json!({"name": call.name, "args": call.arguments}), call.provider_id.as_deref())})
        }
    };
    if let Some(signature) = signature {
        json[SIGNATURE] = signature.clone();
    }
    Some(json)
}

fn inline(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.mime_type, "data": image.base64()}})
}

fn response(answer: &Answer) -> Value {
    let outcome = if answer.failed { "error" } else { "output" };
    let mut response = json!({"name": answer.name, "response": {outcome: answer.text}});
    if !answer.images.is_empty() {
        response["parts"] = answer.images.iter().map(inline).collect();
    }
    json!({"functionResponse": with_id(response, answer.id_is_providers.then_some(&answer.id))})
}

/// An id goes back only if Google gave one.
fn with_id(mut json: Value, id: Option<&str>) -> Value {
    if let Some(id) = id {
        json["id"] = id.into();
    }
    json
}
