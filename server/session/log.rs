//! A conversation's file: append-only JSON lines with one writer.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::go_og;
use crate::config::dirs;
use crate::message::{Message, Prefix};
use crate::review::{FileChange, FileProposal};
use crate::text;
use crate::workspace::RelPath;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub project: String,
    pub created: String,
    pub title: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Record {
    Session(Header),
    Prefix(Prefix),
    /// A prompt or a note that waits for the next step.
    Queued {
        message: Message,
    },
    /// Everything queued has joined the history. Each prompt gains the context at its index.
    Delivered {
        #[serde(default)]
        additions: Vec<String>,
    },
    Message {
        message: Message,
    },
    /// All that is now proposed for a file. With `same_base`, the base is the last one logged.
    Proposed {
        path: RelPath,
        file: FileProposal,
        same_base: bool,
    },
    /// This replaces the history.
    Compacted {
        history: Vec<Message>,
    },
    /// A provider refused the signatures in the history, so they are dropped.
    Unsigned,
    /// The model has read or written the version of a file with this fingerprint. Another build
    /// may hash otherwise, which only makes the model read the file again before it rewrites it.
    Seen {
        path: RelPath,
        version: u64,
    },
    TurnStarted,
    Changed {
        time: String,
        change: FileChange,
    },
    /// A command changed these files, and undo must leave them.
    Uncovered {
        time: String,
        paths: Vec<RelPath>,
    },
    /// The changes of this turn were taken back.
    Undone {
        turn: usize,
    },
}

pub struct Log {
    path: PathBuf,
    file: File,
    /// A crash or a full disk left half a line, which the next record must not join.
    torn: bool,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let file =
            dirs::private_file(path).and_then(|mut options| options.read(true).append(true).open(path));
        let file = file.with_context(|| format!("cannot open {}; check `session_dir`", path.display()))?;
        // A file system without locks still gets its log.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!(
                "this conversation is open in another og, perhaps your editor's. Go on there, or close it there first."
            );
        }
        // The Go og left its logs open to all.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        Ok(Self { path: path.to_owned(), file, torn: false })
    }

    pub fn read(&mut self, each: impl FnMut(Line)) -> Result<Vec<usize>> {
        let (skipped, torn) =
            read(&self.file, each).with_context(|| format!("cannot read {}", self.path.display()))?;
        self.torn = torn;
        Ok(skipped)
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = if self.torn { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut line, record)?;
        line.push(b'\n');
        let written = self.file.write_all(&line);
        self.torn = written.is_err();
        written.with_context(|| format!("cannot save the conversation to {}", self.path.display()))
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

/// Hands over each good line. Gives the numbers of the others, and whether the last is unfinished.
pub fn read(file: &File, mut each: impl FnMut(Line)) -> io::Result<(Vec<usize>, bool)> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let (mut skipped, mut torn) = (Vec::new(), false);
    for number in 1.. {
        line.clear();
        if reader.read_until(b'\n', &mut line)? == 0 {
            break;
        }
        torn = !line.ends_with(b"\n");
        match parse(&line) {
            Some(parsed) => each(parsed),
            None if line.trim_ascii().is_empty() => {}
            None => skipped.push(number),
        }
    }
    Ok((skipped, torn))
}

/// The header of a log, without taking its lock. A log of the Go og's that has not been resumed
/// gets one with version 0 and no project.
pub fn header(path: &Path) -> Option<Header> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let mut title = None;
    for line in BufReader::new(File::open(path).ok()?)
        .split(b'\n')
        .map_while(Result::ok)
        .filter_map(|line| parse(&line))
    {
        match line {
            Line::Record(Record::Session(header)) => return Some(header),
            Line::Record(_) => break,
            Line::GoOg(line) => {
                title = title.or_else(|| (line.role == "user").then(|| text::one_line(&line.content, 100)))
            }
        }
    }
    title.map(|title| Header { version: 0, project: String::new(), created: String::new(), title })
}

pub enum Line {
    Record(Record),
    GoOg(go_og::Line),
}

fn parse(line: &[u8]) -> Option<Line> {
    // After a power cut, a good record can follow a run of NULs on the same line.
    let line = &line[line.iter().position(|&byte| byte == b'{')?..];
    serde_json::from_slice(line)
        .map(Line::Record)
        .or_else(|_| serde_json::from_slice(line).map(Line::GoOg))
        .ok()
}
