//! Colour, and Markdown as it streams. Text is made printable before any style is put around it.

use std::io::IsTerminal;

use crate::text;

pub const BOLD: &str = "1";
pub const DIM: &str = "2";
pub const RED: &str = "31";
pub const GREEN: &str = "32";
pub const YELLOW: &str = "33";
pub const CYAN: &str = "36";

/// Whether stdout and stderr are a terminal that can move its cursor.
pub fn is_screen() -> bool {
    std::io::stdout().is_terminal()
        && std::io::stderr().is_terminal()
        && std::env::var("TERM").is_ok_and(|term| term != "dumb")
}

pub fn has_colour() -> bool {
    is_screen() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn paint(style: &str, text: &str) -> String {
    let text = text::printable(text);
    if style.is_empty() || text.is_empty() || !has_colour() {
        text
    } else {
        format!("\x1b[{style}m{text}\x1b[0m")
    }
}

pub fn diff(diff: &str) -> String {
    let style = |line: &str| match line.chars().next() {
        _ if ["diff ", "--- ", "+++ "].iter().any(|header| line.starts_with(header)) => BOLD,
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => CYAN,
        _ => "",
    };
    diff.lines().map(|line| paint(style(line), line) + "\n").collect()
}

/// Styles headings, code and bold text. Without colour the marks stay, as they are readable.
#[derive(Default)]
pub struct Markdown {
    /// Marks whose meaning the next character decides.
    held: String,
    is_mid_line: bool,
    line_style: &'static str,
    in_block: bool,
    in_code: bool,
    in_bold: bool,
}

impl Markdown {
    pub fn push(&mut self, text: &str) -> String {
        if !has_colour() {
            return text::printable(text);
        }
        let mut runs: Vec<(&str, String)> = Vec::new();
        for c in text.chars() {
            self.held.push(c);
            for (style, c) in self.resolve() {
                match runs.last_mut() {
                    Some((last, run)) if *last == style => run.push(c),
                    _ => runs.push((style, c.into())),
                }
            }
        }
        runs.iter().map(|(style, run)| paint(style, run)).collect()
    }

    pub fn finish(&mut self) -> String {
        text::printable(&std::mem::take(self).held)
    }

    fn resolve(&mut self) -> Vec<(&'static str, char)> {
        if !self.is_mid_line {
            let start = self.held.trim_start_matches(' ');
            if "``".starts_with(start) || start.chars().all(|c| c == '#') {
                return Vec::new();
            }
            let is_fence = start.starts_with("```");
            self.in_block ^= is_fence;
            self.line_style = match () {
                () if is_fence => DIM,
                () if self.in_block => CYAN,
                () if start.starts_with('#') && start.ends_with(' ') => BOLD,
                () => "",
            };
            self.is_mid_line = true;
        }
        let (held, mut styled) = (std::mem::take(&mut self.held), Vec::new());
        let mut chars = held.chars().peekable();
        while let Some(c) = chars.next() {
            let is_prose = self.line_style.is_empty();
            match c {
                '`' if is_prose => self.in_code ^= true,
                '*' if is_prose && !self.in_code && chars.next_if_eq(&'*').is_some() => self.in_bold ^= true,
                '*' if is_prose && !self.in_code && chars.peek().is_none() => self.held.push(c),
                '\n' => {
                    styled.push(("", c));
                    (self.is_mid_line, self.in_code, self.in_bold) = (false, false, false);
                }
                _ => styled.push((
                    if self.in_code {
                        CYAN
                    } else if self.in_bold {
                        BOLD
                    } else {
                        self.line_style
                    },
                    c,
                )),
            }
        }
        styled
    }
}
