//! The prompts that were typed in this project. Its file has a header and then one prompt on each line,
//! with `\\` for a backslash and `\n` for a line break.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::config::dirs;
use crate::text;

const HEADER: &str = "#V2";
const MAX_PROMPTS: usize = 1000;

pub struct History {
    path: PathBuf,
    /// The oldest first.
    pub prompts: Vec<String>,
    /// The prompt that is shown, and what was being typed before the user went back to it.
    visit: Option<(usize, String)>,
}

impl History {
    pub fn load(path: PathBuf) -> Self {
        let saved = std::fs::read(&path).unwrap_or_default();
        let decode = |line: &str| {
            line.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\")
        };
        let mut prompts: Vec<_> =
            text::decode(&saved).lines().filter(|line| *line != HEADER).map(decode).collect();
        if prompts.len() > 2 * MAX_PROMPTS {
            prompts.drain(..prompts.len() - MAX_PROMPTS);
            let lines: String = prompts.iter().map(|prompt| encode(prompt)).collect();
            report(dirs::write_private(&path, format!("{HEADER}\n{lines}").as_bytes()));
        }
        Self { path, prompts, visit: None }
    }

    pub fn add(&mut self, prompt: &str) {
        self.visit = None;
        if !prompt.is_empty() && self.prompts.last().is_none_or(|last| last != prompt) {
            self.prompts.push(prompt.to_owned());
            report(self.append(prompt));
        }
    }

    pub fn is_visiting(&self) -> bool {
        self.visit.is_some()
    }

    /// `typed` comes back after the newest prompt.
    pub fn older(&mut self, typed: &str) -> Option<String> {
        let at = self.visit.as_ref().map_or(self.prompts.len(), |(at, _)| *at).checked_sub(1)?;
        self.visit.get_or_insert((at, typed.to_owned())).0 = at;
        Some(self.prompts[at].clone())
    }

    pub fn newer(&mut self) -> Option<String> {
        let (at, typed) = self.visit.take()?;
        let Some(prompt) = self.prompts.get(at + 1) else { return Some(typed) };
        self.visit = Some((at + 1, typed));
        Some(prompt.clone())
    }

    fn append(&self, prompt: &str) -> io::Result<()> {
        let mut file = dirs::private_file(&self.path)?.append(true).open(&self.path)?;
        let header = if file.metadata()?.len() == 0 { format!("{HEADER}\n") } else { String::new() };
        file.write_all((header + &encode(prompt)).as_bytes())
    }
}

fn encode(prompt: &str) -> String {
    prompt.replace('\\', "\\\\").replace('\n', "\\n") + "\n"
}

fn report(saved: io::Result<()>) {
    if let Err(error) = saved {
        log::info!("cannot save the history of prompts: {error}");
    }
}
