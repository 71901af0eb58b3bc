use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::protocol::PlanStep;
use crate::text;

const MAX_STEPS: usize = 30;
const MAX_STEP_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Checklist {
    steps: Vec<PlanStep>,
}

impl Tool for Checklist {
    const NAME: &str = "plan";
    const DESCRIPTION: &str = "Show the user a short checklist, for work of several steps. Send all of it each time, along with other calls.";
    const ONLY_READS: bool = true;

    fn plan(&self, _: &ToolContext) -> Result<Plan> {
        ensure!(self.steps.len() <= MAX_STEPS, "A plan has at most {MAX_STEPS} steps. Send a shorter one.");
        let step = |step: &PlanStep| PlanStep {
            text: text::one_line(&step.text, MAX_STEP_BYTES),
            state: step.state,
        };
        Ok(Plan::Checklist(self.steps.iter().map(step).collect()))
    }
}
