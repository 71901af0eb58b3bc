//! From tokens to dollars.

use serde::{Deserialize, Serialize};

use crate::config::PriceSettings;
use crate::message::Usage;

/// What Anthropic and OpenAI charge for a cache write, and Anthropic for one that lasts an hour, as
/// multiples of the price of input.
const CACHE_WRITE: f64 = 1.25;
const LONG_CACHE_WRITE: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub usual: Rates,
    /// A prompt of more tokens than this makes the whole request dearer.
    pub long_prompt: Option<(usize, Rates)>,
}

/// In dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cached: f64,
    pub cache_write: f64,
}

impl Prices {
    /// The user's prices over the known ones. An input price of theirs puts the known cache prices aside.
    pub fn with_settings(known: Option<Self>, settings: &PriceSettings) -> Option<Self> {
        let known = known.map(|prices| prices.usual);
        let (input, cached, cache_write) = match (settings.input, known) {
            (Some(input), _) => (input, input, input * CACHE_WRITE),
            (None, Some(known)) => (known.input, known.cached, known.cache_write),
            (None, None) => return None,
        };
        let usual = Rates {
            input,
            output: settings.output.or(known.map(|known| known.output))?,
            cached: settings.cached.unwrap_or(cached),
            cache_write: settings.cache_write.unwrap_or(cache_write),
        };
        Some(Self { usual, long_prompt: None })
    }

    pub fn cost_of(&self, usage: &Usage) -> f64 {
        let rates = match self.long_prompt {
            Some((tokens, rates)) if usage.input > tokens => rates,
            _ => self.usual,
        };
        let uncached = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_write);
        let millionths = uncached as f64 * rates.input
            + usage.cached as f64 * rates.cached
            + usage.cache_write.saturating_sub(usage.long_cache_write) as f64 * rates.cache_write
            + usage.long_cache_write as f64 * rates.input * LONG_CACHE_WRITE
            + usage.output as f64 * rates.output;
        millionths / 1e6
    }
}
