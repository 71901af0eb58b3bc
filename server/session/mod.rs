//! A conversation's state. It changes only by records, each logged before it is acted on.

mod go_og;
mod ledger;
mod log;
pub mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};

pub use self::ledger::{BatchView, FileDiff, Ledger};
pub use self::log::Record;
use self::log::{Header, Line, Log};
use crate::message::{Message, Prefix};
use crate::review::{FileProposal, Proposal};
use crate::text;
use crate::workspace::RelPath;

pub struct Session {
    id: String,
    path: PathBuf,
    project: String,
    /// Opened with the first record, so that an unused conversation leaves no file.
    log: Option<Log>,
    needs_header: bool,
    state: State,
}

#[derive(Default)]
pub struct State {
    pub prefix: Option<Arc<Prefix>>,
    pub history: Arc<Vec<Message>>,
    pub inbox: Vec<Message>,
    pub proposal: Proposal,
    pub ledger: Ledger,
    pub seen: Vec<(RelPath, u64)>,
    turn: usize,
}

impl Session {
    pub fn new(folder: &Path, project: &Path) -> Self {
        Self::named(store::new_id(), folder, project)
    }

    fn named(id: String, folder: &Path, project: &Path) -> Self {
        let (path, project) = (store::path(folder, &id), project.to_string_lossy().into_owned());
        Self { id, path, project, log: None, needs_header: true, state: State::default() }
    }

    /// Opens a saved conversation, with a warning if lines of it were damaged.
    pub fn resume(folder: &Path, project: &Path, id: &str) -> Result<(Self, Option<String>)> {
        let mut session = Self::find(folder, project, id)?;
        let mut log = Log::open(&session.path)?;
        let skipped = log.read(session.state.loader())?;
        session.log = Some(log);
        let warning = skipped.first().map(|first| {
            let lines = text::count(skipped.len(), "damaged line");
            format!("Skipped {lines} of {}, from line {first}. The rest is intact.", session.path.display())
        });
        Ok((session, warning))
    }

    /// The state of a saved conversation, which another og may have open.
    pub fn peek(folder: &Path, project: &Path, id: &str) -> Result<State> {
        let mut session = Self::find(folder, project, id)?;
        log::read(&std::fs::File::open(&session.path)?, session.state.loader())?;
        Ok(session.state)
    }

    fn find(folder: &Path, project: &Path, id: &str) -> Result<Self> {
        let mut session = Self::named(id.to_owned(), folder, project);
        ensure!(
            !id.contains(['/', '\\']) && session.path.is_file(),
            "there is no conversation {id}. `og sessions` lists this project's."
        );
        if let Some(header) = log::header(&session.path).filter(|header| header.version > 0) {
            ensure!(
                header.version <= log::VERSION,
                "conversation {id} was saved by a newer og. Upgrade og to open it."
            );
            ensure!(
                header.project == session.project,
                "conversation {id} belongs to {}. Resume it there.",
                header.project
            );
            session.needs_header = false;
        }
        session.state.ledger = Ledger::imported(go_og::ledger(&session.path));
        Ok(session)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn record(&mut self, record: Record) -> Result<()> {
        let header = self.needs_header.then(|| Record::Session(self.header(&record)));
        let log = match &mut self.log {
            Some(log) => log,
            None => self.log.insert(Log::open(&self.path)?),
        };
        header.iter().try_for_each(|header| log.append(header))?;
        self.needs_header = false;
        log.append(&record)?;
        self.state.apply(record);
        Ok(())
    }

    fn header(&self, first: &Record) -> Header {
        let queued = if let Record::Queued { message } = first { Some(message) } else { None };
        let title = self.state.history.iter().chain(queued).find_map(|message| match message {
            Message::User(prompt) => Some(text::one_line(&prompt.text, 100)),
            _ => None,
        });
        let title = title.unwrap_or_default();
        Header { version: log::VERSION, project: self.project.clone(), created: now(), title }
    }

    /// Changes the proposal, and logs the files that differ afterwards.
    pub fn propose<T>(&mut self, change: impl FnOnce(&mut Proposal) -> Result<T>) -> Result<T> {
        let before = self.state.proposal.clone();
        let mut after = before.clone();
        let result = change(&mut after)?;
        let gone = before.files().keys().filter(|path| !after.files().contains_key(path));
        for path in gone.chain(after.files().keys()) {
            let (old, new) = (before.files().get(path), after.files().get(path));
            if old != new {
                let mut file = new.map_or_else(FileProposal::default, |file| FileProposal::clone(file));
                let same_base = old.is_some_and(|old| old.base.is_some() && old.base == file.base);
                file.base.take_if(|_| same_base);
                self.record(Record::Proposed { path: path.clone(), file, same_base })?;
            }
        }
        Ok(result)
    }

    /// Makes the log survive a power cut. Due before each effect and at the end of a turn.
    pub fn sync(&self) {
        if let Some(Err(error)) = self.log.as_ref().map(Log::sync) {
            ::log::warn!("cannot sync {}: {error}", self.path.display());
        }
    }
}

impl State {
    pub fn has_queued_prompt(&self) -> bool {
        self.inbox.iter().any(|message| matches!(message, Message::User(_)))
    }

    fn loader(&mut self) -> impl FnMut(Line) {
        let mut old = go_og::Transcript::default();
        move |line| match line {
            Line::Record(record) => self.apply(record),
            Line::GoOg(line) => {
                old.message(line).into_iter().for_each(|message| self.apply(Record::Message { message }))
            }
        }
    }

    fn apply(&mut self, record: Record) {
        match record {
            Record::Session(_) => {}
            // A signature holds only while all that came before it is unchanged.
            Record::Prefix(prefix) => {
                self.prefix = Some(Arc::new(prefix));
                self.apply(Record::Unsigned);
            }
            Record::Compacted { history } => (self.prefix, self.history) = (None, Arc::new(history)),
            Record::Unsigned => Arc::make_mut(&mut self.history).iter_mut().for_each(Message::unsign),
            Record::Queued { message } => self.inbox.push(message),
            Record::Delivered { additions } => {
                for (message, addition) in self.inbox.iter_mut().zip(additions) {
                    if let Message::User(prompt) = message {
                        prompt.context.push_str(&addition);
                    }
                }
                Arc::make_mut(&mut self.history).append(&mut self.inbox);
            }
            Record::Message { message } => Arc::make_mut(&mut self.history).push(message),
            Record::Proposed { path, mut file, same_base } => {
                let old = self.proposal.take(&path);
                if same_base {
                    file.base = old.base;
                }
                if file.is_sound() && (file.base.is_some() || !same_base) {
                    self.proposal.set(path, file);
                }
            }
            Record::Seen { path, version } => self.seen.push((path, version)),
            Record::TurnStarted => self.turn += 1,
            Record::Changed { time, change } => self.ledger.record(self.turn, time, change),
            Record::Uncovered { time, paths } => self.ledger.record_uncovered(self.turn, time, paths),
            Record::Undone { turn } => self.ledger.mark_undone(turn),
        }
    }
}

pub fn now() -> String {
    spell(SystemTime::now())
}

fn spell(time: SystemTime) -> String {
    jiff::Timestamp::try_from(time).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
