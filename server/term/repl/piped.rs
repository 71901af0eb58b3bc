//! The REPL on a pipe. Each line is a prompt or a command, and whatever would ask is declined.

use std::io::{BufRead, Read};

use anyhow::Result;

use super::session::{PROMPT, Session};
use super::slash::Next;
use crate::message::Image;
use crate::protocol::{MAX_PROMPT_BYTES, PromptInput, Update};
use crate::term::tty::Interrupts;
use crate::term::{Exit, fail, out};
use crate::text;

pub async fn run(mut session: Session<'_>, mut images: Vec<Image>) -> Result<Exit> {
    let mut interrupts = Interrupts::listen()?;
    session.printer.output.is_expanded = true;
    loop {
        out::data(PROMPT)?;
        let line = tokio::select! {
            line = tokio::task::spawn_blocking(read_line) => line??,
            _ = interrupts.next() => return Ok(Exit::Interrupted),
        };
        let Some(line) = line.as_deref().map(str::trim) else { return Ok(Exit::Done) };
        let next = tokio::select! {
            next = session.slash(line) => next,
            _ = interrupts.next() => continue,
        };
        let sent = match next {
            Ok(Next::Quit) => return Ok(Exit::Done),
            Ok(Next::Send) if !line.is_empty() => {
                session
                    .send(PromptInput { images: std::mem::take(&mut images), ..PromptInput::new(line) })
                    .await
            }
            other => other.map(drop),
        };
        if let Err(error) = sent {
            fail(&error);
        }
        if follow(&mut session, &mut interrupts).await? {
            return Ok(Exit::Interrupted);
        }
    }
}

/// Shows events until the conversation is idle. Gives whether og is to end.
async fn follow(session: &mut Session<'_>, interrupts: &mut Interrupts) -> Result<bool> {
    let mut is_terminated = false;
    session.project.request_pause(&session.conversation);
    loop {
        let update = tokio::select! {
            update = session.project.next_update() => update?,
            is_final = interrupts.next() => {
                is_terminated = is_final;
                session.project.cancel(&session.conversation);
                continue;
            }
        };
        match update {
            Update::Event(envelope) if envelope.conversation == session.conversation => {
                session.printer.print(&envelope.event)?;
            }
            Update::Paused(_, status) if status.is_running => {
                session.project.cancel(&session.conversation);
                session.project.request_pause(&session.conversation);
            }
            Update::Paused(..) => {
                session.printer.end_line()?;
                return Ok(is_terminated);
            }
            _ => {}
        }
    }
}

fn read_line() -> Result<Option<String>> {
    let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
    stdin.by_ref().take(2 * MAX_PROMPT_BYTES as u64).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        stdin.skip_until(b'\n')?;
    }
    Ok((!line.is_empty()).then(|| text::without_bom(&String::from_utf8_lossy(&line)).to_owned()))
}
