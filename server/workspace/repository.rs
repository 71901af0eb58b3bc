//! What og asks git about a repository's files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{FileStamp, RelPath, repository_of};
use crate::config::{Dirs, Environment, dirs};
use crate::sync::Lock;

pub(super) struct Repository {
    top: PathBuf,
    pub index: PathBuf,
    /// The user's ignore rules and then the repository's own, which win.
    pub exclude_files: Vec<PathBuf>,
    pub ignores_case: bool,
    tracked: Lock<Option<Tracked>>,
}

struct Tracked {
    index: Option<FileStamp>,
    paths: Arc<BTreeSet<RelPath>>,
}

impl Repository {
    pub fn begins_at(folder: &Path) -> bool {
        folder.join(".git/HEAD").exists() || folder.join(".git").is_file()
    }

    pub fn at(top: PathBuf) -> Self {
        // The `.git` of a worktree or a submodule only points to these.
        let ask = ["rev-parse", "--git-path", "index", "--git-path", "info/exclude"];
        let answer =
            if top.join(".git").is_file() { git(&top, &ask).unwrap_or_default() } else { String::new() };
        let (index, excludes) =
            answer.trim_end().split_once('\n').unwrap_or((".git/index", ".git/info/exclude"));

        let mut global = Dirs::find().ok().map(|dirs| dirs.config_home.join("git/ignore"));
        let mut ignores_case = false;
        let ask = ["config", "--type=path", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"];
        for line in git(&top, &ask).unwrap_or_default().lines() {
            match line.split_once(' ') {
                Some(("core.excludesfile", file)) => global = Some(top.join(file)),
                Some(("core.ignorecase", value)) => ignores_case = value == "true",
                _ => {}
            }
        }
        Self {
            index: top.join(index),
            exclude_files: global.into_iter().chain([top.join(excludes)]).collect(),
            ignores_case,
            tracked: Lock::default(),
            top,
        }
    }

    /// The paths in the index, from the repository's top.
    pub fn tracked(&self) -> Arc<BTreeSet<RelPath>> {
        let stamp = FileStamp::at(&self.index);
        let mut tracked = self.tracked.lock();
        if let Some(known) = &*tracked
            && known.index == stamp
        {
            return Arc::clone(&known.paths);
        }
        let listing = git(&self.top, &["ls-files", "-z"]).unwrap_or_default();
        let paths = listing.split_terminator('\0').map(|name| RelPath::default().join(name)).collect();
        Arc::clone(&tracked.insert(Tracked { index: stamp, paths: Arc::new(paths) }).paths)
    }
}

/// Runs git in `folder` for what it prints. It starts none of the repository's programs.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    git_with(folder, arguments, |_| {})
}

pub fn git_with(folder: &Path, arguments: &[&str], prepare: impl FnOnce(&mut Command)) -> Result<String> {
    let mut command = Command::new(dirs::trusted_program("git", folder).context("git is not installed")?);
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]).args(arguments);
    prepare(command.current_dir(folder).stdin(Stdio::null()));
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Most configs name no filter and include no other file, which a glance shows sooner than git could.
fn may_have_filters(folder: &Path) -> bool {
    let (Some(top), Ok(dirs)) = (repository_of(folder), Dirs::find()) else { return true };
    let is_redirected = |(name, _): (&str, &str)| {
        ["GIT_CONFIG", "GIT_DIR", "GIT_COMMON_DIR"].iter().any(|start| name.starts_with(start))
    };
    let own = top.join(".git");
    let files = [
        own.join("config"),
        dirs.home.join(".gitconfig"),
        dirs.config_home.join("git/config"),
        "/etc/gitconfig".into(),
    ];
    let may_name_one = |file: &PathBuf| match std::fs::metadata(file) {
        Ok(found) if found.is_file() => std::fs::read(file).ok().is_none_or(|bytes| {
            let text = String::from_utf8_lossy(&bytes).to_lowercase();
            ["filter", "include", "worktreeconfig"].iter().any(|word| text.contains(word))
        }),
        found => found.is_ok() || *file == files[0],
    };
    own.join("commondir").exists()
        || Environment::of_process().iter().any(is_redirected)
        || files.iter().any(may_name_one)
}

/// Git for commands that read the working files, and so would run the filters that its config names.
pub struct ReadingGit<'a> {
    folder: &'a Path,
    /// The settings that are blanked.
    filters: Vec<String>,
}

impl<'a> ReadingGit<'a> {
    pub fn new(folder: &'a Path) -> Self {
        if !may_have_filters(folder) {
            return Self { folder, filters: Vec::new() };
        }
        let filters =
            git(folder, &["config", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
        Self { folder, filters: filters.lines().map(String::from).collect() }
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let arguments = [&["--no-optional-locks", "-c", "core.quotePath=false"], arguments].concat();
        git_with(self.folder, &arguments, |git| {
            for (index, key) in self.filters.iter().enumerate() {
                git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), "");
            }
            git.env("GIT_CONFIG_COUNT", self.filters.len().to_string()).env("GIT_NO_LAZY_FETCH", "1");
        })
    }
}
