//! Finds where a conversation's offered hunks are in the user's text, and whether its
//! checks ran on that text.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::apply_queue::ApplyId;
use super::link::respond;
use super::{Project, Responder};
use crate::conversation::Placement;
use crate::protocol::{CheckId, ConversationId, HunkId, Reply};
use crate::review::{CheckedText, HunkPhase, Patch, PlacedHunk, StagedSnapshot, Staging};
use crate::workspace::{BufferSnapshot, DiskSync, RelPath};

impl Project {
    pub(super) fn start_placement(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        let needs_placing = open.conversation.needs_placing();
        let is_being_written = |path: &RelPath| self.apply_queue.holds(path);
        let Some(paths) = open.placer.take_due(&mut open.conversation, is_being_written) else { return };
        let wanted: Vec<_> =
            paths.iter().filter(|path| open.conversation.has_offered_hunks_in(path)).cloned().collect();
        let mut displaced = open.conversation.state().set_aside.displaced.clone();
        displaced.retain(|path, _| paths.contains(path) && open.conversation.can_take_back_in());
        let mut checks = open.conversation.state().checks.texts();
        if self.apply_queue.has_work_of(id) {
            checks.clear();
        }
        if wanted.is_empty() && checks.is_empty() && displaced.is_empty() {
            // Clients hear of the whole approval each time, so once for all the files that are being written.
            if self.apply_queue.has_work_of(id) {
                open.placer.hold(paths);
            } else if !paths.is_empty() || needs_placing {
                open.conversation.set_placements(&paths, Vec::new());
            }
            return;
        }
        open.placer.start(needs_placing);
        let staged = self.staged_snapshot(&self.conversations[id].conversation);
        let checked = if checks.is_empty() {
            None
        } else {
            Some(self.text_to_check(&self.conversations[id].conversation))
        };
        let inputs = Arc::clone(&self.services.inputs);
        let work = move || {
            let is_current = |text: &CheckedText| {
                checked.as_ref().is_some_and(|staged| text.is_current(staged, || inputs.current()))
            };
            Ok(Findings {
                restored: staged.stage_again(&displaced).unwrap_or_default(),
                checks: checks.iter().map(|(id, text)| (*id, is_current(text))).collect(),
                files: wanted.into_iter().filter_map(|path| place(path, &staged)).collect(),
            })
        };
        let id = id.clone();
        self.link.spawn_blocking(work, move |project, found| {
            let found = found.inspect_err(|error| project.report(&id, error)).unwrap_or_default();
            project.end_placement(&id, &paths, found);
        });
    }

    /// Takes work out of the apply queue, and has the hunks placed that were waiting for it.
    pub(super) fn end_apply(&mut self, apply: ApplyId) {
        self.apply_queue.remove(apply);
        for open in self.conversations.values_mut() {
            open.placer.release(&mut open.conversation);
            open.conversation.compare_checks();
        }
    }

    fn end_placement(&mut self, id: &ConversationId, paths: &BTreeSet<RelPath>, found: Findings) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        open.placer.end();
        let mut placements = Vec::new();
        for Placed { mut placement, buffer } in found.files {
            placement.is_in_current_buffer = self.documents.is_current(&placement.path, buffer.as_ref());
            placements.push(placement);
        }
        // A decision came in meanwhile, so the next worker has the last word.
        if !open.conversation.needs_placing() {
            open.conversation.set_current_checks(&found.checks);
        }
        open.conversation.set_placements(paths, placements);
        let (staging, restored) = found.restored;
        if !restored.is_empty()
            && let Err(error) = open.conversation.restore(&staging, restored, false)
        {
            log::info!("displaced hunks wait for the next change: {error:#}");
        }
    }

    pub(super) fn hunks_in(&mut self, id: &ConversationId, path: RelPath, responder: Responder) {
        let Some(open) = self.conversations.get(id) else {
            return respond(responder, Ok(Reply::Hunks(Vec::new())));
        };
        if let Some(hunks) = open.conversation.anchored_hunks(&path) {
            return respond(responder, Ok(Reply::Hunks(hunks)));
        }
        let staged = self.staged_snapshot(&open.conversation);
        let find = move || {
            let hunks = place(path, &staged).into_iter().flat_map(|placed| placed.placement.hunks);
            Ok(Reply::Hunks(hunks.filter(|hunk| !hunk.is_applied).map(|hunk| hunk.view).collect()))
        };
        self.link.spawn_blocking(find, |_, reply| respond(responder, reply));
    }

    pub(super) fn preview(&mut self, id: &ConversationId, hunks: Option<Vec<HunkId>>, responder: Responder) {
        let Some(open) = self.conversations.get(id) else {
            return respond(responder, Ok(Reply::Preview(Vec::new())));
        };
        let staged = self.staged_snapshot(&open.conversation);
        let preview = move || {
            let hunks: Option<HashSet<_>> = hunks.map(HashSet::from_iter);
            let is_wanted = |id| hunks.as_ref().is_none_or(|hunks| hunks.contains(&id));
            let folder = staged.base.folder_in_repository();
            let patches = staged
                .proposal
                .files()
                .keys()
                .filter_map(|path| Patch::of_proposal(path, &staged, is_wanted));
            Ok(Reply::Preview(patches.map(|patch| patch.into_preview(&folder)).collect()))
        };
        self.link.spawn_blocking(preview, |_, reply| respond(responder, reply));
    }
}

#[derive(Default)]
struct Findings {
    files: Vec<Placed>,
    /// The displaced hunks that fit again, and their files.
    restored: (Staging, Vec<RelPath>),
    /// Whether each check is current.
    checks: Vec<(CheckId, bool)>,
}

struct Placed {
    placement: Placement,
    /// The buffer that the hunks were placed in, if the file is open.
    buffer: Option<Arc<BufferSnapshot>>,
}

fn place(path: RelPath, staged: &StagedSnapshot) -> Option<Placed> {
    let proposed = staged.proposal.file(&path)?;
    let file = staged.base.file_or_blank(&path);
    let hunks = match staged.pending(&path, &file) {
        Ok(pending) => pending.place_hunks(&path, &file, &staged.base),
        Err(error) => {
            let offered = proposed.phases().filter(|(_, phase)| *phase != HunkPhase::Staged);
            offered.map(|(id, _)| PlacedHunk::unreadable(id, &error)).collect()
        }
    };
    let is_diverged = file.sync() == DiskSync::Diverged;
    let is_unsaved = file.sync() == DiskSync::Unsaved;
    let placement = Placement {
        path,
        version: proposed.version,
        hunks,
        is_diverged,
        is_unsaved,
        is_in_current_buffer: false,
    };
    Some(Placed { placement, buffer: file.source_buffer().cloned() })
}
