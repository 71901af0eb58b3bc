//! Hunks that have left the proposal, and can come back.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Conversation, Record};
use crate::protocol::NoticeKind;
use crate::review::{FileProposal, HunkSet, Proposal, Staging};
use crate::workspace::RelPath;

pub type SetAsideFiles = BTreeMap<RelPath, FileProposal>;

#[derive(Clone, Default)]
pub struct SetAside {
    /// The files changed under them on disk, as on a visit to another branch. They come back once they fit again.
    pub displaced: SetAsideFiles,
    /// Each rejection, the latest last. `/restore` brings one back.
    pub rejections: Vec<SetAsideFiles>,
}

impl SetAside {
    pub(super) fn displace(&mut self, hunks: &HunkSet, proposal: &Proposal) {
        for (path, file) in files_of(hunks, proposal) {
            self.displaced.entry(path).or_default().absorb(file);
        }
    }

    pub(super) fn reject(&mut self, hunks: &HunkSet, proposal: &Proposal) {
        self.rejections.push(files_of(hunks, proposal));
    }

    pub(super) fn take_out(&mut self, paths: &[RelPath], is_rejection: bool) {
        let files = if is_rejection { self.rejections.last_mut() } else { Some(&mut self.displaced) };
        if let Some(files) = files {
            files.retain(|path, _| !paths.contains(path));
        }
        self.rejections.retain(|files| !files.is_empty());
    }
}

fn files_of(hunks: &HunkSet, proposal: &Proposal) -> SetAsideFiles {
    hunks.iter().filter_map(|(path, ids)| Some((path.clone(), proposal.file(path)?.only(ids)))).collect()
}

impl Conversation {
    /// Due just before these hunks are closed with no decision. Those under the user's own typing stay closed.
    pub(super) fn displace(&mut self, hunks: &HunkSet) {
        let mut hunks = hunks.clone();
        hunks.retain(|path, ids| {
            !ids.is_empty() && self.approvals.placed.get(path).is_none_or(|file| !file.is_unsaved)
        });
        if !hunks.is_empty() {
            self.record_fact(Record::Displaced { hunks });
        }
    }

    /// Whether hunks can come back now, without being taken for the work of the running turn.
    pub fn can_take_back_in(&self) -> bool {
        self.state.open_turn.as_ref().is_none_or(|turn| !turn.has_delivered)
    }

    /// Offers the hunks of these files again, as a worker has staged them.
    pub fn restore(&mut self, staging: &Staging, paths: Vec<RelPath>, is_rejection: bool) -> Result<()> {
        ensure!(self.can_take_back_in(), "a turn is running. Wait for its end.");
        ensure!(self.stage(staging, |_| false)?.is_ok(), "the proposal has changed meanwhile. Try again.");
        let news = format!("Pending again: the changes to {}.", RelPath::list(&paths));
        self.record_fact(Record::Restored { paths, is_rejection });
        self.offer_staged();
        self.notify(NoticeKind::Review, &news);
        self.tell_model(if is_rejection {
            format!("The user took back their rejection. {news}")
        } else {
            news
        });
        Ok(())
    }
}
