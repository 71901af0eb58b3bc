//! The user's own programs, which the REPL lends the terminal to: their editor, and `!command`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::config::{Config, Dirs, dirs};
use crate::protocol::Attachment;
use crate::term::{out, tty};
use crate::text::{self, endings};
use crate::workspace::Workspace;

/// The model gets the end of a longer output.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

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
    let (reader, writer) = std::io::pipe()?;
    let child = tty::shell(line).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn();
    let mut child = child.context("cannot start your shell. Check $SHELL")?;
    let mut output = String::new();
    for piece in BufReader::new(reader).split(b'\n') {
        let piece = format!("{}\n", String::from_utf8_lossy(&piece?).trim_end());
        out::print(&piece)?;
        output += &piece;
        if output.len() > 64 * MAX_OUTPUT_BYTES {
            output.drain(..output.floor_char_boundary(output.len() / 2));
        }
    }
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
