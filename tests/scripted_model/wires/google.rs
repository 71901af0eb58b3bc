use serde_json::json;

use super::*;

const SIGNATURE: &str = "Z29vZ2xl";

pub struct Google;

impl Wire for Google {
    fn check(&self, request: &Request) -> Verdict {
        let contents = items(&request.body["contents"]);
        check_roles(contents, "model", "parts")?;
        check_pairs(contents, "parts", "/functionCall/name", "/functionResponse/name")?;
        for parts in contents.iter().map(|content| items(&content["parts"])) {
            require(
                parts.iter().all(|part| {
                    part.get("functionResponse").is_none_or(|result| result["response"].is_object())
                }),
                "response must be an object",
            )?;
            let Some(first) = parts.iter().find(|part| part.get("functionCall").is_some()) else { continue };
            let expected = if followed_thought(&first["functionCall"]["id"]) {
                SIGNATURE
            } else {
                "skip_thought_signature_validator"
            };
            require(first["thoughtSignature"] == expected, "Function call is missing a thought_signature")?;
        }
        Ok(())
    }

    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>> {
        let mut parts: Vec<_> =
            pieces(&reply.reasoning).iter().map(|piece| json!({"text": piece, "thought": true})).collect();
        parts.extend(pieces(&reply.text).iter().map(|piece| json!({"text": piece})));
        for (index, (name, arguments)) in reply.calls.iter().enumerate() {
            let mut part = json!({"functionCall": {"name": name, "args": arguments}});
            if index == 0 && !reply.reasoning.is_empty() {
                (part["thoughtSignature"], part["functionCall"]["id"]) =
                    (SIGNATURE.into(), call_id("g", reply, serial, index).into());
            }
            parts.push(part);
        }
        let mut events: Vec<_> = parts
            .iter()
            .map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
            .collect();
        let usage = json!({"promptTokenCount": input_tokens(reply, request), "cachedContentTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 1});
        events.push(json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}));
        events.iter().map(|event| format!("data: {event}\r\n\r\n").into_bytes()).collect()
    }
}
