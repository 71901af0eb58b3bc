//! What is known of one model: from its server, from og's table, or from neither.

use serde::{Deserialize, Serialize};

use super::prices::Prices;
use crate::config::{Effort, WireKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelInfo {
    pub id: String,
    pub wire: Option<WireKind>,
    pub window: Option<usize>,
    pub max_output: Option<usize>,
    pub parameters: Option<u64>,
    /// The server says that it takes no tools.
    pub lacks_tools: bool,
    pub has_vision: Option<bool>,
    pub reasoning: Option<Reasoning>,
    /// The efforts that it takes, the lowest first. Empty if that is unknown.
    pub efforts: Vec<Effort>,
    /// It was trained to edit with `apply_patch`.
    pub prefers_patches: bool,
    /// It refuses a history in which a reply lacks its reasoning.
    pub needs_reasoning_back: bool,
    pub prices: Option<Prices>,
}

/// How a model is asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reasoning {
    None,
    /// With a number of tokens.
    Budget,
    /// With an effort's name.
    Effort,
    /// Claude's later form, in which the model decides when to think.
    Adaptive,
}

impl ModelInfo {
    /// Fills in what is missing from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            id: self.id,
            wire: self.wire.or(other.wire),
            window: self.window.or(other.window),
            max_output: self.max_output.or(other.max_output),
            parameters: self.parameters.or(other.parameters),
            lacks_tools: self.lacks_tools,
            has_vision: self.has_vision.or(other.has_vision),
            reasoning: self.reasoning.or(other.reasoning),
            efforts: if self.efforts.is_empty() { other.efforts } else { self.efforts },
            prefers_patches: self.prefers_patches || other.prefers_patches,
            needs_reasoning_back: self.needs_reasoning_back || other.needs_reasoning_back,
            prices: self.prices.or(other.prices),
        }
    }

    /// The nearest effort that the model takes, if it thinks at all.
    pub fn effort_for(&self, wanted: Effort) -> Option<Effort> {
        if self.reasoning == Some(Reasoning::None) {
            return None;
        }
        let nearest = self.efforts.iter().find(|effort| **effort >= wanted).or(self.efforts.last());
        Some(nearest.copied().unwrap_or(wanted))
    }
}
