//! Lines from the user: through a line editor on a terminal, or else straight from a pipe.

use std::io::{BufRead, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Editor};

use super::typed_ahead::{Typed, TypedAhead};
use crate::config::dirs;
use crate::protocol::MAX_PROMPT_BYTES;
use crate::sync::Lock;
use crate::term::out;
use crate::term::tty::KeyMode;
use crate::text;

const PROMPT: &str = "og> ";
/// The longest wait for the rest of a paste.
const PASTE_WAIT: Duration = Duration::from_secs(2);

/// Gives the candidates for the word that ends a line. It may block.
pub type Complete = Box<dyn Fn(&str, &str) -> Vec<String> + Send>;

type SharedEditor = Arc<Lock<Editor<Helper, FileHistory>>>;

pub struct Input {
    /// `None` when stdin is not a terminal.
    editor: Option<SharedEditor>,
    history: PathBuf,
    typed_ahead: TypedAhead,
    keys: KeyMode,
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
        Ok(Self { editor, history, typed_ahead: TypedAhead::default(), keys: KeyMode::enter() })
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
        self.take_whole_paste().await;
        let line = match self.typed_ahead.take() {
            Typed::Prompt(line) => {
                out::print(&format!("{PROMPT}{line}\n"))?;
                Some(line)
            }
            Typed::Draft(start) => edit_line(&editor, PROMPT, &start).await?,
        };
        self.keys.mark_pastes();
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
        self.typed_ahead.push(&self.keys.take_keys())
    }

    /// The line editor would take the rest of a paste for keys.
    async fn take_whole_paste(&mut self) {
        let started = Instant::now();
        self.take_keys();
        while self.typed_ahead.is_pasting() && started.elapsed() < PASTE_WAIT {
            tokio::time::sleep(Duration::from_millis(5)).await;
            self.take_keys();
        }
    }

    pub async fn answer(&mut self, question: &str) -> Result<Option<String>> {
        // A fresh editor each time, so that nothing read ahead by another can answer.
        let editor =
            Arc::new(Lock::new(Editor::with_history(rustyline::Config::default(), FileHistory::new())?));
        self.take_whole_paste().await;
        self.typed_ahead.doubt();
        let answer = edit_line(&editor, question, "").await;
        self.keys.mark_pastes();
        answer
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
