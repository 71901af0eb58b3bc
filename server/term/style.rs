//! Colour. Text is made printable before any style is put around it.

use std::io::IsTerminal;
use std::sync::LazyLock;

use crate::map::highlight::{self, Token};
use crate::protocol::{CheckLevel, CheckLine};
use crate::text;

pub const BOLD: &str = "1";
pub const DIM: &str = "2";
pub const RED: &str = "31";
pub const GREEN: &str = "32";
pub const YELLOW: &str = "33";
pub const MAGENTA: &str = "35";
pub const CYAN: &str = "36";
pub const REVERSE: &str = "7";
const ADDED: &str = "1;32";

/// Whether stdout and stderr are a terminal that can move its cursor.
pub fn is_screen() -> bool {
    static IS_SCREEN: LazyLock<bool> = LazyLock::new(|| {
        let is_able = std::env::var("TERM").map_or(cfg!(windows), |term| term != "dumb");
        is_able && std::io::stdout().is_terminal() && std::io::stderr().is_terminal()
    });
    *IS_SCREEN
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

/// `language` is the extension of the file, unless the diff has headers that name its files.
pub fn diff(diff: &str, language: &str) -> String {
    let mut language = language;
    let mut styled = String::new();
    let lines: Vec<_> = diff.lines().collect();
    let is_code = |line: &str| {
        line.starts_with([' ', '+', '-']) && !line.starts_with("--- ") && !line.starts_with("+++ ")
    };
    for run in lines.chunk_by(|a, b| is_code(a) && is_code(b)) {
        if !is_code(run[0]) {
            if run[0].starts_with("diff ") {
                language = run[0].rsplit('.').next().unwrap_or("");
            }
            styled += &(paint(if run[0].starts_with('@') { CYAN } else { BOLD }, run[0]) + "\n");
            continue;
        }
        // What is removed is plain red, so only the new text is parsed.
        let new_text: String =
            run.iter().filter(|line| !line.starts_with('-')).flat_map(|line| [&line[1..], "\n"]).collect();
        let mut new_lines = code(&new_text, language).into_iter();
        for line in run {
            styled += &match &line[..1] {
                "-" => paint(RED, line),
                "+" => paint(ADDED, "+") + &new_lines.next().unwrap_or_default(),
                _ => format!(" {}", new_lines.next().map(|line| dimmed(&line)).unwrap_or_default()),
            };
            styled.push('\n');
        }
    }
    styled
}

/// Each line of some code, in its syntax colours.
pub fn code(code: &str, language: &str) -> Vec<String> {
    let tokens = if has_colour() { highlight::tokens(language, code) } else { Vec::new() };
    let mut styled = String::new();
    let mut add = |style, text: &str| {
        styled += &text.split('\n').map(|line| paint(style, line)).collect::<Vec<_>>().join("\n");
    };
    let mut done = 0;
    for (range, token) in tokens {
        let (Some(before), Some(text)) = (code.get(done..range.start), code.get(range.clone())) else {
            continue;
        };
        let style = match token {
            Token::Keyword => MAGENTA,
            Token::String => GREEN,
            Token::Number => YELLOW,
            Token::Comment => DIM,
            Token::Type => CYAN,
        };
        add("", before);
        add(style, text);
        done = range.end;
    }
    add("", &code[done..]);
    styled.lines().map(String::from).collect()
}

fn dimmed(styled: &str) -> String {
    if has_colour() {
        format!("\x1b[2m{}\x1b[0m", styled.replace("\x1b[0m", "\x1b[0;2m"))
    } else {
        styled.to_owned()
    }
}

pub fn check_line(line: &CheckLine) -> String {
    let colour = match line.level {
        CheckLevel::Failed => RED,
        CheckLevel::Passed => GREEN,
        CheckLevel::Warning | CheckLevel::Unknown | CheckLevel::Running => YELLOW,
        CheckLevel::Info => DIM,
    };
    paint(colour, &line.marked()) + "\n"
}
