//! Jobs that find where a conversation's offered hunks are in the user's text.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::apply::JobId;
use super::jobs::respond;
use super::{Project, Responder};
use crate::conversation::Placement;
use crate::protocol::{ConversationId, HunkId, Reply};
use crate::review::{HunkPhase, Patch, PlacedHunk, StagedSnapshot};
use crate::workspace::{BufferSnapshot, DiskSync, RelPath};

pub(super) struct PlacementJob {
    /// The hunks themselves have changed, so the conversation is not settled until this ends.
    pub is_awaited: bool,
}

impl Project {
    /// Each conversation has one such job at a time.
    pub(super) fn start_placement(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        if open.placement.is_some() || (open.moved.is_empty() && !open.conversation.needs_placing()) {
            return;
        }
        // A file that is being written is placed once that is over.
        let is_free = |path: &RelPath| !self.apply_queue.holds(path);
        let mut paths = open.conversation.take_unplaced();
        open.held.extend(paths.extract_if(.., |path| !is_free(path)));
        let is_awaited = !paths.is_empty();
        paths.extend(open.moved.extract_if(.., is_free));
        let wanted: Vec<_> =
            paths.iter().filter(|path| open.conversation.has_offered_hunks_in(path)).cloned().collect();
        if wanted.is_empty() {
            if !paths.is_empty() {
                open.conversation.set_placements(&paths, Vec::new());
            }
            return;
        }
        open.placement = Some(PlacementJob { is_awaited });
        let staged = self.staged_snapshot(&self.conversations[id].conversation);
        let id = id.clone();
        self.link.spawn_blocking(
            move || Ok(wanted.into_iter().filter_map(|path| place(path, &staged)).collect()),
            move |project, placed| {
                let placed = placed.inspect_err(|error| project.report(&id, error)).unwrap_or_default();
                project.end_placement(&id, &paths, placed);
            },
        );
    }

    /// Takes a job out of the apply queue, and has the hunks placed that were waiting for it.
    pub(super) fn end_apply_job(&mut self, job: JobId) {
        self.apply_queue.remove(job);
        for open in self.conversations.values_mut() {
            open.conversation.place_again(std::mem::take(&mut open.held));
        }
    }

    fn end_placement(&mut self, id: &ConversationId, paths: &BTreeSet<RelPath>, placed: Vec<Placed>) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        open.placement = None;
        let mut placements = Vec::new();
        for Placed { mut placement, buffer } in placed {
            placement.is_in_current_buffer = self.documents.is_current(&placement.path, buffer.as_ref());
            placements.push(placement);
        }
        open.conversation.set_placements(paths, placements);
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
    let placement =
        Placement { path, version: proposed.version, hunks, is_diverged, is_in_current_buffer: false };
    Some(Placed { placement, buffer: file.source_buffer().cloned() })
}
