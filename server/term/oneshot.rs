//! `og -p`: one turn, with nobody there to ask.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use tokio::io::AsyncReadExt;

use super::output_schema::OutputSchema;
use super::printer::Printer;
use super::{Exit, TermProject, misuse, out, style, tty};
use crate::cli::TurnArgs;
use crate::config::{Approve, Review};
use crate::message::Image;
use crate::protocol::{
    Approval, CheckView, Ending, Envelope, Event, Interactivity, ItemKind, MAX_PROMPT_BYTES, Mode,
    NoticeKind, PromptInput, Settings, Update,
};
use crate::text;

/// How often the model is asked again for an answer that fits the schema.
const SCHEMA_RETRIES: usize = 2;

pub async fn run(
    argument: &str,
    images: Vec<Image>,
    args: &TurnArgs,
    project: &mut TermProject,
) -> Result<Exit> {
    let mut interrupts = tty::Interrupts::listen()?;
    let prompt = tokio::select! {
        prompt = read_prompt(argument, !args.stdin.is_empty()) => prompt?,
        _ = interrupts.next() => return Ok(Exit::Interrupted),
    };
    if prompt.is_empty() {
        return Ok(misuse("the prompt is empty. Give it after -p, or on stdin."));
    }
    let schema = match args.output_schema.as_deref().map(OutputSchema::load).transpose() {
        Ok(schema) => schema,
        Err(error) => return Ok(misuse(&format!("{error:#}"))),
    };
    let prompt = prompt + &schema.as_ref().map(OutputSchema::request).unwrap_or_default();
    project.check_config().await?;
    project.handle.required_draft(&project.overrides).await?;
    let mut settings = Settings::new(project.overrides.clone(), Review::Step, Interactivity::Nobody);
    if args.attach {
        // The editor is there to show the proposal.
        settings.usual_approve = Approve::Draft;
    }
    if args.diff {
        settings.review = Review::Turn;
        settings.mode = Mode::Patch;
    }
    let id = project.handle.open(project.to_resume(args).await?, settings, false).await?;
    let mode = if args.plan { Some(Mode::Plan) } else { None };
    let input = PromptInput { images, mode, is_quick: args.quick, ..PromptInput::new(prompt) };
    let id = project.handle.prompt(&id, input).await?.unwrap_or(id);
    project.request_pause(&id);

    let mut printer = Printer::default();
    printer.answer_on_stderr = args.diff || schema.is_some();
    printer.output.is_expanded = true;
    let mut has_lost_stdout = false;
    // A command such as /undo is answered without a turn, and fails by an error notice.
    let mut ending = Ending::Done;
    // Results of an earlier run do not count.
    let mut has_checked = false;
    let (mut answer, mut retries) = (String::new(), 0);
    let (status, value) = loop {
        let update = tokio::select! {
            update = project.next_update() => update?,
            _ = interrupts.next() => {
                project.cancel(&id);
                continue;
            }
        };
        match update {
            Update::Closed(_) => bail!("the conversation was taken up in an editor."),
            Update::Event(envelope) => {
                if print(&envelope, args.json, &mut printer).is_err() {
                    has_lost_stdout = true;
                    project.cancel(&id);
                }
                match envelope.event {
                    Event::Notice { kind: NoticeKind::Error, .. } => ending = Ending::Failed,
                    Event::Text { text } => answer += &text,
                    Event::ToolStarted { .. } | Event::ReplyDropped | Event::TurnStarted { .. } => {
                        answer.clear()
                    }
                    // A check or a hook has sent the model back to work.
                    Event::ItemAdded { item } if matches!(item.kind, ItemKind::Reply { .. }) => {
                        answer.clear()
                    }
                    Event::TurnEnded { reason, .. } => ending = reason,
                    Event::Checks { checks, .. } => {
                        has_checked |= checks.iter().any(|check| check.project && check.running)
                    }
                    _ => {}
                }
            }
            Update::UndoEnded { is_whole: false, .. } => ending = Ending::Failed,
            Update::Paused(_, status) => {
                match schema.as_ref().filter(|_| ending == Ending::Done).map(|schema| schema.read(&answer)) {
                    Some(Err(why)) if retries < SCHEMA_RETRIES => {
                        retries += 1;
                        let text = format!(
                            "That reply does not fit the schema: {why}\nReply again, with only the JSON value."
                        );
                        project
                            .handle
                            .prompt(
                                &id,
                                PromptInput { attempts: args.attempts.map(|_| 1), ..PromptInput::new(text) },
                            )
                            .await?;
                        project.request_pause(&id);
                    }
                    read => break (status, read),
                }
            }
            _ => {}
        }
    };
    printer.end_line()?;
    let edits = status.approvals.iter().find(|approval| approval.is_edits());
    if !args.json {
        for line in edits.map_or_else(|| status.check_report(), Approval::check_lines) {
            out::styled_status(&style::check_line(&line));
        }
    }
    let unmet: Vec<_> = status
        .checks
        .iter()
        .filter(|check| check.project && !check.has_passed())
        .map(CheckView::short_name)
        .collect();
    let has_unmet_check = ending == Ending::Done && has_checked && !unmet.is_empty();
    if has_unmet_check {
        out::status(&format!("Error: this check does not pass: {}", unmet.join(", ")));
    }
    for approval in edits.iter().filter(|_| !args.json) {
        if !args.diff {
            out::status(&format!(
                "Pending: {}. To review, open your editor, or run `og -c` and then /proposal.",
                approval.summary()
            ));
        }
    }
    if args.diff {
        let patch: String =
            project.handle.preview(&id, None).await?.into_iter().map(|file| file.patch).collect();
        if io::stdout().is_terminal() { out::print(&patch) } else { out::data(&patch) }?;
    }
    match value {
        Some(Ok(value)) => out::json(&value)?,
        Some(Err(why)) => {
            out::status(&format!("Error: the model's answer does not fit the schema: {why}"));
            ending = Ending::Failed;
        }
        None => {}
    }
    out::status(&format!("session: {id}"));
    Ok(match ending {
        _ if has_lost_stdout => Exit::Failed,
        Ending::Done if has_unmet_check => Exit::CheckFailed,
        Ending::Done => Exit::Done,
        Ending::Cancelled => Exit::Interrupted,
        Ending::Failed | Ending::StepLimit | Ending::Repeated | Ending::CostLimit => Exit::Failed,
    })
}

fn print(envelope: &Envelope, as_json: bool, printer: &mut Printer) -> io::Result<()> {
    if !as_json {
        printer.print(&envelope.event)?;
        return printer.unfinished().show();
    }
    if !envelope.event.is_for(false) {
        return Ok(());
    }
    let printed = out::json(&serde_json::json!(envelope));
    if let Event::TurnEnded { error: Some(error), .. } = &envelope.event {
        out::status(&format!("Error: {error}"));
    }
    printed
}

async fn read_prompt(argument: &str, wants_stdin: bool) -> Result<String> {
    let argument = if argument == "-" { "" } else { argument };
    if !wants_stdin && !argument.is_empty() {
        if tty::stdin_is_piped() {
            out::status("Note: stdin was not read. To add it to the prompt, end the command with -");
        }
        return Ok(argument.trim().to_owned());
    }
    let mut piped = Vec::new();
    let mut stdin = tokio::io::stdin().take(2 * MAX_PROMPT_BYTES as u64);
    stdin.read_to_end(&mut piped).await.context("cannot read the prompt from stdin")?;
    Ok(format!("{argument}\n\n{}", text::without_bom(&String::from_utf8_lossy(&piped))).trim().to_owned())
}
