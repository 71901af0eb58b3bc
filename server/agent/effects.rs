//! Runs commands and other programs' tools, and puts what they change into the ledger.

use std::io;
use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;

use super::barrier::Effect;
use super::calls::Done;
use super::turn::Turn;
use crate::event::NoticeKind;
use crate::message::{Call, Status};
use crate::review::FileChange;
use crate::session::{self, Record};
use crate::shell::sandbox::{self, Backend, Sandbox};
use crate::shell::{self, Exit, Rules, Ruling};
use crate::sync::Lock;
use crate::text;
use crate::tools::{ExternalTool, MAX_RESULT_BYTES};
use crate::workspace::{Backup, Comparison, RelPath, Workspace};

const OUTSIDE: &str = "This runs outside the sandbox, with all your rights.";

/// What a conversation's commands share. Each part is made when the first needs it.
#[derive(Default)]
pub struct Scratch {
    temporary: Lock<Option<TempDir>>,
    backup: Lock<Option<Backup>>,
}

impl Turn {
    pub async fn call_external(&self, call: &Call, tool: &ExternalTool) -> Result<Done> {
        let ruling = Rules::load(&self.config).judge_tool(&call.name);
        let effect = Effect {
            shown: format!("{} {}", call.name, call.arguments),
            ruling,
            is_barrier: true,
            warning: None,
        };
        if let Err(refusal) = self.permit(effect).await? {
            return Ok(refusal);
        }
        let calling = tool.call(&call.arguments, &self.config);
        let answer = self.recording(self.cancel.run_until_cancelled(calling)).await?;
        self.agent.warn_once(self.external_tools.problems());
        let (mut done, limit) =
            (answer.map_or_else(Done::never_ran, Done::of), self.tool_context().result_bytes);
        if done.text.len() > limit {
            done.text = format!(
                "{}\n[Cut here, of {} bytes. Ask for less.]",
                text::head(&done.text, limit),
                done.text.len()
            );
        }
        Ok(Done { changed_project: done.status == Status::Ok, ..done })
    }

    pub async fn run_command(&self, script: &str, unsandboxed: bool) -> Result<Done> {
        let (config, is_barrier) = (&self.config, !shell::is_read_only(script));
        let backend = Backend::of(config).await;
        let (ruling, warning) = match (Rules::load(config).judge(script), backend) {
            (ruling @ Ruling::Deny(_), _) => (ruling, None),
            (_, Some(_)) if unsandboxed => (Ruling::AlwaysAsk(Vec::new()), Some(OUTSIDE.to_owned())),
            (ruling, Some(_)) => (ruling, None),
            (ruling, None) => (ruling, Some(sandbox::absence(config))),
        };
        match backend {
            Some(backend) if backend.is_whole() => {
                self.agent.say_once(NoticeKind::Info, format!("Sandbox: {}", backend.describe(config)))
            }
            Some(backend) => self.agent.warn_once([format!("Sandbox: {}", backend.describe(config))]),
            None => self.agent.warn_once(warning.clone()),
        }
        let caveats =
            match self.permit(Effect { shown: script.to_owned(), ruling, is_barrier, warning }).await? {
                Ok(caveats) => caveats,
                Err(refusal) => return Ok(refusal),
            };
        let running = self.run_confined(script, backend.filter(|_| !unsandboxed));
        let ran = if is_barrier { self.recording(running).await? } else { Some(running.await) };
        let (exit, output, explanation) = match ran {
            Some(Ok(ran)) => ran,
            Some(Err(error)) => {
                return Ok(Done::new(
                    Status::Failed,
                    format!("Error: the command could not start: {error}."),
                ));
            }
            None => return Ok(Done::never_ran()),
        };
        let (status, remark) = match exit {
            Exit::Code(0) => (Status::Ok, None),
            Exit::Code(code) => (Status::Failed, Some(format!("Exit code {code}."))),
            Exit::Signalled => (Status::Failed, Some("Ended by a signal.".into())),
            Exit::TimedOut => {
                let seconds = config.bash_timeout.as_secs();
                (
                    Status::Failed,
                    Some(format!("Timed out after {seconds} s and was ended. Run something shorter.")),
                )
            }
            Exit::Cancelled => (Status::Cancelled, Some(Done::of(None).text)),
        };
        let remarks =
            remark.into_iter().chain(explanation).chain(caveats).map(|remark| format!("\n[{remark}]"));
        let text = text::clip(&output, MAX_RESULT_BYTES - 4096).into_owned() + &remarks.collect::<String>();
        let changed_project = status == Status::Ok && is_barrier;
        Ok(Done { status, text: text.trim_start_matches('\n').to_owned(), changed_project })
    }

    /// Gives how it ended, its output, and the sandbox's part in that.
    async fn run_confined(
        &self,
        script: &str,
        backend: Option<&'static Backend>,
    ) -> io::Result<(Exit, String, Option<String>)> {
        let (agent, config) = (Arc::clone(&self.agent), self.config.clone());
        let prepare = move || {
            let Some(backend) = backend else { return io::Result::Ok(None) };
            let mut slot = agent.scratch.temporary.lock();
            // The system may clean its temporary files while an editor stays open.
            let kept = slot.take().filter(|folder| folder.path().is_dir());
            let temporary = slot.insert(kept.map_or_else(sandbox::temporary_folder, Ok)?);
            Ok(Some(Sandbox::new(backend, &config, temporary.path())))
        };
        let mut sandbox = tokio::task::spawn_blocking(prepare).await??;
        let (exit, output) = loop {
            let (exit, output) = shell::run(script, sandbox.as_ref(), &self.config, &self.cancel).await?;
            if exit != Exit::Code(1) || !sandbox.as_mut().is_some_and(|it| it.drop_vanished(&output)) {
                break (exit, output);
            }
        };
        for path in sandbox.iter().flat_map(Sandbox::breaches) {
            let warning = format!(
                "{} changed while the command ran. It can make git run programs: read it before you use git.",
                path.display()
            );
            self.agent.notify(NoticeKind::Warning, warning);
        }
        let explanation = sandbox.and_then(|sandbox| sandbox.explain(&output, exit != Exit::Code(0)));
        Ok((exit, output, explanation))
    }

    /// Does `work`, and records what changed meanwhile. `None` if the turn was cancelled first.
    async fn recording<T>(&self, work: impl Future<Output = T>) -> Result<Option<T>> {
        let Some(begun) = self.cancel.run_until_cancelled(self.with_backup(Backup::catch_up)).await else {
            return Ok(None);
        };
        let result = work.await;
        let compared = match begun {
            Ok(()) => self.with_backup(Backup::compare).await,
            Err(error) => Err(error),
        };
        match compared {
            Err(error) => self.agent.warn_once([format!(
                "Undo cannot cover commands: there is no backup in {} ({error}).",
                self.config.dirs.cache.display()
            )]),
            Ok(Comparison { mut rewrites, too_large: missed, uncovered }) => {
                // Deletions go first, since a file may have taken a folder's name, or the reverse.
                rewrites.sort_by_key(|rewrite| rewrite.after.is_some());
                for rewrite in rewrites {
                    self.agent.record(Record::Changed {
                        time: session::now(),
                        change: FileChange::from(rewrite),
                    })?;
                }
                let paths = [uncovered, missed.clone()].concat();
                if !paths.is_empty() {
                    self.agent.record(Record::Uncovered { time: session::now(), paths })?;
                }
                if !missed.is_empty() {
                    self.agent.notify(
                        NoticeKind::Warning,
                        format!("Too large for undo to cover: the changes to {}.", RelPath::list(&missed)),
                    );
                }
            }
        }
        self.reload_stale_buffers().await?;
        Ok(Some(result))
    }

    async fn with_backup<T: Send + 'static>(
        &self,
        work: fn(&mut Backup, &Workspace) -> io::Result<T>,
    ) -> io::Result<T> {
        let (agent, folder) = (Arc::clone(&self.agent), self.config.dirs.cache.clone());
        let work = move || {
            let mut slot = agent.scratch.backup.lock();
            let mut backup = slot.take().map_or_else(|| Backup::new(&folder), Ok)?;
            work(&mut backup, &agent.workspace).inspect(|_| *slot = Some(backup))
        };
        tokio::task::spawn_blocking(work).await?
    }
}
