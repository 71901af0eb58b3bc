//! A command's output. Folded, it shows only its last lines.

use super::out;
use super::style::{self, DIM};
use crate::text;

const FOLDED_LINES: usize = 6;

#[derive(Default)]
pub struct CommandOutput {
    /// Each line is printed as it comes.
    pub is_expanded: bool,
    /// All that has come from the running command, or else from the last.
    text: String,
    /// How many bytes of it have been printed.
    printed: usize,
    is_running: bool,
}

impl CommandOutput {
    pub fn push(&mut self, text: &str) {
        if !std::mem::replace(&mut self.is_running, true) {
            (self.text, self.printed) = (String::new(), 0);
        }
        self.text += text;
        if self.is_expanded {
            self.print_up_to(self.text.rfind('\n').map_or(0, |newline| newline + 1));
        }
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    /// The lines that may yet change, or be folded away.
    pub fn unfinished(&self) -> Vec<String> {
        let last =
            self.text[self.printed..].lines().rev().take(if self.is_running { FOLDED_LINES } else { 0 });
        let mut lines: Vec<_> = last.map(|line| indented(&text::clip(line, 200))).collect();
        lines.reverse();
        lines
    }

    /// `result` is what the model gets: the output, and then og's remarks.
    pub fn finish(&mut self, result: &str) {
        let is_remark = |line: &str| line.starts_with('[') && line.ends_with(".]");
        let mut lines: Vec<_> = result.lines().filter(|line| !line.trim().is_empty()).collect();
        if !std::mem::take(&mut self.is_running) {
            (self.text, self.printed) = (result.to_owned(), 0);
        } else if self.is_expanded {
            self.print_up_to(self.text.len());
            lines.drain(..lines.iter().rposition(|line| !is_remark(line)).map_or(0, |last| last + 1));
        }
        let folded = lines.len().saturating_sub(FOLDED_LINES);
        if folded > 0 && style::is_screen() && !self.is_expanded {
            print(&format!("… {} (Ctrl+O shows all)", text::count(folded, "more line")));
        }
        for line in &lines[folded..] {
            // The user needs only the first sentence of a remark.
            match line.split_once(". ").filter(|_| is_remark(line)) {
                Some((sentence, _)) => print(&format!("{sentence}.]")),
                None => print(&text::clip(line, 200)),
            }
        }
    }

    /// Expanding prints what has been folded of the latest command.
    pub fn toggle(&mut self) {
        self.is_expanded ^= true;
        if self.is_expanded && self.is_running {
            self.push("");
        } else if self.is_expanded {
            self.print_up_to(self.text.len());
        }
    }

    fn print_up_to(&mut self, end: usize) {
        self.text.get(self.printed..end).unwrap_or_default().lines().for_each(print);
        self.printed = self.printed.max(end);
    }
}

fn indented(line: &str) -> String {
    style::paint(DIM, &format!("   {line}"))
}

fn print(line: &str) {
    out::styled_status(&(indented(line) + "\n"));
}
