use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    Reply, Request, Verdict, Wire, call_id, check_tool, data, followed_thought, input_tokens, is_content,
    is_filled, items, pieces, require,
};

pub struct Chat;

impl Wire for Chat {
    fn check(&self, request: &Request) -> Verdict {
        items(&request.body["tools"])
            .iter()
            .try_for_each(|tool| check_tool(&tool["function"]["name"], &tool["function"]["parameters"]))?;
        let body = &request.body;
        require(is_filled(&body["model"]) && body["stream"] == true, "model and stream are required")?;
        require(body.get("tools").is_none_or(|tools| !items(tools).is_empty()), "tools may not be empty")?;
        let (mut unanswered, mut ids, mut previous) = (Vec::<&Value>::new(), HashSet::new(), "");
        for (index, message) in items(&body["messages"]).iter().enumerate() {
            let (role, calls) = (message["role"].as_str().unwrap_or_default(), items(&message["tool_calls"]));
            require((role == "system") == (index == 0), "one system message must lead")?;
            require(role == "tool" || role != previous, "roles must alternate")?;
            require(
                is_filled(&message["content"])
                    || (role == "user" && is_content(&message["content"], "image_url"))
                    || is_content(&message["content"], "text")
                    || (message["content"].is_null() && !calls.is_empty()),
                "content is blank",
            )?;
            if role == "tool" {
                let call = unanswered.iter().position(|id| **id == message["tool_call_id"]);
                unanswered.remove(call.ok_or("a tool message answers no call")?);
            } else {
                require(unanswered.is_empty(), "a call has no tool message")?;
            }
            for call in calls {
                let arguments =
                    serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or_default());
                require(
                    arguments.is_ok_and(|arguments| arguments.is_object()),
                    "arguments are not a JSON object",
                )?;
                require(
                    is_filled(&call["id"]) && ids.insert(call["id"].to_string()),
                    "call ids must be unique",
                )?;
                require(
                    !followed_thought(&call["id"]) || is_filled(&message["reasoning_content"]),
                    "reasoning_content must be passed back",
                )?;
                unanswered.push(&call["id"]);
            }
            require(
                calls.iter().all(|call| {
                    !call["id"].to_string().contains('_') || call["id"].to_string().starts_with("\"call_")
                }),
                "a call id is another provider's",
            )?;
            previous = role;
        }
        require(
            unanswered.is_empty() && matches!(previous, "user" | "tool"),
            "the last message must be the user's or a tool's",
        )
    }

    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>> {
        let mut deltas = vec![json!({"role": "assistant"})];
        deltas.extend(pieces(&reply.reasoning).iter().map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(pieces(&reply.text).iter().map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in reply.calls.iter().enumerate() {
            let id = call_id("call", reply, serial, index);
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}]}));
            deltas.extend(
                pieces(&arguments.to_string())
                    .iter()
                    .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
            );
        }
        let mut chunks: Vec<_> =
            deltas.iter().map(|delta| data(&json!({"choices": [{"index": 0, "delta": delta}]}))).collect();
        let finish = if reply.calls.is_empty() { "stop" } else { "tool_calls" };
        let usage = json!({"prompt_tokens": input_tokens(reply, request), "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 3}});
        let last = [
            data(&json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})),
            data(&json!({"choices": [], "usage": usage})),
            b"data: [DONE]\n\n".to_vec(),
        ];
        chunks.push(last.concat());
        chunks
    }
}
