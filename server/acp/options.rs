//! The pickers of a session: its mode and its model.

use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use anyhow::{Context, Result, bail};

use super::session::AcpSession;
use crate::config::{Approve, Overrides};
use crate::protocol::{Mode, Request, SettingChange};

const MODE: &str = "mode";
const MODEL: &str = "model";
const PLAN: &str = "plan";
/// A session opens without its model picker if the list takes longer.
const LIST_LIMIT: Duration = Duration::from_secs(5);

/// Each has an id, a name and a description. All but plan mode are levels of `approve`.
const MODES: [(&str, Option<Approve>, &str, &str); 5] = [
    ("none", Some(Approve::None), "Ask", "Edits and commands need your yes."),
    ("draft", Some(Approve::Draft), "Draft", "og builds and tests in a draft, and you review once."),
    ("edits", Some(Approve::Edits), "Accept edits", "Edits are applied unasked. Commands need your yes."),
    ("all", Some(Approve::All), "Accept all", "Edits and sandboxed commands go ahead unasked."),
    (PLAN, None, "Plan", "og only reads and discusses, and changes nothing."),
];

pub struct Options {
    pub overrides: Overrides,
    pub approve: Approve,
    pub mode: Mode,
    pub model: Option<String>,
    pub models: Vec<String>,
}

impl Options {
    pub fn mode_id(&self) -> &'static str {
        let current =
            MODES.iter().find(|(_, approve, ..)| *approve == Some(self.approve) && self.mode != Mode::Plan);
        current.map_or(PLAN, |(id, ..)| id)
    }

    /// For clients that know no config options.
    pub fn modes(&self) -> acp::SessionModeState {
        let modes =
            MODES.map(|(id, _, name, description)| acp::SessionMode::new(id, name).description(description));
        acp::SessionModeState::new(self.mode_id(), modes.into())
    }

    pub fn config_options(&self) -> Vec<acp::SessionConfigOption> {
        let modes = MODES.map(|(id, _, name, description)| {
            acp::SessionConfigSelectOption::new(id, name).description(description)
        });
        let mode = acp::SessionConfigOption::select(MODE, "Mode", self.mode_id(), Vec::from(modes));
        let mut options = vec![mode.category(acp::SessionConfigOptionCategory::Mode)];
        if let Some(current) = &self.model {
            let unlisted = if self.models.contains(current) { None } else { Some(current) };
            let models: Vec<_> = unlisted
                .into_iter()
                .chain(&self.models)
                .map(|id| acp::SessionConfigSelectOption::new(id.clone(), id))
                .collect();
            let model = acp::SessionConfigOption::select(MODEL, "Model", current.clone(), models);
            options.push(model.category(acp::SessionConfigOptionCategory::Model));
        }
        options
    }
}

impl AcpSession {
    pub async fn list_models(&self) {
        let listing = self.project.models(&self.options.lock().overrides);
        let Ok(Ok(list)) = tokio::time::timeout(LIST_LIMIT, listing).await else { return };
        let mut options = self.options.lock();
        options.model = options.model.take().or(list.current);
        options.models = list.models.into_iter().map(|model| model.id).collect();
    }

    pub async fn set_option(&self, id: &str, value: &acp::SessionConfigOptionValue) -> Result<()> {
        let value = &*value.as_value_id().context("that option takes one of its listed values.")?.0;
        match id {
            MODE => return self.set_mode(value).await,
            MODEL => self.options.lock().model = Some(value.to_owned()),
            _ => bail!("there is no option {id}."),
        }
        self.configure(SettingChange::Model(value.to_owned()));
        Ok(())
    }

    pub async fn set_mode(&self, id: &str) -> Result<()> {
        let (_, approve, ..) =
            MODES.iter().find(|(own, ..)| *own == id).with_context(|| format!("there is no mode {id}."))?;
        let mode = if approve.is_some() { Mode::Work } else { Mode::Plan };
        self.project.configure(&self.id, SettingChange::Mode(mode)).await?;
        let mut options = self.options.lock();
        options.mode = mode;
        if let Some(approve) = *approve {
            options.approve = approve;
            *self.accepts_later_edits.lock() = false;
            self.configure(SettingChange::Approve(approve));
        }
        Ok(())
    }

    /// A slash command has changed the mode.
    pub fn show_mode(&self, mode: Mode) {
        let mut options = self.options.lock();
        if std::mem::replace(&mut options.mode, mode) != mode {
            self.client
                .send(acp::SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(options.mode_id())));
            self.client.send(acp::SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(
                options.config_options(),
            )));
        }
    }

    fn configure(&self, change: SettingChange) {
        self.project.notify(Request::Configure(self.id.clone(), change));
    }
}
