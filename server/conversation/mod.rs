//! One conversation, as plain state. It knows no runtime, no editor and no model.
//!
//! Each method checks and commits in one go. What it changes is logged as a [`Record`], and what
//! clients should hear of waits in an outbox. Reading files, and anything else that is slow, is the
//! business of the project's workers, which hand their results in.

mod approvals;
mod attempts;
mod changes;
mod checks;
mod costs;
mod decisions;
mod evidence;
mod go_og;
mod history;
mod hunks;
mod ledger;
mod log;
mod record;
mod rewind;
mod set_aside;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod transcript;
mod v1;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};

use self::approvals::Approvals;
pub use self::changes::StateChange;
pub use self::checks::{CheckEntry, Progress};
use self::evidence::Evidence;
pub use self::evidence::{EvidencePlan, Finding};
pub use self::hunks::Placement;
pub use self::ledger::{ChangeState, Entry, Reversal, StepResult, TakeBack, WATCHED_CHANGES};
use self::log::Log;
pub use self::log::{LogSync, OpenElsewhere};
use self::record::LoggedSettings;
pub use self::record::Record;
use self::state::State;
pub use self::store::Store;
use crate::blobs::BlobStore;
use crate::evidence::{Check, KnownRuns};
use crate::message::{Message, Prompt};
use crate::protocol::{
    ApprovalId, Charge, CheckLine, CheckView, ConversationId, ConversationStatus, ConversationView, Decision,
    Ending, Event, Mode, NoticeKind, Remedy, Settings, TurnId,
};
use crate::review::Attempt;
use crate::text::{self, keys};
use crate::workspace::RelPath;

const CANCELLED: &str = "The user cancelled the request above. Do not go on with it unless they ask again.";
const FAILED: &str =
    "The request above ended in an error before you were done. Go on with it only if the user asks.";
const INTERRUPTED: &str = "The request above was interrupted, because og was stopped. The user did not cancel it. Go on with it only if they ask.";

pub struct Conversation {
    id: ConversationId,
    log: Log,
    state: State,
    pub settings: Settings,
    approvals: Approvals,
    /// Files whose hunks have changed, and must be placed before the conversation is settled.
    unplaced: BTreeSet<RelPath>,
    /// The same of the checks, which must be compared with the files.
    has_new_checks: bool,
    /// The checks as clients last heard of them.
    published_checks: Vec<CheckView>,
    published_report: Vec<CheckLine>,
    pub known_runs: Arc<KnownRuns>,
    evidence: Evidence,
    attempts: Vec<Attempt>,
    /// The inbox has reasons for rejections, which are to start no turn yet.
    holds_reasons: bool,
    /// Those that the user has removed, which the config is not to bring back.
    removed_checks: Vec<Check>,
    /// The ignored paths that differ in the draft.
    ignored_in_draft: Vec<String>,
    /// For each file whose buffer holds unsaved changes of og's, whether it holds the user's too.
    has_user_changes: BTreeMap<RelPath, bool>,
    shown_notices: HashSet<String>,
    events: Vec<Event>,
    /// Closed questions, each with its decision if it got one.
    answers: Vec<(ApprovalId, Option<Decision>)>,
}

impl Conversation {
    pub fn new(store: &Store, settings: Settings) -> Self {
        let id = ConversationId::generate();
        Self::with_state(store.create(&id), id, State::default(), settings)
    }

    /// Opens a saved conversation, and ends the turn that it was killed in. This reads the whole log.
    pub fn resume(
        store: &Store,
        id: ConversationId,
        settings: Settings,
        has_prompt_guard: bool,
    ) -> Result<Self> {
        let (log, loaded, moved_from) = store.resume(&id)?;
        let mut conversation = Self::with_state(log, id, loaded.state, settings);
        if let Some(first) = loaded.damaged_lines.first() {
            let lines = text::count(loaded.damaged_lines.len(), "damaged line");
            let path = conversation.log.path().display();
            let warning = format!("Skipped {lines} of {path}, from line {first}. The rest is intact.");
            conversation.emit(Event::notice(NoticeKind::Warning, warning));
        }
        if conversation.state.open_turn.is_some() || conversation.state.needs_answer() {
            if has_prompt_guard {
                conversation.withdraw_unguarded_prompts();
            }
            conversation.end_interrupted_turn();
            // No client saw that turn begin, so they hear of its end only in the transcript.
            conversation.events.retain(|event| !matches!(event, Event::TurnEnded { .. }));
        }
        if let Some(old) = moved_from {
            let here = store.project();
            conversation.notify(
                NoticeKind::Info,
                format!("This conversation's folder, {old}, is gone. It goes on in {here}."),
            );
            conversation.tell_model(format!("The project has moved from {old} to {here}."));
        }
        conversation.keep_picked_model();
        if conversation.state.settings.mode == Mode::Plan && conversation.settings.mode == Mode::Work {
            conversation.settings.mode = Mode::Plan;
        }
        conversation.offer_staged();
        conversation.place_all();
        conversation.published_checks = conversation.state.checks.views();
        conversation.published_report = CheckLine::report(&conversation.published_checks, &[]);
        Ok(conversation)
    }

    /// Goes on with the model that the user picked for it, unless they have picked another now.
    fn keep_picked_model(&mut self) {
        if self.settings.overrides.model.is_none()
            && let Some(model) = self.state.settings.model.clone()
        {
            self.emit(Event::notice(
                NoticeKind::Info,
                format!("Going on with {model}, which you picked for this conversation."),
            ));
            self.settings.overrides.model = Some(model);
        }
    }

    fn with_state(log: Log, id: ConversationId, mut state: State, settings: Settings) -> Self {
        state.transcript.take_changes();
        Self {
            id,
            log,
            approvals: Approvals::after(state.proposal.last_id()),
            state,
            settings,
            unplaced: BTreeSet::new(),
            has_new_checks: false,
            published_checks: Vec::new(),
            published_report: Vec::new(),
            known_runs: Arc::default(),
            evidence: Evidence::default(),
            attempts: Vec::new(),
            holds_reasons: false,
            removed_checks: Vec::new(),
            ignored_in_draft: Vec::new(),
            has_user_changes: BTreeMap::new(),
            shown_notices: HashSet::new(),
            events: Vec::new(),
            answers: Vec::new(),
        }
    }

    pub fn id(&self) -> &ConversationId {
        &self.id
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn blobs(&self) -> &Arc<BlobStore> {
        self.log.blobs()
    }

    pub fn log_sync(&self) -> LogSync {
        self.log.sync()
    }

    pub fn view(&self, with_transcript: bool) -> ConversationView {
        ConversationView {
            id: self.id.clone(),
            title: self.state.title.clone(),
            turns: self.state.turns().cloned().collect(),
            transcript: if with_transcript { self.state.transcript.items().to_vec() } else { Vec::new() },
            status: self.status(),
            model: self.settings.overrides.model.clone(),
            usage: self.state.costs.view(),
        }
    }

    /// Goes on under another client's terms. What was picked for the conversation itself stays.
    pub fn adopt(&mut self, client: &Settings) {
        let old = std::mem::replace(&mut self.settings, client.clone());
        self.settings.overrides.model = old.overrides.model;
        if self.settings.mode != Mode::Patch {
            self.settings.mode = if old.mode == Mode::Plan { Mode::Plan } else { Mode::Work };
        }
    }

    pub fn set_mode(&mut self, mode: Mode) -> Result<()> {
        if self.settings.mode == mode {
            return Ok(());
        }
        ensure!(
            self.state.open_turn.is_none(),
            "a turn is running. Cancel it, or wait for its end, then switch."
        );
        self.settings.mode = mode;
        // A conversation in which nothing was said leaves no file.
        if self.state.last_turn != TurnId::default() {
            self.log_settings()?;
        }
        self.emit(Event::Mode { mode });
        Ok(())
    }

    fn log_settings(&mut self) -> Result<()> {
        let settings =
            LoggedSettings { model: self.settings.overrides.model.clone(), mode: self.settings.mode };
        if settings == self.state.settings { Ok(()) } else { self.record(Record::Settings(settings)) }
    }

    pub fn status(&self) -> ConversationStatus {
        ConversationStatus {
            approvals: self.approvals.open(),
            is_running: self.state.open_turn.is_some(),
            can_undo: self.state.ledger.can_undo(),
            can_redo: self.state.ledger.can_redo() || !self.state.rewinds.is_empty(),
            mode: self.settings.mode,
            has_jobs: false,
            checks: self.published_checks.clone(),
            attempts: self.attempt_views(),
        }
    }

    /// Queues the user's words for the model's next step.
    pub fn queue_prompt(&mut self, prompt: Prompt) -> Result<()> {
        let words = prompt.text.clone();
        if let Some(header) = &mut self.log.missing_header
            && header.title.is_empty()
        {
            header.title = text::one_line(&words, 100);
            self.state.title.clone_from(&header.title);
        }
        self.record(Record::Queued { message: Message::User(prompt), is_reason: false })?;
        let has_key = keys::has_key(&words);
        self.events.push(Event::notice(NoticeKind::Prompt, words));
        if has_key {
            self.notify(NoticeKind::Warning, "The private key in that message is withheld from the model.");
        }
        if !self.approvals.questions.is_empty() {
            self.emit(Event::notice(
                NoticeKind::Info,
                "The model hears this once you have answered the open approval.",
            ));
        }
        Ok(())
    }

    /// Queues a note from og for the model's next step.
    pub fn tell_model(&mut self, text: impl Into<String>) {
        self.record_fact(Record::Queued { message: Message::note(text), is_reason: false });
    }

    /// Whether the history or the inbox has a note with this text in it.
    pub fn has_note_with(&self, part: &str) -> bool {
        let queued = self.state.inbox.iter().map(|queued| &queued.message);
        let mut messages = self.state.history.messages().iter().chain(queued);
        messages.any(|message| matches!(message, Message::Note { text } if text.contains(part)))
    }

    pub fn start_turn(&mut self) -> Result<TurnId> {
        self.log_settings()?;
        let turn = self.state.next_turn();
        self.record(Record::TurnStarted { turn, time: store::now() })?;
        self.emit(Event::TurnStarted { turn });
        self.set_attempts(Vec::new());
        self.holds_reasons = false;
        Ok(turn)
    }

    /// Takes back what the model has not heard yet, and closes the questions that the turn waits on.
    pub fn cancel(&mut self) {
        let is_steering = self.state.open_turn.as_ref().is_some_and(|turn| turn.has_delivered);
        let mut unsent = Vec::new();
        for queued in &self.state.inbox {
            if let Message::User(prompt) = &queued.message {
                unsent.push(text::one_line(&prompt.text, 100));
            }
        }
        if self.state.needs_answer() {
            self.record_fact(Record::Withdrawn);
        }
        if is_steering {
            for words in unsent {
                self.notify(NoticeKind::Info, format!("Cancelled before the model heard it: {words}"));
            }
        }
        self.close_questions();
    }

    /// For a turn that has failed, and would put its prompts into the history unseen by the user's guard.
    pub fn withdraw_unguarded_prompts(&mut self) {
        if self.state.inbox.iter().any(|queued| matches!(queued.message, Message::User(_))) {
            self.record_fact(Record::Withdrawn);
            self.notify(
                NoticeKind::Warning,
                "The turn ended before your hook saw the last prompt, so the model will not hear it. Send it again.",
            );
        }
    }

    /// A turn that was cut short leaves a note, so that the next prompt does not read as a part of its own.
    pub fn end_turn(
        &mut self,
        reason: Ending,
        error: Option<String>,
        remedy: Option<Remedy>,
        was_for_prompt: bool,
    ) {
        self.close_questions();
        self.offer_staged();
        let has_delivered = self.state.open_turn.as_ref().is_some_and(|turn| turn.has_delivered);
        match reason {
            Ending::Cancelled if has_delivered => {
                self.record_fact(Record::Message { message: Message::note(CANCELLED) })
            }
            Ending::Failed if has_delivered || was_for_prompt => {
                if !has_delivered {
                    self.deliver_as_queued();
                }
                self.record_fact(Record::Message { message: Message::note(FAILED) });
            }
            _ => {}
        }
        self.record_fact(Record::TurnEnded { reason, error: error.clone(), remedy });
        self.emit(Event::TurnEnded { reason, error, remedy });
        self.unplaced.extend(self.state.set_aside.displaced.keys().cloned());
    }

    /// og is ending, or was killed during the turn.
    pub fn end_interrupted_turn(&mut self) {
        self.close_questions();
        self.offer_staged();
        self.deliver_as_queued();
        self.record_fact(Record::Message { message: Message::note(INTERRUPTED) });
        let error = Some("The turn was interrupted: og was stopped during this turn.".to_owned());
        let (reason, remedy) = (Ending::Failed, Some(Remedy::Continue));
        self.record_fact(Record::TurnEnded { reason, error: error.clone(), remedy });
        self.emit(Event::TurnEnded { reason, error, remedy });
    }

    pub fn add_charge(&mut self, charge: Charge) {
        self.record_fact(Record::Usage(charge));
        if let Some(usage) = self.state.costs.view() {
            self.emit(Event::Usage(Box::new(usage)));
        }
    }

    fn deliver_as_queued(&mut self) {
        self.record_fact(Record::Delivered {
            additions: vec![String::new(); self.state.inbox.len()],
            images: Vec::new(),
        });
    }

    /// Logs a record and then applies it. On an error, nothing has changed.
    pub fn record(&mut self, record: Record) -> Result<()> {
        self.log.append(&record)?;
        self.apply(record);
        Ok(())
    }

    /// Applies a record of something that has already happened, even if it can only be logged later.
    pub fn record_fact(&mut self, record: Record) {
        if let Err(error) = self.log.append(&record) {
            self.log.defer(&record);
            self.emit_once(NoticeKind::Error, format!("{error:#}"));
        }
        self.apply(record);
    }

    fn apply(&mut self, record: Record) {
        self.state.apply(record);
        self.events.extend(self.state.transcript.take_changes());
    }

    /// Tells the user, and keeps it in the transcript.
    pub fn notify(&mut self, kind: NoticeKind, text: impl Into<String>) {
        let text = text.into();
        self.record_fact(Record::Notice { kind, text: text.clone() });
        self.events.push(Event::notice(kind, text));
    }

    /// Tells the user once, however often it is met.
    pub fn emit_once(&mut self, kind: NoticeKind, text: String) {
        if self.shown_notices.insert(text.clone()) {
            self.emit(Event::notice(kind, text));
        }
    }

    /// Tells clients of something that is not saved.
    pub fn emit(&mut self, event: Event) {
        if matches!(event, Event::Text { .. }) && !self.state.transcript.has_open_reply() {
            self.record_fact(Record::ReplyBegan);
        }
        self.state.transcript.show(&event);
        self.events.extend(self.state.transcript.take_changes());
        self.events.push(event);
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn take_answers(&mut self) -> Vec<(ApprovalId, Option<Decision>)> {
        std::mem::take(&mut self.answers)
    }
}
