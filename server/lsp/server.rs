//! The projects of one editor, each with its conversation.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use tower_lsp::Client;
use tower_lsp::lsp_types::{Diagnostic, MessageType};

use super::chat::Chat;
use super::diagnostics::Published;
use super::peer::Peer;
use super::presenter;
use crate::agent::{self, Agent, Audience, Options};
use crate::config::{Config, Dirs, Overrides, Review};
use crate::event::Command;
use crate::prompts::slash_commands::SlashCommands;
use crate::session::{Session, store};
use crate::sync::Lock;
use crate::workspace::{Workspace, real_path};

pub struct Server {
    pub peer: Arc<Peer>,
    pub published: Lock<Published>,
    overrides: Overrides,
    projects: Lock<Vec<Arc<Project>>>,
    /// The document that the user last touched, for commands that name none.
    active: Lock<Option<PathBuf>>,
}

pub struct Project {
    pub workspace: Arc<Workspace>,
    pub chat: Arc<Chat>,
    pub overrides: Lock<Overrides>,
    /// From the last review. They go with the next one, or when their file is saved.
    pub findings: Lock<Vec<(PathBuf, Diagnostic)>>,
    agent: Lock<Option<Arc<Agent>>>,
    unfinished: OnceLock<Option<String>>,
    /// Config warnings are shown once, not with every prompt.
    warned: Lock<Vec<String>>,
}

impl Project {
    pub fn agent(&self) -> Option<Arc<Agent>> {
        self.agent.lock().clone()
    }

    /// The last conversation, if it has hunks pending and no other og has it open.
    fn unfinished(&self, config: &Config) -> Option<String> {
        let find = || {
            let id = store::last(&config.session_dir, self.root())?;
            let (last, _) = Session::resume(&config.session_dir, self.root(), &id).ok()?;
            (!last.state().proposal.files().is_empty()).then_some(id)
        };
        self.unfinished.get_or_init(find).clone()
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }
}

impl Server {
    pub fn new(client: Client, overrides: Overrides) -> Arc<Self> {
        let peer = Arc::new(Peer::new(client));
        Arc::new(Self {
            peer,
            published: Lock::default(),
            overrides,
            projects: Lock::default(),
            active: Lock::default(),
        })
    }

    pub fn projects(&self) -> Vec<Arc<Project>> {
        self.projects.lock().clone()
    }

    pub fn touch(&self, path: PathBuf) {
        *self.active.lock() = Some(path);
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let folders = self.peer.documents.folders();
        let working_directory = folders.is_empty().then(std::env::current_dir).and_then(Result::ok);
        folders.into_iter().chain(working_directory.as_deref().map(real_path)).collect()
    }

    /// The project for a document, or for the last one touched. Helix adds a folder for each
    /// language root, so the outermost wins, and one conversation covers them all.
    pub fn project(&self, path: Option<&Path>) -> Result<Arc<Project>> {
        let path = path.map(Path::to_owned).or_else(|| self.active.lock().clone()).unwrap_or_default();
        if let Some(project) = self.projects().into_iter().find(|project| project.chat.path == path) {
            return Ok(project);
        }
        let roots = self.roots();
        let outermost = |path: &Path| roots.iter().filter(|root| path.starts_with(root)).min();
        let root = outermost(&path)
            .or_else(|| outermost(roots.first()?))
            .context("there is no folder to work in. Open one.")?;
        if let Some(project) = self.projects().into_iter().find(|project| project.root() == root) {
            return Ok(project);
        }
        let dirs = Dirs::find()?;
        // A broken config is reported with each prompt. It must not keep the project from opening.
        let config = Config::load(root, &self.overrides).unwrap_or_else(|_| Config {
            session_dir: dirs.config.join("sessions"),
            dirs,
            ..Config::default()
        });
        let workspace = Workspace::open(root, &config)?.with_editor(
            self.peer.documents.buffers.clone(),
            self.peer.documents.problems.clone(),
            self.peer.clone(),
        );
        let chat = Chat::new(Arc::clone(&self.peer), &config.dirs, workspace.root());
        let overrides = Lock::new(self.overrides.clone());
        let project = Arc::new(Project {
            workspace: Arc::new(workspace),
            chat,
            overrides,
            findings: Lock::default(),
            agent: Lock::default(),
            unfinished: OnceLock::new(),
            warned: Lock::default(),
        });
        self.projects.lock().push(Arc::clone(&project));
        Ok(project)
    }

    pub fn conversation(&self, session_id: &str) -> Option<(Arc<Project>, Arc<Agent>)> {
        let mut live = self.projects().into_iter().filter_map(|project| Some((project.agent()?, project)));
        live.find(|(agent, _)| agent.id() == session_id).map(|(agent, project)| (project, agent))
    }

    pub fn config(&self, project: &Project) -> Result<Config> {
        let mut config = Config::load(project.root(), &project.overrides.lock())?;
        config.warnings.extend(SlashCommands::find(&config).warnings);
        log::debug!("config: {}", config.redacted());
        let warned = std::mem::replace(&mut *project.warned.lock(), config.warnings.clone());
        for warning in config.warnings.iter().filter(|warning| !warned.contains(warning)) {
            self.peer.show(MessageType::WARNING, warning);
        }
        Ok(config)
    }

    /// The project's conversation: the open one, one whose review is pending, or a new one.
    pub fn agent(self: &Arc<Self>, project: &Arc<Project>) -> Result<Arc<Agent>> {
        let config = self.config(project)?;
        match project.agent() {
            Some(agent) => Ok(agent),
            None => self
                .switch(project, project.unfinished(&config).as_deref())
                .or_else(|_| self.switch(project, None)),
        }
    }

    /// Leaves the project's conversation for a saved one, or for a new one.
    pub fn switch(self: &Arc<Self>, project: &Arc<Project>, resume: Option<&str>) -> Result<Arc<Agent>> {
        if let Some(current) = project.agent().filter(|agent| Some(agent.id()) == resume) {
            return Ok(current);
        }
        let options = Options {
            overrides: project.overrides.lock().clone(),
            review: Review::Turn,
            audience: Audience::User,
        };
        let (agent, events) =
            Agent::start(Arc::clone(&project.workspace), &self.config(project)?, options, resume)?;
        let previous = project.agent.lock().replace(Arc::clone(&agent));
        // After a restart, the conversation file may still be open with the history in it.
        let is_new_to_chat =
            previous.is_some() || resume != project.unfinished.get().and_then(Option::as_deref);
        if let Some(previous) = previous {
            previous.send(Command::Cancel)?;
            let what = resume.map_or("A new conversation begins here.".into(), |id| {
                format!("Conversation {id}, resumed.")
            });
            self.add_to_chat(project, &format!("---\n\n> {what}"));
        }
        project.findings.lock().clear();
        self.publish_diagnostics();
        presenter::spawn(self, project, &agent, events, is_new_to_chat);
        Ok(agent)
    }

    /// Checks a folder's config, and takes up a review that the last server left pending.
    pub async fn greet(self: Arc<Self>, root: PathBuf) -> Result<()> {
        let project = self.project(Some(&root))?;
        let (config, looked_at) = (self.config(&project)?, Arc::clone(&project));
        if tokio::task::spawn_blocking(move || looked_at.unfinished(&config)).await?.is_some() {
            self.agent(&project)?;
        }
        Ok(())
    }

    pub fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            self.peer.show(MessageType::ERROR, &format!("{error:#}"));
        }
    }

    pub async fn close(&self) {
        let agents: Vec<_> = self.projects().iter().filter_map(|project| project.agent()).collect();
        agent::wind_down(&agents).await;
        self.projects().iter().for_each(|project| project.chat.remove_if_unused());
    }
}
