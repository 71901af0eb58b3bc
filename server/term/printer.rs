//! Events on a terminal: the answer on stdout, and everything else on stderr.

use std::io;
use std::time::Duration;

use super::out;
use super::style::{self, DIM, Markdown, RED, YELLOW};
use crate::message::Status;
use crate::protocol::{Ending, Event, NoticeKind};
use crate::text;

const OUTPUT_LINES: usize = 6;

#[derive(Default)]
pub struct Printer {
    /// stdout is taken by something else.
    pub answer_on_stderr: bool,
    markdown: Markdown,
    is_mid_line: bool,
    is_spinning: bool,
    /// Reasoning or a command's output has left a line of stderr unfinished.
    is_mid_status: bool,
    /// The running command's output has been shown as it came.
    has_shown_output: bool,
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
            Event::Usage(_) => 0,
            _ => self.running_calls,
        };
        let (style, line) = match event {
            Event::Reasoning { text } => {
                if !self.is_mid_status {
                    self.end_line()?;
                }
                self.is_mid_status = true;
                out::styled_status(&style::paint(DIM, text));
                return Ok(());
            }
            Event::ToolOutput { text, .. } => return self.show_output(text),
            Event::Text { text } => {
                self.end_status_line();
                let styled = self.markdown.push(text);
                return self.answer(&styled);
            }
            Event::ToolStarted { summary, .. } => (DIM, Some(format!("── {summary}"))),
            Event::ToolFinished { name, status: Status::Ok | Status::Failed, output, .. }
                if name == "bash" || name == "job" || self.has_shown_output =>
            {
                let lines =
                    if std::mem::take(&mut self.has_shown_output) { Lines::Remarks } else { Lines::Last };
                (DIM, tail(output, lines))
            }
            Event::Plan { steps } => (
                "",
                Some(steps.iter().map(|step| format!("   {}", step.line())).collect::<Vec<_>>().join("\n")),
            ),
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
            Event::Usage(usage) => {
                // The line stays open, since a reply that was cut goes on in the next.
                self.usage = Some(usage.line());
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.end_line()?;
        line.iter().for_each(|line| out::styled_status(&(style::paint(style, line) + "\n")));
        Ok(())
    }

    /// A pipe gets only the end of the output, once the command has finished.
    fn show_output(&mut self, text: &str) -> io::Result<()> {
        if !style::is_screen() {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_shown_output, true) {
            self.end_line()?;
        }
        self.stop_spinning();
        for piece in text.split_inclusive('\n') {
            let indent = if self.is_mid_status { "" } else { "   " };
            self.is_mid_status = !piece.ends_with('\n');
            out::styled_status(&style::paint(DIM, &format!("{indent}{piece}")));
        }
        Ok(())
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.end_status_line();
        let rest = self.markdown.finish();
        self.answer(&rest)?;
        self.stop_spinning();
        if self.is_mid_line { self.answer("\n") } else { Ok(()) }
    }

    pub fn spin(&mut self, elapsed: Duration) {
        const FRAMES: [char; 8] = ['⠋', '⠙', '⠹', '⠼', '⠴', '⠦', '⠧', '⠏'];
        if !self.is_mid_line && !self.is_mid_status && style::is_screen() {
            let usual = if self.running_calls > 0 { "running" } else { "thinking" };
            let activity = self.activity.as_deref().unwrap_or(usual);
            let frame = FRAMES[elapsed.as_millis() as usize / 100 % FRAMES.len()];
            out::styled_status(&format!(
                "\r\x1b[K{}",
                style::paint(DIM, &format!("{frame} {activity} {} s ", elapsed.as_secs()))
            ));
            self.is_spinning = true;
        }
    }

    fn end_status_line(&mut self) {
        if std::mem::take(&mut self.is_mid_status) {
            out::styled_status("\n");
        }
    }

    fn stop_spinning(&mut self) {
        if std::mem::take(&mut self.is_spinning) {
            out::styled_status("\r\x1b[K");
        }
    }

    fn answer(&mut self, styled: &str) -> io::Result<()> {
        if styled.is_empty() {
            return Ok(());
        }
        self.stop_spinning();
        self.is_mid_line = !styled.ends_with('\n');
        if self.answer_on_stderr {
            out::styled_status(styled);
            return Ok(());
        }
        out::data(styled)
    }
}

#[derive(Clone, Copy)]
enum Lines {
    Last,
    /// Only og's own, which follow the output.
    Remarks,
}

/// The end of a command's output. Of og's remarks after it, the user needs only the first sentence.
fn tail(output: &str, wanted: Lines) -> Option<String> {
    let is_remark = |line: &str| line.starts_with('[') && line.ends_with(".]");
    let lines = output.lines().rev().filter(|line| !line.trim().is_empty()).take(OUTPUT_LINES);
    let lines = lines.take_while(|line| matches!(wanted, Lines::Last) || is_remark(line));
    let shown = lines.map(|line| match line.split_once(". ").filter(|_| is_remark(line)) {
        Some((sentence, _)) => format!("   {sentence}.]"),
        None => format!("   {}", text::clip(line, 200)),
    });
    shown.reduce(|below, line| format!("{line}\n{below}"))
}
