//! A transcript on a terminal: the answer on stdout, and everything else on stderr. A pipe gets text as it comes.
//! A screen gets whole lines, and the rest is left for the live region.

use std::io;

use super::command_output::CommandOutput;
use super::live::Region;
use super::markdown::Markdown;
use super::out;
use super::style::{self, BOLD, DIM, RED, YELLOW};
use crate::protocol::{
    BROKE_OFF, CheckNews, Event, Item, ItemKind, ItemState, NoticeKind, NoticeRemedy, StreamedKind, ToolCall,
};
use crate::text;

#[derive(Default)]
pub struct Printer {
    /// stdout is taken by something else.
    pub answer_on_stderr: bool,
    /// Even where there is no screen, since the user types below the answer.
    pub prints_whole_lines: bool,
    pub output: CommandOutput,
    /// Without this, the caller prints the checks.
    pub check_news: Option<CheckNews>,
    markdown: Markdown,
    /// The answer has left a line of a pipe unfinished.
    is_mid_line: bool,
    /// What has come of the next line of reasoning.
    reasoning: String,
    is_in_call: bool,
    usage: Option<String>,
    activity: Option<String>,
}

impl Printer {
    pub fn print(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Activity { text } => self.activity = Some(text.clone()),
            Event::Checks { .. } | Event::ApprovalChanged { .. } => {}
            _ => self.activity = None,
        }
        for line in self.check_news.as_mut().map(|news| news.take(event)).unwrap_or_default() {
            self.end_line()?;
            out::styled_status(&style::check_line(&line));
        }
        match event {
            Event::ItemAdded { item } => self.item(item),
            Event::ItemChanged { item } if matches!(item.kind, ItemKind::Tool(_)) => self.item(item),
            Event::ItemExtended { kind: StreamedKind::Reply, text, .. } => self.answer(text),
            Event::ItemExtended { kind: StreamedKind::Reasoning, text, .. } => self.reason(text),
            // A pipe gets only the end of the output, once the command has finished.
            Event::ItemExtended { kind: StreamedKind::Tool, text, .. } if style::is_screen() => {
                self.end_line()?;
                self.output.push(text);
                Ok(())
            }
            Event::ReplyDropped => self.line(YELLOW, BROKE_OFF),
            Event::Rewound { prompt, .. } => self.line("", &format!("The prompt of that turn was: {prompt}")),
            Event::Usage(usage) => {
                self.usage = Some(usage.line());
                Ok(())
            }
            Event::TurnEnded { .. } => self.end_turn(),
            _ => Ok(()),
        }
    }

    fn item(&mut self, item: &Item) -> io::Result<()> {
        match &item.kind {
            ItemKind::Prompt { .. } => Ok(()),
            ItemKind::Reply { text } => {
                self.end_line()?;
                self.answer(text)
            }
            ItemKind::Reasoning { text } => self.reason(text),
            ItemKind::Tool(tool) => self.tool(tool, item.state),
            ItemKind::Plan { steps } => {
                let lines: Vec<_> = steps.iter().map(|step| format!("   {}", step.line())).collect();
                self.line("", &lines.join("\n"))
            }
            ItemKind::Notice { level: NoticeKind::Warning, text, remedy } => {
                self.line(YELLOW, &format!("Warning: {text}{}", NoticeRemedy::as_command(remedy.as_ref())))
            }
            ItemKind::Notice { level: NoticeKind::Error, text, .. } => {
                self.line(RED, &format!("Error: {text}"))
            }
            ItemKind::Notice { text, remedy, .. } => {
                self.line("", &format!("{text}{}", NoticeRemedy::as_command(remedy.as_ref())))
            }
            ItemKind::Ending { error, .. } => {
                self.end_turn()?;
                match error {
                    Some(error) => self.line(RED, &format!("Error: {error}")),
                    None => self.line(YELLOW, "Cancelled. Finished work is kept."),
                }
            }
        }
    }

    fn tool(&mut self, tool: &ToolCall, state: ItemState) -> io::Result<()> {
        self.is_in_call = state == ItemState::Running;
        let has_output = ["bash", "job"].contains(&tool.name.as_str());
        match state {
            ItemState::Queued => Ok(()),
            ItemState::Running => {
                self.line(if tool.name == "bash" { BOLD } else { DIM }, &format!("── {}", tool.summary))
            }
            _ if self.output.is_running()
                || (has_output && matches!(state, ItemState::Done | ItemState::Failed)) =>
            {
                self.end_line()?;
                self.output.finish(&tool.output);
                Ok(())
            }
            ItemState::Declined if self.prints_whole_lines => self.line(DIM, "   not done"),
            ItemState::Failed if let Some(cause) = tool.cause_of_failure() => {
                self.line(DIM, &format!("   {cause}"))
            }
            _ => Ok(()),
        }
    }

    fn end_turn(&mut self) -> io::Result<()> {
        self.is_in_call = false;
        match self.usage.take() {
            Some(usage) => self.line(DIM, &usage),
            None => self.end_line(),
        }
    }

    fn line(&mut self, style: &str, line: &str) -> io::Result<()> {
        self.end_line()?;
        out::styled_status(&(style::paint(style, line) + "\n"));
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
        self.activity.as_deref().unwrap_or(if self.is_in_call { "running" } else { "thinking" })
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
