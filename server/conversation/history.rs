//! The history, which is what the model sees. Compaction replaces it, and a rewind takes it back.

use crate::message::{Message, Messages};

#[derive(Default)]
pub struct History {
    current: Messages,
    /// The histories that were replaced, oldest first.
    replaced: Vec<Messages>,
    rewinds: usize,
}

/// A moment to come back to: a place between two messages, in the current history or a replaced one.
pub struct Mark {
    /// How many histories had been replaced by then.
    generation: usize,
    index: usize,
}

impl History {
    pub fn messages(&self) -> &Messages {
        &self.current
    }

    /// It changes with each rewind and redo.
    pub fn version(&self) -> usize {
        self.rewinds
    }

    pub fn push(&mut self, message: Message) {
        self.current.push(message);
    }

    pub fn replace(&mut self, messages: Vec<Message>) {
        self.replaced.push(std::mem::replace(&mut self.current, messages.into()));
    }

    pub fn mark(&self) -> Mark {
        Mark { generation: self.replaced.len(), index: self.current.len() }
    }

    pub fn go_to(&mut self, mark: &Mark) {
        let then = self.replaced.get(mark.generation).unwrap_or(&self.current);
        self.replace(then.iter().take(mark.index).cloned().collect());
        self.rewinds += 1;
    }

    pub fn drop_signatures(&mut self) {
        self.current.drop_signatures();
    }
}
