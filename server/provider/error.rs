//! What went wrong with a request, sorted by what can be done about it.

use std::fmt;
use std::time::Duration;

use super::USAGE_PAGE;
use super::auth::Auth;
use crate::protocol::Remedy;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// There is no model, or no usable key.
    NotSetUp,
    /// The key was refused.
    Auth,
    /// The account is out of credit.
    Billing,
    /// The credit covers a reply of only this many tokens.
    LowCredit(usize),
    /// The key has no quota for this model, or none left for today.
    NoQuota,
    /// A limit on the ChatGPT plan is reached.
    PlanSpent,
    /// The ChatGPT account may not be used from other programs.
    PlanNotShared,
    /// An OAuth code or refresh token will never work again.
    SpentGrant,
    NoSuchModel,
    /// The gateway keeps this model for its own client.
    FreeTier,
    /// The address or another setting is wrong, and the message says which.
    Settings,
    /// The model takes tools only on the Responses wire.
    NeedsResponses,
    /// The prompt does not fit the window, which is this large if the server said.
    Overflow(Option<usize>),
    /// A local server cannot load the model with a window of this size.
    OutOfMemory,
    /// Worth another try, after this long if the server said.
    Transient(Option<Duration>),
    /// No connection was made.
    Unreachable,
    NoTools,
    NoImages,
    /// A field that og can do without was refused.
    NoExtras,
    /// Replayed reasoning was refused.
    Signature,
    /// The message is a complaint from inside a stream, as the server wrote it.
    Unsorted,
    Other,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new(Kind::Other, message)
    }

    /// Sorting it takes the request, which its reader does not have.
    pub fn in_stream(complaint: impl Into<String>) -> Self {
        Self::new(Kind::Unsorted, complaint)
    }

    /// Adds what to do next.
    pub fn advise(self, auth: &Auth) -> Self {
        let advice = match self.kind {
            Kind::Auth => &auth.advice(),
            Kind::Billing | Kind::LowCredit(_) => "Add credit to the account, or use another provider.",
            Kind::PlanSpent => &format!(
                "Your ChatGPT plan, or og's share of it, is spent for now. See the limits and when they reset at {USAGE_PAGE}, or run `og login` to use another provider."
            ),
            Kind::PlanNotShared => {
                "This account's plan or workspace does not let other programs use it. Run `og login` to use another provider."
            }
            Kind::NoSuchModel => {
                "Check the model's name with `og models`, and that `base_url` includes the version, as in /v1."
            }
            Kind::NeedsResponses => "Set `wire = \"responses\"` for this model.",
            Kind::OutOfMemory => "Set a smaller `context_window`, or pick a smaller model.",
            _ => return self,
        };
        self.map_message(|why| format!("{} {advice}", text::sentence(&why)))
    }

    pub fn remedy(&self) -> Option<Remedy> {
        match self.kind {
            Kind::NotSetUp
            | Kind::Auth
            | Kind::Billing
            | Kind::LowCredit(_)
            | Kind::PlanSpent
            | Kind::PlanNotShared => Some(Remedy::Login),
            Kind::NoSuchModel | Kind::NoQuota | Kind::FreeTier | Kind::OutOfMemory | Kind::NoTools => {
                Some(Remedy::PickModel)
            }
            Kind::Settings | Kind::NeedsResponses | Kind::Unreachable => Some(Remedy::Settings),
            Kind::Transient(_) => Some(Remedy::Continue),
            _ => None,
        }
    }

    pub fn map_message(self, change: impl FnOnce(String) -> String) -> Self {
        Self { message: change(self.message), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
