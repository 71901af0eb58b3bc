//! What may go ahead, what the user is asked, and what is refused. These are pure functions.

mod route;
mod terms;

use std::path::Path;

pub use self::route::{
    Changes, CleanDraft, CommandRequest, Confinement, NetworkUse, Place, Refusal, Route, hook_route,
    no_draft, route, unconfined_copy,
};
pub use self::terms::{Actor, Backend, DraftKind, EditRuling, Machine, Terms};
use crate::config::Approve;
use crate::protocol::{self, Mode};
use crate::shell::{RuleMatch, Rules, Script, git_commands};

pub const ATTEMPT_LIMIT: &str = "Not run: this is one of several attempts, so it stays in its draft, with no network and no outside tools. Go on without it, and say what is left to do.";
pub const PLAN_MODE_REFUSAL: &str =
    "Declined: plan mode is on, so nothing may change. Describe this in your plan instead.";
const OUTSIDE_SANDBOX: &str = "This runs outside the sandbox, with all your rights.";
const UNCONFINED_COPY: &str = "This runs in a copy of the project, with all your rights.";
const OUTSIDE_PROJECT: &str = "This is outside the project directory.";
const READS_SECRETS: &str = "This runs on your real files, and can read the project's secret files.";
const WITH_NETWORK: &str = "This can use the network.";
const DRAFT_WITH_NETWORK: &str = "This runs in the draft, and can use the network.";
const INSTALLS_STAY: &str = "What it installs stays in the draft.";
#[cfg(feature = "web")]
const PRIVATE_HOST: &str = "This host is on this machine or a private network.";

/// Something that reaches past the staged text.
pub enum Action<'a> {
    Command {
        script: &'a str,
        route: &'a Route,
        /// The ignored paths that differ in the draft.
        ignored: &'a [String],
        /// The project has secret files.
        has_secrets: bool,
    },
    /// A call to a tool of a plugin or an MCP server.
    ExternalTool { name: &'a str, arguments: &'a serde_json::Value },
    /// A look at this real path outside the project, and at all that is below it.
    Read { place: &'a Path, leave: ReadLeave },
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

/// Leave to run one script by one route. Only the gate makes one, and nothing runs without one.
pub struct Permit {
    script: Script,
    route: Route,
}

impl Permit {
    pub fn new(script: Script, route: Route) -> Self {
        Self { script, route }
    }

    pub fn script(&self) -> &Script {
        &self.script
    }

    pub fn route(&self) -> &Route {
        &self.route
    }

    pub fn uses_real_files(&self) -> bool {
        !self.script.is_background && self.route.uses_real_files(&self.script.source)
    }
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
            Self::Command { route, ignored, has_secrets, .. } => match (&route.place, route.network) {
                _ if route.is_unconfined_draft() => Some(UNCONFINED_COPY.into()),
                (Place::Real(Confinement::Escapes), _) => Some(OUTSIDE_SANDBOX.into()),
                (Place::Real(Confinement::Unavailable(why)), _) => Some(why.clone()),
                (Place::Real(Confinement::Sandboxed(_)), network) if *has_secrets => {
                    let more = if network == NetworkUse::Requested { WITH_NETWORK } else { "" };
                    Some(format!("{READS_SECRETS} {more}").trim_end().to_owned())
                }
                (_, NetworkUse::None) => None,
                (Place::Draft(_), _) if ignored.is_empty() => {
                    Some(format!("{DRAFT_WITH_NETWORK} {INSTALLS_STAY}"))
                }
                (Place::Draft(_), _) => {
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
        match self {
            Self::Command { route, .. } => route.is_in_draft(),
            other => matches!(other, Self::Read { .. }),
        }
    }

    fn could_run_in_draft(&self, terms: &Terms) -> bool {
        terms.draft_kind().is_some_and(DraftKind::is_confined)
            && matches!(self, Self::Command { script, .. } if !git_commands::writes_to_git(script))
    }

    /// Whether plan mode allows it.
    fn only_looks(&self) -> bool {
        match self {
            Self::Command { route, .. } => route.is_in_draft() && route.network != NetworkUse::Requested,
            Self::ExternalTool { .. } => false,
            Self::Read { .. } => true,
            #[cfg(feature = "web")]
            Self::Fetch { .. } => true,
        }
    }

    /// Whether it may read or change the real files, so that staged edits must be settled first.
    pub fn uses_files(&self) -> bool {
        match self {
            Self::Command { script, route, .. } => route.uses_real_files(script),
            Self::ExternalTool { .. } => true,
            Self::Read { .. } => false,
            #[cfg(feature = "web")]
            Self::Fetch { .. } => false,
        }
    }

    fn match_rules(&self, rules: &Rules) -> RuleMatch {
        let judged = self.match_allow_and_deny(rules);
        let asking = rules.asking();
        let asked = match self {
            // The user has chosen a check, or agreed to its first run.
            Self::Command {
                route: Route { place: Place::CleanDraft(CleanDraft::Checks | CleanDraft::Evidence), .. },
                ..
            } => None,
            Self::Command { script, .. } if let Some(rule) = asking.forbidden_path(script) => {
                Some(RuleMatch::Deny(rule.source.clone()))
            }
            _ => Some(self.match_allow_and_deny(&asking)),
        };
        match (judged, asked) {
            (RuleMatch::Deny(rule), _) => RuleMatch::Deny(rule),
            (_, Some(RuleMatch::Deny(rule))) => RuleMatch::AskedFor(rule),
            (judged, _) => judged,
        }
    }

    fn match_allow_and_deny(&self, rules: &Rules) -> RuleMatch {
        match self {
            Self::Command { script, route, .. }
                if (!route.is_in_draft() || route.is_unconfined_draft())
                    && let Some(rule) = rules.forbidden_path(script) =>
            {
                RuleMatch::Deny(rule.source.clone())
            }
            Self::Command { script, route, .. } => match (rules.judge(script), &route.place, route.network) {
                (denied @ RuleMatch::Deny(_), ..) => denied,
                (_, Place::Real(Confinement::Escapes), _) => RuleMatch::AlwaysAsk(Vec::new()),
                (judged, ..) if route.is_unconfined_draft() => judged,
                (_, _, NetworkUse::Requested) => rules.judge_network(script),
                (_, Place::Draft(_) | Place::CleanDraft(_), NetworkUse::None) => RuleMatch::Allow,
                (RuleMatch::Ask(_), Place::Draft(_), _) => rules.judge_network(script),
                (other, ..) => other,
            },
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

pub fn decide(action: &Action, terms: &Terms, rules: &Rules) -> Ruling {
    let approve = match action {
        Action::Read { .. } => terms.approve,
        _ if terms.wants_draft() => Approve::Draft,
        _ => terms.approve,
    };
    let (rules, remedy) = match (action.match_rules(rules), terms.mode) {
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
        (RuleMatch::Ask(rules), _) if !terms.wants_draft() && action.could_run_in_draft(terms) => {
            (rules, "To let commands run in a draft of the project, pass --approve draft.".to_owned())
        }
        (RuleMatch::Ask(rules), _) if action.changes_nothing() && !rules.is_empty() => {
            let remedy = format!("To allow it, add \"{}\" to `permissions.allow`.", rules.join("\" and \""));
            (rules, remedy)
        }
        (RuleMatch::Ask(rules), _) => (rules, "To allow commands, pass --approve all.".to_owned()),
        (RuleMatch::AskedFor(rule), _) => {
            (Vec::new(), format!("The ask rule \"{rule}\" needs your yes, and nobody is there."))
        }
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
    if terms.is_attended { Ruling::Ask { rules } } else { Ruling::Decline { rules, remedy } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, Overrides, Review};
    use crate::protocol::{Interactivity, Settings};

    const APPROVALS: [Approve; 4] = [Approve::None, Approve::Draft, Approve::Edits, Approve::All];

    fn rule(script: &str, approve: Approve, interactivity: Interactivity, mode: Mode) -> Ruling {
        let folder = tempfile::tempdir().unwrap();
        let (allow, deny) = (vec!["make *".into()], vec!["rm *".into()]);
        let mut config = Config { allow, deny, approve: Some(approve), ..Config::default() };
        config.dirs.state = folder.path().to_owned();
        let settings = Settings { mode, ..Settings::new(Overrides::default(), Review::Turn, interactivity) };
        let terms = Terms::new(
            &config,
            &settings,
            Ok(Machine { sandbox: Ok(Backend::Seatbelt), draft: Ok(DraftKind::Copy) }),
        );
        let Ok(route) = route(&CommandRequest { is_unsandboxed: true, ..CommandRequest::default() }, &terms)
        else {
            panic!("it has no route");
        };
        decide(
            &Action::Command { script, route: &route, ignored: &[], has_secrets: false },
            &terms,
            &Rules::load(&config),
        )
    }

    #[test]
    fn no_level_lets_a_command_past_a_deny_rule_or_out_of_the_sandbox() {
        for approve in APPROVALS {
            let [editor, nobody] = [Interactivity::Editor, Interactivity::Nobody];
            assert!(matches!(rule("make a; rm b", approve, editor, Mode::Work), Ruling::Deny { .. }));
            assert!(matches!(rule("make a", approve, editor, Mode::Patch), Ruling::Deny { .. }));
            assert_eq!(rule("make a", approve, editor, Mode::Work), Ruling::Ask { rules: Vec::new() });
            assert!(matches!(rule("make a", approve, nobody, Mode::Work), Ruling::Decline { .. }));
        }
    }
}
