//! What may go ahead, what the user is asked, and what is refused. These are pure functions.

use std::path::Path;

use crate::config::Approve;
use crate::protocol::{self, Interactivity, Mode, Settings};
use crate::shell::{RuleMatch, Rules, effects};

pub const PLAN_MODE_REFUSAL: &str =
    "Declined: plan mode is on, so nothing may change. Describe this in your plan instead.";
const OUTSIDE_SANDBOX: &str = "This runs outside the sandbox, with all your rights.";
const OUTSIDE_PROJECT: &str = "This is outside the project directory.";
const WITH_NETWORK: &str = "This can use the network.";
const DRAFT_WITH_NETWORK: &str = "This runs in the draft, and can use the network.";
const INSTALLS_STAY: &str = "What it installs stays in the draft.";
#[cfg(feature = "web")]
const PRIVATE_HOST: &str = "This host is on this machine or a private network.";

/// Something that reaches past the staged text.
pub enum Action<'a> {
    Command {
        script: &'a str,
        confinement: Confinement,
        network: NetworkUse,
    },
    /// A call to a tool of a plugin or an MCP server.
    ExternalTool {
        name: &'a str,
        arguments: &'a serde_json::Value,
    },
    /// A look at this real path outside the project, and at all that is below it.
    Read {
        place: &'a Path,
        leave: ReadLeave,
    },
    #[cfg(feature = "web")]
    Fetch {
        url: &'a crate::web::Url,
        is_private: bool,
        /// The user has already let this conversation reach the host.
        is_approved: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReadLeave {
    /// The user named it, or it is a dependency's source.
    Unneeded,
    /// A command could read it too.
    AsForCommands,
    Own,
}

#[derive(Clone)]
pub enum Confinement {
    /// It can change only the draft, in which these ignored paths differ from the real ones.
    Draft {
        ignored: Vec<String>,
    },
    /// There is no draft, and it is known only to read the project.
    ReadOnly,
    Sandboxed,
    /// There is a sandbox, and the model asks to run without it.
    Escapes,
    /// There is no sandbox, for this reason.
    Unavailable(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum NetworkUse {
    None,
    /// The config gives every command the network.
    Configured,
    /// The model asks for it.
    Requested,
}

impl Action<'_> {
    /// What the user is shown.
    pub fn describe(&self) -> String {
        match self {
            Self::Command { script, .. } => (*script).to_owned(),
            Self::ExternalTool { name, arguments } => format!("{name} {arguments}"),
            Self::Read { place, .. } => format!("read {}", place.display()),
            #[cfg(feature = "web")]
            Self::Fetch { url, .. } => format!("fetch {url}"),
        }
    }

    /// Why it needs more care than usual.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Command { confinement, network, .. } => match (confinement, network) {
                (Confinement::Escapes, _) => Some(OUTSIDE_SANDBOX.into()),
                (Confinement::Unavailable(why), _) => Some(why.clone()),
                (_, NetworkUse::None) => None,
                (Confinement::Draft { ignored }, _) if ignored.is_empty() => {
                    Some(format!("{DRAFT_WITH_NETWORK} {INSTALLS_STAY}"))
                }
                (Confinement::Draft { ignored }, _) => {
                    Some(format!("{DRAFT_WITH_NETWORK} {}", protocol::ignored_in_draft(ignored)))
                }
                (_, NetworkUse::Requested) => Some(WITH_NETWORK.into()),
                (_, NetworkUse::Configured) => None,
            },
            Self::Read { .. } => Some(OUTSIDE_PROJECT.into()),
            #[cfg(feature = "web")]
            Self::Fetch { is_private: true, .. } => Some(PRIVATE_HOST.into()),
            _ => None,
        }
    }

    /// Whether a run that only proposes edits may do it.
    fn changes_nothing(&self) -> bool {
        matches!(self, Self::Command { confinement: Confinement::Draft { .. }, .. } | Self::Read { .. })
    }

    /// Whether plan mode allows it.
    fn only_looks(&self) -> bool {
        match self {
            Self::Command {
                confinement: Confinement::Draft { .. } | Confinement::ReadOnly, network, ..
            } => *network != NetworkUse::Requested,
            Self::Command { .. } | Self::ExternalTool { .. } => false,
            Self::Read { .. } => true,
            #[cfg(feature = "web")]
            Self::Fetch { .. } => true,
        }
    }

    /// Whether it may read or change the real files, so that staged edits must be settled first.
    pub fn uses_files(&self) -> bool {
        match self {
            Self::Command { confinement: Confinement::Draft { .. } | Confinement::ReadOnly, .. } => false,
            Self::Command { script, .. } => !effects::ignores_edits(script),
            Self::ExternalTool { .. } => true,
            Self::Read { .. } => false,
            #[cfg(feature = "web")]
            Self::Fetch { .. } => false,
        }
    }

    fn match_rules(&self, rules: &Rules) -> RuleMatch {
        match self {
            Self::Command { script, confinement, network } => {
                match (rules.judge(script), confinement, network) {
                    (denied @ RuleMatch::Deny(_), ..) => denied,
                    (_, Confinement::Escapes, _) => RuleMatch::AlwaysAsk(Vec::new()),
                    (_, _, NetworkUse::Requested) => rules.judge_network(script),
                    (_, Confinement::Draft { .. } | Confinement::ReadOnly, NetworkUse::None) => {
                        RuleMatch::Allow
                    }
                    (RuleMatch::Ask(_), Confinement::Draft { .. }, _) => rules.judge_network(script),
                    (other, ..) => other,
                }
            }
            Self::ExternalTool { name, .. } => rules.judge_tool(name),
            Self::Read { place, leave } => match (rules.judge_read(place), leave) {
                (denied @ RuleMatch::Deny(_), _) => denied,
                (_, ReadLeave::Unneeded) => RuleMatch::Allow,
                (RuleMatch::Ask(rules), ReadLeave::Own) => RuleMatch::AlwaysAsk(rules),
                (other, _) => other,
            },
            #[cfg(feature = "web")]
            Self::Fetch { url, is_private, is_approved } => {
                match rules.judge_host(url.authority(), *is_private) {
                    RuleMatch::Ask(_) | RuleMatch::AlwaysAsk(_) if *is_approved => RuleMatch::Allow,
                    other => other,
                }
            }
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// `rules` here and below are those that an answer of "always" would save.
    Allow {
        rules: Vec<String>,
    },
    Ask {
        rules: Vec<String>,
    },
    /// It needs a yes, and nobody is there. `remedy` tells the user how to allow it next time.
    Decline {
        rules: Vec<String>,
        remedy: String,
    },
    Deny {
        for_user: String,
        for_model: String,
    },
}

/// What goes ahead unasked, given the config's word and whether the user once chose drafts.
pub fn approval_level(configured: Option<Approve>, settings: &Settings, has_chosen_drafts: bool) -> Approve {
    let is_attended = settings.interactivity != Interactivity::Nobody;
    match configured {
        Some(approve) => approve,
        None if settings.prefers_drafts || (is_attended && has_chosen_drafts) => Approve::Draft,
        None => Approve::None,
    }
}

pub fn decide(action: &Action, approve: Approve, settings: &Settings, rules: &Rules) -> Ruling {
    let (rules, remedy) = match (action.match_rules(rules), settings.mode) {
        (RuleMatch::Deny(rule), _) => {
            return Ruling::Deny {
                for_user: format!("Not run, because of the deny rule \"{rule}\"."),
                for_model: format!(
                    "Not run: the user's deny rule \"{rule}\" forbids it. Do not work around that."
                ),
            };
        }
        (_, Mode::Plan) if !action.only_looks() => {
            return Ruling::Deny {
                for_user: "Not run, because plan mode is on.".into(),
                for_model: PLAN_MODE_REFUSAL.into(),
            };
        }
        (_, Mode::Patch) if !action.changes_nothing() && approve == Approve::Draft => {
            return Ruling::Deny {
                for_user: "Not run, because --diff runs commands only in the draft.".into(),
                for_model: "Declined: this run only proposes edits, and runs commands only in the draft, where git cannot write. Use mv and rm. To try the old code, copy FILE to /tmp, run `git show HEAD:FILE > FILE`, and copy it back afterwards."
                    .into(),
            };
        }
        (_, Mode::Patch) if !action.changes_nothing() => {
            return Ruling::Deny {
                for_user: "Not run, because --diff runs no command.".into(),
                for_model: "Declined: this run only proposes edits, and runs no command.".into(),
            };
        }
        (RuleMatch::Allow, _) => return Ruling::Allow { rules: Vec::new() },
        (RuleMatch::Ask(rules), _) if approve == Approve::All => return Ruling::Allow { rules },
        (RuleMatch::Ask(rules), _) if matches!(action, Action::Read { .. }) => {
            (rules, "To allow it, name that path in the prompt.".to_owned())
        }
        (RuleMatch::Ask(rules), _) => (rules, "To allow commands, pass --approve all.".to_owned()),
        (RuleMatch::AlwaysAsk(rules), _) => {
            let remedy = match rules.first() {
                Some(rule) => format!("To allow it, add \"{rule}\" to `permissions.allow`."),
                None => {
                    "It needs your yes, which --approve all does not give. See `[sandbox]` in the config."
                        .into()
                }
            };
            (rules, remedy)
        }
    };
    match settings.interactivity {
        Interactivity::Editor | Interactivity::Dialog => Ruling::Ask { rules },
        Interactivity::Nobody => Ruling::Decline { rules, remedy },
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

pub fn decide_edits(approve: Approve, settings: &Settings) -> EditRuling {
    if settings.mode != Mode::Work {
        EditRuling::Keep
    } else if matches!(approve, Approve::Edits | Approve::All) {
        EditRuling::Apply
    } else if settings.interactivity == Interactivity::Nobody && approve == Approve::Draft {
        EditRuling::Keep
    } else if settings.interactivity == Interactivity::Nobody {
        EditRuling::Decline
    } else if settings.accepts_later_edits {
        EditRuling::ApplyAndShow
    } else {
        EditRuling::Ask
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, Overrides, Review};

    const EVERYONE: [Interactivity; 3] =
        [Interactivity::Editor, Interactivity::Dialog, Interactivity::Nobody];
    const APPROVALS: [Approve; 4] = [Approve::None, Approve::Draft, Approve::Edits, Approve::All];

    fn settings(interactivity: Interactivity, mode: Mode) -> Settings {
        Settings { mode, ..Settings::new(Overrides::default(), Review::Turn, interactivity) }
    }

    fn rule(script: &str, confinement: Confinement, approve: Approve, settings: &Settings) -> Ruling {
        let folder = tempfile::tempdir().unwrap();
        let mut config =
            Config { allow: vec!["make *".into()], deny: vec!["rm *".into()], ..Config::default() };
        config.dirs.state = folder.path().to_owned();
        decide(
            &Action::Command { script, confinement, network: NetworkUse::None },
            approve,
            settings,
            &Rules::load(&config),
        )
    }

    #[test]
    fn nothing_overrides_a_deny_rule_or_patch_mode() {
        for interactivity in EVERYONE {
            for approve in APPROVALS {
                let work = settings(interactivity, Mode::Work);
                let patch = settings(interactivity, Mode::Patch);
                assert!(matches!(
                    rule("make a; rm b", Confinement::Escapes, approve, &work),
                    Ruling::Deny { .. }
                ));
                assert!(matches!(
                    rule("make a", Confinement::Sandboxed, approve, &patch),
                    Ruling::Deny { .. }
                ));
                assert_eq!(decide_edits(approve, &patch), EditRuling::Keep);
            }
        }
    }

    #[test]
    fn leaving_the_sandbox_always_needs_a_yes() {
        for approve in APPROVALS {
            let asked =
                rule("make a", Confinement::Escapes, approve, &settings(Interactivity::Editor, Mode::Work));
            assert_eq!(asked, Ruling::Ask { rules: Vec::new() });
            let alone =
                rule("make a", Confinement::Escapes, approve, &settings(Interactivity::Nobody, Mode::Work));
            assert!(matches!(alone, Ruling::Decline { .. }));
        }
    }

    #[test]
    fn accepting_edits_allows_no_command() {
        let always = Settings { accepts_later_edits: true, ..settings(Interactivity::Dialog, Mode::Work) };
        assert_eq!(decide_edits(Approve::None, &always), EditRuling::ApplyAndShow);
        assert!(matches!(
            rule("touch a", Confinement::Sandboxed, Approve::Edits, &always),
            Ruling::Ask { .. }
        ));
        assert!(matches!(
            rule("touch a", Confinement::Sandboxed, Approve::All, &always),
            Ruling::Allow { .. }
        ));
    }
}
