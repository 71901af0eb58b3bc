//! Reasoning and tool calls that a model writes into its answer as markup.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::message::{Call, ToolSpec};

pub const THINK: &str = "<think>";
pub const END_THINK: &str = "</think>";
/// Models that know one of these tags often reach for another.
pub const CALL_TAGS: [&str; 5] = ["<tool_call>", "<function=", "<tool_response>", "<tools>", "[TOOL_CALLS]"];

/// The first `tag` at or after `from` that is not inside a code span or block.
pub fn find_unquoted(text: &str, from: usize, tag: &str) -> Option<usize> {
    text[from..].match_indices(tag).map(|(at, _)| from + at).find(|&at| !ends_quoted(&text[..at]))
}

fn ends_quoted(before: &str) -> bool {
    let is_fence = |line: &&str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
    let line = before.rsplit('\n').next().unwrap_or(before);
    before.lines().filter(is_fence).count() % 2 == 1
        || line.matches('`').count() % 2 == 1
        || line.starts_with('>')
}

/// Leading reasoning, and the answer after it. Some templates open the tag themselves.
pub fn split_reasoning(text: &str) -> Option<(&str, &str)> {
    if let Some(rest) = text.trim_start().strip_prefix(THINK) {
        let (reasoning, answer) = rest.split_once(END_THINK).unwrap_or((rest, ""));
        return Some((reasoning, answer.trim_start()));
    }
    let end = find_unquoted(text, 0, END_THINK).filter(|&end| !text[..end].contains(THINK))?;
    Some((&text[..end], text[end + END_THINK.len()..].trim_start()))
}

/// The prose before the first call written as text, and the calls, if all name real tools.
pub fn recover_calls<'a>(text: &'a str, tools: &[ToolSpec]) -> Option<(&'a str, Vec<Call>)> {
    let start = CALL_TAGS.iter().filter_map(|tag| find_unquoted(text, 0, tag)).min()?;
    let markup = &text[start..];
    let calls = if markup.contains("<function=") { xml_calls(markup) } else { json_calls(markup)? };
    let are_real = calls.iter().all(|call| tools.iter().any(|tool| tool.name == call.name));
    (are_real && !calls.is_empty()).then_some((&text[..start], calls))
}

fn xml_calls(markup: &str) -> Vec<Call> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?s)<function=([^>]+)>(.*?)</function>", r"(?s)<parameter=([^>]+)>\n?(.*?)\n?</parameter>"]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [function, parameter] = &*PATTERNS;
    let call = |found: regex::Captures| {
        let arguments = parameter.captures_iter(&found[2]).map(|pair| (pair[1].to_owned(), pair[2].into()));
        Call::new(&found[1], Value::Object(arguments.collect::<Map<_, _>>()))
    };
    function.captures_iter(markup).map(call).collect()
}

/// Whole JSON only: a call that was cut short is never completed by guessing.
fn json_calls(mut markup: &str) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    while let Some(rest) = CALL_TAGS.iter().find_map(|tag| markup.strip_prefix(tag)) {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let listed = match values.next()?.ok()? {
            Value::Array(listed) => listed,
            single => vec![single],
        };
        for json in listed {
            let arguments =
                json.get("arguments").or(json.get("parameters")).filter(|value| value.is_object())?;
            calls.push(Call::new(json["name"].as_str()?, arguments.clone()));
        }
        let after = &rest[values.byte_offset()..];
        markup = &after[after.find(CALL_TAGS[0]).unwrap_or(after.len())..];
    }
    Some(calls)
}
