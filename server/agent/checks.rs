//! Runs a proposal's checks again, at the user's request.

use std::time::Duration;

use anyhow::anyhow;
use serde_json::json;

use super::draft::{self, DraftRunner};
use super::{HistoryChange, TurnContext, TurnError, commands};
use crate::protocol::{Event, NoticeKind};
use crate::review::Check;
use crate::shell::{RuleMatch, Rules, Script};
use crate::text;

pub(super) async fn run_again(checks: Vec<Check>, context: &TurnContext) -> Result<(), TurnError> {
    let config = context.services.config(&context.settings.overrides)?;
    draft::open(context, &config)
        .await?
        .map_err(|why| anyhow!("The checks need a draft, and none can be made: {why:#}"))?;
    let rules = Rules::load(&config);
    let mut results = Vec::new();
    let mut runner = DraftRunner::new(context, &config);
    runner.stages_changes = false;
    for (index, check) in checks.into_iter().enumerate() {
        let line = text::one_line(&check.command, 160);
        if check.needs_network || matches!(rules.judge(&check.command), RuleMatch::Deny(_)) {
            let why = if check.needs_network { "it needs the network" } else { "a rule denies it" };
            context.show(NoticeKind::Info, format!("Not run again, because {why}: {line}"));
            continue;
        }
        let id = format!("check-{}-{index}", context.turn);
        let name = "bash".to_owned();
        let arguments = json!({"command": check.command});
        context.emit(Event::ToolStarted {
            id: id.clone(),
            name: name.clone(),
            summary: format!("{name} {line}"),
            arguments,
        });
        let timeout = check.timeout_seconds.map(Duration::from_secs);
        let script = Script { source: check.command, timeout, is_background: false };
        let outcome = runner.run(&id, &script, commands::network_use(false, &config)).await?;
        results.push(match outcome.exit {
            Some(code) => format!("`{line}` exited with {code}"),
            None => format!("`{line}` did not finish"),
        });
        context.emit(Event::ToolFinished {
            id,
            name,
            status: outcome.status,
            output: outcome.text,
            exit: outcome.exit,
        });
        if context.cancel.is_cancelled() {
            return Err(TurnError::Cancelled);
        }
    }
    if !results.is_empty() {
        let note = format!("The user ran the checks again: {}.", results.join("; "));
        context.change(HistoryChange::Note(note)).await?;
    }
    Ok(())
}
