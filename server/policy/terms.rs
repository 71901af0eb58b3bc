//! What a turn may do. It is fixed when the turn begins, and everything that it does follows from it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Approve, Config};
use crate::protocol::{Interactivity, Mode, Settings};

#[derive(Clone)]
pub struct Terms {
    pub approve: Approve,
    pub mode: Mode,
    pub is_attended: bool,
    /// The user answered "always" to an edit.
    accepts_later_edits: bool,
    pub actor: Actor,
    /// It has no network and no tools of other programs, since it is part of one of several attempts.
    pub is_cut_off: bool,
    /// The config gives every command the network.
    pub gives_network: bool,
    /// The error is why og could not find out, for now.
    pub machine: Result<Machine, String>,
}

/// Whose turn it is. All but the main one work in a draft of their own, and never on the real files.
#[derive(Clone, Copy, PartialEq)]
pub enum Actor {
    Main,
    Subagent,
    Attempt,
}

/// What this machine can do under the project's config. Each error says why it cannot.
#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    pub sandbox: Result<Backend, String>,
    pub draft: Result<DraftKind, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DraftKind {
    Overlay,
    Copy,
    /// A copy with no sandbox, for this reason.
    UnconfinedCopy(String),
}

impl DraftKind {
    pub fn is_confined(&self) -> bool {
        !matches!(self, Self::UnconfinedCopy(_))
    }
}

/// What becomes of edits when the model lets go of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditRuling {
    Apply,
    /// The user said to accept all later edits, and is shown each one as it is applied.
    ApplyAndShow,
    Ask,
    /// They need a yes, and nobody is there.
    Decline,
    /// They stay pending, and nothing waits for them.
    Keep,
}

impl Terms {
    pub fn new(config: &Config, settings: &Settings, machine: Result<Machine, String>) -> Self {
        Self {
            approve: config.approve.unwrap_or(settings.usual_approve),
            mode: settings.mode,
            is_attended: settings.interactivity != Interactivity::Nobody,
            accepts_later_edits: settings.accepts_later_edits,
            actor: Actor::Main,
            is_cut_off: false,
            gives_network: config.sandbox.network,
            machine,
        }
    }

    pub fn for_subagent(&self) -> Self {
        Self { actor: Actor::Subagent, ..self.clone() }
    }

    pub fn for_attempt(&self) -> Self {
        Self { actor: Actor::Attempt, is_cut_off: true, gives_network: false, ..self.clone() }
    }

    pub fn is_planning(&self) -> bool {
        self.mode == Mode::Plan
    }

    /// Whether commands belong in a draft. Only a draft can drop what a plan's or a subagent's change.
    pub fn wants_draft(&self) -> bool {
        self.approve == Approve::Draft || self.is_planning() || self.actor != Actor::Main
    }

    /// Whether an ordinary command runs in a draft.
    pub fn has_draft(&self) -> bool {
        self.wants_draft() && self.draft_kind().is_some()
    }

    /// The kind that this machine can make.
    pub fn draft_kind(&self) -> Option<&DraftKind> {
        self.machine.as_ref().ok()?.draft.as_ref().ok()
    }

    /// Whether the conversation's folder stands in for the system's `/tmp`.
    pub fn has_own_tmp(&self) -> bool {
        self.has_draft()
            || self
                .machine
                .as_ref()
                .is_ok_and(|machine| machine.sandbox.as_ref().is_ok_and(Backend::has_namespaces))
    }

    /// Why commands are not in a draft, though they belong there.
    pub fn missing_draft(&self) -> Option<&str> {
        let why = self.machine.as_ref().ok()?.draft.as_ref().err()?;
        if self.wants_draft() { Some(why) } else { None }
    }

    pub fn edits(&self) -> EditRuling {
        match self.approve {
            _ if self.mode != Mode::Work || self.actor != Actor::Main => EditRuling::Keep,
            Approve::Edits | Approve::All => EditRuling::Apply,
            Approve::Draft if !self.is_attended => EditRuling::Keep,
            Approve::None if !self.is_attended => EditRuling::Decline,
            _ if self.accepts_later_edits => EditRuling::ApplyAndShow,
            Approve::None | Approve::Draft => EditRuling::Ask,
        }
    }
}

/// A way to confine a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Backend {
    Bubblewrap(PathBuf),
    /// Namespaces add what Landlock cannot say: a read-only file in a writable folder, and a
    /// network that is only loopback. Many systems forbid them.
    Landlock {
        namespaces: bool,
    },
    Seatbelt,
}

impl Backend {
    /// Whether it can give a command another `/tmp`, and a network that others share.
    pub fn has_namespaces(&self) -> bool {
        matches!(self, Self::Bubblewrap(_) | Self::Landlock { namespaces: true })
    }

    pub fn is_whole(&self) -> bool {
        !matches!(self, Self::Landlock { namespaces: false })
    }

    /// Which is in force, and what it cannot protect.
    pub fn describe(&self, has_network: bool) -> String {
        let (name, gaps) = match self {
            Self::Bubblewrap(_) => {
                ("bubblewrap", " It cannot keep them from reading your files, other than credentials.")
            }
            Self::Landlock { namespaces: true } => {
                ("Landlock", " It cannot protect the modes and times of other files.")
            }
            Self::Landlock { namespaces: false } => (
                "Landlock",
                " It cannot protect .git/hooks, .git/config, .og, or the modes and times of other files, and it blocks servers on loopback. To mend those, install bubblewrap or allow user namespaces. On Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict too, as docs/security.md shows.",
            ),
            Self::Seatbelt => ("Seatbelt", " It cannot protect servers that listen on localhost."),
        };
        let network = if has_network { "can use the network" } else { "have no network" };
        format!("{name}: commands can write only the project, build caches and $TMPDIR, and {network}.{gaps}")
    }
}
