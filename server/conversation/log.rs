//! A conversation's file: append-only JSON lines with one writer.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::record::{Header, Record, VERSION};
use super::state::State;
use super::{go_og, v1};
use crate::blobs::BlobStore;
use crate::config::dirs;
use crate::text;

pub struct Log {
    path: PathBuf,
    /// Opened with the first record, so that an unused conversation leaves no file.
    file: Option<Arc<File>>,
    lock: Option<File>,
    /// Goes before the next record, if the file does not yet have one of this version.
    pub(super) missing_header: Option<Header>,
    /// A crash or a full disk left half a line, which the next record must not join.
    is_torn: bool,
    /// The lines that could not be written when they were due. They go before any other.
    deferred: Vec<u8>,
    blobs: Arc<BlobStore>,
}

/// Another process has the log's lock.
#[derive(Debug)]
pub struct OpenElsewhere;

impl std::fmt::Display for OpenElsewhere {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("this conversation is open in another og, perhaps your editor's. Go on there, or close it there first.")
    }
}

/// Makes a log survive a power cut. It blocks, so only jobs use it.
pub struct LogSync {
    file: Option<Arc<File>>,
    blobs: Arc<BlobStore>,
}

/// A log read from start to end.
pub struct Loaded {
    pub state: State,
    /// The numbers of the lines that could not be read.
    pub damaged_lines: Vec<usize>,
    /// The version of its last header, or 0 if it has none.
    version: u32,
    is_torn: bool,
}

impl Log {
    pub fn new(path: PathBuf, header: Header) -> Self {
        let blobs = blobs_of(&path);
        Self {
            path,
            file: None,
            lock: None,
            missing_header: Some(header),
            is_torn: false,
            deferred: Vec::new(),
            blobs,
        }
    }

    /// Locks and reads a saved log. `header` is for the case that it is of an older version.
    pub fn resume(path: PathBuf, header: Header) -> Result<(Self, Loaded)> {
        let mut log = Self::new(path, header);
        let file = log.file()?;
        let loaded = load(&file, &log.path)?;
        log.is_torn = loaded.is_torn;
        if loaded.version == VERSION {
            log.missing_header = None;
        }
        Ok((log, loaded))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn blobs(&self) -> &Arc<BlobStore> {
        &self.blobs
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        if let Some(header) = &self.missing_header {
            self.write(line_of(&Record::Session(header.clone()))?)?;
            self.missing_header = None;
        }
        self.write([self.deferred.as_slice(), &line_of(record)?].concat())?;
        self.deferred.clear();
        Ok(())
    }

    pub fn defer(&mut self, record: &Record) {
        self.deferred.extend(line_of(record).unwrap_or_default());
    }

    pub fn sync(&self) -> LogSync {
        LogSync { file: self.file.clone(), blobs: Arc::clone(&self.blobs) }
    }

    /// All of the lines, or as far as possible none.
    fn write(&mut self, mut lines: Vec<u8>) -> Result<()> {
        if self.is_torn {
            lines.insert(0, b'\n');
        }
        let mut file = self.file()?;
        let written = match file.write(&lines) {
            Ok(count) if count < lines.len() => {
                let start = file.metadata()?.len().saturating_sub(count as u64);
                file.write_all(&lines[count..]).inspect_err(|_| self.is_torn |= file.set_len(start).is_err())
            }
            written => written.map(drop),
        };
        written.with_context(|| format!("cannot save the conversation to {}", self.path.display()))?;
        self.is_torn = false;
        Ok(())
    }

    fn file(&mut self) -> Result<Arc<File>> {
        if let Some(file) = &self.file {
            return Ok(Arc::clone(file));
        }
        let path = &self.path;
        let file =
            dirs::private_file(path).and_then(|mut options| options.read(true).append(true).open(path));
        let file = file.with_context(|| format!("cannot open {}; check `session_dir`", path.display()))?;
        // Windows lets nobody read a locked file, so there the lock is on another.
        let lock = match cfg!(windows) {
            true => File::options().create(true).append(true).read(true).open(path.with_extension("lock"))?,
            false => file.try_clone()?,
        };
        // A file system without locks still gets its log.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!(OpenElsewhere);
        }
        self.lock = Some(lock);
        // The Go og left its logs open to all.
        #[cfg(unix)]
        if let Err(error) = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)) {
            log::warn!("cannot make {} private: {error}", path.display());
        }
        Ok(Arc::clone(self.file.insert(Arc::new(file))))
    }
}

impl Drop for Log {
    /// A job may still hold the file in order to sync it, and must not keep the conversation locked.
    fn drop(&mut self) {
        if self.missing_header.is_none()
            && !self.deferred.is_empty()
            && let Err(error) = self.write(self.deferred.clone())
        {
            log::warn!("{error:#}");
        }
        if let Some(lock) = &self.lock
            && let Err(error) = lock.unlock()
        {
            log::warn!("cannot unlock {}: {error}", self.path.display());
        }
    }
}

impl LogSync {
    /// A file system that cannot sync still gets its log, so a failure stops nothing.
    pub fn run(self) {
        let synced = self.blobs.sync().and_then(|()| self.file.map_or(Ok(()), |file| file.sync_data()));
        if let Err(error) = synced {
            log::warn!("cannot sync the conversation's log: {error}");
        }
    }
}

fn line_of(record: &Record) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(line)
}

pub fn blobs_of(log: &Path) -> Arc<BlobStore> {
    Arc::new(BlobStore::new(log.with_extension("blobs")))
}

/// Replays every good line. A log may begin with the Go og's lines, and go on in each later version.
pub fn load(file: &File, path: &Path) -> Result<Loaded> {
    let mut loaded =
        Loaded { state: State::default(), damaged_lines: Vec::new(), version: 0, is_torn: false };
    loaded.state.ledger.import(go_og::ledger(path));
    let mut go_og = go_og::Transcript::default();
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if reader.read_until(b'\n', &mut line).with_context(|| format!("cannot read {}", path.display()))?
            == 0
        {
            break;
        }
        loaded.is_torn = !line.ends_with(b"\n");
        let records = match parse(&line, loaded.version) {
            Some(Line::Current(record)) => vec![record],
            Some(Line::Version1(record)) => record.upgrade(&loaded.state),
            Some(Line::GoOg(line)) => {
                Vec::from_iter(go_og.message(line).map(|message| Record::Message { message }))
            }
            None if line.trim_ascii().is_empty() => continue,
            None => {
                loaded.damaged_lines.push(number);
                continue;
            }
        };
        for record in records {
            if let Record::Session(header) = &record {
                if header.version > VERSION {
                    bail!("{} was saved by a newer og. Upgrade og to open it.", path.display());
                }
                loaded.version = header.version;
            }
            loaded.state.apply(record);
        }
    }
    Ok(loaded)
}

/// The first header of a log, read without its lock. A log of the Go og's that has never been resumed
/// gets one with version 0 and no project.
pub fn header(path: &Path) -> Option<Header> {
    if !fs::metadata(path).ok()?.is_file() {
        return None;
    }
    let mut title = None;
    for line in BufReader::new(File::open(path).ok()?).split(b'\n').map_while(io::Result::ok) {
        match parse(&line, 0) {
            Some(Line::Version1(v1::OldRecord::Session(header))) => return Some(header),
            Some(Line::GoOg(line)) if title.is_none() && line.role == "user" => {
                title = Some(text::one_line(&line.content, 100));
            }
            Some(Line::GoOg(_)) | None => {}
            Some(_) => break,
        }
    }
    Some(Header { version: 0, project: String::new(), created: String::new(), title: title?, parent: None })
}

enum Line {
    Current(Record),
    Version1(v1::OldRecord),
    GoOg(go_og::Line),
}

/// `version` is that of the last header before this line.
fn parse(line: &[u8], version: u32) -> Option<Line> {
    // After a power cut, a good record can follow a run of NULs on the same line.
    let line = &line[line.iter().position(|&byte| byte == b'{')?..];
    if version <= 1
        && let Ok(record) = serde_json::from_slice(line)
    {
        return Some(Line::Version1(record));
    }
    // A header may be the damaged line, so a current record counts without one.
    serde_json::from_slice(line)
        .map(Line::Current)
        .or_else(|_| serde_json::from_slice(line).map(Line::GoOg))
        .ok()
}
