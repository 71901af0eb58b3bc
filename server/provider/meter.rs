//! Estimates of what servers bill but do not count: tries that end early, and completions at the cursor.

use std::collections::BTreeMap;

use super::{Delta, Model};
use crate::message::Usage;
use crate::protocol::{Charge, Purpose};
use crate::sync::Lock;
use crate::text;

#[derive(Default)]
pub struct Meter {
    /// Set while a request is out.
    prompt_tokens: Option<usize>,
    /// Set once its reply has begun.
    reply_bytes: Option<usize>,
    counted: Option<Usage>,
}

/// Completions belong to no conversation, so their sums wait here, by model, for the next that asks.
#[derive(Default)]
pub struct CompletionCosts(Lock<BTreeMap<String, Charge>>);

impl CompletionCosts {
    pub fn add(&self, model: &Model, usage: Usage) {
        if model.is_free() {
            return;
        }
        let mut charges = self.0.lock();
        let sum = &mut charges
            .entry(model.id.clone())
            .or_insert_with(|| Charge {
                model: model.id.clone(),
                purpose: Purpose::Completion,
                window: model.window(),
                usage: Usage { cost: Some(0.0), is_estimate: true, ..Usage::default() },
            })
            .usage;
        sum.requests = Some(sum.requests.unwrap_or(0) + 1);
        sum.input = sum.input.saturating_add(usage.input);
        sum.output = sum.output.saturating_add(usage.output);
        sum.cost = sum.cost.zip(model.cost_of(&usage)).map(|(sum, cost)| sum + cost);
    }

    pub fn take(&self) -> Vec<Charge> {
        std::mem::take(&mut *self.0.lock()).into_values().collect()
    }
}

impl Meter {
    pub fn hear(&mut self, delta: &Delta) {
        match *delta {
            Delta::Sent { prompt_tokens } => self.prompt_tokens = Some(prompt_tokens),
            Delta::Received { reply_bytes } => self.reply_bytes = Some(reply_bytes),
            Delta::Usage(usage) => self.counted = Some(usage),
            _ => {}
        }
    }

    /// Ends a try that is over. One that was refused outright costs nothing.
    pub fn take_if_answered(&mut self) -> Option<Usage> {
        let has_begun = self.reply_bytes.is_some() || self.counted.is_some();
        self.take().filter(|_| has_begun)
    }

    /// Ends the try, if there is one. The server's counts are used as far as they go.
    pub fn take(&mut self) -> Option<Usage> {
        let Self { prompt_tokens, reply_bytes, counted } = std::mem::take(self);
        let (prompt_tokens, counted) = (prompt_tokens?, counted.unwrap_or_default());
        Some(Usage {
            input: if counted.input > 0 { counted.input } else { prompt_tokens },
            output: counted.output.max(text::tokens_in_bytes(reply_bytes.unwrap_or(0))),
            is_estimate: true,
            ..counted
        })
    }
}
