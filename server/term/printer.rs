//! Events on a terminal: the answer on stdout, and everything else on stderr. A pipe gets text as it comes.
//! A screen gets whole lines, and the rest is left for the live region.

use std::io;

use super::command_output::CommandOutput;
use super::live::Region;
use super::markdown::Markdown;
use super::out;
use super::style::{self, BOLD, DIM, RED, YELLOW};
use crate::message::Status;
use crate::protocol::{Ending, Event, NoticeKind};
use crate::text;

#[derive(Default)]
pub struct Printer {
    /// stdout is taken by something else.
    pub answer_on_stderr: bool,
    /// Even where there is no screen, since the user types below the answer.
    pub prints_whole_lines: bool,
    pub output: CommandOutput,
    markdown: Markdown,
    /// The answer has left a line of a pipe unfinished.
    is_mid_line: bool,
    /// What has come of the next line of reasoning.
    reasoning: String,
    running_calls: usize,
    usage: Option<String>,
    activity: Option<String>,
}

impl Printer {
    pub fn print(&mut self, event: &Event) -> io::Result<()> {
        self.activity = if let Event::Activity { text } = event { Some(text.clone()) } else { None };
        self.running_calls = match event {
            Event::ToolStarted { .. } => self.running_calls + 1,
            Event::ToolFinished { .. } => self.running_calls.saturating_sub(1),
            Event::TurnEnded { .. } => 0,
            _ => self.running_calls,
        };
        let (style, line) = match event {
            Event::Reasoning { text } => return self.reason(text),
            Event::Text { text } => return self.answer(text),
            // A pipe gets only the end of the output, once the command has finished.
            Event::ToolOutput { text, .. } if style::is_screen() => {
                self.end_line()?;
                self.output.push(text);
                return Ok(());
            }
            Event::ToolStarted { name, summary, .. } => {
                (if name == "bash" { BOLD } else { DIM }, Some(format!("── {summary}")))
            }
            Event::ToolFinished { name, status, output, .. }
                if self.output.is_running()
                    || ((name == "bash" || name == "job")
                        && matches!(status, Status::Ok | Status::Failed)) =>
            {
                self.end_line()?;
                self.output.finish(output);
                return Ok(());
            }
            Event::Plan { steps } => (
                "",
                Some(steps.iter().map(|step| format!("   {}", step.line())).collect::<Vec<_>>().join("\n")),
            ),
            Event::ToolFinished { status: Status::Declined, .. } if self.prints_whole_lines => {
                (DIM, Some("   not done".into()))
            }
            Event::ToolFinished { .. } => (DIM, event.failure_line().map(|cause| format!("   {cause}"))),
            Event::Notice { kind: NoticeKind::Review | NoticeKind::Info, text } => ("", Some(text.clone())),
            Event::Notice { kind: NoticeKind::Warning, text } => (YELLOW, Some(format!("Warning: {text}"))),
            Event::Notice { kind: NoticeKind::Error, text } => (RED, Some(format!("Error: {text}"))),
            Event::TurnEnded { reason, error, .. } => {
                self.end_line()?;
                if let Some(usage) = self.usage.take() {
                    out::styled_status(&(style::paint(DIM, &usage) + "\n"));
                }
                match (reason, error) {
                    (_, Some(text)) => (RED, Some(format!("Error: {text}"))),
                    (Ending::Cancelled, _) => (YELLOW, Some("Cancelled. Finished work is kept.".into())),
                    _ => return Ok(()),
                }
            }
            Event::Rewound { prompt, .. } => ("", Some(format!("The prompt of that turn was: {prompt}"))),
            Event::Usage(usage) => {
                // The line stays open, since a reply that was cut goes on in the next.
                self.usage = Some(usage.line());
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.end_line()?;
        if let Some(line) = line {
            out::styled_status(&(style::paint(style, &line) + "\n"));
        }
        Ok(())
    }

    /// What has come, but is not printed yet.
    pub fn unfinished(&self) -> Region {
        let mut region = Region::default();
        if !style::is_screen() {
            return region;
        }
        if !self.reasoning.is_empty() {
            region.add(&style::paint(DIM, &self.reasoning));
        }
        for line in self.markdown.unfinished() {
            region.add(&line);
        }
        for line in self.output.unfinished() {
            region.add_row(&line);
        }
        region
    }

    /// What a running turn is busy with.
    pub fn activity(&self) -> &str {
        self.activity.as_deref().unwrap_or(if self.running_calls > 0 { "running" } else { "thinking" })
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.end_reasoning();
        self.end_answer()
    }

    fn reason(&mut self, text: &str) -> io::Result<()> {
        self.end_answer()?;
        self.reasoning += text;
        while let Some(end) = self.reasoning.find('\n') {
            let line: String = self.reasoning.drain(..=end).collect();
            out::styled_status(&(style::paint(DIM, line.trim_end()) + "\n"));
        }
        Ok(())
    }

    fn end_reasoning(&mut self) {
        if !self.reasoning.is_empty() {
            out::styled_status(&(style::paint(DIM, &std::mem::take(&mut self.reasoning)) + "\n"));
        }
    }

    fn answer(&mut self, text: &str) -> io::Result<()> {
        self.end_reasoning();
        if style::is_screen() || self.prints_whole_lines {
            let lines = self.markdown.push(text);
            return self.write_lines(&lines);
        }
        if !text.is_empty() {
            self.is_mid_line = !text.ends_with('\n');
        }
        self.write(&text::printable(text))
    }

    fn end_answer(&mut self) -> io::Result<()> {
        let lines = self.markdown.finish();
        self.write_lines(&lines)?;
        if std::mem::take(&mut self.is_mid_line) { self.write("\n") } else { Ok(()) }
    }

    fn write_lines(&self, lines: &[String]) -> io::Result<()> {
        self.write(&lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())
    }

    fn write(&self, styled: &str) -> io::Result<()> {
        match styled {
            "" => {}
            _ if self.answer_on_stderr => out::styled_status(styled),
            _ => out::data(styled)?,
        }
        Ok(())
    }
}
