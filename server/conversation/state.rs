//! What a conversation's log adds up to. Replaying the same records always gives the same state.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::checks::Checks;
use super::costs::Costs;
use super::history::History;
use super::ledger::{Extent, Ledger};
use super::record::{LoggedSettings, Record};
use super::rewind::{PastTurn, Rewind};
use super::set_aside::SetAside;
use super::transcript::Transcript;
use crate::evidence::{Check, CheckResult};
use crate::message::{Image, Message, Prefix};
use crate::protocol::{HunkId, TurnId};
use crate::review::{FileProposal, HunkOutcome, HunkPhase, Proposal, ReadVersions};
use crate::workspace::BackupId;

#[derive(Default)]
pub struct State {
    pub settings: LoggedSettings,
    pub prefix: Option<Arc<Prefix>>,
    pub history: History,
    pub transcript: Transcript,
    pub inbox: VecDeque<Queued>,
    pub proposal: Proposal,
    pub set_aside: SetAside,
    pub checks: Checks,
    pub ledger: Ledger,
    pub read_versions: Arc<ReadVersions>,
    pub costs: Costs,
    pub last_turn: TurnId,
    /// The last turn, until it has ended.
    pub open_turn: Option<OpenTurn>,
    /// The backup for a command that has started and not ended.
    pub open_command: Option<BackupId>,
    /// Those that no rewind has taken back.
    pub(super) turns: Vec<PastTurn>,
    /// The rewinds since the model last heard anything, the latest last.
    pub(super) rewinds: Vec<Rewind>,
    pub(super) applied_hunks: HashSet<HunkId>,
    pub title: String,
}

pub struct Queued {
    pub message: Message,
    /// The user said it, so it keeps a turn going, or starts one.
    pub needs_answer: bool,
}

#[derive(Default)]
pub struct OpenTurn {
    /// The inbox has been delivered at least once, so the model has a task from this turn.
    pub has_delivered: bool,
}

impl State {
    pub fn next_turn(&self) -> TurnId {
        let mut turn = self.last_turn;
        turn.advance()
    }

    pub fn needs_answer(&self) -> bool {
        self.inbox.iter().any(|queued| queued.needs_answer)
    }

    pub fn apply(&mut self, record: Record) {
        self.transcript.apply(&record);
        match record {
            Record::Session(header) => self.title = header.title,
            Record::Settings(settings) => self.settings = settings,

            Record::TurnStarted { turn, .. } => {
                self.last_turn = turn;
                self.costs.start_turn();
                self.open_turn = Some(OpenTurn::default());
                self.note_turn(turn);
            }
            Record::TurnEnded { .. } => self.open_turn = None,
            Record::Rewound { before, undone } => self.rewind(before, undone),
            Record::Redone => self.redo_rewind(),
            Record::Forked { before } => self.become_fork(before),

            Record::Queued { message, is_reason } => {
                let needs_answer = is_reason || matches!(message, Message::User(_));
                self.inbox.push_back(Queued { message, needs_answer });
            }
            Record::Delivered { additions, images } => self.deliver(additions, images),
            Record::Withdrawn => {
                self.inbox.retain(|queued| !matches!(queued.message, Message::User(_)));
                for queued in &mut self.inbox {
                    queued.needs_answer = false;
                }
            }
            Record::Message { message } => self.history.push(message),
            Record::Prefix(prefix) => {
                self.prefix = Some(Arc::new(prefix));
                // A signature holds only while all that came before it is unchanged.
                self.history.drop_signatures();
            }
            Record::Compacted { history } => {
                let prefix_tokens = self.prefix.take().map_or(0, |prefix| prefix.tokens());
                self.history.replace(history);
                self.costs.set_context_tokens(prefix_tokens + self.history.messages().tokens());
            }
            Record::SignaturesDropped => self.history.drop_signatures(),
            Record::Read { path, version } => Arc::make_mut(&mut self.read_versions).insert(path, version),
            Record::Usage(charge) => self.costs.add(charge),
            Record::ReplyBegan | Record::ReplyCut | Record::Plan { .. } | Record::Notice { .. } => {}

            Record::Proposed(update) => self.proposal.update(update),
            Record::Offered => {
                for (path, ids) in self.proposal.hunks_in(HunkPhase::Staged) {
                    self.proposal.set_phase(&path, &ids, HunkPhase::Offered);
                }
            }
            Record::Displaced { hunks } => self.set_aside.displace(&hunks, &self.proposal),
            Record::Restored { paths, is_rejection } => self.set_aside.take_out(&paths, is_rejection),
            Record::Closed { hunks, outcome } => {
                if matches!(outcome, HunkOutcome::Rejected { .. }) {
                    self.set_aside.reject(&hunks, &self.proposal);
                }
                for (path, ids) in &hunks {
                    match outcome {
                        HunkOutcome::Applied => {
                            self.applied_hunks.extend(ids);
                            self.proposal.mark_applied(path, ids);
                        }
                        _ => self.proposal.discard(path, ids),
                    }
                }
            }
            Record::CheckChanged { check, result } => self.checks.put(check, result),
            Record::CheckRemoved { name } => self.checks.remove(&name),
            Record::Checked { command, exit } => {
                for check in Check::in_old_command(&command) {
                    let result = exit
                        .filter(|_| check.command == command)
                        .map(|exit| CheckResult::ended(exit, String::new()));
                    self.checks.put(check, result);
                }
            }

            Record::Applying { change, turn, time, author, edit, disk } => {
                // The user has accepted later work on that file.
                let is_later = |old: &FileProposal| old.last_turn() < turn;
                if self.set_aside.displaced.get(edit.path()).is_some_and(is_later) {
                    self.set_aside.displaced.remove(edit.path());
                }
                self.ledger.begin(change, turn, &time, author, edit, disk);
            }
            Record::ChangeState { change, state } => self.ledger.set_state(change, state),
            Record::CommandStarted { backup } => self.open_command = Some(backup),
            Record::CommandEnded { time, changes, uncovered, lost } => {
                self.open_command = None;
                self.ledger.add_command(self.last_turn, &time, changes, uncovered);
                self.ledger.add_loss(lost);
            }
            Record::TookBack { turn, hunks, extent } => self.ledger.mark_taken_back(turn, hunks, extent),
            Record::Undone { turn } => self.ledger.mark_taken_back(turn, Default::default(), Extent::Whole),
            Record::Reverted { turn, path, hunks } => {
                self.ledger.mark_taken_back(turn, [(path, hunks)].into(), Extent::Part)
            }
            Record::Reapplied { reversed, left } => self.ledger.mark_reapplied(&reversed, &left),
        }
    }

    fn deliver(&mut self, additions: Vec<String>, images: Vec<Vec<Image>>) {
        self.rewinds.clear();
        let mut images = images.into_iter();
        for addition in additions {
            let Some(Queued { mut message, .. }) = self.inbox.pop_front() else { break };
            let images = images.next().unwrap_or_default();
            if let Message::User(prompt) = &mut message {
                prompt.context.push_str(&addition);
                prompt.images.extend(images);
                prompt.seen_text = None;
            }
            self.history.push(message);
        }
        if let Some(turn) = &mut self.open_turn {
            turn.has_delivered = true;
        }
    }
}
