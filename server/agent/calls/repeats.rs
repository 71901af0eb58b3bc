//! Stops a model that keeps making the same failing call.

use std::collections::HashMap;

use crate::message::Call;

const MAX_FAILURES: usize = 3;
/// For a call that waits for something, and so may well succeed the next time.
const MAX_FAILED_WAITS: usize = 20;

#[derive(Default)]
pub struct RepeatCounter {
    failures: HashMap<String, usize>,
}

pub enum Repetition {
    Harmless,
    LastChance,
    Stuck,
}

impl RepeatCounter {
    pub fn failed(&mut self, call: &Call) -> Repetition {
        let mut arguments = call.arguments.clone();
        arguments.sort_all_objects();
        let count = self.failures.entry(format!("{} {arguments}", call.name)).or_default();
        *count += 1;
        let limit = if waits(call) { MAX_FAILED_WAITS } else { MAX_FAILURES };
        match limit.saturating_sub(*count) {
            0 => Repetition::Stuck,
            1 => Repetition::LastChance,
            _ => Repetition::Harmless,
        }
    }

    /// The project has changed, so an old failure may now succeed: a test is rerun after a fix.
    pub fn reset(&mut self) {
        self.failures.clear();
    }
}

fn waits(call: &Call) -> bool {
    let command = call.arguments["command"].as_str().or(call.arguments["cmd"].as_str()).unwrap_or_default();
    command.split(|c: char| !c.is_alphanumeric()).any(|word| word == "sleep")
}
