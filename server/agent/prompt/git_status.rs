//! What the system prompt says of git. Git is asked in the background, while the request is prepared.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::text;
use crate::workspace::{ReadingGit, repository_of};

/// The longest that `git status` may hold up a request.
const WAIT: Duration = Duration::from_millis(300);

pub enum GitStatus {
    NoRepository,
    Asked(mpsc::Receiver<String>),
}

impl GitStatus {
    pub fn ask(root: &Path) -> std::io::Result<Self> {
        if repository_of(root).is_none() {
            return Ok(Self::NoRepository);
        }
        let (sender, answer) = mpsc::channel();
        let root = root.to_owned();
        let arguments =
            ["status", "--short", "--branch", "--no-ahead-behind", "--ignore-submodules", "--", "."];
        std::thread::Builder::new()
            .spawn(move || sender.send(ReadingGit::new(&root).run(&arguments).ok()?).ok())?;
        Ok(Self::Asked(answer))
    }

    /// This blocks.
    pub fn describe(self, has_changed_files: bool) -> String {
        let Self::Asked(answer) = self else { return "This is no git repository.".into() };
        let Ok(status) = answer.recv_timeout(WAIT) else { return "This is a git repository.".into() };
        let mut lines = status.lines();
        let branch = lines
            .next()
            .unwrap_or_default()
            .trim_start_matches("## ")
            .trim_start_matches("No commits yet on ");
        let branch = text::one_line(branch.split("...").next().unwrap_or_default(), 100);
        let changes = text::list(lines.map(str::trim));
        if changes.is_empty() {
            return format!("Git is on {branch}, and was clean at the start.");
        }
        let when = if has_changed_files { "by now, your changes included" } else { "at the start" };
        format!("Git is on {branch}. Uncommitted {when}: {}.", text::clip(&changes, 400))
    }
}
