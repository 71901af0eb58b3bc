//! What a conversation's requests have used. A rewind takes none of it back.

use std::collections::BTreeMap;

use crate::message::Usage;
use crate::protocol::{Charge, Purpose, Totals, UsageView};
use crate::text;

#[derive(Default)]
pub struct Costs {
    pub total: Totals,
    pub turn: Totals,
    by_model: BTreeMap<(String, Purpose), Totals>,
    last: Option<Charge>,
    /// The size of the conversation's own context. A subagent's or a summary's is another.
    context_tokens: usize,
}

impl Costs {
    pub fn start_turn(&mut self) {
        self.turn = Totals::default();
    }

    pub fn add(&mut self, mut charge: Charge) {
        // The room that is left is in the window of the conversation's own model.
        if let (Purpose::Completion, Some(last)) = (charge.purpose, &self.last) {
            charge.window = last.window;
        }
        self.total.add(&charge.usage);
        self.turn.add(&charge.usage);
        self.by_model.entry((charge.model.clone(), charge.purpose)).or_default().add(&charge.usage);
        if charge.purpose == Purpose::Reply && charge.usage.input > 0 && !charge.usage.is_estimate {
            self.context_tokens = charge.usage.tokens();
        }
        self.last = Some(charge);
    }

    /// The history was replaced by one of about this size.
    pub fn set_context_tokens(&mut self, tokens: usize) {
        self.context_tokens = tokens;
    }

    /// An old log has no record of its requests, and so no known cost. A bare number cannot say that it
    /// is an estimate.
    pub fn known_total(&self) -> Option<f64> {
        if self.total.requests == 0 || self.total.is_estimate { None } else { self.total.cost }
    }

    pub fn view(&self) -> Option<UsageView> {
        let Charge { model, purpose, window, usage } = self.last.clone()?;
        let Usage { input, cached, cache_write, output, cost, is_estimate, .. } = usage;
        let left = window.saturating_sub(self.context_tokens);
        let Self { turn, total, .. } = *self;
        Some(UsageView {
            model,
            purpose,
            input,
            cached,
            cache_write,
            output,
            cost,
            is_estimate,
            window,
            left,
            turn,
            total,
        })
    }

    /// What `/cost` shows.
    pub fn lines(&self) -> Vec<String> {
        if self.total.requests == 0 {
            return vec!["This conversation has made no request yet.".into()];
        }
        let mut lines = vec![line("Last turn", &self.turn), line("Conversation", &self.total)];
        for ((model, purpose), totals) in &self.by_model {
            let purpose = match purpose {
                Purpose::Reply => "replies",
                Purpose::Compaction => "compaction",
                Purpose::Subagent => "subagents",
                Purpose::Completion => "completions",
            };
            lines.push(line(&format!("{model}, {purpose}"), totals));
        }
        if self.total.is_estimate {
            lines.push(
                "Cancelled replies, dropped streams and completions are estimated from their size.".into(),
            );
        }
        if let Some(((model, _), _)) = self.by_model.iter().find(|(_, totals)| totals.cost.is_none()) {
            lines.push(format!(
                "To give a price, set `input` and `output` under [prices.\"{model}\"] in the config, in dollars per million tokens."
            ));
        }
        lines
    }
}

fn line(title: &str, totals: &Totals) -> String {
    let Totals { requests, input, cached, cache_write, output, .. } = totals;
    format!(
        "{title}: {} · {}, {input} tokens in ({cached} read from the cache, {cache_write} written to it), {output} out",
        totals.cost_in_words(),
        text::count(*requests, "request"),
    )
}
