//! The history, which is what the model sees, and the transcript, which is what the user has seen.
//!
//! Compaction replaces the history. The transcript points into the history of the time for the model's
//! replies and the tools' results, so that nothing is held twice. A rewind takes both back.

use std::collections::HashMap;
use std::sync::Arc;

use crate::message::{Message, Messages};
use crate::protocol::{Event, NoticeKind};

#[derive(Default)]
pub struct History {
    current: Messages,
    /// The histories that were replaced, oldest first.
    replaced: Vec<Messages>,
    transcript: Vec<TranscriptEntry>,
    /// The transcripts that a rewind or a redo replaced, oldest first.
    replaced_transcripts: Vec<Vec<TranscriptEntry>>,
    /// Where the prompts begin, in the transcript, that the model has not heard.
    unheard: Option<usize>,
}

/// A place between two messages, in the current history or in a replaced one.
#[derive(Clone, Copy)]
struct Position {
    /// How many histories had been replaced by then.
    generation: usize,
    index: usize,
}

/// A moment to come back to.
pub struct Mark {
    history: Position,
    transcript: Position,
}

#[derive(Clone)]
enum TranscriptEntry {
    Event(Arc<Event>),
    /// The message just after this position.
    Message(Position),
}

impl History {
    pub fn messages(&self) -> &Messages {
        &self.current
    }

    /// It changes with each rewind and redo.
    pub fn version(&self) -> usize {
        self.replaced_transcripts.len()
    }

    fn end(&self) -> Position {
        Position { generation: self.replaced.len(), index: self.current.len() }
    }

    /// Adds a message that the user sees as it happens.
    pub fn push(&mut self, message: Message) {
        let entry = TranscriptEntry::Message(self.end());
        match (&message, &mut self.unheard) {
            // A reply is logged when it ends, but it began before any prompt that it has not heard.
            (Message::Assistant(_), Some(index)) => {
                self.transcript.insert(*index, entry);
                *index += 1;
            }
            _ => self.transcript.push(entry),
        }
        self.push_unseen(message);
    }

    /// Adds a message from the inbox, which the user saw when it was queued, if ever.
    pub fn push_unseen(&mut self, message: Message) {
        self.current.push(message);
    }

    /// Adds a queued prompt to the transcript.
    pub fn show_prompt(&mut self, text: &str) {
        self.unheard.get_or_insert(self.transcript.len());
        self.show(Event::notice(NoticeKind::Prompt, text));
    }

    /// Every later reply comes after the prompts that are in the transcript now.
    pub fn mark_prompts_heard(&mut self) {
        self.unheard = None;
    }

    /// Adds to the transcript alone.
    pub fn show(&mut self, event: Event) {
        self.transcript.push(TranscriptEntry::Event(Arc::new(event)));
    }

    pub fn replace(&mut self, messages: Vec<Message>) {
        self.replaced.push(std::mem::replace(&mut self.current, messages.into()));
    }

    /// The prompts that the model has not heard come after it.
    pub fn mark(&self) -> Mark {
        let index = self.unheard.unwrap_or(self.transcript.len());
        Mark {
            history: self.end(),
            transcript: Position { generation: self.replaced_transcripts.len(), index },
        }
    }

    pub fn go_to(&mut self, mark: &Mark) {
        self.replace(self.generation(mark.history).iter().take(mark.history.index).cloned().collect());
        let transcript =
            self.replaced_transcripts.get(mark.transcript.generation).unwrap_or(&self.transcript);
        let transcript = transcript.iter().take(mark.transcript.index).cloned().collect();
        self.replaced_transcripts.push(std::mem::replace(&mut self.transcript, transcript));
        self.unheard = None;
    }

    pub fn last_prompt(&self) -> Option<&str> {
        self.shown_events().rev().find_map(|event| match event {
            Event::Notice { kind: NoticeKind::Prompt, text } => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn drop_signatures(&mut self) {
        self.current.drop_signatures();
    }

    /// What the user has been shown apart from the model's messages, oldest first.
    pub fn shown_events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.transcript.iter().filter_map(|entry| match entry {
            TranscriptEntry::Event(event) => Some(event.as_ref()),
            TranscriptEntry::Message(_) => None,
        })
    }

    /// The transcript, as the events that show it.
    pub fn replay(&self) -> Vec<Event> {
        let mut events = Vec::new();
        let mut tool_names = HashMap::new();
        for entry in &self.transcript {
            let message = match entry {
                TranscriptEntry::Message(position) => self.generation(*position).get(position.index),
                TranscriptEntry::Event(event) => {
                    events.push(Event::clone(event));
                    continue;
                }
            };
            match message {
                Some(Message::User(prompt)) => events.push(Event::notice(NoticeKind::Prompt, &prompt.text)),
                Some(Message::Assistant(reply)) => {
                    let text = reply.text();
                    if !text.trim().is_empty() {
                        // Clients join pieces of text, so a second reply needs a break before it.
                        let gap = if matches!(events.last(), Some(Event::Text { .. })) { "\n\n" } else { "" };
                        events.push(Event::Text { text: format!("{gap}{text}") });
                    }
                    for call in reply.calls() {
                        events.push(Event::tool_started(call));
                        tool_names.insert(&call.id, &call.name);
                    }
                }
                Some(Message::Tool(result)) => {
                    if let Some(name) = tool_names.get(&result.call) {
                        events.push(Event::tool_finished(name, result));
                    }
                }
                Some(Message::Note { .. }) | None => {}
            }
        }
        events
    }

    fn generation(&self, position: Position) -> &[Message] {
        self.replaced.get(position.generation).unwrap_or(&self.current)
    }
}
