//! What a draft's view made of the paths that a command named.

use std::time::SystemTime;

use super::Mounted;
use crate::exec::advice::{self, Attempt, named_paths};
use crate::exec::sandbox::TMP;
use crate::workspace::{FileStamp, real_path};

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
                return Some(advice::lost_write(word));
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
            return Some(advice::hidden_path(word, &path));
        }
        None
    }
}
