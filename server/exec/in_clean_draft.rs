//! Runs a command in a draft that has no leftovers of any other, and keeps none of its changes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::draft::SyncedDraft;
use super::in_draft::stopped;
use super::process::Exit;
use super::witness::{Testimony, Witness};
use super::{DraftName, Ended, Executor, Report, Run, advice};
use crate::policy::{CleanDraft, Permit};

/// How often a check is run while the user's own build or saves get in its way.
const MAX_RUNS: usize = 5;
/// A build that is still writing after this long is hidden from the check.
const BUILD_WAIT: Duration = Duration::from_millis(300);

/// Where drafts share the machine's ports, a run that finds its port taken is made again, alone.
static PORTS: tokio::sync::RwLock<()> = tokio::sync::RwLock::const_new(());

impl Executor {
    pub(super) async fn run_in_clean_draft(
        self: &Arc<Self>,
        permit: &Permit,
        draft: CleanDraft,
        run: Run<'_>,
        report: &mut Report,
    ) -> Result<Ended> {
        let name = DraftName::Clean(draft);
        let slot = self.slot(name);
        let _in_use = slot.in_use.lock().await;
        let mut hidden = Vec::new();
        let shares_ports = cfg!(not(target_os = "linux")) || permit.route().is_unconfined_draft();
        let mut must_wait_for_ports = false;
        for attempt in 1..=MAX_RUNS {
            if run
                .cancel
                .run_until_cancelled(self.open_draft_named(name, run.config))
                .await
                .transpose()?
                .is_none()
            {
                break;
            }
            let witness = Witness::begin(&self.inputs).await?;
            let (staged, to_hide) = (run.staged.clone(), hidden.clone());
            let prepare = move |draft: &mut SyncedDraft| {
                draft.clean()?;
                let synced = draft.sync(&staged)?;
                draft.hide(&to_hide)?;
                Ok((synced, draft.shows_real_writes()))
            };
            let (synced, shows_real_writes) = self.with_draft(name, prepare).await?;
            if let Some(problem) = synced.problems.first() {
                bail!("the draft cannot hold this text, because {problem}");
            }
            let shared = if must_wait_for_ports { None } else { Some(PORTS.read().await) };
            let alone = if must_wait_for_ports { Some(PORTS.write().await) } else { None };
            let Some(process) = self.start_in(name, permit, &run).await? else { break };
            let mut ended = run.finish(process).await;
            drop((shared, alone));
            self.read_piped_output(name, &mut ended).await;
            if let Err(resource) = self.with_draft(name, |draft| Ok(draft.end_run())).await? {
                report.warn(stopped(resource).into(), "");
                return Ok(Ended { exit: Exit::Signalled, ..ended });
            }
            if draft == CleanDraft::Base || ended.exit == Exit::Stopped {
                return Ok(ended);
            }
            let has_collided = ended.exit != Exit::Code(0) && advice::found_port_taken(&ended.output);
            if has_collided && shares_ports && !std::mem::replace(&mut must_wait_for_ports, true) {
                continue;
            }
            let can_retry = attempt < MAX_RUNS && ended.exit.code().is_some();
            match witness.end(synced, shows_real_writes.then(|| hidden.clone())).await? {
                Testimony::OutputChanged(paths) if can_retry => {
                    tokio::time::sleep(BUILD_WAIT).await;
                    if attempt > 1 {
                        hidden.extend(paths.into_iter().filter(|path| !path.is_root()));
                    }
                }
                testimony => {
                    report.checked = testimony.text();
                    return Ok(ended);
                }
            }
        }
        Ok(Ended::never_started())
    }
}
