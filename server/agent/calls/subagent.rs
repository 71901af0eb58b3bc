//! The `task` tool: a side turn, of which only the findings come back.

use std::sync::Arc;

use crate::agent::outcome::ToolOutcome;
use crate::agent::side_turn::{SideNews, SideResult, SideTurn};
use crate::agent::{Turn, TurnError, TurnHistory, TurnOutcome};
use crate::exec::Report;
use crate::message::{Call, Message, Prompt, Status};
use crate::protocol::Event;
use crate::tools::Task;

/// Anything this long that a subagent says may hold findings.
const MIN_FINDINGS_BYTES: usize = 200;

impl Turn<'_> {
    pub async fn run_subagent(&self, call: &Call, task: &Task) -> Result<ToolOutcome, TurnError> {
        // Other agents have these built in, and models ask for them.
        let is_usual =
            |name: &&str| ["", "general-purpose", "explore", "plan"].contains(&name.to_lowercase().as_str());
        let profile = match task.agent.as_deref().map(|name| (name, self.profile.agents.named(name))) {
            Some((_, Ok(agent))) => self.profile.for_agent(agent, self.context).await,
            Some((name, Err(why))) if !is_usual(&name) => {
                return Ok(ToolOutcome::new(Status::Failed, format!("Error: {why}")));
            }
            _ => self.profile.for_subagent(),
        };
        let (question, keeps_changes) = (task.prompt.as_str(), profile.tools.can_edit());
        let start = self.context.snapshot().await?.0;
        let on_news = |news| {
            if let SideNews::Step(summary) = news {
                self.context.emit(Event::ToolOutput { id: call.id.clone(), text: format!("{summary}\n") });
            }
        };
        let side = SideTurn {
            profile,
            history: TurnHistory {
                prefix: None,
                messages: vec![Message::User(Prompt::new(question))].into(),
            },
            prompts: vec![question.to_owned()],
            staged: start.clone(),
            read_versions: Arc::default(),
            judge: None,
            cancel: self.context.cancel.clone(),
            on_news: &on_news,
        };
        let SideResult { ending, said, staged } = self.run_beside(side).await?;
        let mut outcome = outcome(&said, ending);
        if keeps_changes && outcome.status != Status::Cancelled {
            let changes = tokio::task::spawn_blocking(move || start.changes_to(&staged)).await??;
            outcome.changed_project = !changes.files.is_empty();
            outcome.remarks = self.take_in(Report { changes, ..Report::default() }).await?;
        }
        Ok(outcome)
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
