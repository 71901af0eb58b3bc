use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Task {
    pub prompt: String,
    /// One of the listed agents
    pub agent: Option<String>,
}

impl Tool for Task {
    const NAME: &str = "task";
    const DESCRIPTION: &str = "Give a question that takes much reading or running to a subagent, and get only its answer. \
        It sees none of this conversation, and its changes are dropped. Several in one reply run at once.";
    const ONLY_READS: bool = true;

    fn plan(&self, _: &ToolContext) -> Result<Plan> {
        ensure!(!self.prompt.trim().is_empty(), "The prompt is empty. Say what the subagent is to find out.");
        Ok(Plan::Task(self.clone()))
    }
}
