//! Tells the model what to do when a command seems to have failed because it ran in a draft. The
//! kernel does not say so itself.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::Draft;
use super::covers::PLACEHOLDER;
use super::sync::CLOCK_TICK;
use crate::config::Config;
use crate::shell::sandbox::TMP;
use crate::workspace::{FileStamp, RelPath, real_path};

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
static REFUSAL_OF_SECRET: LazyLock<Regex> =
    LazyLock::new(|| pattern("resource busy|EBUSY|read-only file system|EROFS"));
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
        } else if is_read_only && !self.names_secret(failure) {
            advice.push("A draft can write only the project, /tmp and build caches. To write elsewhere, the user can list the folder in `sandbox.writable`, or send the command again with unsandboxed=true.".into());
        }
        if !has_network
            && (output.contains("Network is unreachable") || (*has_failed && NO_NETWORK.is_match(output)))
        {
            advice.push("A draft has no network. If the command needs it, send it again with network=true, and the user is asked.".into());
        } else if !has_network && *has_failed && NO_SERVER.is_match(output) {
            advice.push("A draft reaches only servers that this conversation started with background=true, and one that has just started may not listen yet. For any other, send the command again with network=true.".into());
        }
        if CROSS_DEVICE.is_match(output) {
            advice.push("A draft cannot rename one of the project's folders in one step. Use mv, or send the command again with real=true.".into());
        }
        advice.extend(self.advise_on_secrets(failure, advice.is_empty()));
        advice.extend(self.advise_on_lost_write(script));
        if *has_failed || output.contains("No such file") {
            advice.extend(self.advise_on_hidden_path(failure));
        }
        advice
    }

    fn names_secret(&self, failure: &Failure) -> bool {
        let is_named = |secret: &RelPath| {
            failure.output.contains(secret.name()) || failure.script.contains(secret.name())
        };
        self.cover_files.secrets.iter().any(is_named)
    }

    /// A test that needs a `.env` seldom names it, so the first failure that nothing else explains counts.
    fn advise_on_secrets(&mut self, failure: &Failure, is_unexplained: bool) -> Option<String> {
        let secrets = &self.cover_files.secrets;
        let was_refused = failure.has_failed || REFUSAL_OF_SECRET.is_match(&failure.output);
        let is_due = failure.output.contains(PLACEHOLDER.trim_end())
            || (was_refused && self.names_secret(failure))
            || (failure.has_failed && is_unexplained && !self.has_named_secrets);
        if secrets.is_empty() || !is_due {
            return None;
        }
        self.has_named_secrets = true;
        Some(format!(
            "A draft hides these secret files: {}. If the command needs one, send it again with real=true.",
            RelPath::list(secrets)
        ))
    }

    /// Outside the project, a write in the home folder or a cache succeeds, and is then thrown away.
    fn advise_on_lost_write(&self, script: &str) -> Option<String> {
        let mount = self.mount.as_ref()?;
        let started = self.layer.last_sync.as_ref()?.time - CLOCK_TICK;
        for (word, path) in named_paths(script, &mount.config) {
            let is_home = path.starts_with(real_path(&mount.config.dirs.home));
            let is_temporary = !is_home && [TMP, "/var/tmp"].iter().any(|folder| path.starts_with(folder));
            if is_temporary || path.starts_with(&mount.view.tree) || path.starts_with("/proc") {
                continue;
            }
            if FileStamp::at(&mount.holder.way_to(&path)).is_some_and(|stamp| stamp.changed_after(started)) {
                return Some(format!(
                    "{word} is outside the project, so only the draft has that change. To make it for the user, send the command again with unsandboxed=true."
                ));
            }
        }
        None
    }

    fn advise_on_hidden_path(&self, failure: &Failure) -> Option<String> {
        let mount = self.mount.as_ref()?;
        for (word, path) in
            named_paths(&failure.output, &mount.config).chain(named_paths(&failure.script, &mount.config))
        {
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

/// The words that name a path which may be outside the project, each with where it leads.
fn named_paths<'a>(text: &'a str, config: &'a Config) -> impl Iterator<Item = (&'a str, PathBuf)> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`():,;=<>[]".contains(c));
    let paths = words.filter(|word| ["/", "~/", "../", "$HOME/"].iter().any(|start| word.starts_with(start)));
    paths.take(MAX_PATHS).map(|word| {
        let named = config.dirs.expand(&word.trim_end_matches('.').replace("$HOME/", "~/"));
        (word, real_path(&config.root.join(named)))
    })
}
