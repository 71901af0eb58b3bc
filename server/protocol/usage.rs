//! Tokens and dollars, for one request and in sum.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::message::Usage;

/// What a request to the model was for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    #[default]
    Reply,
    Compaction,
    Subagent,
    /// The completions at the cursor since the project's last request, in sum.
    Completion,
}

/// One request to the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Charge {
    pub model: String,
    #[serde(default)]
    pub purpose: Purpose,
    #[serde(default)]
    pub window: usize,
    #[serde(flatten)]
    pub usage: Usage,
}

/// What one request used, and the sums with it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageView {
    pub model: String,
    pub purpose: Purpose,
    /// The whole prompt, with what was read from the cache or written to it.
    pub input: usize,
    pub cached: usize,
    pub cache_write: usize,
    pub output: usize,
    /// In dollars. Null if the price is unknown.
    pub cost: Option<f64>,
    /// The server did not count all of it, as when a reply is cancelled.
    pub is_estimate: bool,
    pub window: usize,
    /// The room in the window after the conversation's last reply.
    pub left: usize,
    pub turn: Totals,
    pub total: Totals,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub requests: usize,
    pub input: usize,
    pub cached: usize,
    pub cache_write: usize,
    pub output: usize,
    /// In dollars. Null if the price of any request is unknown.
    pub cost: Option<f64>,
    /// The dollars of those requests whose price is known.
    pub known_cost: f64,
    /// Some request is in these sums by an estimate, so they must not be shown as exact.
    pub is_estimate: bool,
}

impl Default for Totals {
    fn default() -> Self {
        Self {
            requests: 0,
            input: 0,
            cached: 0,
            cache_write: 0,
            output: 0,
            cost: Some(0.0),
            known_cost: 0.0,
            is_estimate: false,
        }
    }
}

impl Totals {
    pub fn add(&mut self, usage: &Usage) {
        self.requests = self.requests.saturating_add(usage.requests.unwrap_or(1));
        self.is_estimate |= usage.is_estimate;
        self.input = self.input.saturating_add(usage.input);
        self.cached = self.cached.saturating_add(usage.cached);
        self.cache_write = self.cache_write.saturating_add(usage.cache_write);
        self.output = self.output.saturating_add(usage.output);
        self.known_cost += usage.cost.unwrap_or(0.0);
        self.cost = self.cost.zip(usage.cost).map(|(sum, cost)| sum + cost);
    }

    pub fn tokens(&self) -> usize {
        self.input.saturating_add(self.output)
    }

    pub fn cost_in_words(&self) -> String {
        match self.cost {
            Some(cost) => about(cost, self.is_estimate),
            None if self.known_cost > 0.0 => {
                format!("{} and an unknown cost", about(self.known_cost, self.is_estimate))
            }
            None => "cost unknown".into(),
        }
    }
}

impl UsageView {
    /// For the end of a turn.
    pub fn line(&self) -> String {
        let Self { model, left, turn, total, .. } = self;
        let mut line = format!(
            "{model}: {} tokens used, {} cached, {left} left · {}",
            turn.tokens(),
            turn.cached,
            turn.cost_in_words()
        );
        if total.requests > turn.requests {
            line += &format!(" · in all {} tokens, {}", total.tokens(), total.cost_in_words());
        }
        line
    }
}

fn about(amount: f64, is_estimate: bool) -> String {
    match dollars(amount) {
        words if !is_estimate => words,
        words if words.starts_with('$') => format!("about {words}"),
        words => format!("likely {words}"),
    }
}

/// A small sum gets more digits, so that it never reads as nothing.
pub fn dollars(amount: f64) -> String {
    if amount == 0.0 || amount >= 1.0 {
        format!("${amount:.2}")
    } else if amount >= 0.0001 {
        format!("${amount:.4}")
    } else {
        "under $0.0001".into()
    }
}
