//! An undo that needs the user's yes, on its way from the question to the files.

use crate::conversation::{Reversal, TakeBack};
use crate::protocol::{ApprovalId, Decision, Verdict};

pub enum UndoState {
    Idle,
    Asking {
        approval: ApprovalId,
        request: TakeBack,
        plan: Vec<Reversal>,
    },
    /// The undo asks again if its plan is another by then.
    Confirmed(Vec<Reversal>),
}

pub enum UndoAnswer {
    No,
    Yes(TakeBack),
}

impl UndoState {
    /// Gives `None` for a decision on something else.
    pub fn take_answer(&mut self, decision: &Decision) -> Option<UndoAnswer> {
        match std::mem::replace(self, Self::Idle) {
            Self::Asking { approval, request, plan } if approval == decision.approval_id => {
                if decision.verdict == Verdict::Reject {
                    return Some(UndoAnswer::No);
                }
                *self = Self::Confirmed(plan);
                Some(UndoAnswer::Yes(request))
            }
            other => {
                *self = other;
                None
            }
        }
    }

    /// Whether the user has just said yes to this very plan.
    pub fn take_confirmation(&mut self, wanted: &[Reversal]) -> bool {
        let Self::Confirmed(plan) = self else { return false };
        let is_confirmed = plan == wanted;
        *self = Self::Idle;
        is_confirmed
    }

    /// Gives the approval that is to be closed.
    pub fn drop_question(&mut self) -> Option<ApprovalId> {
        let Self::Asking { approval, .. } = *self else { return None };
        *self = Self::Idle;
        Some(approval)
    }
}
