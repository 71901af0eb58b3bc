//! The conversations that one REPL has open, and the project that they are in.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::config::Review;
use crate::protocol::{
    CheckNews, ConversationId, ConversationView, Interactivity, ItemKind, Request, Settings, UsageView,
};
use crate::term::printer::Printer;
use crate::term::{TermProject, out, style};
use crate::text;

pub const PROMPT: &str = "og> ";
/// How much of a resumed conversation is shown again.
const REPLAYED_ITEMS: usize = 30;
/// An og that is ending may hold the lock of a conversation for a moment after it has hung up.
const HANDOVER_TRIES: usize = 60;
const HANDOVER_PAUSE: Duration = Duration::from_millis(50);

pub struct Session<'a> {
    pub project: &'a mut TermProject,
    /// The one that is shown.
    pub conversation: ConversationId,
    /// Those that go on out of sight, with their titles.
    pub others: BTreeMap<ConversationId, String>,
    pub printer: Printer,
    pub usage: Option<UsageView>,
    pub settings: Settings,
}

impl<'a> Session<'a> {
    pub async fn open(
        project: &'a mut TermProject,
        saved: Option<ConversationId>,
        interactivity: Interactivity,
    ) -> Result<Self> {
        let settings = Settings::new(project.overrides.clone(), Review::Step, interactivity);
        let conversation = project.handle.open(saved, settings.clone(), false).await?;
        let mut session = Self {
            project,
            conversation,
            others: BTreeMap::new(),
            printer: Printer::default(),
            usage: None,
            settings,
        };
        session.printer.prints_whole_lines = session.is_interactive();
        session.greet(REPLAYED_ITEMS).await?;
        Ok(session)
    }

    pub fn is_interactive(&self) -> bool {
        self.settings.interactivity == Interactivity::Dialog
    }

    /// Goes on to a saved conversation, or else to a new one.
    pub async fn switch(&mut self, saved: Option<ConversationId>) -> Result<()> {
        match saved {
            Some(id) if id == self.conversation => self.greet(REPLAYED_ITEMS).await,
            Some(id) if self.others.contains_key(&id) => self.show(id, REPLAYED_ITEMS).await,
            saved => self.show(self.join(saved).await?, REPLAYED_ITEMS).await,
        }
    }

    /// Shows an open conversation. The one before stays open if it has work in hand.
    pub async fn show(&mut self, id: ConversationId, replayed: usize) -> Result<()> {
        self.printer.end_line()?;
        self.others.remove(&id);
        let left = std::mem::replace(&mut self.conversation, id);
        match self.project.handle.view(&left).await {
            Ok(view) if view.status.has_work() => {
                self.project.handle.notify(Request::Hide(left.clone()));
                let title = text::one_line(&view.title, 50);
                out::status(&format!("\"{title}\" stays open. /resume {left} goes back to it."));
                self.others.insert(left, title);
            }
            _ => self.project.handle.notify(Request::Leave(left)),
        }
        self.greet(replayed).await
    }

    /// Takes the conversations along to another project.
    pub async fn move_to(&mut self, mut project: TermProject) -> Result<()> {
        project.overrides.model = self.project.overrides.model.clone();
        std::mem::replace(self.project, project).close().await;
        for id in self.others.keys() {
            self.rejoin(id).await?;
        }
        // A conversation with no prompt yet has not been saved.
        let saved = self.project.handle.conversations(usize::MAX, false, &self.project.overrides).await?;
        if saved.iter().any(|saved| saved.id == self.conversation) {
            self.rejoin(&self.conversation).await
        } else {
            self.conversation = self.join(None).await?;
            out::status(&format!("session: {}", self.conversation));
            Ok(())
        }
    }

    /// Gives false if that project does not open the shown conversation soon.
    pub async fn wait_until_open_in(&self, project: &TermProject) -> bool {
        for _ in 0..HANDOVER_TRIES {
            if project.handle.status(&self.conversation).await.is_ok() {
                return true;
            }
            tokio::time::sleep(HANDOVER_PAUSE).await;
        }
        false
    }

    async fn rejoin(&self, id: &ConversationId) -> Result<()> {
        for _ in 0..HANDOVER_TRIES {
            if self.join(Some(id.clone())).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(HANDOVER_PAUSE).await;
        }
        self.join(Some(id.clone())).await.map(drop)
    }

    async fn join(&self, saved: Option<ConversationId>) -> Result<ConversationId> {
        let settings = Settings { overrides: self.project.overrides.clone(), ..self.settings.clone() };
        self.project.handle.open(saved, settings, false).await
    }

    /// Shows so many of the latest items again.
    async fn greet(&mut self, replayed: usize) -> Result<()> {
        let ConversationView { mut transcript, model, usage, status, .. } =
            *self.project.handle.view(&self.conversation).await?;
        self.project.overrides.model = model;
        self.usage = usage;
        self.printer.check_news.insert(CheckNews::default()).shows_with_review = self.is_interactive();
        if self.is_interactive() {
            transcript.retain(|item| !item.transient);
            for item in transcript.split_off(transcript.len().saturating_sub(replayed)) {
                if let ItemKind::Prompt { text, .. } = &item.kind {
                    self.echo(text)?;
                }
                for change in item.into_changes() {
                    self.printer.print(&change)?;
                }
            }
        }
        self.printer.end_line()?;
        for approval in status.approvals.iter().filter(|approval| approval.is_edits()) {
            out::status(&format!("Pending: {}. /proposal reviews them.", approval.summary()));
        }
        out::styled_status(&(style::paint(style::DIM, &format!("session: {}", self.conversation)) + "\n"));
        Ok(())
    }

    /// Prints a prompt as it was typed.
    pub fn echo(&mut self, prompt: &str) -> Result<()> {
        self.printer.end_line()?;
        let lines = prompt.replace('\n', &format!("\n{:width$}", "", width = PROMPT.len()));
        Ok(out::data(&format!("\n{}\n", style::paint(style::BOLD, &format!("{PROMPT}{lines}"))))?)
    }
}
