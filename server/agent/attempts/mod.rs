//! Tries one task several times, each in a draft of its own, and offers the best.

mod board;
mod judge;

use std::sync::Arc;

use anyhow::anyhow;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

pub use self::board::Board;
pub use self::judge::{Judge, Judged};
use super::profile::Profile;
use super::side_turn::{SideNews, SideResult, SideTurn};
use super::{CheckRunner, HistoryChange, Turn, TurnError, TurnOutcome};
use crate::config::Review;
use crate::evidence::Check;
use crate::exec::Report;
use crate::message::{Content, Message, Prompt, Reply};
use crate::policy::DraftKind;
use crate::protocol::{AttemptId, AttemptState, Event, NoticeKind};

const NO_CHECK: &str = "There is no check to choose the best attempt by, so none was made. Give one with --check COMMAND or /check COMMAND, or under [checks] in .og/config.toml.";
/// An attempt mostly waits for the model, so a core can serve more than one.
const ATTEMPTS_PER_CORE: usize = 2;

struct Ended {
    number: AttemptId,
    judged: Option<Judged>,
    last_words: String,
    ending: Result<(), TurnError>,
}

impl Turn<'_> {
    /// How many the user has asked for. The error comes before anything is spent.
    pub(super) async fn wanted_attempts(
        &mut self,
        prompt: &Prompt,
    ) -> Result<Option<(usize, Arc<Judge>)>, TurnError> {
        let count = prompt.attempts.or(self
            .context
            .settings
            .overrides
            .attempts
            .filter(|_| !self.profile.terms.is_planning()));
        let Some(count) = count else { return Ok(None) };
        if self.profile.terms.is_planning() {
            return Err(anyhow!("Attempts change files, so they need plan mode off.").into());
        }
        match self.judge().await? {
            Some(judge) => Ok(Some((count, judge))),
            None if count == 1 => Ok(None),
            None if self.profile.terms.draft_kind().is_none() => {
                Err(anyhow!("Attempts need drafts, and none can be made here. `og doctor` says why.").into())
            }
            None => Err(anyhow!(NO_CHECK).into()),
        }
    }

    /// Gives `None` if the project has no check that can run.
    pub(super) async fn judge(&mut self) -> Result<Option<Arc<Judge>>, TurnError> {
        let Some(is_confined) = self.gate.terms_for_commands().await.draft_kind().map(DraftKind::is_confined)
        else {
            return Ok(None);
        };
        let listed = self.context.checks(Check::configured(&self.profile.config)).await?;
        let mut checks: Vec<_> =
            listed.into_iter().map(|(check, _)| check).filter(Check::is_projects).collect();
        if !is_confined {
            let allowed = self.ask_about_checks(&checks, true).await?;
            checks.retain(|check| allowed.contains(&check.command));
        }
        let runner = CheckRunner {
            cancel: self.context.cancel.child_token(),
            has_leave: true,
            ..self.check_runner().await
        };
        let start = self.context.snapshot().await?.0;
        Ok((!checks.is_empty()).then(|| Arc::new(Judge { runner, checks, start })))
    }

    pub(super) async fn make_attempts(&mut self, count: usize, judge: Arc<Judge>) -> Result<(), TurnError> {
        self.deliver_inbox().await?;
        let board = Board::new(self.context, count);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let at_once =
            if self.profile.model.serves_one_at_a_time() { 1 } else { cores.max(2) * ATTEMPTS_PER_CORE };
        let stop = &judge.runner.cancel;
        let runs: Vec<_> =
            board.numbers().into_iter().map(|number| self.attempt(number, &judge, &board, stop)).collect();
        let ended: Vec<_> = futures_util::stream::iter(runs).buffer_unordered(at_once).collect().await;
        let mut ended: Vec<_> =
            ended.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        if self.context.cancel.is_cancelled() {
            board.close(None);
            return Err(TurnError::Cancelled);
        }
        ended.sort_by_cached_key(|ended| {
            (
                ended.judged.is_none(),
                ended.judged.as_ref().map(Judged::rank),
                ended.ending.is_err(),
                ended.number,
            )
        });
        let mut ended = ended.into_iter();
        let Some(Ended { number, judged, last_words, mut ending }) = ended.next() else { return Ok(()) };
        board.close(judged.is_some().then_some(number));
        if !last_words.trim().is_empty() {
            self.say(last_words).await?;
        }
        match judged {
            Some(judged) => {
                let remarks = self.offer_best(judged, &judge).await?;
                let note = format!(
                    "og made {count} attempts at that, and the above is from the best. {}",
                    remarks.join(" ")
                );
                self.context.change(HistoryChange::Note(note)).await?;
            }
            None => self.context.notify(NoticeKind::Warning, "No attempt has changed anything."),
        }
        // An attempt may have run out of money where the best did not.
        if let Some(limited) = ended.find(|other| matches!(other.ending, Err(TurnError::CostLimit { .. }))) {
            ending = ending.and(limited.ending);
        }
        self.check_work(false).await?;
        ending
    }

    /// Gives `None` if it never began.
    async fn attempt(
        &self,
        number: AttemptId,
        judge: &Arc<Judge>,
        board: &Board<'_>,
        stop: &CancellationToken,
    ) -> Result<Option<Ended>, TurnError> {
        if stop.is_cancelled() {
            return Ok(None);
        }
        let on_news = |news| board.report(number, news);
        on_news(SideNews::Step("thinking".into()));
        let side = SideTurn {
            profile: Profile {
                terms: self.profile.terms.for_attempt(),
                review: Review::Turn,
                ..self.profile.clone()
            },
            history: self.context.history().await?,
            prompts: self.context.recap().await?.prompts,
            staged: judge.start.clone(),
            read_versions: self.context.snapshot().await?.1,
            judge: Some(Arc::clone(judge)),
            cancel: stop.clone(),
            on_news: &on_news,
        };
        let SideResult { ending, mut said, staged } = self.run_beside(side).await?;
        let mut judged = if stop.is_cancelled() { None } else { judge.judge(staged).await? };
        if let Some(judged) = &mut judged {
            judged.is_unfinished = ending.is_err();
        }
        let otherwise = match &ending {
            _ if stop.is_cancelled() => (AttemptState::Stopped, "stopped".to_owned()),
            Ok(()) => (AttemptState::Lost, "changed nothing".to_owned()),
            Err(error) => (AttemptState::Lost, format!("changed nothing. {}", TurnOutcome::explain(error))),
        };
        board.end(number, judged.as_ref(), otherwise);
        if let Some(judged) = &judged
            && judge.is_decisive(judged).await
        {
            stop.cancel();
        }
        Ok(Some(Ended { number, judged, last_words: said.pop().unwrap_or_default(), ending }))
    }

    /// Gives the remarks for the model.
    async fn offer_best(&mut self, best: Judged, judge: &Judge) -> Result<Vec<String>, TurnError> {
        self.gate.holds_edits = true;
        let remarks = self.take_in(Report { changes: best.changes, ..Report::default() }).await?;
        if !best.is_unfinished {
            self.release_edits_if_passing(judge).await?;
        }
        Ok(remarks)
    }

    /// What does not pass is never applied unasked. The user may have changed the text since it was judged.
    pub(super) async fn release_edits_if_passing(&mut self, judge: &Judge) -> Result<(), TurnError> {
        // The judge's own token has stopped the other attempts.
        let runner =
            CheckRunner { cancel: self.context.cancel.clone(), has_leave: true, ..self.check_runner().await };
        let judge = Judge { runner, checks: judge.checks.clone(), start: self.context.snapshot().await?.0 };
        self.gate.holds_edits =
            judge.failures(&judge.start).await.is_none_or(|failures| !failures.is_empty());
        Ok(())
    }

    /// Words that stand in the conversation as the model's own.
    pub(super) async fn say(&self, text: String) -> anyhow::Result<()> {
        self.context.emit(Event::Text { text: text.clone() });
        self.context
            .append(Message::Assistant(Reply { parts: vec![Content::Text(text).into()], ..Reply::default() }))
            .await
    }
}
