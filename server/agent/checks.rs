//! Runs a proposal's checks again, at the user's request.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::gate::Gate;
use super::{HistoryChange, TurnContext, TurnError};
use crate::config::Approve;
use crate::exec::{Ran, Report, Run};
use crate::message::{Call, Status};
use crate::policy::{CommandRequest, Terms};
use crate::protocol::{Event, NoticeKind};
use crate::review::Check;
use crate::shell::Script;
use crate::text;

pub(super) async fn run_again(checks: Vec<Check>, context: &TurnContext) -> Result<(), TurnError> {
    let config = &Arc::new(context.services.config(&context.settings.overrides)?);
    let mut terms = Terms::new(config, &context.settings, context.services.probe.machine(config).await);
    terms.approve = Approve::Draft;
    terms.gives_network = false;
    let mut gate = Gate::new(context, Arc::clone(config), terms);
    let mut results = Vec::new();
    for check in checks {
        let line = text::one_line(&check.command, 160);
        if check.needs_network {
            context.show(NoticeKind::Info, format!("Not run again, because it needs the network: {line}"));
            continue;
        }
        let timeout = check.timeout_seconds.map(Duration::from_secs);
        let script = Script { source: check.command.clone(), timeout, is_background: false };
        let Ok(permit) = gate.permit(&CommandRequest { script, ..CommandRequest::default() }).await? else {
            continue;
        };
        let call = Call::new("bash", json!({"command": check.command}));
        context.emit(Event::tool_started(&call));
        let (staged, _) = context.snapshot().await?;
        let run = Run {
            config,
            turn: context.turn,
            staged,
            cancel: &context.cancel,
            end_marker: None,
            on_output: &drop,
        };
        let mut report = Report::default();
        let Ran::Ended { exit, output } = context.executor.run(permit, run, &mut report).await? else {
            continue;
        };
        let exit = exit.code();
        results.push(
            exit.map_or(format!("`{line}` did not finish"), |code| format!("`{line}` exited with {code}")),
        );
        context
            .add_check(Check { exit, ..check }, report.checked.filter(|_| report.changes.files.is_empty()));
        let status = if exit == Some(0) { Status::Ok } else { Status::Failed };
        context.emit(Event::ToolFinished { id: call.id, name: call.name, status, output, exit });
    }
    if !results.is_empty() {
        let note = format!("The user ran the checks again: {}.", results.join("; "));
        context.change(HistoryChange::Note(note)).await?;
    }
    Ok(())
}
