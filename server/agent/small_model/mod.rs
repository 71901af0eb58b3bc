//! Takes a tiny model through a request in steps that it can manage. Such a model cannot drive
//! tools, but it can rewrite a few lines. So og finds the lines and makes the call, which is then
//! staged and reviewed like any other.

pub mod snippet;

use std::ops::Range;

use anyhow::anyhow;
use serde_json::json;

use super::{Turn, TurnError, mention};
use crate::map::syntax;
use crate::message::{Call, Content, Message, Prefix, Prompt, Reply};
use crate::protocol::Event;
use crate::provider::CompletionRequest;
use crate::review::{self, StagedFile};
use crate::text::{self, endings, keys};
use crate::tools::Toolbox;

const SORT: &str = "Say whether the user wants the code changed, or only asks a question. Reply in JSON.";
const SORTED: [(&str, &str); 4] = [
    ("What does the parser in a.c do?", "question"),
    ("In b.go, use a buffer of 64 bytes.", "change"),
    ("Explain this code.", "question"),
    ("The loop in c.rb skips the last item. Mend it.", "change"),
];
const REWRITE: &str = "You edit code. Apply the requested change to the snippet. Reply with the whole changed snippet in one code block, and nothing else.";
const EXAMPLE: [&str; 3] = [
    "def area(w, h):\n    \"\"\"Area of a box.\"\"\"\n    return w + h",
    "area should multiply.",
    "def area(w, h):\n    \"\"\"Area of a box.\"\"\"\n    return w * h",
];
const REMOVALS: [&str; 4] = ["remove", "delete", "drop", "simplif"];
const ATTEMPTS: usize = 2;

impl Turn<'_> {
    pub(super) fn is_guided(&self) -> bool {
        self.config.guided.unwrap_or(self.model.is_tiny())
    }

    /// Gives false if the request is one for the usual loop: a change to no file in particular.
    pub(super) async fn guide(&mut self) -> Result<bool, TurnError> {
        self.deliver_inbox().await?;
        let history = self.context.history().await?.messages;
        let Some(Message::User(prompt)) =
            history.iter().rfind(|message| !matches!(message, Message::Note { .. }))
        else {
            return Ok(false);
        };
        if !self.wants_change(&prompt.text).await? {
            self.tools = Toolbox::default();
            return Ok(false);
        }
        let context = self.tool_context().await?;
        let named = mention::named(&prompt.text, &context, true)
            .found
            .into_iter()
            .map(|mention| (mention.path, None));
        let looked_at = prompt
            .place
            .iter()
            .filter_map(|(name, lines)| Some((context.workspace().resolve(name).ok()?, Some(lines.clone()))));
        let mut files = named.chain(looked_at).filter_map(|(path, cursor)| {
            Some((context.file(&path).ok().filter(|file| file.text.is_some())?, cursor))
        });
        let Some((file, cursor)) = files.next().filter(|_| self.config.offers("edit")) else {
            return Ok(false);
        };

        let call = self.draft_edit(&file, &prompt.text, cursor).await?;
        let reply = Reply { parts: vec![Content::Call(call.clone()).into()], ..Reply::default() };
        self.context.append(Message::Assistant(reply)).await?;
        self.tools = Toolbox::new(&self.config, &[], true, false);
        self.run_calls(&[call]).await?;
        if self.context.snapshot().await?.0.proposal.file(&file.origin).is_none() {
            return Err(self.gave_up());
        }
        let text =
            format!("I drafted a change to {}. Check it closely: this is a very small model.", file.path);
        self.context.append(said(&text)).await?;
        self.context.emit(Event::Text { text });
        Ok(true)
    }

    async fn wants_change(&self, request: &str) -> Result<bool, TurnError> {
        let examples = SORTED
            .iter()
            .flat_map(|(request, kind)| [asked(request), said(&json!({"wants": kind}).to_string())]);
        let history: Vec<_> = examples.chain([asked(text::head(request, 600))]).collect();
        let schema = json!({"type": "object", "properties": {"wants": {"enum": ["change", "question"]}}, "required": ["wants"]});
        Ok(self.consult(SORT, &history, 20, Some(&schema)).await?.contains("change"))
    }

    async fn draft_edit(
        &self,
        file: &StagedFile,
        request: &str,
        cursor: Option<Range<usize>>,
    ) -> Result<Call, TurnError> {
        let before = endings::to_lf(&keys::withhold(file.text.as_deref().unwrap_or_default()));
        let lines: Vec<_> = before.lines().collect();
        let range = snippet::choose(&lines, &request.replace(file.path.as_str(), ""), cursor);
        let snippet = snippet::dedent(&lines[range.clone()]).1;
        let task = |code: &str, request: &str| asked(&format!("{}Change: {request}", text::fenced("", code)));
        let mut history =
            vec![task(EXAMPLE[0], EXAMPLE[1]), said(&text::fenced("", EXAMPLE[2])), task(&snippet, request)];
        let may_remove = REMOVALS.iter().any(|verb| request.to_lowercase().contains(verb));
        for _ in 0..ATTEMPTS {
            let answer =
                self.consult(REWRITE, &history, 2 * text::estimate_tokens(&snippet) + 200, None).await?;
            let spliced = code_block(&answer)
                .map(|code| snippet::splice(&lines, range.clone(), code, may_remove).join("\n"));
            let after = spliced
                .map(|text| text + if before.ends_with('\n') { "\n" } else { "" })
                .filter(|after| *after != before);
            let complaint = match after.map(|after| (syntax::new_errors(&file.path, &before, &after), after))
            {
                Some((errors, after)) if errors.is_empty() => return Ok(edit_call(file, &before, &after)),
                Some((errors, _)) => format!(
                    "That has a syntax error: {}. Send the whole snippet again, mended.",
                    errors.join("; ")
                ),
                None => format!("That changed nothing. {request}"),
            };
            history.extend([said(&answer), asked(&complaint)]);
        }
        Err(self.gave_up())
    }

    fn gave_up(&self) -> TurnError {
        anyhow!(
            "{} could not draft that change. Select the lines and spell it out, or use a larger model.",
            self.model.id
        )
        .into()
    }

    /// A side question, which stays out of the conversation.
    async fn consult(
        &self,
        system: &str,
        history: &[Message],
        max_output: usize,
        schema: Option<&serde_json::Value>,
    ) -> Result<String, TurnError> {
        let prefix = Prefix { system: system.into(), ..Prefix::default() };
        let request = CompletionRequest {
            max_output: Some(max_output),
            schema,
            ..CompletionRequest::new(&prefix, history)
        };
        let completion =
            self.request(request, super::reply::Reader::Og(crate::protocol::Purpose::Reply)).await.result??;
        log::info!("guide: {}", completion.reply.text());
        Ok(completion.reply.text())
    }
}

fn asked(text: &str) -> Message {
    Message::User(Prompt::new(text))
}

fn said(text: &str) -> Message {
    Message::Assistant(Reply { parts: vec![Content::Text(text.to_owned()).into()], ..Reply::default() })
}

/// The first code block, if it was finished.
fn code_block(answer: &str) -> Option<&str> {
    Some(answer.split_once("```")?.1.split_once('\n')?.1.split_once("```")?.0)
}

/// One call, whose `oldText` spans every change and enough lines around them to be unique.
fn edit_call(file: &StagedFile, before: &str, after: &str) -> Call {
    let old = text::lines(before);
    let new = text::lines(after);
    let hunks = review::diff_hunks(before, after);
    let mut head = hunks.first().map_or(0, |hunk| hunk.lines.start);
    let mut tail = hunks.last().map_or(0, |hunk| old.len() - hunk.lines.end);
    let middle = |lines: &[&str], head, tail| lines[head..lines.len() - tail].concat();
    while head + tail > 0 && before.find(&middle(&old, head, tail)) != before.rfind(&middle(&old, head, tail))
    {
        (head, tail) = (head.saturating_sub(1), tail.saturating_sub(1));
    }
    Call::new(
        "edit",
        json!({"path": file.path, "oldText": middle(&old, head, tail), "newText": middle(&new, head, tail)}),
    )
}
