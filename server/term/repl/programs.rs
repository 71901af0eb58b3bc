//! The user's own programs, which the REPL lends the terminal to: their editor, and `!command`.

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::config::{Config, Dirs, dirs};
use crate::protocol::Attachment;
use crate::term::{out, tty};
use crate::text::{self, endings};
use crate::workspace::Workspace;

/// The model gets the end of a longer output.
const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// A child that the shell left running keeps the pipe open, so the output is read for only this much longer.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(100);

pub fn edit(prompt: &str, root: &Path) -> Result<String> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|editor| !editor.is_empty());
    let editor = named.unwrap_or("vi".into());
    let file = Dirs::find()?.project_state(root).join(format!("prompt-{}.md", std::process::id()));
    dirs::write_private(&file, prompt.as_bytes())?;
    let status = tty::editor(&editor, &file).status();
    let edited = std::fs::read(&file);
    std::fs::remove_file(&file).ok();
    ensure!(status?.success(), "{editor} failed, so the prompt is as it was. Set $EDITOR to your editor.");
    Ok(endings::to_lf(&text::decode(&edited?)).trim_end().to_owned())
}

/// For `!!command`, which may be interactive.
pub fn run_privately(line: &str) -> Result<()> {
    let status = tty::shell(line).status().context("cannot start your shell. Check $SHELL")?;
    if !status.success() {
        out::status(&format!("[{status}]"));
    }
    Ok(())
}

/// Shows the output, and gives it for the next prompt without its secrets.
pub fn run(line: &str, config: &Config, root: &Path) -> Result<Attachment> {
    let (reader, writer) = io::pipe()?;
    let child = tty::shell(line).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child = child.context("cannot start your shell. Check $SHELL")?;
    let output = show_output(reader, &mut child)?;
    let status = child.wait()?;
    out::status(&format!("[{status}. The output goes with your next prompt.]"));
    let workspace = Workspace::open(root, config)?;
    // The walk is what finds the secret files below the top.
    workspace.stamped_files();
    let output = workspace.withhold_secrets(&output);
    let end = &output[output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES))..];
    Ok(Attachment::File {
        name: "a command that they ran".into(),
        path: None,
        text: format!("$ {line}\n{end}[{status}]"),
    })
}

/// Prints each line until the shell ends, and gives the last of them.
fn show_output(pipe: PipeReader, shell: &mut Child) -> Result<String> {
    let (sender, lines) = mpsc::sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        let mut reader = BufReader::new(pipe);
        let mut line = Vec::new();
        while reader
            .by_ref()
            .take(MAX_OUTPUT_BYTES as u64)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            // With nobody listening, the pipe is still emptied, so that a server does not die of it.
            sender.send(std::mem::take(&mut line)).ok();
        }
    })?;
    let mut output = String::new();
    let mut ended: Option<Instant> = None;
    while ended.is_none_or(|ended| ended.elapsed() < LAST_OUTPUT_WAIT) {
        match lines.recv_timeout(POLL) {
            Ok(line) => {
                let line = endings::to_lf(&String::from_utf8_lossy(&line));
                out::print(&line)?;
                output += &line;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if output.len() > 64 * MAX_OUTPUT_BYTES {
            output.drain(..output.floor_char_boundary(output.len() / 2));
        }
        if ended.is_none() && shell.try_wait()?.is_some() {
            ended = Some(Instant::now());
        }
    }
    if !output.is_empty() && !output.ends_with('\n') {
        out::print("\n")?;
        output.push('\n');
    }
    Ok(output)
}
