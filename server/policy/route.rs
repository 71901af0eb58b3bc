//! Decides where a command runs, what becomes of its changes, and whether it has the network.

use super::{ATTEMPT_LIMIT, Actor, Backend, DraftKind, EditRuling, PLAN_MODE_REFUSAL, Terms};
use crate::message::Status;
use crate::protocol::NoticeKind;
use crate::shell::git_commands::{self, ConfigUse};
use crate::shell::{Script, effects};

const IN_DRAFT: &str = "Commands run unasked in a draft: the project with the proposed edits and your unsaved text, with no network and no secrets. Nothing of yours changes until you accept it.";
const IN_DRAFT_WITH_NETWORK: &str = "Commands run in a draft, and nothing of yours changes until you accept it. They ask first, because `sandbox.network` gives them the network.";
const SUBAGENT_LIMIT: &str = "Not run: a subagent runs commands only in a draft.";

const BASE_ALONE: &str = "Not run: base=true does not go with background, network, real or unsandboxed.";
const NO_STASH: &str = "Not run: git cannot stash in a draft. To see whether something failed before your edits, send that command alone with base=true. To stash the user's own changes, send this with real=true.";

#[derive(Clone, Default)]
pub struct CommandRequest {
    pub script: Script,
    pub wants_network: bool,
    pub is_real: bool,
    pub is_unsandboxed: bool,
    /// For a command that must not run in the conversation's own draft, nor on the real files.
    pub clean_draft: Option<CleanDraft>,
}

#[derive(Clone)]
pub struct Route {
    pub place: Place,
    pub network: NetworkUse,
    /// `None` for a command on the real files.
    pub draft: Option<DraftKind>,
}

#[derive(Clone)]
pub enum Place {
    Draft(Changes),
    /// It has no leftovers of other commands, and keeps none of this one's.
    CleanDraft(CleanDraft),
    Real(Confinement),
}

/// Each is kept apart, so that its builds stay warm and no other can touch it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CleanDraft {
    /// For the model's commands without the proposal.
    Base,
    Checks,
    /// For checks on other texts than the proposal.
    Evidence,
}

/// What becomes of the files that a command changes in a draft.
#[derive(Clone, Copy, PartialEq)]
pub enum Changes {
    Staged,
    Dropped,
}

#[derive(Clone)]
pub enum Confinement {
    Sandboxed(Backend),
    /// There is a sandbox, and the model asks to run without it.
    Escapes,
    /// There is no sandbox, for this reason.
    Unavailable(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum NetworkUse {
    None,
    /// Every command has the network, by the config or for want of a sandbox.
    Configured,
    /// The model asks for it.
    Requested,
}

/// Why a command has no route, for the model.
pub struct Refusal {
    pub status: Status,
    pub why: String,
}

pub fn route(request: &CommandRequest, terms: &Terms) -> Result<Route, Refusal> {
    let refuse = |status, why: &str| Refusal { status, why: why.to_owned() };
    let machine = terms.machine.as_ref().map_err(|why| refuse(Status::Failed, &format!("Error: {why}")))?;
    let script = &request.script;
    // It would outlive plan mode, and what it changed would then be staged.
    if script.is_background && terms.is_planning() {
        return Err(refuse(Status::Declined, PLAN_MODE_REFUSAL));
    }
    if let Some(draft) = request.clean_draft {
        if let Err(why) = &machine.draft {
            return Err(refuse(Status::Failed, &format!("Not run, because no draft can be made: {why}")));
        }
        if draft == CleanDraft::Base && !terms.wants_draft() {
            return Err(refuse(
                Status::Failed,
                "Not run: base=true needs a draft, and this run works on the real files.",
            ));
        }
        if script.is_background || request.is_real || request.is_unsandboxed || request.wants_network {
            return Err(refuse(Status::Failed, BASE_ALONE));
        }
        return Ok(Route {
            place: Place::CleanDraft(draft),
            network: NetworkUse::None,
            draft: terms.draft_kind().cloned(),
        });
    }
    if terms.has_draft()
        && !request.is_real
        && !request.is_unsandboxed
        && git_commands::stashes(&script.source)
    {
        return Err(refuse(Status::Failed, NO_STASH));
    }
    let is_real = request.is_real || request.is_unsandboxed || git_commands::writes_to_git(&script.source);
    if terms.is_cut_off && (is_real || request.wants_network) {
        return Err(refuse(Status::Declined, ATTEMPT_LIMIT));
    }
    let place = match &machine.sandbox {
        _ if terms.has_draft() && !is_real => {
            Place::Draft(if terms.is_planning() { Changes::Dropped } else { Changes::Staged })
        }
        _ if terms.actor != Actor::Main => return Err(refuse(Status::Declined, SUBAGENT_LIMIT)),
        Ok(_) if request.is_unsandboxed => Place::Real(Confinement::Escapes),
        Ok(backend)
            if backend.is_whole()
                && let Some(why) = git_refusal(script) =>
        {
            return Err(refuse(Status::Failed, why));
        }
        Ok(backend) => Place::Real(Confinement::Sandboxed(backend.clone())),
        Err(why) => Place::Real(Confinement::Unavailable(why.clone())),
    };
    let draft = terms.draft_kind().filter(|_| matches!(place, Place::Draft(_))).cloned();
    let network = match place {
        _ if draft.as_ref().is_some_and(|kind| !kind.is_confined()) => NetworkUse::Configured,
        _ if terms.gives_network => NetworkUse::Configured,
        Place::Draft(_) | Place::Real(Confinement::Sandboxed(_)) if request.wants_network => {
            NetworkUse::Requested
        }
        _ => NetworkUse::None,
    };
    Ok(Route { place, network, draft })
}

/// A hook that `follows_edits` runs where those are. Any other runs on the user's files, out of the model's reach.
pub fn hook_route(follows_edits: bool, terms: &Terms) -> Result<Route, String> {
    let machine = terms.machine.as_ref()?;
    let network = if terms.gives_network { NetworkUse::Configured } else { NetworkUse::None };
    let are_edits_real = terms.edits() == EditRuling::Apply;
    if follows_edits && !are_edits_real {
        let kind =
            machine.draft.as_ref().map_err(|why| format!("it needs a draft, and none can be made: {why}"))?;
        let changes = if terms.is_planning() { Changes::Dropped } else { Changes::Staged };
        return Ok(Route { place: Place::Draft(changes), network, draft: Some(kind.clone()) });
    }
    let confinement = machine.sandbox.clone().map_or_else(Confinement::Unavailable, Confinement::Sandboxed);
    Ok(Route { place: Place::Real(confinement), network, draft: None })
}

impl Route {
    pub fn has_network(&self) -> bool {
        self.network != NetworkUse::None
    }

    pub fn is_in_draft(&self) -> bool {
        matches!(self.place, Place::Draft(_) | Place::CleanDraft(_))
    }

    /// Whether it is in a draft that keeps nothing from it, so that it needs leave like any real command.
    pub fn is_unconfined_draft(&self) -> bool {
        self.draft.as_ref().is_some_and(|kind| !kind.is_confined())
    }

    /// Whether the script may read or change the real files, so that staged edits must be settled first.
    pub fn uses_real_files(&self, script: &str) -> bool {
        !self.is_in_draft() && !effects::ignores_edits(script)
    }

    /// What the user is told of this route, once in a conversation.
    pub fn introduction(&self, terms: &Terms) -> Vec<(NoticeKind, String)> {
        let mut notices = Vec::new();
        if let Some(why) = terms.missing_draft().filter(|_| !terms.is_planning()) {
            notices.push((NoticeKind::Warning, no_draft(why)));
        }
        match &self.place {
            Place::Draft(_) if let Some(DraftKind::UnconfinedCopy(why)) = &self.draft => {
                notices.push((NoticeKind::Warning, unconfined_copy(why)));
            }
            Place::Draft(_) if terms.gives_network => {
                notices.push((NoticeKind::Info, IN_DRAFT_WITH_NETWORK.into()))
            }
            Place::Draft(_) => notices.push((NoticeKind::Info, IN_DRAFT.into())),
            Place::Real(Confinement::Sandboxed(backend)) => {
                let kind = if backend.is_whole() { NoticeKind::Info } else { NoticeKind::Warning };
                notices.push((kind, format!("Sandbox: {}", backend.describe(terms.gives_network))));
            }
            Place::Real(Confinement::Unavailable(why)) => notices.push((NoticeKind::Warning, why.clone())),
            Place::CleanDraft(_) | Place::Real(Confinement::Escapes) => {}
        }
        notices
    }
}

pub fn unconfined_copy(why: &str) -> String {
    format!(
        "Commands run in a copy of the project that has the proposed edits. Each asks first, unless a rule allows it, because {why}."
    )
}

pub fn no_draft(why: &str) -> String {
    format!("Commands run on your real files, because no draft can be made: {why}")
}

/// Why a script is not started, if the sandbox would stop it half done.
fn git_refusal(script: &Script) -> Option<&'static str> {
    match git_commands::config_use(&script.source) {
        ConfigUse::None => None,
        ConfigUse::Writes if !script.is_background => None,
        ConfigUse::Writes | ConfigUse::WritesAmongOthers => Some(
            "Not run: this changes git's config, which the sandbox allows only to plain git commands. Send those in a call of their own.",
        ),
        ConfigUse::Dangerous => Some(
            "Not run: the sandbox guards that git setting, since such settings can make git run programs. Use git -c for one command, or send this with unsandboxed=true, and the user is asked.",
        ),
    }
}
