//! Runs shell commands and other programs' tools on the user's real files.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::authorize::Permission;
use super::commands::{self, Finished};
use super::outcome::ToolOutcome;
use super::{Turn, TurnError};
use crate::child::{self, EndMarker};
use crate::config::Config;
use crate::executor::{self, JobPlace};
use crate::message::{Call, Status};
use crate::policy::{Action, Confinement, NetworkUse};
use crate::protocol::{Interactivity, NoticeKind, Offer};
use crate::shell::git_commands::{self, ConfigUse};
use crate::shell::sandbox::{self, Backend, Repository, Sandbox, Terms};
use crate::shell::{self, Exit, Process, Script, credentials, effects};
use crate::tools::{CommandRequest, ExternalAnswer, ExternalTool};
use crate::workspace::{RelPath, SourceTree, Workspace};

const OWN_NETWORK: &str = "This system gives each command a network of its own, so no other command can reach a server in this job.";
const SUBAGENT_LIMIT: &str =
    "Not run: a subagent runs commands only in its draft, or else those that only read the project.";

impl Turn<'_> {
    pub(super) async fn call_external(
        &mut self,
        call: &Call,
        tool: &ExternalTool,
    ) -> Result<ToolOutcome, TurnError> {
        let action = Action::ExternalTool { name: &call.name, arguments: &call.arguments };
        if let Permission::Refused(outcome) = self.authorize(&action).await? {
            return Ok(outcome);
        }
        let calling = self.context.unless_cancelled(tool.call(&call.arguments, &self.config));
        let answer = self.context.record_changes(async |_| calling.await).await?;
        self.context.warn_once(self.external_tools.problems());
        let mut outcome = match answer {
            Ok(Ok(ExternalAnswer { text, images })) => {
                ToolOutcome { images, ..ToolOutcome::new(Status::Ok, text) }
            }
            Ok(Err(error)) => ToolOutcome::of(Err(error)),
            Err(_) => ToolOutcome::interrupted(),
        };
        outcome.changed_project = outcome.status == Status::Ok;
        Ok(outcome)
    }

    /// Gives `None` if the user chose to have it run in a draft instead.
    pub(super) async fn run_in_place(
        &mut self,
        call: &Call,
        request: &CommandRequest,
        is_real: bool,
        lacks_draft: bool,
    ) -> Result<Option<ToolOutcome>, TurnError> {
        let script = &request.script;
        let mut backend = Backend::of(&self.config).await;
        let mut confinement = self.announce_sandbox(backend, request.is_unsandboxed);
        backend.take_if(|_| request.is_unsandboxed);
        if backend.is_some_and(Backend::is_whole)
            && let Some(refusal) = git_refusal(script)
        {
            return Ok(Some(ToolOutcome::new(Status::Failed, refusal)));
        }
        let mut network = commands::network_use(request.wants_network && backend.is_some(), &self.config);
        let mut secrets = None;
        if lacks_draft && !is_real && !self.works_in_place && !request.wants_network && backend.is_some() {
            secrets = self.secrets_if_read_only(script).await?;
        }
        if secrets.is_some() {
            confinement = Confinement::ReadOnly;
            network = NetworkUse::None;
        } else if self.is_subagent {
            return Ok(Some(ToolOutcome::new(Status::Declined, SUBAGENT_LIMIT)));
        }
        let offer = backend.and_then(|backend| self.offer(backend, script, is_real, lacks_draft));
        let action = Action::Command { script: &script.source, confinement, network };
        match self.authorize_with(&action, offer).await? {
            Permission::Granted => {}
            Permission::Refused(outcome) => return Ok(Some(outcome)),
            Permission::UseDraft => return Ok(None),
        }

        let caveats = self.caveats().await?;
        let has_network = network != NetworkUse::None;
        let prepare = async || match backend {
            Some(backend) => self.prepare_sandbox(backend, script, has_network, secrets).await.map(Some),
            None => Ok(None),
        };
        if script.is_background {
            let started =
                prepare().await.and_then(|sandbox| self.start_job(request, sandbox.as_ref(), caveats));
            return Ok(Some(started.unwrap_or_else(|error| commands::not_started(&error))));
        }
        let run = async |end_marker| self.run_confined(call, script, prepare().await?, end_marker).await;
        let finished =
            if action.uses_files() { self.context.record_changes(run).await? } else { run(None).await };
        Ok(Some(match finished {
            Ok(mut finished) => {
                finished.remarks.extend(caveats);
                let mut outcome = finished.into_outcome(script);
                outcome.changed_project = outcome.status == Status::Ok && action.uses_files();
                outcome
            }
            Err(error) => commands::not_started(&error),
        }))
    }

    /// What would spare the user this question, and the next ones.
    fn offer(&self, backend: &Backend, script: &Script, is_real: bool, lacks_draft: bool) -> Option<Offer> {
        if self.context.settings.interactivity == Interactivity::Nobody {
            return None;
        }
        // No review afterwards could take back a commit.
        if lacks_draft && !git_commands::writes_to_git(&script.source) {
            return Some(Offer::InPlace);
        }
        let could_draft = backend.has_namespaces() && executor::check_draft_settings(&self.config).is_ok();
        let has_no_choice = self.config.approve.is_none() && self.approve != crate::config::Approve::Draft;
        if could_draft && has_no_choice && !is_real { Some(Offer::Draft) } else { None }
    }

    /// Says once which sandbox is in force, and gives how this command is confined.
    fn announce_sandbox(&self, backend: Option<&Backend>, unsandboxed: bool) -> Confinement {
        let Some(backend) = backend else {
            let why = sandbox::absence(&self.config);
            self.context.show_once(NoticeKind::Warning, why.clone());
            return Confinement::Unavailable(why);
        };
        let kind = if backend.is_whole() { NoticeKind::Info } else { NoticeKind::Warning };
        self.context.show_once(kind, format!("Sandbox: {}", backend.describe(&self.config)));
        if unsandboxed { Confinement::Escapes } else { Confinement::Sandboxed }
    }

    /// What the model should know about the text that a command sees.
    async fn caveats(&self) -> Result<Vec<String>> {
        let (staged, _) = self.context.snapshot().await?;
        let mut caveats = Vec::new();
        if !staged.proposal.is_empty() {
            caveats.push("Staged edits are not on disk yet, so this did not see them.".to_owned());
        }
        let unsaved = tokio::task::spawn_blocking(move || staged.base.unsaved()).await?;
        if !unsaved.is_empty() {
            let paths = RelPath::list(unsaved.keys());
            caveats.push(format!("This did not see the unsaved changes in the editor to: {paths}."));
        }
        Ok(caveats)
    }

    /// The files to hide from a command, if it is known only to read the project.
    async fn secrets_if_read_only(&self, script: &Script) -> Result<Option<Vec<PathBuf>>> {
        let workspace = Arc::clone(&self.context.services.workspace);
        let config = self.config.clone();
        let source = script.source.clone();
        tokio::task::spawn_blocking(move || secrets_if_read_only(&source, &workspace, &config)).await?
    }

    fn start_job(
        &self,
        request: &CommandRequest,
        sandbox: Option<&Sandbox>,
        mut remarks: Vec<String>,
    ) -> Result<ToolOutcome> {
        let process = self.start(&request.script, sandbox, None)?;
        if sandbox.is_some_and(|sandbox| !sandbox.shares_network()) {
            remarks.push(OWN_NETWORK.into());
        }
        let place = if sandbox.is_some() { JobPlace::Sandbox } else { JobPlace::Unsandboxed };
        let id = self.context.executor.jobs.add(
            self.context.turn,
            &request.script.source,
            place,
            request.wants_network,
            process,
        );
        Ok(commands::started_job(id, remarks))
    }

    fn start(
        &self,
        script: &Script,
        sandbox: Option<&Sandbox>,
        end_marker: Option<&EndMarker>,
    ) -> Result<Process> {
        let shell = shell::shell_program(&self.config);
        let mut command = match sandbox {
            Some(sandbox) => sandbox.command(shell)?,
            None => child::command(shell)?,
        };
        if let Some(marker) = end_marker {
            marker.attach(&mut command);
        }
        Ok(Process::start(command, script, &self.config)?)
    }

    async fn run_confined(
        &self,
        call: &Call,
        script: &Script,
        mut sandbox: Option<Sandbox>,
        end_marker: Option<EndMarker>,
    ) -> Result<Finished> {
        loop {
            let process = self.start(script, sandbox.as_ref(), end_marker.as_ref())?;
            let mut finished = commands::finish(process, &call.id, self.context).await;
            let Some(sandbox) = &mut sandbox else { return Ok(finished) };
            if finished.exit == Exit::Code(1) && sandbox.drop_vanished(&finished.output) {
                continue;
            }
            for warning in sandbox.check_settings() {
                self.context.notify(NoticeKind::Warning, warning);
            }
            finished.remarks.extend(sandbox.explain(&finished.output, finished.exit != Exit::Code(0)));
            return Ok(finished);
        }
    }

    async fn prepare_sandbox(
        &self,
        backend: &'static Backend,
        script: &Script,
        has_network: bool,
        secrets: Option<Vec<PathBuf>>,
    ) -> Result<Sandbox> {
        let config = self.config.clone();
        let executor = Arc::clone(&self.context.executor);
        // Nothing checks after a job, so it gets no more of git than any command.
        let source = if script.is_background { String::new() } else { script.source.clone() };
        let prepare = move || {
            let temporary = executor.make_tmp(&config)?;
            let loopback =
                if backend.has_namespaces() && !has_network { executor.loopback().ok() } else { None };
            let terms = Terms {
                temporary: &temporary,
                has_network,
                loopback: loopback.as_deref(),
                secrets,
                source: &source,
            };
            Sandbox::new(backend, &config, terms)
        };
        tokio::task::spawn_blocking(prepare).await?
    }
}

/// Why a script is not started, if the sandbox would stop it half done.
fn git_refusal(script: &Script) -> Option<&'static str> {
    match git_commands::config_use(&script.source) {
        ConfigUse::None => None,
        ConfigUse::Writes if !script.is_background => None,
        ConfigUse::Writes | ConfigUse::WritesAmongOthers => Some(
            "Not run: this changes git's config, which the sandbox allows only to plain git commands. Send those in a call of their own.",
        ),
        ConfigUse::Dangerous => Some(
            "Not run: the sandbox guards that git setting, since such settings can make git run programs. Use git -c for one command, or send this with unsandboxed=true, and the user is asked.",
        ),
    }
}

fn secrets_if_read_only(
    source: &str,
    workspace: &Arc<Workspace>,
    config: &Config,
) -> Result<Option<Vec<PathBuf>>> {
    let tree = SourceTree::open(workspace)?;
    let has_links_out = LazyCell::new(|| tree.has_links_out());
    if !effects::only_reads_project(source, &config.root, || *has_links_out) {
        return Ok(None);
    }
    let mut secrets: Vec<_> = tree.find_sensitive().secrets.iter().map(|path| tree.absolute(path)).collect();
    // Git cannot work without its config, and it prints no credential from there.
    if !shell::parse::parse(source).commands.iter().all(|words| words[0] == "git") {
        let configs =
            Repository::around(&config.root).map(|repository| repository.config_files()).unwrap_or_default();
        secrets.extend(configs.into_iter().filter(|file| credentials::redact_file(file).is_some()));
    }
    Ok(Some(secrets))
}
