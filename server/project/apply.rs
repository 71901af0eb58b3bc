//! The queue through which accepted hunks and undos reach the user's files, in the order asked for.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;

use super::Project;
use super::jobs::{Link, blocking};
use super::undo::UndoTarget;
use super::write::{Source, Writer};
use crate::conversation::{Conversation, RevertPlan};
use crate::protocol::{ChangeId, ConversationId, FilePreview, HunkId, NoticeKind, TurnId, Update};
use crate::review::{HunkOutcome, HunkPhase, HunkSet, WholeChange};
use crate::workspace::RelPath;

/// Jobs on different files run side by side. An undo, a redo or a revert runs alone.
#[derive(Default)]
pub(super) struct ApplyQueue {
    jobs: VecDeque<Job>,
    /// How many of the jobs have each file.
    holders: HashMap<RelPath, usize>,
    last_id: ApplyJobId,
    /// Whether any job may have become able to start.
    has_changed: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ApplyJobId(u64);

struct Job {
    id: ApplyJobId,
    conversation: ConversationId,
    /// Taken when the job starts.
    work: Option<Work>,
    /// `None` stands for every file.
    paths: Option<BTreeSet<RelPath>>,
    is_rewind: bool,
    /// The change that it is making this moment.
    writing: Option<ChangeId>,
}

enum Work {
    Hunks { hunks: HunkSet, accepted_by: AcceptedBy },
    Undo(UndoTarget),
    Redo,
    RedoRewind,
    Revert(RevertPlan),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AcceptedBy {
    User,
    /// `approve` covers them, as the model was told when it made them.
    Policy,
    /// The user said to accept all later edits, so the client is sent each one that was made.
    Always,
}

impl ApplyQueue {
    pub fn push_hunks(&mut self, conversation: &ConversationId, hunks: HunkSet, accepted_by: AcceptedBy) {
        if !hunks.is_empty() {
            let paths = hunks.keys().cloned().collect();
            self.push(conversation, Work::Hunks { hunks, accepted_by }, Some(paths));
        }
    }

    pub fn push_undo(&mut self, conversation: &ConversationId, target: UndoTarget) {
        self.push(conversation, Work::Undo(target), None);
    }

    pub fn push_redo(&mut self, conversation: &ConversationId) {
        self.push(conversation, Work::Redo, None);
    }

    pub fn push_redo_of_rewind(&mut self, conversation: &ConversationId) {
        self.push(conversation, Work::RedoRewind, None);
    }

    /// Whether a rewind, or the redo of one, is running or waiting.
    pub fn has_rewind_of(&self, conversation: &ConversationId) -> bool {
        self.jobs.iter().any(|job| job.conversation == *conversation && job.is_rewind)
    }

    pub fn push_revert(&mut self, conversation: &ConversationId, plan: RevertPlan) {
        self.push(conversation, Work::Revert(plan), None);
    }

    pub fn has_jobs_of(&self, conversation: &ConversationId) -> bool {
        self.jobs.iter().any(|job| job.conversation == *conversation)
    }

    /// Whether an edit to this file is on its way, or may be.
    pub fn holds(&self, path: &RelPath) -> bool {
        self.holders.contains_key(path) || self.jobs.iter().any(|job| job.paths.is_none())
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.holders.keys()
    }

    /// Whether an undo, a redo or a revert is running or waiting.
    pub fn has_undo_of(&self, conversation: &ConversationId) -> bool {
        self.jobs.iter().any(|job| job.conversation == *conversation && job.paths.is_none())
    }

    pub fn is_undoing(&self, conversation: &ConversationId) -> bool {
        self.jobs
            .iter()
            .any(|job| job.conversation == *conversation && job.paths.is_none() && job.work.is_none())
    }

    pub fn is_writing(&self, conversation: &ConversationId, change: ChangeId) -> bool {
        self.jobs.iter().any(|job| job.conversation == *conversation && job.writing == Some(change))
    }

    pub fn set_writing(&mut self, id: ApplyJobId, change: Option<ChangeId>) {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.id == id) {
            job.writing = change;
        }
    }

    fn push(&mut self, conversation: &ConversationId, work: Work, paths: Option<BTreeSet<RelPath>>) {
        for path in paths.iter().flatten() {
            *self.holders.entry(path.clone()).or_default() += 1;
        }
        self.last_id.0 += 1;
        self.jobs.push_back(Job {
            id: self.last_id,
            conversation: conversation.clone(),
            is_rewind: matches!(work, Work::Undo(UndoTarget::Rewind { .. }) | Work::RedoRewind),
            work: Some(work),
            paths,
            writing: None,
        });
        self.has_changed = true;
    }

    pub fn remove(&mut self, id: ApplyJobId) {
        let Some(job) =
            self.jobs.iter().position(|job| job.id == id).and_then(|index| self.jobs.remove(index))
        else {
            return;
        };
        for path in job.paths.into_iter().flatten() {
            match self.holders.remove(&path) {
                Some(count) if count > 1 => _ = self.holders.insert(path, count - 1),
                _ => {}
            }
        }
        self.has_changed = true;
    }

    /// The jobs that no earlier job stands in the way of.
    fn take_startable(&mut self) -> Vec<(ApplyJobId, ConversationId, Work)> {
        let mut startable = Vec::new();
        if !std::mem::take(&mut self.has_changed) {
            return startable;
        }
        for index in 0..self.jobs.len() {
            let is_blocked = || self.jobs.range(..index).any(|earlier| earlier.overlaps(&self.jobs[index]));
            if self.jobs[index].work.is_some() && !is_blocked() {
                let job = &mut self.jobs[index];
                startable.extend(job.work.take().map(|work| (job.id, job.conversation.clone(), work)));
            }
        }
        startable
    }
}

impl Job {
    fn overlaps(&self, other: &Self) -> bool {
        match (&self.paths, &other.paths) {
            (Some(paths), Some(others)) => !paths.is_disjoint(others),
            _ => true,
        }
    }
}

/// What became of a job's hunks, in the words for the user and the model.
#[derive(Default)]
struct Applied {
    descriptions: Vec<String>,
    previews: Vec<FilePreview>,
    has_failures: bool,
}

impl Project {
    pub(super) fn start_apply_jobs(&mut self) {
        for (job, id, work) in self.apply_queue.take_startable() {
            let writer = Writer::new(self.link.clone(), job, id.clone());
            let (hunks, accepted_by) = match work {
                Work::Hunks { hunks, accepted_by } => (hunks, accepted_by),
                Work::Undo(target) => {
                    self.start_undo(writer, target);
                    continue;
                }
                Work::Redo => {
                    self.start_redo(writer);
                    continue;
                }
                Work::RedoRewind => {
                    self.start_redo_of_rewind(writer);
                    continue;
                }
                Work::Revert(plan) => {
                    self.start_revert(writer, plan);
                    continue;
                }
            };
            let steps =
                self.conversation(&id).map(|conversation| steps(conversation, &hunks)).unwrap_or_default();
            let applying = apply_hunks(self.link.clone(), writer, steps, accepted_by == AcceptedBy::Always);
            self.link.spawn(applying, move |project, applied| {
                project.end_apply_job(job);
                let applied = applied.inspect_err(|error| project.report(&id, error));
                project.end_hunks_job(
                    &id,
                    &hunks,
                    accepted_by,
                    applied.unwrap_or(Applied { has_failures: true, ..Applied::default() }),
                );
            });
        }
    }

    fn end_hunks_job(
        &mut self,
        id: &ConversationId,
        hunks: &HunkSet,
        accepted_by: AcceptedBy,
        applied: Applied,
    ) {
        for path in hunks.keys() {
            self.look_again_at(path.clone());
        }
        let Some(open) = self.conversations.get_mut(id) else { return };
        for (path, ids) in open.conversation.among(hunks, HunkPhase::Applying) {
            open.conversation.offer_again(&path, &ids);
        }
        for client in open.clients.keys().filter(|_| !applied.previews.is_empty()) {
            self.clients.send(*client, Update::AppliedUnasked(id.clone(), applied.previews.clone()));
        }
        if accepted_by != AcceptedBy::Policy || applied.has_failures {
            open.conversation.announce(&HunkOutcome::Applied, &applied.descriptions);
        } else if !applied.descriptions.is_empty() {
            open.conversation
                .notify(NoticeKind::Review, HunkOutcome::Applied.for_user(&applied.descriptions));
        }
        if applied.has_failures {
            open.failed_applies += 1;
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
    /// A folder to remove, if the job leaves it empty.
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
                applied.has_failures |= written.has_conflicts;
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
