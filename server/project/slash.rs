//! The slash commands that the project answers itself, so that they work in every front end.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::link::{blocking, respond};
use super::{Project, Responder};
use crate::agent::{self, Task};
use crate::conversation::{Conversation, Progress};
use crate::message::Prompt;
use crate::prompts::skills::Skills;
use crate::prompts::{self, YIELDING_COMMANDS};
use crate::protocol::{
    self, AppliedHunkId, BatchView, ClientId, ConversationId, Event, Mode, NoticeKind, PromptInput, Reply,
    SlashCommandKind, TurnId, TurnView,
};
use crate::text;
use crate::workspace::RelPath;

const PLAN_MODE: &str =
    "Plan mode is on: the model reads and discusses, and changes nothing. /go goes ahead with its plan.";
/// A longer list would bury the conversation.
const MAX_SHOWN_HUNKS: usize = 200;

impl Project {
    /// Answers a slash command, or else queues the prompt for the model.
    pub(super) fn take_input(
        &mut self,
        client: ClientId,
        id: ConversationId,
        input: PromptInput,
        responder: Responder,
    ) {
        let mode = input.mode;
        let prompt = match agent::prompt::compose(input, &self.services.workspace) {
            Ok(prompt) => prompt,
            Err(error) => return respond(responder, Err(error)),
        };
        if let Some(mode) = mode
            && let Err(error) = self.conversation(&id).and_then(|conversation| conversation.set_mode(mode))
        {
            return respond(responder, Err(error));
        }
        let done = match protocol::slash_command(&prompt.text) {
            Some((name, arguments)) if name == "undo" => {
                batch_number(arguments).and_then(|seq| self.undo(&id, seq))
            }
            Some((name, _)) if name == "skills" => self.list_skills(&id),
            Some((name, _)) if name == "compact" => self.compact(&id),
            Some((name, _)) if YIELDING_COMMANDS.iter().any(|(known, _)| *known == name) => {
                return self.run_unless_replaced(client, id, name, prompt, responder);
            }
            _ => self.prompt(&id, prompt),
        };
        respond(responder, done.map(|()| Reply::Prompted(None)));
    }

    fn compact(&mut self, id: &ConversationId) -> Result<()> {
        ensure!(
            !self.open_conversation(id)?.turn.is_running(),
            "a turn is running. Cancel it, then compact."
        );
        self.start_turn(id, Task::Compact)
    }

    /// With words, they are the first prompt in plan mode. Without, it switches.
    fn plan(&mut self, id: &ConversationId, words: &str, prompt: &Prompt) -> Result<()> {
        let conversation = self.conversation(id)?;
        let is_planning = conversation.settings.mode == Mode::Plan;
        let (mode, words) = match words.to_lowercase().as_str() {
            "" if is_planning => (Mode::Work, ""),
            "off" => (Mode::Work, ""),
            "on" => (Mode::Plan, ""),
            _ => (Mode::Plan, words),
        };
        conversation.set_mode(mode)?;
        if !words.is_empty() {
            return self.prompt(id, Prompt { text: words.to_owned(), ..prompt.clone() });
        }
        let notice = if mode == Mode::Plan { PLAN_MODE } else { "Plan mode is off." };
        self.show_lines(id, move || Ok(vec![notice.into()]))
    }

    fn go_ahead(&mut self, id: &ConversationId, words: &str, prompt: &Prompt) -> Result<()> {
        self.conversation(id)?.set_mode(Mode::Work)?;
        self.prompt(
            id,
            Prompt { text: format!("Go ahead with the plan. {words}").trim().to_owned(), ..prompt.clone() },
        )
    }

    /// Offers the hunks of the last rejection again.
    fn restore(&mut self, id: &ConversationId) -> Result<()> {
        let rejected = self.conversation(id)?.state().set_aside.rejections.last().cloned();
        let rejected = rejected.context("no hunk has been rejected.")?;
        let staged = self.staged_snapshot(&self.conversations[id].conversation);
        let mut left: Vec<_> = rejected.keys().cloned().collect();
        let id = id.clone();
        self.spawn_for(
            &id.clone(),
            blocking(move || staged.stage_again(&rejected)),
            move |project, staged| {
                let restored = staged.and_then(|(staging, paths)| {
                    left.retain(|path| !paths.contains(path));
                    project.open_conversation(&id)?.executor().restore_installs(&paths);
                    let conversation = project.conversation(&id)?;
                    if !paths.is_empty() {
                        conversation.restore(&staging, paths, true)?;
                        conversation.queue_checks(Progress::Due, |_| true);
                    }
                    ensure!(
                        left.is_empty(),
                        "the rejected lines have changed since, in {}. Ask the model for that change again.",
                        RelPath::list(&left)
                    );
                    Ok(())
                });
                if let Err(error) = restored {
                    project.report(&id, &error);
                }
            },
        );
        Ok(())
    }

    fn list_turns(&mut self, id: &ConversationId) -> Result<()> {
        let mut lines: Vec<_> = self.conversation(id)?.state().turns().map(TurnView::line).collect();
        lines.push(
            if lines.is_empty() {
                "There are no turns yet."
            } else {
                "/rewind N goes back to before one, and /fork N does so in a copy."
            }
            .into(),
        );
        self.show_lines(id, || Ok(lines))
    }

    fn show_costs(&mut self, id: &ConversationId) -> Result<()> {
        for charge in self.services.completion_costs.take() {
            self.conversation(id)?.add_charge(charge);
        }
        let lines = self.conversation(id)?.state().costs.lines();
        self.show_lines(id, || Ok(lines))
    }

    fn list_skills(&mut self, id: &ConversationId) -> Result<()> {
        let services = Arc::clone(&self.services);
        let overrides = self.conversation(id)?.settings.overrides.clone();
        self.show_lines(id, move || {
            Ok(Skills::find(&services.config(&overrides)?).describe().lines().map(String::from).collect())
        })
    }

    /// The user's own command or skill of the same name wins.
    fn run_unless_replaced(
        &mut self,
        client: ClientId,
        id: ConversationId,
        name: String,
        prompt: Prompt,
        responder: Responder,
    ) {
        let services = Arc::clone(&self.services);
        let open = match self.open_conversation(&id) {
            Ok(open) => open,
            Err(error) => return respond(responder, Err(error)),
        };
        open.audience.owe_idle();
        let overrides = open.conversation.settings.overrides.clone();
        let list = move || Ok(prompts::list_slash_commands(&services.config(&overrides)?));
        self.spawn_for(&id.clone(), blocking(list), move |project, commands| {
            let is_replaced = commands.unwrap_or_default().iter().any(|command| {
                command.name.eq_ignore_ascii_case(&name) && command.kind != SlashCommandKind::BuiltIn
            });
            let arguments = protocol::slash_command(&prompt.text).map_or("", |(_, arguments)| arguments);
            let done = match name.as_str() {
                _ if is_replaced => project.prompt(&id, prompt),
                "jobs" => project.jobs(&id, arguments),
                "plan" => project.plan(&id, arguments, &prompt),
                "go" => project.go_ahead(&id, arguments, &prompt),
                "quick" => project
                    .prompt(&id, Prompt { text: arguments.to_owned(), is_quick: true, ..prompt.clone() }),
                "try" => project.try_often(&id, arguments, &prompt),
                "attempt" => project.switch_attempt(&id, arguments),
                "save" => project.save_on_request(&id),
                "send" => project.conversation(&id).and_then(Conversation::send_reasons),
                "turns" => project.list_turns(&id),
                "rewind" => rewind_arguments(arguments)
                    .and_then(|(turn, files)| project.rewind(&id, turn, files))
                    .map(drop),
                "fork" => match rewind_arguments(arguments) {
                    Ok((turn, _)) => return project.fork(client, id, turn, answer_as_prompt(responder)),
                    Err(error) => Err(error),
                },
                "cost" => project.show_costs(&id),
                "check" => {
                    return project.check(&id, Some(arguments), |queued| {
                        respond(responder, queued.map(|()| Reply::Prompted(None)))
                    });
                }
                "restore" => project.restore(&id),
                "uncheck" => project.remove_check(&id, arguments),
                "output" => project
                    .check_output(&id, Some(arguments).filter(|name| !name.is_empty()))
                    .and_then(|output| project.show_lines(&id, || Ok(vec![output]))),
                "redo" if arguments.is_empty() => project.redo(&id),
                "redo" => Err(anyhow!("/redo takes no argument. It brings back what was last undone.")),
                "changes" => batch_number(arguments).and_then(|seq| project.show_changes(&id, seq)),
                _ => match numbers(arguments) {
                    Ok(hunks) => {
                        return project.revert(
                            id,
                            None,
                            hunks.into_iter().map(AppliedHunkId).collect(),
                            answer_as_prompt(responder),
                        );
                    }
                    Err(error) => Err(error),
                },
            };
            respond(responder, done.map(|()| Reply::Prompted(None)));
        });
    }

    /// Shows the hunks of one batch, or else of the latest that stands.
    pub(super) fn show_changes(&mut self, id: &ConversationId, seq: Option<usize>) -> Result<()> {
        let conversation = self.conversation(id)?;
        let ledger = conversation.state().ledger.clone();
        let blobs = Arc::clone(conversation.blobs());
        self.show_lines(id, move || {
            let batches = ledger.views(&blobs, "");
            let batch = match seq {
                Some(seq) => Some(batches.get(seq).with_context(|| format!("there is no batch {seq}."))?),
                None => batches.iter().rfind(|batch| !batch.undone),
            };
            Ok(batch
                .map_or_else(|| vec!["No change of this conversation is in your files.".into()], describe))
        })
    }

    /// Shows each of the texts that `work` gives as a notice.
    pub(super) fn show_lines(
        &mut self,
        id: &ConversationId,
        work: impl FnOnce() -> Result<Vec<String>> + Send + 'static,
    ) -> Result<()> {
        let open = self.open_conversation(id)?;
        open.audience.owe_idle();
        let id = id.clone();
        self.spawn_for(&id.clone(), blocking(work), move |project, lines| {
            match (lines, project.conversation(&id)) {
                (Ok(lines), Ok(conversation)) => {
                    for line in lines {
                        conversation.emit(Event::notice(NoticeKind::Info, line));
                    }
                }
                (Err(error), _) | (_, Err(error)) => project.report(&id, &error),
            }
        });
        Ok(())
    }
}

fn describe(batch: &BatchView) -> Vec<String> {
    let mut files: Vec<_> = batch.files.iter().collect();
    // Deletions come first, so that the limit cannot hide them.
    files.sort_by_key(|file| !file.diff.contains("\ndeleted file mode "));
    let mut notices = Vec::new();
    for file in files {
        notices.extend(file.hunks.iter().filter(|hunk| !hunk.reverted).map(|hunk| hunk.notice(&file.path)));
    }
    let mut summary = format!("Batch {} has {}", batch.seq, text::count(notices.len(), "hunk"));
    if notices.len() > MAX_SHOWN_HUNKS {
        notices.truncate(MAX_SHOWN_HUNKS);
        summary += &format!(", of which the first {MAX_SHOWN_HUNKS} are shown");
    }
    notices.push(summary + ". Each is kept, unless you revert it with /revert ID.");
    notices
}

/// Gives the turn, and whether the files go back too.
fn rewind_arguments(arguments: &str) -> Result<(Option<TurnId>, bool)> {
    let (mut turn, mut files) = (None, true);
    for word in arguments.to_lowercase().split_whitespace() {
        match word.parse() {
            Ok(number) if turn.is_none() => turn = Some(TurnId(number)),
            _ if ["keep", "--keep", "--keep-files", "--no-files"].contains(&word) => files = false,
            _ => bail!(
                "give the number of a turn, which /turns lists. Add `keep` to leave the files as they are."
            ),
        }
    }
    Ok((turn, files))
}

/// For a slash command that stands for another request.
fn answer_as_prompt(responder: Responder) -> Responder {
    let (inner, reply) = tokio::sync::oneshot::channel::<Result<Reply>>();
    tokio::spawn(async move {
        let Ok(reply) = reply.await else { return };
        let fork = |reply| if let Reply::Opened(fork) = reply { Some(fork) } else { None };
        respond(responder, reply.map(|reply| Reply::Prompted(fork(reply))));
    });
    inner
}

fn batch_number(arguments: &str) -> Result<Option<usize>> {
    let number = if arguments.is_empty() { None } else { Some(arguments.parse()) };
    number.transpose().ok().context("give it the number of one batch, or nothing. /changes lists them.")
}

fn numbers<T: FromStr>(arguments: &str) -> Result<Vec<T>> {
    let words = arguments.split([' ', ',']).filter(|word| !word.is_empty());
    words
        .map(|word| {
            word.parse().ok().with_context(|| format!("{word} is not a number. /changes lists the hunks."))
        })
        .collect()
}
