//! Runs a command on the user's real files.

use std::sync::Arc;

use anyhow::Result;

use super::advice::{self, Attempt};
use super::draft::{PathMap, Synced};
use super::process::{Exit, Process, shell_program};
use super::sandbox::{Sandbox, Setting};
use super::witness::Witness;
use super::{Ended, Executor, Ran, Report, Run};
use crate::child;
use crate::policy::{Confinement, Permit};
use crate::workspace::RelPath;

const OWN_NETWORK: &str = "This system gives each command a network of its own, so no other command can reach a server in this job.";

impl Executor {
    pub(super) async fn run_in_place(
        self: &Arc<Self>,
        permit: &Permit,
        confinement: &Confinement,
        run: Run<'_>,
        report: &mut Report,
    ) -> Result<Ran> {
        let script = permit.script();
        let mut sandbox = self.prepare_sandbox(permit, confinement, &run).await?;
        let caveats = caveats(&run).await?;
        let may_stand = script.has_checks && script.is_pure && run.staged.proposal.is_empty();
        let witness = if may_stand { Some(Witness::begin(&self.inputs).await?) } else { None };
        let ended = loop {
            let shell = shell_program(run.config);
            let mut command = match &sandbox {
                Some(sandbox) => sandbox.command(shell)?,
                None => child::command(shell)?,
            };
            if let Some(marker) = &run.end_marker {
                marker.attach(&mut command);
            }
            command.current_dir(&run.config.root);
            let process = Process::start(command, script, run.config, PathMap::default())?;
            if script.is_background {
                report.remarks.extend(caveats);
                if sandbox.as_ref().is_some_and(|sandbox| !sandbox.shares_network()) {
                    report.remarks.push(OWN_NETWORK.into());
                }
                return Ok(Ran::Job(self.jobs.add(run.turn, permit, process, sandbox)));
            }
            let ended = run.finish(process).await;
            if ended.exit != Exit::Code(1)
                || !sandbox.as_mut().is_some_and(|sandbox| sandbox.drop_vanished(&ended.output))
            {
                break ended;
            }
        };
        if let Some(witness) = witness {
            report.checked = witness.end(Synced::default(), None).await?.text();
        }
        let Ended { exit, output, .. } = &ended;
        if let Some(sandbox) = sandbox {
            report.warnings.extend(sandbox.check_settings());
            let (has_failed, has_network) = (*exit != Exit::Code(0), permit.route().has_network());
            let attempt =
                Attempt { script: script.source.clone(), output: output.clone(), has_failed, has_network };
            report.remarks.extend(advice::for_sandbox(&attempt, sandbox.is_hidden_path_in(output)));
        }
        report.remarks.extend(caveats);
        Ok(Ran::Ended(ended))
    }

    async fn prepare_sandbox(
        self: &Arc<Self>,
        permit: &Permit,
        confinement: &Confinement,
        run: &Run<'_>,
    ) -> Result<Option<Sandbox>> {
        let Confinement::Sandboxed(backend) = confinement.clone() else { return Ok(None) };
        let (executor, config) = (Arc::clone(self), Arc::clone(run.config));
        let has_network = permit.route().has_network();
        let script = permit.script();
        // Nothing looks at git's settings after a job, so it gets no more of git than any command.
        let source = if script.is_background { String::new() } else { script.source.clone() };
        let whole = script.source.clone();
        let prepare = move || {
            let temporary = &executor.make_tmp(&config)?;
            let setting = Setting {
                temporary,
                has_network,
                loopback: &executor.loopback,
                source: &source,
                script: &whole,
            };
            Sandbox::new(backend, &config, setting).map(Some)
        };
        tokio::task::spawn_blocking(prepare).await?
    }
}

/// What the model should know about the text that the command sees.
async fn caveats(run: &Run<'_>) -> Result<Vec<String>> {
    let mut caveats = Vec::new();
    if !run.staged.proposal.is_empty() {
        caveats.push("Staged edits are not on disk yet, so this did not see them.".to_owned());
    }
    let base = run.staged.base.clone();
    let unsaved = tokio::task::spawn_blocking(move || base.unsaved()).await?;
    if !unsaved.is_empty() {
        let paths = RelPath::list(unsaved.keys());
        caveats.push(format!("This did not see the unsaved changes in the editor to: {paths}."));
    }
    Ok(caveats)
}
