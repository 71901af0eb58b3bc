use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::bash::MAX_TIMEOUT_SECONDS;
use super::{Plan, Tool, ToolContext};
use crate::protocol::JobId;

#[derive(Deserialize, JsonSchema)]
pub struct Job {
    id: usize,
    /// Seconds to wait for its end
    wait: Option<usize>,
    /// Text for its stdin
    input: Option<String>,
    #[serde(default)]
    kill: bool,
}

pub struct JobRequest {
    pub id: JobId,
    pub wait: Option<Duration>,
    pub input: Option<String>,
    pub kill: bool,
}

impl Tool for Job {
    const NAME: &str = "job";
    const DESCRIPTION: &str = "Get a background job's new output and its state.";

    fn plan(&self, _: &ToolContext) -> Result<Plan> {
        let wait = self.wait.map(|seconds| Duration::from_secs(seconds as u64));
        ensure!(
            wait.is_none_or(|wait| wait.as_secs() <= MAX_TIMEOUT_SECONDS),
            "wait is in seconds, and at most {MAX_TIMEOUT_SECONDS}. Send the call again."
        );
        let mut input = self.input.clone();
        input.take_if(|input| input.is_empty());
        Ok(Plan::Job(JobRequest { id: JobId(self.id as u64), wait, input, kill: self.kill }))
    }
}
