//! Fills a gap in a file: by a server's own route for that, or else by asking in a chat.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};

use super::endpoint::Family;
use super::payload::Payload;
use super::{CompletionRequest, Delta, Error, Kind, Model, Show, wire};
use crate::config::WireKind;
use crate::message::{Message, Prefix, Prompt};
use crate::text;

const MAX_TOKENS: usize = 128;
/// A model that thinks first needs room for that.
const MAX_CHAT_TOKENS: usize = 2000;
const CURSOR: &str = "<CURSOR>";
const INSTRUCTIONS: &str = "You complete code. Reply with one code block that holds only the text to insert at <CURSOR>: the rest of that statement or block, and none of the text around it.";

pub struct Gap {
    pub path: String,
    pub before: String,
    pub after: String,
    /// Paths, each with the signatures of definitions there that the text near the gap names.
    pub related: Vec<(String, String)>,
}

impl Model {
    pub async fn fill_in(&self, gap: &Gap, show: Show<'_>) -> Result<String, Error> {
        if let Some((path, body, pointer)) = self.fill_in_request(gap).filter(|_| self.fills_in.load(Relaxed))
        {
            let request =
                self.endpoint.request(wire::of(WireKind::Chat), path, Some(Payload::json(&body))).await?;
            show(Delta::Sent { prompt_tokens: text::estimate_tokens(&request.body_text()) });
            match self.endpoint.http.json(&request).await {
                Ok(answer) => {
                    let text = answer.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
                    show(Delta::Received { reply_bytes: text.len() });
                    return Ok(text.to_owned());
                }
                // The server has the route, but this model was not trained for it.
                Err(error) if matches!(error.kind, Kind::Other | Kind::NoSuchModel) => {
                    self.fills_in.store(false, Relaxed)
                }
                Err(error) => return Err(error.advise(&self.endpoint.auth)),
            }
        }
        let question = format!(
            "{}{}:\n{}",
            gap.related_text(),
            gap.path,
            text::fenced("", &format!("{}{CURSOR}{}", gap.before, gap.after))
        );
        let prefix = Prefix { system: INSTRUCTIONS.into(), ..Prefix::default() };
        let history = vec![Message::User(Prompt::new(question))].into();
        let max_output =
            Some(if self.model_info.reasoning.is_some() { MAX_CHAT_TOKENS } else { 2 * MAX_TOKENS });
        let request = CompletionRequest {
            max_output,
            patience: Some(Duration::ZERO),
            ..CompletionRequest::new(&prefix, &history)
        };
        let answer = self.complete(request, show).await?.reply.text();
        let code = text::code_block(&answer).unwrap_or(&answer).replace(CURSOR, "");
        // A chat model often begins again at the start of the line.
        let typed = gap.before.rsplit('\n').next().unwrap_or_default();
        let repeated = code.strip_prefix(typed).or(code.trim_start().strip_prefix(typed.trim_start()));
        Ok(repeated.unwrap_or(&code).to_owned())
    }

    /// The route, the body, and where the answer has its text.
    fn fill_in_request(&self, gap: &Gap) -> Option<(&'static str, Value, &'static str)> {
        let (model, suffix) = (&self.id, &gap.after);
        let prompt = gap.related_text() + &gap.before;
        Some(match (self.endpoint.family, self.endpoint.provider) {
            (Family::Ollama, _) => {
                // With an empty suffix, Ollama would take the prompt for a chat message.
                let suffix = if suffix.is_empty() { "\n" } else { suffix };
                let options = json!({"num_predict": MAX_TOKENS, "num_ctx": self.window()});
                (
                    "/api/generate",
                    json!({"model": model, "prompt": prompt, "suffix": suffix, "stream": false, "options": options}),
                    "/response",
                )
            }
            (Family::Llama, _) => {
                let extra: Value =
                    gap.related.iter().map(|(path, text)| json!({"filename": path, "text": text})).collect();
                (
                    "/infill",
                    json!({"input_prefix": gap.before, "input_suffix": suffix, "input_extra": extra, "n_predict": MAX_TOKENS}),
                    "/content",
                )
            }
            (_, Some("mistral")) => (
                "/fim/completions",
                json!({"model": model, "prompt": prompt, "suffix": suffix, "max_tokens": MAX_TOKENS}),
                "/choices/0/message/content",
            ),
            (_, Some("deepseek")) => (
                "/beta/completions",
                json!({"model": model, "prompt": prompt, "suffix": suffix, "max_tokens": MAX_TOKENS}),
                "/choices/0/text",
            ),
            _ => return None,
        })
    }
}

impl Gap {
    /// As comments, since it may go straight before the code.
    fn related_text(&self) -> String {
        let uses_hash = [".py", ".rb", ".sh"].iter().any(|ending| self.path.ends_with(ending));
        let mark = if uses_hash {
            "#"
        } else if self.path.ends_with(".lua") {
            "--"
        } else {
            "//"
        };
        let mut text = String::new();
        for (path, signatures) in &self.related {
            text += &format!("{mark} In {path}:\n");
            text.extend(signatures.lines().map(|line| format!("{mark}   {line}\n")));
        }
        text
    }
}
