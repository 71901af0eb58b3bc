//! The commands that ran in the draft, and whether each still speaks for the proposal.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Conversation, Record};
use crate::protocol::{CheckId, CheckView};
use crate::review::{Check, CheckedText};

/// Older ones are forgotten.
const MAX_CHECKS: usize = 20;

/// The latest run of each command, the oldest first.
#[derive(Default)]
pub struct Checks {
    entries: Vec<Entry>,
    last_id: CheckId,
}

struct Entry {
    id: CheckId,
    /// The id that the command's first run had.
    first_id: CheckId,
    check: Check,
    /// Unknown for a command that changed the text, and after a restart.
    text: Option<Arc<CheckedText>>,
    is_current: bool,
}

impl Checks {
    /// A test may need a build that first ran before it, or after it. So each command runs where it
    /// first did, and again where it last did if a new command had come in between.
    pub fn to_run_again(&self, only_reads: impl Fn(&str) -> bool) -> Vec<Check> {
        let mut runs = BTreeMap::new();
        for entry in &self.entries {
            runs.insert(entry.first_id, entry.check.clone());
            let may_have_built = |other: &Entry| {
                entry.first_id < other.first_id
                    && other.first_id < entry.id
                    && !only_reads(&other.check.command)
            };
            if self.entries.iter().any(may_have_built) {
                runs.insert(entry.id, entry.check.clone());
            }
        }
        runs.into_values().collect()
    }

    /// The checks that can be current, for a worker to compare with the files.
    pub fn texts(&self) -> Vec<(CheckId, Arc<CheckedText>)> {
        self.entries.iter().filter_map(|entry| Some((entry.id, entry.text.clone()?))).collect()
    }

    pub(super) fn views(&self) -> Vec<CheckView> {
        let view = |entry: &Entry| CheckView {
            command: entry.check.command.clone(),
            exit: entry.check.exit,
            current: entry.is_current,
        };
        self.entries.iter().map(view).collect()
    }

    pub(super) fn add(&mut self, check: Check) {
        let id = self.last_id.advance();
        let earlier = self.entries.extract_if(.., |entry| entry.check.command == check.command).next();
        let first_id = earlier.map_or(id, |earlier| earlier.first_id);
        self.entries.push(Entry { id, first_id, check, text: None, is_current: false });
        if self.entries.len() > MAX_CHECKS {
            self.entries.remove(0);
        }
    }

    /// The text has changed, so none counts as current until a worker has compared it again.
    pub(super) fn doubt(&mut self) {
        for entry in &mut self.entries {
            entry.is_current = false;
        }
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }
}

impl Conversation {
    /// `ignored` names what differs in the draft afterwards, beside the proposal.
    pub fn add_check(&mut self, check: Check, text: Option<Arc<CheckedText>>, ignored: Vec<String>) {
        self.record_fact(Record::Checked(check));
        if let Some(entry) = self.state.checks.entries.last_mut() {
            entry.text = text;
        }
        self.ignored_in_draft = ignored;
        self.has_new_checks = true;
    }

    /// Takes in what a worker found. Clients hear of it with the placements of the same worker.
    pub fn set_current_checks(&mut self, found: &[(CheckId, bool)]) {
        for entry in &mut self.state.checks.entries {
            if let Some((_, is_current)) = found.iter().find(|(id, _)| *id == entry.id) {
                entry.is_current = *is_current;
            }
        }
    }
}
