//! Which files' hunks are yet to be placed in the user's text. One worker at a time does that.

use std::collections::BTreeSet;

use crate::conversation::Conversation;
use crate::workspace::RelPath;

#[derive(Default)]
pub struct Placer {
    worker: Worker,
    /// Files whose text has changed under offered hunks. Nothing waits for these to be placed.
    moved: BTreeSet<RelPath>,
    /// Files whose hunks are to be placed once the apply queue has let go of them.
    held: BTreeSet<RelPath>,
    /// Some text has changed, so the checks must be compared with the files again.
    has_new_text: bool,
}

#[derive(Default, PartialEq)]
enum Worker {
    #[default]
    None,
    Unawaited,
    /// The hunks themselves have changed, so the conversation is not settled until it ends.
    Awaited,
}

impl Placer {
    pub fn is_awaited(&self) -> bool {
        !self.held.is_empty() || self.worker == Worker::Awaited
    }

    pub fn note_new_text<'a>(
        &mut self,
        paths: impl IntoIterator<Item = &'a RelPath>,
        conversation: &Conversation,
    ) {
        self.has_new_text = true;
        let is_watched = |path: &&RelPath| {
            conversation.has_offered_hunks_in(path)
                || conversation.state().set_aside.displaced.contains_key(*path)
        };
        self.moved.extend(paths.into_iter().filter(is_watched).cloned());
    }

    /// The files to place now, if there is work and no worker. One that is being written must wait.
    pub fn take_due(
        &mut self,
        conversation: &mut Conversation,
        is_being_written: impl Fn(&RelPath) -> bool,
    ) -> Option<BTreeSet<RelPath>> {
        let has_work = !self.moved.is_empty() || self.has_new_text || conversation.needs_placing();
        if self.worker != Worker::None || !has_work {
            return None;
        }
        self.has_new_text = false;
        let mut paths = conversation.take_unplaced();
        self.held.extend(paths.extract_if(.., |path| is_being_written(path)));
        paths.extend(self.moved.extract_if(.., |path| !is_being_written(path)));
        Some(paths)
    }

    pub fn hold(&mut self, paths: BTreeSet<RelPath>) {
        self.held.extend(paths);
    }

    pub fn release(&mut self, conversation: &mut Conversation) {
        self.has_new_text = true;
        conversation.place_again(std::mem::take(&mut self.held));
    }

    pub fn start(&mut self, is_awaited: bool) {
        self.worker = if is_awaited { Worker::Awaited } else { Worker::Unawaited };
    }

    pub fn end(&mut self) {
        self.worker = Worker::None;
    }
}
