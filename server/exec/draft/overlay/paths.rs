//! What a draft's view made of the paths that a command named.

use std::path::PathBuf;
use std::time::SystemTime;

use super::Mounted;
use crate::config::Config;
use crate::exec::advice::Attempt;
use crate::exec::sandbox::TMP;
use crate::workspace::{FileStamp, real_path};

/// Only this many paths of one output are looked up.
const MAX_PATHS: usize = 200;

impl Mounted {
    /// Outside the project, a write in the home folder or a cache succeeds, and is then thrown away.
    pub fn advise_on_lost_write(&self, script: &str, started: SystemTime) -> Option<String> {
        for (word, path) in named_paths(script, &self.config) {
            let is_home = path.starts_with(real_path(&self.config.dirs.home));
            let is_temporary = !is_home && [TMP, "/var/tmp"].iter().any(|folder| path.starts_with(folder));
            if is_temporary || path.starts_with(&self.view.tree) || path.starts_with("/proc") {
                continue;
            }
            if FileStamp::at(&self.holder.way_to(&path)).is_some_and(|stamp| stamp.changed_after(started)) {
                return Some(format!(
                    "{word} is outside the project, so only the draft has that change. To make it for the user, send the command again with unsandboxed=true."
                ));
            }
        }
        None
    }

    pub fn advise_on_hidden_path(&self, attempt: &Attempt) -> Option<String> {
        for (word, path) in
            named_paths(&attempt.output, &self.config).chain(named_paths(&attempt.script, &self.config))
        {
            let is_on_the_way = self.view.mounts.keys().any(|mounted| mounted.starts_with(&path));
            let is_special = ["/proc", "/dev"].iter().any(|special| path.starts_with(special));
            if is_on_the_way || is_special || self.view.shows(&path) || !path.exists() {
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
