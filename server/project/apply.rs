//! Writes accepted hunks into the user's files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::Project;
use super::apply_queue::{AcceptedBy, Work};
use super::link::{Link, blocking};
use super::write::{Source, Writer};
use crate::conversation::Conversation;
use crate::protocol::{ConversationId, FilePreview, HunkId, NoticeKind, TurnId, Update};
use crate::review::{HunkOutcome, HunkPhase, HunkSet, WholeChange};
use crate::workspace::RelPath;

/// What became of accepted hunks, in the words for the user and the model.
#[derive(Default)]
struct Applied {
    descriptions: Vec<String>,
    previews: Vec<FilePreview>,
    has_failures: bool,
}

impl Project {
    pub(super) fn start_applies(&mut self) {
        for (apply, id, work) in self.apply_queue.take_startable() {
            let writer = Writer::new(self.link.clone(), apply, id.clone());
            let (hunks, accepted_by) = match work {
                Work::Hunks { hunks, accepted_by } => (hunks, accepted_by),
                Work::TakeBack(request, responder) => {
                    self.start_take_back(writer, request, responder);
                    continue;
                }
            };
            let steps =
                self.conversation(&id).map(|conversation| steps(conversation, &hunks)).unwrap_or_default();
            let applying = apply_hunks(self.link.clone(), writer, steps, accepted_by == AcceptedBy::Always);
            self.link.spawn(applying, move |project, applied| {
                project.end_apply(apply);
                let applied = applied.inspect_err(|error| project.report(&id, error));
                project.end_hunks(
                    &id,
                    &hunks,
                    accepted_by,
                    applied.unwrap_or(Applied { has_failures: true, ..Applied::default() }),
                );
            });
        }
    }

    fn end_hunks(&mut self, id: &ConversationId, hunks: &HunkSet, accepted_by: AcceptedBy, applied: Applied) {
        for path in hunks.keys() {
            self.look_again_at(path.clone());
        }
        let Some(open) = self.conversations.get_mut(id) else { return };
        open.has_new_decisions = true;
        for (path, ids) in open.conversation.among(hunks, HunkPhase::Applying) {
            open.conversation.offer_again(&path, &ids);
        }
        for client in open.audience.clients().filter(|_| !applied.previews.is_empty()) {
            self.clients.send(client, Update::AppliedUnasked(id.clone(), applied.previews.clone()));
        }
        if accepted_by != AcceptedBy::Policy || applied.has_failures {
            open.conversation.announce(&HunkOutcome::Applied, &applied.descriptions);
        } else if !applied.descriptions.is_empty() {
            open.conversation
                .notify(NoticeKind::Review, HunkOutcome::Applied.for_user(&applied.descriptions));
        }
        if applied.has_failures {
            open.turn.note_failed_apply();
            open.conversation.withhold_actions();
        }
    }
}

/// Some of one file's accepted hunks, which become one edit.
struct Step {
    path: RelPath,
    hunks: BTreeSet<HunkId>,
    /// The turn that proposed them, with which undo takes them back.
    turn: TurnId,
    /// A folder to remove, if they leave it empty.
    emptied_folder: Option<RelPath>,
}

/// Older turns go first, so that undo starts with the newest. Within a turn, deletions go first,
/// since a file may take a folder's name. A file's mode and its rename come after its text.
fn steps(conversation: &Conversation, hunks: &HunkSet) -> Vec<Step> {
    let mut by_turn: BTreeMap<(TurnId, Order), Vec<Step>> = BTreeMap::new();
    for (path, ids) in conversation.among(hunks, HunkPhase::Applying) {
        let Some(file) = conversation.state().proposal.file(&path) else { continue };
        let mut of_file: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for hunk in file.hunks.iter().filter(|hunk| ids.contains(&hunk.id)) {
            of_file.entry(hunk.turn).or_default().insert(hunk.id);
        }
        let mut last_turn = of_file.keys().copied().max().unwrap_or_default();
        let step = |turn, hunks| Step { path: path.clone(), hunks, turn, emptied_folder: None };
        for (turn, hunks) in of_file {
            by_turn.entry((turn, Order::Others)).or_default().push(step(turn, hunks));
        }
        if let Some(whole) = &file.whole
            && ids.contains(&whole.id)
        {
            last_turn = last_turn.max(whole.turn);
            let order = match whole.change {
                WholeChange::Content { after: None, .. } => Order::Deletions,
                WholeChange::Content { before: None, .. } => Order::NewFiles,
                WholeChange::Content { .. } | WholeChange::Mode { .. } => Order::Others,
            };
            by_turn.entry((last_turn, order)).or_default().push(step(whole.turn, BTreeSet::from([whole.id])));
        }
        if let Some(removal) = &file.removal
            && ids.contains(&removal.id)
        {
            let order = if removal.to.is_none() { Order::Deletions } else { Order::Others };
            let step = step(removal.turn, BTreeSet::from([removal.id]));
            let step = Step { emptied_folder: removal.folder.clone(), ..step };
            by_turn.entry((removal.turn.max(last_turn), order)).or_default().push(step);
        }
    }
    by_turn.into_values().flatten().collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Deletions,
    Others,
    /// Links and binary files, which may need a rename out of their way.
    NewFiles,
}

async fn apply_hunks(link: Link, writer: Writer, steps: Vec<Step>, shows_edits: bool) -> Result<Applied> {
    let id = writer.conversation();
    link.pull(id, steps.iter().map(|step| step.path.clone()).collect()).await?;
    let mut applied = Applied::default();
    let mut failed_paths = BTreeSet::new();
    let mut emptied_folders = BTreeSet::new();
    for Step { path, hunks, turn, emptied_folder } in steps {
        emptied_folders.extend(emptied_folder);
        if failed_paths.contains(&path) {
            continue;
        }
        match writer.write(turn, Source::Hunks(path.clone(), hunks), shows_edits).await {
            Ok(written) => {
                applied.has_failures |= !written.conflicts.is_empty();
                applied.descriptions.extend(written.descriptions);
                applied.previews.extend(written.preview);
            }
            Err(error) => {
                applied.has_failures = true;
                let note = format!("Your change to {path} was accepted but is not applied: {error:#}");
                failed_paths.insert(path);
                link.call_on(id, move |conversation| {
                    conversation.notify(NoticeKind::Error, format!("{error:#}"));
                    conversation.tell_model(note);
                })
                .await?;
            }
        }
    }
    if !emptied_folders.is_empty() {
        let workspace = Arc::clone(&link.services.workspace);
        let remove = move || {
            for folder in emptied_folders.iter().filter(|folder| workspace.disk.is_plain_folder(folder)) {
                workspace.disk.remove_empty_folders(folder);
            }
            Ok(())
        };
        blocking(remove).await?;
    }
    link.pull(id, Vec::new()).await?;
    Ok(applied)
}
