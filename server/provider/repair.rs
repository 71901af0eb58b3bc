//! One pass that makes any history valid for any wire: roles alternate, no block is blank, and
//! each call has one result under an id that is legal and unique. Whatever its source, no private
//! key gets past it.

use std::collections::HashMap;

use crate::message::{Call, Content, HistoryId, Image, Message, Messages, Part, Reply, Status, ToolResult};
use crate::text::keys;

const INTERRUPTED: &str =
    "Interrupted: this call has no recorded result and may have partly run. Check before you repeat it.";

const UNSEEN_IMAGE: &str = "[og: an image is left out here, because this model cannot see images.]";
const OLD_IMAGE: &str = "[og: an old image is left out here.]";
/// As many as Bedrock takes.
const MAX_IMAGES: usize = 20;

#[derive(Debug)]
pub enum WireMessage {
    User(UserMessage),
    /// In its calls, `id` is the one to send. `provider_id` is kept only where it is that id.
    Assistant {
        parts: Vec<Part>,
        answers: Vec<Answer>,
    },
}

#[derive(Debug, Default)]
pub struct UserMessage {
    /// Never blank.
    pub text: String,
    pub images: Vec<Image>,
    /// It only carries the images of the results before it.
    pub is_for_results: bool,
}

/// Where a request may have images.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageSupport {
    None,
    InUserMessages,
    InResultsToo,
}

#[derive(Debug)]
pub struct Answer {
    pub id: String,
    pub id_is_providers: bool,
    pub name: String,
    pub text: String,
    pub images: Vec<Image>,
    pub failed: bool,
}

/// All that the form of a history's messages depends on.
#[derive(Clone, PartialEq)]
pub struct Recipient {
    pub model: String,
    /// Reasoning and provider ids survive only in replies that came from here.
    pub origin: String,
    pub has_tools: bool,
    /// One of the tools is og's `apply_patch`.
    pub takes_patches: bool,
    pub needs_reasoning_back: bool,
    pub image_support: ImageSupport,
}

/// Goes through a history step by step. A step is a reply and what the user's side says after it.
#[derive(Clone)]
pub struct Repair {
    pub recipient: Recipient,
    history: HistoryId,
    /// Where the next step begins.
    next: usize,
    /// How many images there are from there on.
    later_images: usize,
    /// Which call was the first to have each id of the provider's.
    first_calls: HashMap<String, String>,
}

impl Repair {
    pub fn new(history: &Messages, recipient: Recipient) -> Self {
        let later_images = count_images(history);
        Self { recipient, history: history.id(), next: 0, later_images, first_calls: HashMap::new() }
    }

    /// Whether the steps so far would come out the same. A new image may push out an old one.
    pub fn can_go_on_with(&self, history: &Messages, recipient: &Recipient) -> bool {
        self.history == history.id()
            && self.recipient == *recipient
            && history.get(self.next..).is_some_and(|rest| count_images(rest) == self.later_images)
    }

    /// Never the last step, which may still grow.
    pub fn next_step(&mut self, history: &[Message]) -> Option<Vec<WireMessage>> {
        let rest = history.get(self.next..)?;
        let step = &rest[..step_length(rest)?];
        let messages = self.repair(step);
        self.next += step.len();
        self.later_images -= count_images(step);
        Some(messages)
    }

    pub fn rest(&mut self, history: &[Message]) -> Vec<WireMessage> {
        self.repair(history.get(self.next..).unwrap_or_default())
    }

    fn repair(&mut self, messages: &[Message]) -> Vec<WireMessage> {
        let results = messages.iter().filter_map(|message| match message {
            Message::Tool(result) => Some((result.call.as_str(), result)),
            _ => None,
        });
        let mut builder = Builder {
            messages: Vec::new(),
            is_at_start: self.next == 0,
            results: results.collect(),
            first_calls: &mut self.first_calls,
            image_support: self.recipient.image_support,
            later_images: self.later_images,
        };
        for message in messages {
            match message {
                Message::User(prompt) => {
                    builder.user(&prompt.context);
                    builder.user_with_images(prompt.text.clone(), &prompt.images);
                }
                Message::Note { text } => builder.note(text),
                Message::Assistant(reply) if self.recipient.has_tools => {
                    builder.assistant(reply, reply.origin == self.recipient.origin)
                }
                Message::Assistant(reply) => builder.assistant_as_text(reply),
                Message::Tool(_) => {}
            }
        }
        builder.messages
    }
}

fn count_images(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.images().len()).sum()
}

/// A step ends before a reply that cannot be merged with an earlier one.
fn step_length(messages: &[Message]) -> Option<usize> {
    let mut is_models_turn = false;
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::User(prompt) => is_models_turn |= !prompt.text.trim().is_empty(),
            Message::Note { .. } => is_models_turn = true,
            Message::Assistant(reply) if reply.is_blank() => {}
            Message::Assistant(_) if is_models_turn => return Some(index),
            Message::Assistant(reply) => is_models_turn = reply.calls().next().is_some(),
            Message::Tool(_) => {}
        }
    }
    None
}

/// Whether the run of tool calls that the history ends in began with no signed reasoning from `origin`.
pub fn began_unsigned(history: &[Message], origin: &str) -> bool {
    let mut is_unsigned = false;
    for message in history.iter().rev() {
        match message {
            Message::User(_) => break,
            Message::Assistant(reply) if reply.is_blank() => {}
            Message::Assistant(reply) if reply.calls().next().is_none() => break,
            Message::Assistant(reply) => is_unsigned = reply.origin != origin || !message.is_signed(),
            Message::Note { .. } | Message::Tool(_) => {}
        }
    }
    is_unsigned
}

struct Builder<'a> {
    messages: Vec<WireMessage>,
    is_at_start: bool,
    results: HashMap<&'a str, &'a ToolResult>,
    first_calls: &'a mut HashMap<String, String>,
    image_support: ImageSupport,
    /// How many of the history's images have yet to be come to.
    later_images: usize,
}

impl<'a> Builder<'a> {
    fn user(&mut self, text: &str) {
        let text = &*keys::withhold(text);
        match self.messages.last_mut() {
            _ if text.trim().is_empty() => {}
            Some(WireMessage::User(last)) => last.text.extend(["\n\n", text]),
            _ => self
                .messages
                .push(WireMessage::User(UserMessage { text: text.to_owned(), ..UserMessage::default() })),
        }
    }

    fn user_with_images(&mut self, mut text: String, images: &[Image]) {
        let images = self.images_to_send(images, &mut text);
        self.user(&text);
        if let Some(WireMessage::User(last)) = self.messages.last_mut() {
            last.images.extend(images);
            last.is_for_results = false;
        }
    }

    /// Each of the others gets a note in `text`.
    fn images_to_send(&mut self, images: &[Image], text: &mut String) -> Vec<Image> {
        let mut sent = Vec::new();
        for image in images {
            match self.image_support {
                ImageSupport::None => text.extend(["\n", UNSEEN_IMAGE]),
                _ if self.later_images > MAX_IMAGES => text.extend(["\n", OLD_IMAGE]),
                _ => sent.push(image.clone()),
            }
            self.later_images = self.later_images.saturating_sub(1);
        }
        sent
    }

    fn images_of(&self, call: &Call) -> &'a [Image] {
        self.results.get(call.id.as_str()).map_or(&[], |result| &result.images)
    }

    /// A note rides on the last result if there is one, so that it does not pass for a new task.
    fn note(&mut self, text: &str) {
        let note = format!("[og: {}]", keys::withhold(text));
        match self.messages.last_mut() {
            Some(WireMessage::Assistant { answers, .. }) if !answers.is_empty() => {
                answers.iter_mut().next_back().into_iter().for_each(|last| last.text.extend(["\n\n", &note]));
            }
            _ => self.user(&note),
        }
    }

    fn assistant(&mut self, reply: &Reply, is_native: bool) {
        let (mut parts, mut answers) = (Vec::new(), Vec::new());
        for part in &reply.parts {
            let content = match &part.content {
                Content::Text(text) if text.trim().is_empty() => continue,
                Content::Reasoning(_) if !is_native => continue,
                Content::Call(call) => {
                    let provider_id =
                        call.provider_id.clone().filter(|id| is_native && self.is_first_with(id, call));
                    let sent = Call {
                        id: provider_id.clone().unwrap_or_else(|| call.id.clone()),
                        provider_id,
                        ..call.clone()
                    };
                    let (mut text, failed) = self.result(call);
                    let images = self.images_to_send(self.images_of(call), &mut text);
                    let id_is_providers = sent.provider_id.is_some();
                    answers.push(Answer {
                        id: sent.id.clone(),
                        id_is_providers,
                        name: sent.name.clone(),
                        text,
                        images,
                        failed,
                    });
                    Content::Call(sent)
                }
                content => content.clone(),
            };
            parts.push(Part { content, opaque: part.opaque.clone().filter(|_| is_native) });
        }
        let mut images = Vec::new();
        if self.image_support == ImageSupport::InUserMessages {
            images.extend(answers.iter_mut().flat_map(|answer| std::mem::take(&mut answer.images)));
        }
        self.push_assistant(parts, answers);
        if !images.is_empty() {
            let text = "[og: the images of the results above, in their order.]".into();
            self.messages.push(WireMessage::User(UserMessage { text, images, is_for_results: true }));
        }
    }

    fn is_first_with(&mut self, provider_id: &str, call: &Call) -> bool {
        *self.first_calls.entry(provider_id.to_owned()).or_insert_with(|| call.id.clone()) == call.id
    }

    /// For a request without tools, where providers refuse calls in the history.
    fn assistant_as_text(&mut self, reply: &Reply) {
        let calls = reply.calls().map(|call| format!("\n(I called {} with {}.)", call.name, call.arguments));
        let text = reply.text() + &calls.collect::<String>();
        if !text.trim().is_empty() {
            self.push_assistant(vec![Content::Text(text).into()], Vec::new());
        }
        for call in reply.calls() {
            self.user_with_images(
                format!("Result of {}:\n{}", call.name, self.result(call).0),
                self.images_of(call),
            );
        }
    }

    fn push_assistant(&mut self, mut parts: Vec<Part>, answers: Vec<Answer>) {
        if parts.iter().all(|part| matches!(part.content, Content::Reasoning(_))) {
            return;
        }
        match self.messages.last_mut() {
            Some(WireMessage::Assistant { parts: earlier, answers: none }) if none.is_empty() => {
                earlier.append(&mut parts);
                *none = answers;
            }
            None if self.is_at_start => {
                self.user("(continue)");
                self.messages.push(WireMessage::Assistant { parts, answers });
            }
            _ => self.messages.push(WireMessage::Assistant { parts, answers }),
        }
    }

    fn result(&self, call: &Call) -> (String, bool) {
        match self.results.get(call.id.as_str()) {
            None => (INTERRUPTED.to_owned(), true),
            Some(result) if result.text.trim().is_empty() => {
                ("(no output)".to_owned(), result.status != Status::Ok)
            }
            Some(result) => (keys::withhold(&result.text).into_owned(), result.status != Status::Ok),
        }
    }
}
