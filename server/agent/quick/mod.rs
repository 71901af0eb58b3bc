//! The quick edit: one request with no tools rewrites some lines, and its answer takes their place. og makes
//! the call to `edit` itself, so the result is staged and reviewed like any other.

mod rewrite;
mod target;

use anyhow::anyhow;
use serde_json::json;

use self::rewrite::Rewrite;
use self::target::Target;
use super::step::reply::Reader;
use super::{HistoryChange, Turn, TurnError};
use crate::map::syntax;
use crate::message::{Call, Content, Message, Prefix, Prompt, Reply, Status};
use crate::protocol::{Event, NoticeKind, Purpose};
use crate::provider::{Completion, CompletionRequest, Stop};
use crate::review;
use crate::text::{self, indent};
use crate::tools::Toolbox;
use crate::workspace::RelPath;

const REWRITE: &str = "You edit code. Apply the request to the code that you are given. Reply with all of that code, changed, in one code block, and with nothing else.";
/// How much of the file around the lines a large model is shown, on each side.
const SURROUNDING_BYTES: usize = 4000;
/// A tiny model may never stop by itself.
const SPARE_TOKENS: usize = 300;

const SORT: &str = "Say whether the user wants the code changed, or only asks a question. Reply in JSON.";
const SORTED: [(&str, &str); 4] = [
    ("What does the parser in a.c do?", "question"),
    ("In b.go, use a buffer of 64 bytes.", "change"),
    ("Explain this code.", "question"),
    ("The loop in c.rb skips the last item. Mend it.", "change"),
];

impl Turn<'_> {
    /// Such a model cannot drive tools, so each change that it is asked for is a quick edit.
    pub(super) fn is_guided(&self) -> bool {
        self.profile.config.guided.unwrap_or(self.profile.model.is_tiny())
    }

    /// Gives false if the prompt is one for the usual loop.
    pub(super) async fn edit_quickly(&mut self) -> Result<bool, TurnError> {
        let inbox = self.context.inbox().await?;
        let Some(Message::User(prompt)) = inbox.iter().rfind(|message| matches!(message, Message::User(_)))
        else {
            if self.is_guided() {
                self.set_tools(Toolbox::default());
            }
            return Ok(false);
        };
        if !prompt.is_quick && !self.is_guided() {
            return Ok(false);
        }
        self.deliver_inbox().await?;
        if !prompt.is_quick && (self.profile.terms.is_planning() || !self.wants_change(&prompt.text).await?) {
            self.set_tools(Toolbox::default());
            return Ok(false);
        }
        if self.profile.terms.is_planning() || !self.profile.config.offers("edit") {
            return Err(anyhow!("A quick edit needs the tool `edit`, and plan mode off.").into());
        }
        let (context, asked) = (self.tool_context().await?, prompt.clone());
        let target = tokio::task::spawn_blocking(move || Target::find(&asked, &context)).await??;
        self.context.show(NoticeKind::Info, format!("Rewriting {}.", target.place()));
        let after = target.replaced_by(&self.rewrite(&target, &prompt.text).await?);
        if after == target.file_text {
            let advice = "Say more exactly what should change, or select other lines.";
            return Err(
                anyhow!("{} left {} as it was. {advice}", self.profile.model.id, target.place()).into()
            );
        }
        self.context.change(HistoryChange::Read(vec![target.version()])).await?;
        let call = edit_call(&target.path, &target.file_text, &after);
        self.context.append(reply_of(Content::Call(call.clone()))).await?;
        self.set_tools(Toolbox::new(&self.profile.config, &[], true, false));
        self.run_calls(&[call]).await?;
        if let Some(error) = syntax::new_errors(&target.path, &target.file_text, &after).first() {
            self.context.notify(NoticeKind::Warning, format!("The rewrite has a syntax error at {error}"));
        }
        let history = self.context.history().await?.messages;
        if !matches!(history.last(), Some(Message::Tool(result)) if result.status == Status::Ok) {
            return Err(anyhow!(
                "The rewrite could not be proposed, since the file has changed meanwhile. Ask again."
            )
            .into());
        }
        drop(history);
        let text = format!("I rewrote {}.", target.place());
        self.context.emit(Event::Text { text: text.clone() });
        self.context.append(reply_of(Content::Text(text))).await?;
        Ok(true)
    }

    async fn rewrite(&self, target: &Target, request: &str) -> Result<String, TurnError> {
        let code = indent::with("", target.code());
        let mut question = String::new();
        if !self.is_guided() && !self.profile.model.has_small_window() {
            let (above, below) = target.surroundings(SURROUNDING_BYTES);
            let around = text::fenced("", &format!("{above}[the code to change is here]\n{below}"));
            question += &format!(
                "For context only, this is around it in {}:\n{around}\nThe code to change:\n",
                target.path
            );
        }
        let language = target.path.as_path().extension().unwrap_or_default().to_string_lossy();
        question += &format!("{}\nRequest: {request}", text::fenced(&language, &code));
        let limit =
            if self.is_guided() { Some(2 * text::estimate_tokens(&code) + SPARE_TOKENS) } else { None };
        let Completion { reply, stop, .. } =
            self.consult(REWRITE, vec![asked(&question)], limit, None).await?;
        let answer = text::endings::to_lf(&reply.text());
        let id = &self.profile.model.id;
        match Rewrite::of(&answer, &code) {
            Rewrite::Fenced(code) => Ok(code.to_owned()),
            Rewrite::Bare if stop == Stop::Finished => {
                if syntax::new_errors(&target.path, &target.file_text, &target.replaced_by(&answer))
                    .is_empty()
                {
                    return Ok(answer);
                }
                Err(anyhow!("{id} answered with no code: {}", text::one_line(&answer, 300)).into())
            }
            _ => {
                Err(anyhow!("{id} did not finish the rewrite. Select fewer lines, or use a larger model.")
                    .into())
            }
        }
    }

    async fn wants_change(&self, request: &str) -> Result<bool, TurnError> {
        let mut history = Vec::new();
        for (example, kind) in SORTED {
            history.extend([asked(example), reply_of(Content::Text(json!({"wants": kind}).to_string()))]);
        }
        history.push(asked(text::head(request, 600)));
        let schema = json!({"type": "object", "properties": {"wants": {"enum": ["change", "question"]}}, "required": ["wants"]});
        Ok(self.consult(SORT, history, Some(20), Some(&schema)).await?.reply.text().contains("change"))
    }

    /// A request that stays out of the conversation.
    async fn consult(
        &self,
        system: &str,
        history: Vec<Message>,
        max_output: Option<usize>,
        schema: Option<&serde_json::Value>,
    ) -> Result<Completion, TurnError> {
        let prefix = Prefix { system: system.into(), ..Prefix::default() };
        let history = history.into();
        let request = CompletionRequest { max_output, schema, ..CompletionRequest::new(&prefix, &history) };
        let completion = self.request(request, Reader::Og(Purpose::Reply)).await.result??;
        log::info!("quick: {}", completion.reply.text());
        Ok(completion)
    }
}

fn asked(text: &str) -> Message {
    Message::User(Prompt::new(text))
}

fn reply_of(content: Content) -> Message {
    Message::Assistant(Reply { parts: vec![content.into()], ..Reply::default() })
}

/// One call, whose `oldText` spans every change and enough lines around them to be unique.
fn edit_call(path: &RelPath, before: &str, after: &str) -> Call {
    let old = text::lines(before);
    let new = text::lines(after);
    let hunks = review::diff_hunks(before, after);
    let mut head = hunks.first().map_or(0, |hunk| hunk.lines.start);
    let mut tail = hunks.last().map_or(0, |hunk| old.len() - hunk.lines.end);
    let middle = |lines: &[&str], head, tail| lines[head..lines.len() - tail].concat();
    let is_unique = |part: String| !part.trim().is_empty() && before.find(&part) == before.rfind(&part);
    while head + tail > 0 && !is_unique(middle(&old, head, tail)) {
        head = head.saturating_sub(1);
        tail = tail.saturating_sub(1);
    }
    Call::new(
        "edit",
        json!({"path": path, "oldText": middle(&old, head, tail), "newText": middle(&new, head, tail)}),
    )
}
