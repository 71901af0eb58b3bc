//! Attempts at one task, as clients see them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AttemptId, dollars};

pub const MAX_ATTEMPTS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttemptView {
    pub number: AttemptId,
    pub state: AttemptState,
    /// What it is doing, or how it has ended.
    pub text: String,
    /// In dollars. Null if the price is unknown.
    pub cost: Option<f64>,
    /// Its changes are the proposal.
    pub chosen: bool,
    /// It has changes, which `/attempt N` makes the proposal.
    pub available: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AttemptState {
    Waiting,
    Working,
    Passed,
    Failed,
    /// It has changed nothing.
    Lost,
    Stopped,
}

impl AttemptView {
    pub fn new(number: AttemptId) -> Self {
        Self {
            number,
            state: AttemptState::Waiting,
            text: "waiting".into(),
            cost: None,
            chosen: false,
            available: false,
        }
    }

    pub fn line(&self) -> String {
        let cost = self.cost.filter(|cost| *cost > 0.0).map(|cost| format!(" ({})", dollars(cost)));
        format!("Attempt {}: {}{}", self.number, self.text, cost.unwrap_or_default())
    }
}

pub fn attempt_count(given: &str) -> Result<usize, String> {
    let count = given.trim().parse().ok().filter(|count| (1..=MAX_ATTEMPTS).contains(count));
    count.ok_or_else(|| format!("give a number of attempts from 1 to {MAX_ATTEMPTS}."))
}
