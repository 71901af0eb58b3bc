//! How a turn ends, and how a call ends.

use anyhow::Result;

use crate::message::{Image, Status};
use crate::protocol::{self, Ending, Remedy};
use crate::provider;
use crate::text;

/// Why a turn ends before the model is done.
pub enum TurnError {
    Cancelled,
    StepLimit(usize),
    CostLimit {
        spent: String,
        limit: f64,
    },
    /// The model made this failing call too often.
    Repeated(String),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for TurnError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub struct TurnOutcome {
    pub reason: Ending,
    /// The cause, and what to do next.
    pub error: Option<String>,
    pub remedy: Option<Remedy>,
}

impl TurnOutcome {
    pub fn failed(error: anyhow::Error) -> Self {
        let remedy = error.downcast_ref().and_then(provider::Error::remedy);
        Self { reason: Ending::Failed, error: Some(format!("{error:#}")), remedy }
    }

    pub fn cancelled() -> Self {
        Self { reason: Ending::Cancelled, error: None, remedy: None }
    }

    pub(super) fn of(result: Result<(), TurnError>) -> Self {
        let Err(error) = result else { return Self { reason: Ending::Done, error: None, remedy: None } };
        let explanation = Self::explain(&error);
        let (reason, remedy) = match error {
            TurnError::Cancelled => return Self::cancelled(),
            TurnError::Failed(error) => return Self::failed(error),
            TurnError::StepLimit(_) => (Ending::StepLimit, Remedy::Continue),
            TurnError::CostLimit { .. } => (Ending::CostLimit, Remedy::Continue),
            TurnError::Repeated(_) => (Ending::Repeated, Remedy::PickModel),
        };
        Self { reason, error: Some(explanation), remedy: Some(remedy) }
    }

    pub(super) fn explain(error: &TurnError) -> String {
        match error {
            TurnError::Cancelled => "It was cancelled.".to_owned(),
            TurnError::Failed(error) => format!("{error:#}"),
            TurnError::StepLimit(steps) => {
                let steps = text::count(*steps, "step");
                format!("Stopped at the limit of {steps}. Say \"continue\", or raise `max_steps`.")
            }
            TurnError::CostLimit { spent, limit } => format!(
                "Stopped: this turn has cost {spent}, and `max_cost` is {}. Its work is kept. Say \"continue\", or raise the limit.",
                protocol::dollars(*limit)
            ),
            TurnError::Repeated(call) => format!(
                "Stopped: the model kept repeating a failing call ({call}). Give it a hint, or try another model."
            ),
        }
    }
}

pub struct ToolOutcome {
    pub status: Status,
    /// It is cut to fit the window.
    pub text: String,
    /// What og has to add, such as how a command ended. These are always kept.
    pub remarks: Vec<String>,
    pub images: Vec<Image>,
    /// The exit code, for a command that ran to its end.
    pub exit: Option<i32>,
    /// It may have changed what a later call finds.
    pub changed_project: bool,
}

impl ToolOutcome {
    pub fn new(status: Status, text: impl Into<String>) -> Self {
        Self {
            status,
            text: text.into(),
            remarks: Vec::new(),
            images: Vec::new(),
            exit: None,
            changed_project: false,
        }
    }

    pub fn of(result: Result<String>) -> Self {
        match result {
            Ok(text) => Self::new(Status::Ok, text),
            Err(error) => Self::new(Status::Failed, format!("Error: {error:#}")),
        }
    }

    pub fn refused_in_plan_mode() -> Self {
        Self::new(Status::Declined, crate::policy::PLAN_MODE_REFUSAL)
    }

    pub fn never_ran() -> Self {
        Self::new(Status::Cancelled, "Cancelled before it ran.")
    }

    pub fn interrupted() -> Self {
        Self::new(Status::Cancelled, "Cancelled: it was interrupted and may have partly run.")
    }
}
