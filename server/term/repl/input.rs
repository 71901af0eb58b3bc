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

use crate::agent::MAX_PROMPT_BYTES;
use crate::config::dirs;
use crate::sync::Lock;
use crate::term::{out, tty};
use crate::text;

const PROMPT: &str = "og> ";

/// Gives the candidates for the word that ends a line. It may block.
pub type Complete = Box<dyn Fn(&str, &str) -> Vec<String> + Send>;

pub struct Input {
    /// `None` when stdin is not a terminal.
    editor: Option<Arc<Lock<Editor<Helper, FileHistory>>>>,
    history: PathBuf,
    /// Keys typed while a turn ran. They wait for the next prompt, and never answer a question.
    typed_ahead: String,
}

impl Input {
    pub fn new(history: PathBuf, complete: Complete) -> Result<Self> {
        let mut editor = None;
        if std::io::stdin().is_terminal() {
            let config = rustyline::Config::builder()
                .completion_type(CompletionType::List)
                .max_history_size(1000)?
                .build();
            let mut made = Editor::with_history(config.clone(), FileHistory::with_config(&config))?;
            made.set_helper(Some(Helper(complete)));
            let _ = made.load_history(&history);
            editor = Some(Arc::new(Lock::new(made)));
        }
        Ok(Self { editor, history, typed_ahead: String::new() })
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
        let typed = text::printable(std::mem::take(&mut self.typed_ahead).trim_end_matches('\n'));
        let Some(line) = self.edit_line(PROMPT.into(), typed).await? else { return Ok(None) };
        let mut editor = editor.lock();
        if editor.add_history_entry(line.trim())? && dirs::private_file(&self.history).is_ok() {
            let _ = editor.append_history(&self.history);
        }
        Ok(Some(line.replace("\\\n", "\n")))
    }

    pub async fn answer(&mut self, question: &str) -> Result<Option<String>> {
        self.typed_ahead += &tty::take_type_ahead();
        self.edit_line(question.to_owned(), String::new()).await
    }

    async fn edit_line(&self, prompt: String, initial: String) -> Result<Option<String>> {
        let Some(editor) = self.editor.clone() else { return Ok(None) };
        match tokio::task::spawn_blocking(move || {
            editor.lock().readline_with_initial(&prompt, (&initial, ""))
        })
        .await?
        {
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => Ok(None),
            line => Ok(Some(line?)),
        }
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

struct Helper(Complete);

impl rustyline::Helper for Helper {}

impl rustyline::highlight::Highlighter for Helper {}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if context.input().ends_with('\\') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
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
            (self.0)(&line[..start], &line[start..cursor])
                .iter()
                .map(|candidate| text::printable(candidate))
                .collect(),
        ))
    }
}
