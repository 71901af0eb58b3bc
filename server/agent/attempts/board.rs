//! Shows the user how each attempt stands.

use super::judge::Judged;
use crate::agent::side_turn::SideNews;
use crate::agent::{TurnContext, TurnRequest};
use crate::protocol::{AttemptId, AttemptState, AttemptView, Event, Interactivity, NoticeKind};
use crate::review::Attempt;
use crate::sync::Lock;
use crate::text;

pub struct Board<'a> {
    context: &'a TurnContext,
    attempts: Lock<Vec<Attempt>>,
}

impl<'a> Board<'a> {
    pub fn new(context: &'a TurnContext, count: usize) -> Self {
        let attempt = |number| Attempt { view: AttemptView::new(AttemptId(number)), proposal: None };
        Self { context, attempts: Lock::new((1..=count as u64).map(attempt).collect()) }
    }

    pub fn numbers(&self) -> Vec<AttemptId> {
        self.attempts.lock().iter().map(|attempt| attempt.view.number).collect()
    }

    pub fn report(&self, number: AttemptId, news: SideNews) {
        let line = self.change(number, |Attempt { view, .. }| match news {
            SideNews::Step(step) => {
                (view.state, view.text) = (AttemptState::Working, text::one_line(&step, 80))
            }
            SideNews::Cost(cost) => view.cost = cost.map(|cost| cost + view.cost.unwrap_or(0.0)),
        });
        self.context.emit(Event::Activity { text: line });
    }

    /// `otherwise` says why it has no changes to judge.
    pub fn end(&self, number: AttemptId, judged: Option<&Judged>, otherwise: (AttemptState, String)) {
        let line = self.change(number, |attempt| {
            (attempt.view.state, attempt.view.text) = judged.map_or(otherwise, Judged::describe);
            attempt.proposal = judged.map(|judged| judged.staged.proposal.clone());
            attempt.view.available = judged.is_some();
        });
        self.context.notify(NoticeKind::Info, line);
    }

    /// Takes those that never began off the board.
    pub fn close(&self, chosen: Option<AttemptId>) {
        self.attempts.lock().retain(|attempt| attempt.view.state != AttemptState::Waiting);
        self.change(chosen.unwrap_or_default(), |attempt| attempt.view.chosen = true);
        let available = self.attempts.lock().iter().filter(|attempt| attempt.view.available).count();
        let can_switch = self.context.settings.interactivity != Interactivity::Nobody;
        match chosen {
            Some(number) if available > 1 && !can_switch => {
                self.context.notify(NoticeKind::Info, format!("The best is attempt {number}."))
            }
            Some(number) if available > 1 => {
                self.context.notify(
                    NoticeKind::Info,
                    format!("The best is attempt {number}. /attempt N switches to another."),
                );
            }
            None if available > 0 && can_switch => {
                self.context.notify(NoticeKind::Info, "/attempt N offers the changes of one that has ended.")
            }
            _ => {}
        }
    }

    /// Gives its line.
    fn change(&self, number: AttemptId, change: impl FnOnce(&mut Attempt)) -> String {
        let mut attempts = self.attempts.lock();
        let line = attempts.iter_mut().find(|attempt| attempt.view.number == number).map(|attempt| {
            change(attempt);
            attempt.view.line()
        });
        (self.context.send)(TurnRequest::Attempts(attempts.clone()));
        line.unwrap_or_default()
    }
}
