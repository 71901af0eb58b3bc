//! Builds the transcript: what the user has seen of a conversation, as items.
//!
//! Saved items come from the log's records, live and in a replay alike, so the two cannot differ.
//! Events only add what is not saved, such as the text of a reply that is still on its way.

use std::collections::HashSet;

use super::Record;
use crate::message::{Message, Reply, ToolResult};
use crate::protocol::{
    Ending, Event, Item, ItemId, ItemKind, ItemState, NoticeKind, StreamedKind, ToolCall, TurnId,
};

#[derive(Default)]
pub struct Transcript {
    /// In the order of their ids, unless a rewind has been taken back.
    items: Vec<Item>,
    last_id: ItemId,
    turn: TurnId,
    is_in_turn: bool,
    /// The prompts that the model has not heard.
    unheard: Vec<ItemId>,
    /// Those that it never will, such as one that a hook has refused.
    withdrawn: HashSet<ItemId>,
    reply: Option<OpenReply>,
    reasoning: Option<ItemId>,
    /// What clients have yet to hear. Nobody listens while a log is replayed.
    changes: Option<Vec<Event>>,
}

#[derive(Clone, Copy)]
struct OpenReply {
    id: ItemId,
    /// How much of its text is from earlier requests, which were cut at the output limit.
    saved_bytes: usize,
}

/// What a rewind took out.
pub struct Removed {
    items: Vec<Item>,
    /// How many items it left.
    kept: usize,
}

impl Transcript {
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.items.iter().filter_map(prompt_in)
    }

    /// Only these may be repeated to the model.
    pub fn heard_prompts(&self) -> impl Iterator<Item = &str> {
        let is_heard = |item: &&Item| !self.unheard.contains(&item.id) && !self.withdrawn.contains(&item.id);
        self.items.iter().filter(is_heard).filter_map(prompt_in)
    }

    /// The first call begins to keep them.
    pub(super) fn take_changes(&mut self) -> Vec<Event> {
        self.changes.replace(Vec::new()).unwrap_or_default()
    }

    pub(super) fn has_open_reply(&self) -> bool {
        self.reply.is_some()
    }

    pub(super) fn apply(&mut self, record: &Record) {
        match record {
            Record::TurnStarted { turn, .. } => self.start_turn(*turn),
            Record::TurnEnded { reason, error, remedy } => {
                self.end_turn();
                if *reason != Ending::Done {
                    self.add_done(ItemKind::Ending {
                        reason: *reason,
                        error: error.clone(),
                        remedy: *remedy,
                    });
                }
            }
            Record::Queued { message: Message::User(prompt), .. } => self.queue_prompt(&prompt.text),
            Record::Notice { kind: NoticeKind::Prompt, text } => self.queue_prompt(text),
            Record::Delivered { .. } => self.end_wait_of_prompts(ItemState::Done),
            Record::Withdrawn => {
                self.withdrawn.extend(&self.unheard);
                self.end_wait_of_prompts(ItemState::Cancelled);
            }
            Record::ReplyBegan => {
                self.drop_reply();
                self.begin_reply();
            }
            Record::ReplyCut => self.reopen_reply(),
            Record::Message { message: Message::Assistant(reply) } => self.end_reply(reply),
            Record::Message { message: Message::Tool(result) } => self.end_call(result),
            Record::Message { message: Message::User(prompt) } => {
                self.add_done(ItemKind::Prompt { text: prompt.text.clone(), begins_turn: false });
            }
            Record::Plan { steps } => self.add_done(ItemKind::Plan { steps: steps.clone() }),
            Record::Notice { kind, text } => {
                self.add_done(ItemKind::Notice { level: *kind, text: text.clone(), remedy: None })
            }
            _ => {}
        }
    }

    /// Takes in an event that no record tells of.
    pub(super) fn show(&mut self, event: &Event) {
        match event {
            Event::Text { text } => {
                self.end_reasoning();
                self.extend(self.reply.map(|reply| reply.id), text);
            }
            Event::Reasoning { text } => {
                if self.reasoning.is_none() {
                    let kind = ItemKind::Reasoning { text: String::new() };
                    self.reasoning = Some(self.add(kind, ItemState::Running, true));
                }
                self.extend(self.reasoning, text);
            }
            Event::ReplyDropped => {
                if let Some(id) = self.reasoning.take() {
                    self.remove(id);
                }
                self.drop_reply();
            }
            Event::ToolStarted { id, name, summary, arguments } => match self.unfinished_call(id) {
                Some(id) => self.change(id, |item| item.state = ItemState::Running),
                None => _ = self.add(tool(id, name, summary, arguments), ItemState::Running, true),
            },
            Event::ToolOutput { id, text } => self.extend(self.unfinished_call(id), text),
            Event::ToolFinished { id, status, output, exit, .. } => {
                let (call, text) = (id.clone(), output.clone());
                self.end_call(&ToolResult { call, status: *status, text, exit: *exit, images: Vec::new() });
            }
            Event::Notice { kind, text, remedy } => {
                self.add(
                    ItemKind::Notice { level: *kind, text: text.clone(), remedy: remedy.clone() },
                    ItemState::Done,
                    true,
                );
            }
            _ => {}
        }
    }

    pub(super) fn rewind(&mut self, before: TurnId) -> Removed {
        let items = self.items.extract_if(.., |item| item.turn >= before).collect();
        self.unheard.clear();
        self.reset();
        Removed { items, kept: self.items.len() }
    }

    pub(super) fn restore(&mut self, removed: Removed) {
        self.items.truncate(removed.kept);
        self.items.extend(removed.items);
        self.reset();
    }

    /// A fork goes on from the end of this turn.
    pub(super) fn fork_after(&mut self, turn: TurnId) {
        self.end_turn();
        self.turn = turn;
    }

    fn start_turn(&mut self, turn: TurnId) {
        self.turn = turn;
        self.is_in_turn = true;
        for (index, id) in self.unheard.clone().into_iter().enumerate() {
            self.change(id, |item| {
                item.turn = turn;
                item.state = ItemState::Done;
                if let ItemKind::Prompt { begins_turn, .. } = &mut item.kind {
                    *begins_turn = index == 0;
                }
            });
        }
    }

    fn end_turn(&mut self) {
        self.is_in_turn = false;
        self.end_reasoning();
        self.drop_reply();
        self.reply = None;
        let of_turn = self.items.iter().rev().take_while(|item| item.turn >= self.turn);
        let unfinished =
            of_turn.filter(|item| item.state.status().is_none() && !self.unheard.contains(&item.id));
        for id in unfinished.map(|item| item.id).collect::<Vec<_>>() {
            self.change(id, |item| {
                item.state = ItemState::Cancelled;
                if let ItemKind::Tool(tool) = &mut item.kind {
                    tool.output.clear();
                }
            });
        }
    }

    fn queue_prompt(&mut self, text: &str) {
        let state = if self.is_in_turn { ItemState::Queued } else { ItemState::Done };
        let id = self.add(ItemKind::Prompt { text: text.to_owned(), begins_turn: false }, state, false);
        self.unheard.push(id);
    }

    fn end_wait_of_prompts(&mut self, state: ItemState) {
        for id in std::mem::take(&mut self.unheard) {
            if self
                .items
                .iter()
                .rfind(|item| item.id == id)
                .is_some_and(|item| item.state == ItemState::Queued)
            {
                self.change(id, |item| item.state = state);
            }
        }
    }

    fn begin_reply(&mut self) {
        if self.reply.is_none() {
            let id = self.add(ItemKind::Reply { text: String::new() }, ItemState::Running, false);
            self.reply = Some(OpenReply { id, saved_bytes: 0 });
        }
    }

    /// The next request goes on with the last reply.
    fn reopen_reply(&mut self) {
        let mut of_turn = self.items.iter().rev().take_while(|item| item.turn == self.turn);
        self.reply = of_turn.find_map(|item| match &item.kind {
            ItemKind::Reply { text } => Some(OpenReply { id: item.id, saved_bytes: text.len() }),
            _ => None,
        });
        if let Some(reply) = self.reply {
            self.change(reply.id, |item| item.state = ItemState::Running);
        }
    }

    /// Takes out the text of a request that broke off.
    fn drop_reply(&mut self) {
        if let Some(reply) = self.reply.take_if(|reply| reply.saved_bytes == 0) {
            self.remove(reply.id);
        }
        self.set_reply_text("", ItemState::Running);
    }

    fn end_reply(&mut self, reply: &Reply) {
        self.end_reasoning();
        let text = reply.text();
        if text.trim().is_empty() {
            self.drop_reply();
        } else {
            self.begin_reply();
        }
        self.set_reply_text(&text, ItemState::Done);
        self.reply = None;
        for call in reply.calls() {
            self.add(tool(&call.id, &call.name, &call.summary(), &call.arguments), ItemState::Queued, false);
        }
    }

    fn set_reply_text(&mut self, latest: &str, state: ItemState) {
        let Some(OpenReply { id, saved_bytes }) = self.reply else { return };
        self.change(id, |item| {
            item.state = state;
            if let ItemKind::Reply { text } = &mut item.kind {
                text.replace_range(saved_bytes.., latest);
            }
        });
    }

    fn end_reasoning(&mut self) {
        if let Some(id) = self.reasoning.take() {
            self.change(id, |item| item.state = ItemState::Done);
        }
    }

    fn unfinished_call(&self, call: &str) -> Option<ItemId> {
        let is_it = |item: &&Item| matches!(&item.kind, ItemKind::Tool(tool) if tool.call == call);
        self.items.iter().rfind(is_it).filter(|item| item.state.status().is_none()).map(|item| item.id)
    }

    fn end_call(&mut self, result: &ToolResult) {
        let Some(id) = self.unfinished_call(&result.call) else { return };
        self.change(id, |item| {
            item.state = result.status.into();
            if let ItemKind::Tool(tool) = &mut item.kind {
                tool.output.clone_from(&result.text);
                tool.exit = result.exit;
            }
        });
    }

    fn add_done(&mut self, kind: ItemKind) {
        self.add(kind, ItemState::Done, false);
    }

    fn add(&mut self, kind: ItemKind, state: ItemState, transient: bool) -> ItemId {
        let item = Item { id: self.last_id.advance(), turn: self.turn, state, transient, kind };
        if let Some(changes) = &mut self.changes {
            changes.push(Event::ItemAdded { item: item.clone() });
        }
        self.items.push(item);
        self.last_id
    }

    fn change(&mut self, id: ItemId, change: impl FnOnce(&mut Item)) {
        let Some(item) = self.items.iter_mut().rfind(|item| item.id == id) else { return };
        change(item);
        if let Some(changes) = &mut self.changes {
            changes.push(Event::ItemChanged { item: item.clone() });
        }
    }

    fn extend(&mut self, id: Option<ItemId>, piece: &str) {
        let Some(item) = self.items.iter_mut().rfind(|item| Some(item.id) == id) else { return };
        let (kind, text) = match &mut item.kind {
            ItemKind::Reply { text } => (StreamedKind::Reply, text),
            ItemKind::Reasoning { text } => (StreamedKind::Reasoning, text),
            ItemKind::Tool(tool) => (StreamedKind::Tool, &mut tool.output),
            _ => return,
        };
        text.push_str(piece);
        if let Some(changes) = &mut self.changes {
            changes.push(Event::ItemExtended { id: item.id, kind, text: piece.to_owned() });
        }
    }

    fn remove(&mut self, id: ItemId) {
        self.items.retain(|item| item.id != id);
        if let Some(changes) = &mut self.changes {
            changes.push(Event::ItemRemoved { id });
        }
    }

    fn reset(&mut self) {
        if let Some(changes) = &mut self.changes {
            changes.push(Event::ItemsReplaced { items: self.items.clone() });
        }
    }
}

fn tool(call: &str, name: &str, summary: &str, arguments: &serde_json::Value) -> ItemKind {
    ItemKind::Tool(ToolCall {
        call: call.to_owned(),
        name: name.to_owned(),
        summary: summary.to_owned(),
        arguments: arguments.clone(),
        output: String::new(),
        exit: None,
    })
}

fn prompt_in(item: &Item) -> Option<&str> {
    if let ItemKind::Prompt { text, .. } = &item.kind { Some(text) } else { None }
}
