//! Tells the model what to do when a command seems to have failed because it was confined. The kernel
//! does not say so itself, so this goes by the command's output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::draft::PLACEHOLDER;
use crate::config::Config;
use crate::workspace::{RelPath, real_path};

pub const READ_ONLY_PLACE: &str = "A draft can write only the project, /tmp and build caches. To write elsewhere, the user can list the folder in `sandbox.writable`, or send the command again with unsandboxed=true.";
/// Only this many paths of one output are looked up.
const MAX_PATHS: usize = 200;

static NO_NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "network is unreachable|(not|n't|failed to|unable to) resolve|name resolution|not known|dial (tcp|udp)|ENETUNREACH|EAI_AGAIN|ENOTFOUND|UnknownHost|failed to (download|fetch)|dns error",
    )
});
static NO_SERVER: LazyLock<Regex> =
    LazyLock::new(|| pattern("connection refused|ECONNREFUSED|(not|n't|failed to|unable to) connect"));
static READ_ONLY: LazyLock<Regex> = LazyLock::new(|| pattern("read-only file system|EROFS"));
static GIT_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\.git/|cannot save the current|could not write index|unable to write new index|could not lock config",
    )
});
static BUSY_OR_READ_ONLY: LazyLock<Regex> =
    LazyLock::new(|| pattern("resource busy|EBUSY|read-only file system|EROFS"));
static CROSS_DEVICE: LazyLock<Regex> = LazyLock::new(|| pattern("cross-device link|EXDEV"));
static DENIED: LazyLock<Regex> =
    LazyLock::new(|| pattern("permission denied|not permitted|unable to create|EACCES|EPERM|(?m)^bwrap: "));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is valid")
}

/// A command that ran to its end.
pub struct Attempt {
    pub script: String,
    pub output: String,
    /// A script can go on after a failure, so the plainest signs count even without this.
    pub has_failed: bool,
    pub has_network: bool,
}

impl Attempt {
    fn lacked_network(&self) -> bool {
        let is_plain = self.output.contains("Network is unreachable");
        !self.has_network && (is_plain || (self.has_failed && NO_NETWORK.is_match(&self.output)))
    }

    fn found_no_server(&self) -> bool {
        !self.has_network && self.has_failed && NO_SERVER.is_match(&self.output)
    }

    pub fn was_denied(&self) -> bool {
        self.output.contains(": Permission denied") || (self.has_failed && DENIED.is_match(&self.output))
    }

    fn names(&self, file: &RelPath) -> bool {
        self.output.contains(file.name()) || self.script.contains(file.name())
    }
}

pub fn for_draft(
    attempt: &Attempt,
    secrets: &BTreeSet<RelPath>,
    has_named_secrets: &mut bool,
) -> Vec<String> {
    let Attempt { script, output, has_failed, .. } = attempt;
    let mut advice = Vec::new();
    let is_read_only = READ_ONLY.is_match(output);
    let names_secret = secrets.iter().any(|secret| attempt.names(secret));
    let is_gits = GIT_REFUSAL.is_match(output);
    if (is_read_only && (is_gits || (*has_failed && script.contains("git "))))
        || (*has_failed && is_gits && !output.contains("not a git"))
    {
        advice.push("Git's repository is read-only in a draft. To write to it, send the command again with real=true.".into());
    } else if is_read_only && !names_secret {
        advice.push(READ_ONLY_PLACE.into());
    }
    if attempt.lacked_network() {
        advice.push("A draft has no network. If the command needs it, send it again with network=true, and the user is asked.".into());
    } else if attempt.found_no_server() {
        advice.push("A draft reaches only servers that this conversation started with background=true, and one that has just started may not listen yet. For any other, send the command again with network=true.".into());
    }
    if CROSS_DEVICE.is_match(output) {
        advice.push("A draft cannot rename one of the project's folders in one step. Use mv, or send the command again with real=true.".into());
    }
    // A test that needs a `.env` seldom names it, so the first failure that nothing else explains counts.
    let may_need_secret = output.contains(PLACEHOLDER.trim_end())
        || (names_secret && (*has_failed || BUSY_OR_READ_ONLY.is_match(output)))
        || (*has_failed && advice.is_empty() && !*has_named_secrets);
    if may_need_secret && !secrets.is_empty() {
        *has_named_secrets = true;
        advice.push(format!(
            "A draft hides these secret files: {}. If the command needs one, send it again with real=true.",
            RelPath::list(secrets)
        ));
    }
    advice
}

pub fn for_sandbox(attempt: &Attempt, names_hidden_path: bool) -> Option<String> {
    if attempt.has_failed && attempt.output.contains("sandbox_apply: Operation not permitted") {
        return Some(
            "Sandboxes cannot nest on macOS. Give `swift build` and `swift test` the flag --disable-sandbox."
                .into(),
        );
    }
    let was_stopped = BUSY_OR_READ_ONLY.is_match(&attempt.output)
        || attempt.was_denied()
        || attempt.lacked_network()
        || attempt.found_no_server()
        || (attempt.has_failed && names_hidden_path);
    if !was_stopped {
        return None;
    }
    let (network, way) =
        if attempt.has_network { ("", "") } else { (", no network", "network=true, or else ") };
    Some(format!(
        "The sandbox may have stopped this. It allows writes only in the project and $TMPDIR{network}, no credentials and no change to git's settings. \
        If the task needs more, send this one command again with {way}unsandboxed=true, and the user is asked."
    ))
}

/// The words that name a path which may be outside the project, each with where it leads.
pub fn named_paths<'a>(text: &'a str, config: &'a Config) -> impl Iterator<Item = (&'a str, PathBuf)> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`():,;=<>[]".contains(c));
    let paths = words.filter(|word| ["/", "~/", "../", "$HOME/"].iter().any(|start| word.starts_with(start)));
    paths.take(MAX_PATHS).map(|word| {
        let named = config.dirs.expand(&word.trim_end_matches('.').replace("$HOME/", "~/"));
        (word, real_path(&config.root.join(named)))
    })
}

/// For a write outside the project that succeeded, and is then thrown away.
pub fn lost_write(word: &str) -> String {
    format!(
        "{word} is outside the project, so only the draft has that change. To make it for the user, send the command again with unsandboxed=true."
    )
}

pub fn hidden_path(word: &str, path: &Path) -> String {
    if path.is_dir() || path.is_file() {
        format!(
            "A draft does not show {word}. If the build needs it, ask the user to list it in `sandbox.readable`, or send the command again with real=true."
        )
    } else {
        format!(
            "A draft does not reach {word}. If the command needs it, send it again with unsandboxed=true."
        )
    }
}

pub fn found_port_taken(output: &str) -> bool {
    static TAKEN: LazyLock<Regex> =
        LazyLock::new(|| pattern("address already in use|EADDRINUSE|only one usage of each socket address"));
    TAKEN.is_match(output)
}
