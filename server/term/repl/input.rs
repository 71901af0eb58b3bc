//! Lines from the user: through a line editor on a terminal, or else straight from a pipe.

use std::io::{BufRead, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Editor};

use crate::config::dirs;
use crate::protocol::MAX_PROMPT_BYTES;
use crate::sync::Lock;
use crate::term::out;
use crate::term::tty::KeyMode;
use crate::text;

const PROMPT: &str = "og> ";
const BACKSPACE: u8 = 0x08;
const DELETE: u8 = 0x7f;
const ERASE_LINE: u8 = 0x15;

/// Gives the candidates for the word that ends a line. It may block.
pub type Complete = Box<dyn Fn(&str, &str) -> Vec<String> + Send>;

type SharedEditor = Arc<Lock<Editor<Helper, FileHistory>>>;

pub struct Input {
    /// `None` when stdin is not a terminal.
    editor: Option<SharedEditor>,
    history: PathBuf,
    /// Keys typed during a turn. Each whole line is a prompt of its own.
    typed_ahead: Vec<u8>,
    keys: KeyMode,
    /// Some of them came before a question, and may have been meant for it.
    is_doubtful: bool,
}

impl Input {
    pub fn new(history: PathBuf, complete: Complete) -> Result<Self> {
        let mut editor = None;
        if std::io::stdin().is_terminal() {
            let config = rustyline::Config::builder()
                .completion_type(CompletionType::List)
                .max_history_size(1000)?
                .build();
            let mut prompts = Editor::with_history(config.clone(), FileHistory::with_config(&config))?;
            prompts.set_helper(Some(Helper { complete, continued: Lock::default() }));
            let _ = prompts.load_history(&history);
            editor = Some(Arc::new(Lock::new(prompts)));
        }
        Ok(Self { editor, history, typed_ahead: Vec::new(), keys: KeyMode::enter(), is_doubtful: false })
    }

    pub fn is_interactive(&self) -> bool {
        self.editor.is_some()
    }

    /// `None` at the end of input, or for Ctrl+C.
    pub async fn prompt(&mut self) -> Result<Option<String>> {
        let Some(editor) = self.editor.clone() else {
            out::data(PROMPT)?;
            return tokio::task::spawn_blocking(piped_line).await?;
        };
        self.take_keys();
        let typed = text::printable(&String::from_utf8_lossy(&std::mem::take(&mut self.typed_ahead)));
        let line = match typed.split_once('\n').filter(|_| !self.is_doubtful) {
            Some((line, rest)) => {
                out::print(&format!("{PROMPT}{line}\n"))?;
                self.typed_ahead = rest.into();
                Some(line.to_owned())
            }
            None => edit_line(&editor, PROMPT, typed.trim_end_matches('\n')).await?,
        };
        self.is_doubtful = false;
        let (Some(mut line), mut editor) = (line, editor.lock()) else { return Ok(None) };
        // Only a backslash that was followed by Enter goes. One that was pasted is text.
        for at in editor
            .helper()
            .map(|helper| std::mem::take(&mut *helper.continued.lock()))
            .unwrap_or_default()
            .into_iter()
            .rev()
        {
            if line.get(at..).is_some_and(|rest| rest.starts_with("\\\n")) {
                line.remove(at);
            }
        }
        if editor.add_history_entry(line.trim())? && dirs::private_file(&self.history).is_ok() {
            let _ = editor.append_history(&self.history);
        }
        Ok(Some(line))
    }

    pub fn has_typing(&self) -> bool {
        !self.typed_ahead.is_empty()
    }

    /// Takes in what is typed while no line is being edited. Gives what the terminal should show of it.
    pub fn take_keys(&mut self) -> String {
        const ERASE: &str = "\x08 \x08";
        let mut echo = String::new();
        let keys = self.keys.take_keys();
        for piece in keys.split_inclusive(|key| matches!(*key, BACKSPACE | DELETE | ERASE_LINE)) {
            let (typed, erased) = match piece {
                [typed @ .., BACKSPACE | DELETE] => (typed, 1),
                [typed @ .., ERASE_LINE] => (typed, usize::MAX),
                typed => (typed, 0),
            };
            self.typed_ahead.extend(typed);
            echo += &text::printable(&String::from_utf8_lossy(typed));
            for _ in 0..erased {
                let start = self.typed_ahead.iter().rposition(|byte| byte & 0xc0 != 0x80);
                let Some(start) = start.filter(|&start| self.typed_ahead[start] != b'\n') else { break };
                self.typed_ahead.truncate(start);
                echo += ERASE;
            }
        }
        echo
    }

    pub async fn answer(&mut self, question: &str) -> Result<Option<String>> {
        // A fresh editor each time, so that nothing read ahead by another can answer.
        let editor =
            Arc::new(Lock::new(Editor::with_history(rustyline::Config::default(), FileHistory::new())?));
        self.take_keys();
        self.is_doubtful |= self.has_typing();
        edit_line(&editor, question, "").await
    }
}

async fn edit_line(editor: &SharedEditor, prompt: &str, initial: &str) -> Result<Option<String>> {
    let (editor, prompt, initial) = (Arc::clone(editor), prompt.to_owned(), initial.to_owned());
    match tokio::task::spawn_blocking(move || editor.lock().readline_with_initial(&prompt, (&initial, "")))
        .await?
    {
        Err(ReadlineError::Eof | ReadlineError::Interrupted) => Ok(None),
        line => Ok(Some(line?)),
    }
}

fn piped_line() -> Result<Option<String>> {
    let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
    stdin.by_ref().take(2 * MAX_PROMPT_BYTES as u64).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        stdin.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then(|| text::without_bom(&String::from_utf8_lossy(&line)).to_owned()))
}

struct Helper {
    complete: Complete,
    /// Where each backslash that continued the line is.
    continued: Lock<Vec<usize>>,
}

impl rustyline::Helper for Helper {}

impl rustyline::highlight::Highlighter for Helper {}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let Some(before) = context.input().strip_suffix('\\') else {
            return Ok(ValidationResult::Valid(None));
        };
        self.continued.lock().push(before.len());
        Ok(ValidationResult::Incomplete)
    }
}

impl Completer for Helper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind([' ', '\n']).map_or(0, |space| space + 1);
        Ok((
            start,
            (self.complete)(&line[..start], &line[start..cursor])
                .iter()
                .map(|candidate| text::printable(candidate))
                .collect(),
        ))
    }
}
