//! Tells the model what to do when a command seems to have failed because it ran in a draft. The
//! kernel does not say so itself.

use std::sync::LazyLock;

use regex::Regex;

use super::Draft;
use super::covers::PLACEHOLDER;
use crate::workspace::{RelPath, real_path};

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
static CROSS_DEVICE: LazyLock<Regex> = LazyLock::new(|| pattern("cross-device link|EXDEV"));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is valid")
}

pub struct Failure {
    pub script: String,
    pub output: String,
    /// A script can go on after a failure, so the plainest signs count even without this.
    pub has_failed: bool,
    pub has_network: bool,
}

impl Draft {
    pub fn advise(&mut self, failure: &Failure) -> Vec<String> {
        let Failure { script, output, has_failed, has_network } = failure;
        let mut advice = Vec::new();
        let is_read_only = READ_ONLY.is_match(output);
        let may_be_git = GIT_REFUSAL.is_match(output) || (*has_failed && script.contains("git "));
        if may_be_git
            && (is_read_only
                || (*has_failed && GIT_REFUSAL.is_match(output) && !output.contains("not a git")))
        {
            advice.push("Git's repository is read-only in a draft. To write to it, send the command again with real=true.".into());
        } else if is_read_only {
            advice.push("A draft can write only the project, /tmp and build caches. To write elsewhere, the user can list the folder in `sandbox.writable`, or send the command again with unsandboxed=true.".into());
        }
        if !has_network
            && (output.contains("Network is unreachable") || (*has_failed && NO_NETWORK.is_match(output)))
        {
            advice.push("A draft has no network. If the command needs it, send it again with network=true, and the user is asked.".into());
        } else if !has_network && *has_failed && NO_SERVER.is_match(output) {
            advice.push("A draft reaches only servers that this conversation started with background=true. For any other, send the command again with network=true.".into());
        }
        if CROSS_DEVICE.is_match(output) {
            advice.push("A draft cannot rename one of the project's folders in one step. Use mv, or send the command again with real=true.".into());
        }
        advice.extend(self.advise_on_secrets(failure));
        if *has_failed || output.contains("No such file") {
            advice.extend(self.advise_on_hidden_path(failure));
        }
        advice
    }

    /// A test that needs a `.env` seldom names it, so the first failure of any kind counts.
    fn advise_on_secrets(&mut self, failure: &Failure) -> Option<String> {
        let secrets = &self.cover_files.secrets;
        let is_named = |secret: &RelPath| {
            failure.output.contains(secret.name()) || failure.script.contains(secret.name())
        };
        let is_due = failure.output.contains(PLACEHOLDER.trim_end())
            || (failure.has_failed && (!self.has_named_secrets || secrets.iter().any(is_named)));
        if secrets.is_empty() || !is_due {
            return None;
        }
        self.has_named_secrets = true;
        Some(format!(
            "A draft hides these secret files: {}. If the command needs one, send it again with real=true.",
            RelPath::list(secrets)
        ))
    }

    fn advise_on_hidden_path(&self, failure: &Failure) -> Option<String> {
        let mount = self.mount.as_ref()?;
        let config = &mount.config;
        let is_separator = |c: char| c.is_whitespace() || "\"'`():,;=<>[]".contains(c);
        let words = failure.output.split(is_separator).chain(failure.script.split(is_separator));
        let paths =
            words.filter(|word| ["/", "~/", "../", "$HOME/"].iter().any(|start| word.starts_with(start)));
        for word in paths.take(MAX_PATHS) {
            let named = config.dirs.expand(&word.trim_end_matches('.').replace("$HOME/", "~/"));
            let path = real_path(&config.root.join(named));
            let is_on_the_way = mount.view.mounts.keys().any(|mounted| mounted.starts_with(&path));
            let is_special = ["/proc", "/dev"].iter().any(|special| path.starts_with(special));
            if is_on_the_way || is_special || mount.view.shows(&path) || !path.exists() {
                continue;
            }
            return Some(if path.is_dir() || path.is_file() {
                format!(
                    "A draft does not show {word}. If the build needs it, ask the user to list it in `sandbox.readable`, or send the command again with real=true."
                )
            } else {
                format!(
                    "A draft does not reach {word}. If the command needs it, send it again with unsandboxed=true."
                )
            });
        }
        None
    }
}
