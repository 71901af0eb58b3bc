//! The requests that a quick edit makes of the model. None has tools, or enters the conversation.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::approaches::{Approach, Passage};
use super::clues::{is_about_comments, whole_matches};
use super::rewrite::{self, Rewrite};
use super::target::Target;
use crate::agent::step::reply::Reader;
use crate::agent::{Turn, TurnError};
use crate::map::syntax;
use crate::message::{Content, Message, Prefix, Prompt, Reply};
use crate::protocol::Purpose;
use crate::provider::{Completion, CompletionRequest, Stop};
use crate::text::{self, Splice, indent};
use crate::workspace::RelPath;

const REWRITE: &str = "You edit code. Apply the request to the code that you are given. Reply with all of that code, changed, in one code block, and with nothing else.";
const WRITE: &str =
    "You write code. Reply with only the one new function that is asked for, in one code block.";
/// How much of the file around the lines a large model is shown, on each side.
const SURROUNDING_BYTES: usize = 4000;
/// A tiny model may never stop by itself.
const SPARE_TOKENS: usize = 300;
const EXAMPLE_BYTES: usize = 1200;
/// The first try takes the model's likeliest answer, and the later ones must differ from it.
const RETRY_TEMPERATURE: f64 = 0.8;

const SORT: &str = "Say whether the user wants the code changed, or only asks a question. Reply in JSON.";
const SORTED: [(&str, &str); 4] = [
    ("What does the parser in a.c do?", "question"),
    ("In b.go, use a buffer of 64 bytes.", "change"),
    ("Explain this code.", "question"),
    ("The loop in c.rb skips the last item. Mend it.", "change"),
];

/// Each changed file's text before and after, with LF endings.
pub type NewTexts = BTreeMap<RelPath, (Arc<str>, String)>;

pub struct Try<'a> {
    pub request: &'a str,
    /// How often this approach has been tried before.
    pub earlier: u16,
    /// What a check has said of the last try.
    pub failure: &'a str,
}

impl Turn<'_> {
    /// The inner error says why the model's answer is of no use.
    pub(super) async fn carry_out_approach(
        &self,
        approach: &Approach,
        this: &Try<'_>,
    ) -> Result<Result<NewTexts, String>, TurnError> {
        let mut splices = Vec::new();
        match approach {
            Approach::Rewrite(passages) => {
                for passage in passages {
                    match self.rewrite(passage, passages.len() > 1, this).await? {
                        Ok(code) => splices.push((&passage.target, passage.target.replacement(&code))),
                        Err(why) => return Ok(Err(why)),
                    }
                }
            }
            Approach::Add { name, below } => match self.write_function(name, below, this).await? {
                Ok(code) => splices.extend(
                    [Some(below.addition(&code)), export(name, below)]
                        .into_iter()
                        .flatten()
                        .map(|splice| (below, splice)),
                ),
                Err(why) => return Ok(Err(why)),
            },
            Approach::Rename { old, new, within } => {
                for target in within {
                    let starts = whole_matches(target.code(), old).map(|start| target.bytes().start + start);
                    splices.extend(starts.map(|start| {
                        (target, Splice { range: start..start + old.len(), text: new.clone() })
                    }));
                }
            }
        }
        splices.sort_by_key(|(_, splice)| std::cmp::Reverse(splice.range.start));
        let mut texts = NewTexts::new();
        for (target, Splice { range, text }) in splices {
            let unchanged = || (Arc::clone(&target.file_text), target.file_text.to_string());
            texts.entry(target.path.clone()).or_insert_with(unchanged).1.replace_range(range, &text);
        }
        texts.retain(|_, (before, after)| **before != **after);
        Ok(Ok(texts))
    }

    async fn rewrite(
        &self,
        passage: &Passage,
        is_one_of_several: bool,
        this: &Try<'_>,
    ) -> Result<Result<String, String>, TurnError> {
        let target = &passage.target;
        let mut code = indent::with("", target.code());
        let mut question = String::new();
        let mut hidden = None;
        if self.is_guided() {
            // A tiny model would only copy it, slowly and with slips.
            let docstring = rewrite::docstring(&code).filter(|_| !is_about_comments(this.request));
            hidden = docstring.map(|bytes| code.drain(bytes).collect::<String>());
        } else if !self.profile.model.has_small_window() {
            let (above, below) = target.surroundings(SURROUNDING_BYTES);
            let around = text::fenced("", &format!("{above}[the code to change is here]\n{below}"));
            question += &format!(
                "For context only, this is around it in {}:\n{around}\nThe code to change:\n",
                target.path
            );
        }
        question += &format!("{}\nRequest: {}", fenced(&target.path, &code), this.request);
        let name = passage.definition.as_ref().map(|definition| definition.name.as_str());
        if let Some(name) = name.filter(|_| is_one_of_several) {
            question += &format!("\nChange only `{name}` now.");
        }
        let Completion { reply, stop, .. } = self.consult_on(REWRITE, question, &code, this).await?;
        let (answer, id) = (text::endings::to_lf(&reply.text()), &self.profile.model.id);
        let is_code = |answer: &str| {
            let after = Splice::apply_all(&target.file_text, &[target.replacement(answer)]);
            syntax::new_errors(&target.path, &target.file_text, &after).is_empty()
        };
        let mut new = match Rewrite::of(&answer, &code) {
            Rewrite::Fenced(code) => code.to_owned(),
            Rewrite::Bare if stop == Stop::Finished && is_code(&answer) => answer.clone(),
            Rewrite::Bare if stop == Stop::Finished => {
                return Ok(Err(format!("{id} answered with no code: {}", text::one_line(&answer, 300))));
            }
            _ => {
                return Ok(Err(format!(
                    "{id} did not finish the rewrite. Select fewer lines, or use a larger model."
                )));
            }
        };
        if let Some(name) = name.filter(|_| self.is_guided() && !is_about_comments(this.request)) {
            new = rewrite::only_definition(&target.path, &new, name, &target.file_text).unwrap_or(new);
        }
        Ok(Ok(hidden.map(|hidden| rewrite::with_docstring(&new, &hidden)).unwrap_or(new)))
    }

    async fn write_function(
        &self,
        name: &str,
        below: &Target,
        this: &Try<'_>,
    ) -> Result<Result<String, String>, TurnError> {
        let mut example = indent::with("", below.code());
        if let Some(docstring) = rewrite::docstring(&example) {
            example.drain(docstring);
        }
        let example = text::head(&example, EXAMPLE_BYTES);
        let question = format!(
            "{} has this:\n{}\nRequest: {}\nWrite only `{name}`.",
            below.path,
            fenced(&below.path, example),
            this.request
        );
        let answer =
            text::endings::to_lf(&self.consult_on(WRITE, question, example, this).await?.reply.text());
        let code = text::code_block(&answer).unwrap_or(&answer);
        // A method may not parse without its class.
        let code = rewrite::only_definition(&below.path, code, name, &below.file_text)
            .or(code.contains(name).then(|| code.to_owned()));
        Ok(code.ok_or_else(|| format!("{} did not write `{name}`.", self.profile.model.id)))
    }

    async fn consult_on(
        &self,
        system: &str,
        mut question: String,
        code: &str,
        this: &Try<'_>,
    ) -> Result<Completion, TurnError> {
        if !this.failure.is_empty() {
            question += &format!(
                "\nThe last try failed like this:\n{}\nGive the changed code for the request: {}",
                this.failure, this.request
            );
        }
        let limit = self.is_guided().then(|| 2 * text::estimate_tokens(code) + SPARE_TOKENS);
        self.consult(system, vec![asked(&question)], this.earlier, limit, None).await
    }

    pub(super) async fn wants_change(&self, request: &str) -> Result<bool, TurnError> {
        let mut history = Vec::new();
        for (example, kind) in SORTED {
            history.extend([asked(example), reply_of(Content::Text(json!({"wants": kind}).to_string()))]);
        }
        history.push(asked(text::head(request, 600)));
        let schema = json!({"type": "object", "properties": {"wants": {"enum": ["change", "question"]}}, "required": ["wants"]});
        Ok(self.consult(SORT, history, 0, Some(20), Some(&schema)).await?.reply.text().contains("change"))
    }

    async fn consult(
        &self,
        system: &str,
        history: Vec<Message>,
        earlier_tries: u16,
        max_output: Option<usize>,
        schema: Option<&serde_json::Value>,
    ) -> Result<Completion, TurnError> {
        let prefix = Prefix { system: system.into(), ..Prefix::default() };
        let history = history.into();
        // A large model may refuse any temperature.
        let temperature =
            self.profile.model.is_tiny().then_some(if earlier_tries == 0 { 0.0 } else { RETRY_TEMPERATURE });
        let request = CompletionRequest {
            max_output,
            schema,
            temperature,
            ..CompletionRequest::new(&prefix, &history)
        };
        let completion = self.request(request, Reader::Og(Purpose::Reply)).await.result??;
        log::info!("quick: {}", completion.reply.text());
        Ok(completion)
    }
}

/// A new function in a CommonJS module is of no use until the module lists it.
fn export(name: &str, file: &Target) -> Option<Splice> {
    const LIST: &str = "\nmodule.exports = {";
    let end = file.file_text.find(LIST).filter(|_| indent::shared(file.code()).is_empty())? + LIST.len();
    let gap = &file.file_text[end..file.file_text.len() - file.file_text[end..].trim_start().len()];
    Some(Splice { range: end..end, text: format!("{gap}{name},") })
}

fn fenced(path: &RelPath, code: &str) -> String {
    text::fenced(&path.as_path().extension().unwrap_or_default().to_string_lossy(), code)
}

fn asked(text: &str) -> Message {
    Message::User(Prompt::new(text))
}

pub fn reply_of(content: Content) -> Message {
    Message::Assistant(Reply { parts: vec![content.into()], ..Reply::default() })
}
