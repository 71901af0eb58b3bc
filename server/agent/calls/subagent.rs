//! The `task` tool: a side turn, of which only the findings come back.

use std::sync::Arc;

use crate::agent::outcome::ToolOutcome;
use crate::agent::side_turn::{SideNews, SideResult, SideTurn};
use crate::agent::{Turn, TurnError, TurnHistory, TurnOutcome};
use crate::message::{Call, Message, Prompt, Status};
use crate::protocol::Event;

/// Anything this long that a subagent says may hold findings.
const MIN_FINDINGS_BYTES: usize = 200;

impl Turn<'_> {
    pub async fn run_subagent(&self, call: &Call, question: &str) -> Result<ToolOutcome, TurnError> {
        let on_news = |news| {
            if let SideNews::Step(summary) = news {
                self.context.emit(Event::ToolOutput { id: call.id.clone(), text: format!("{summary}\n") });
            }
        };
        let side = SideTurn {
            profile: self.profile.for_subagent(),
            history: TurnHistory {
                prefix: None,
                messages: vec![Message::User(Prompt::new(question))].into(),
            },
            prompts: vec![question.to_owned()],
            staged: self.context.snapshot().await?.0,
            read_versions: Arc::default(),
            judge: None,
            cancel: self.context.cancel.clone(),
            on_news: &on_news,
        };
        let SideResult { ending, said, .. } = self.run_beside(side).await?;
        Ok(outcome(&said, ending))
    }
}

fn outcome(said: &[String], result: Result<(), TurnError>) -> ToolOutcome {
    // Its findings may have come beside a call. What is shorter than its last words only led up to them.
    let last = said.last().map_or(0, |said| said.trim().len()).min(MIN_FINDINGS_BYTES);
    let kept = said.iter().map(|said| said.trim()).filter(|said| !said.is_empty() && said.len() >= last);
    let answer = kept.collect::<Vec<_>>().join("\n\n");
    if matches!(result, Err(TurnError::Cancelled)) {
        return ToolOutcome::new(Status::Cancelled, "Cancelled by the user.");
    }
    match TurnOutcome::of(result).error {
        Some(why) => {
            ToolOutcome::new(Status::Failed, format!("{answer}\nError: the subagent did not finish. {why}"))
        }
        None if answer.trim().is_empty() => {
            ToolOutcome::new(Status::Failed, "Error: the subagent gave no answer.")
        }
        None => ToolOutcome::new(Status::Ok, answer),
    }
}
