use serde_json::json;

use super::*;

const ENCRYPTED: &str = "responses-signature";

pub struct Responses;

impl Wire for Responses {
    fn check(&self, request: &Request) -> Verdict {
        let (body, input) = (&request.body, items(&request.body["input"]));
        require(body["store"] == false, "store must be false")?;
        for tool in items(&body["tools"]).iter().filter(|tool| tool["type"] != "custom") {
            check_tool(&tool["name"], &tool["parameters"])?;
            require(tool["strict"] == false, "strict must be false")?;
        }
        let ids = |kind: &'static str| {
            input.iter().filter(move |item| item["type"] == kind).map(|item| &item["call_id"])
        };
        require(
            ids("function_call").eq(ids("function_call_output")),
            "No tool output found for function call",
        )?;
        require(
            ids("custom_tool_call").eq(ids("custom_tool_call_output")),
            "No tool output found for custom tool call",
        )?;
        require(ids("function_call").all(|id| is_legal_id("fc", id)), "a bad call_id")?;
        let mut has_reasoned = false;
        for (index, item) in input.iter().enumerate() {
            if item["type"] == "reasoning" {
                require(
                    item["encrypted_content"] == ENCRYPTED,
                    "The encrypted content could not be verified",
                )?;
                require(
                    input
                        .get(index + 1)
                        .is_some_and(|next| next["role"] == "assistant" || next.get("name").is_some()),
                    "reasoning item without its following item",
                )?;
            } else {
                require(item.get("id").is_none(), "items are not stored")?;
            }
            require(
                item["type"] != "message" || is_content(&item["content"], "input_image"),
                "content is blank",
            )?;
            require(
                item["type"] != "function_call" || !followed_thought(&item["call_id"]) || has_reasoned,
                "function_call without its reasoning item",
            )?;
            has_reasoned =
                item["type"] == "reasoning" || (has_reasoned && item["type"] != "function_call_output");
        }
        Ok(())
    }

    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>> {
        let mut output = Vec::new();
        if !reply.reasoning.is_empty() {
            let summary = json!([{"type": "summary_text", "text": reply.reasoning}]);
            output.push((json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": ENCRYPTED}), "reasoning_summary_text", reply.reasoning.clone()));
        }
        output.push((
            json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary"}),
            "output_text",
            reply.text.clone(),
        ));
        for (index, (name, arguments)) in reply.calls.iter().enumerate() {
            if items(&request.body["tools"])
                .iter()
                .any(|tool| tool["type"] == "custom" && tool["name"] == *name)
            {
                let input = arguments["input"].as_str().unwrap();
                let call = json!({"type": "custom_tool_call", "id": "item", "call_id": call_id("fc", reply, serial, index), "name": name, "input": input});
                output.push((call, "custom_tool_call_input", input.to_owned()));
                continue;
            }
            let call = json!({"type": "function_call", "id": "item", "call_id": call_id("fc", reply, serial, index), "name": name, "arguments": arguments.to_string()});
            output.push((call, "function_call_arguments", arguments.to_string()));
        }
        let mut events = vec![json!({"type": "response.created", "response": {"error": null}})];
        for (index, (item, kind, text)) in output.iter().enumerate() {
            let begun = json!({"type": item["type"], "call_id": item["call_id"], "name": item["name"], "encrypted_content": "partial"});
            events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
            events.extend(pieces(text).iter().map(|piece| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece})));
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        }
        let usage = json!({"input_tokens": input_tokens(reply, request), "output_tokens": 5, "input_tokens_details": {"cached_tokens": 3}});
        events.push(json!({"type": "response.completed", "response": {"usage": usage}}));
        events.iter().map(named).collect()
    }
}
