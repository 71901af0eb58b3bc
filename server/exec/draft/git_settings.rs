//! What git needs in order to work in a draft as it does for the user.

use std::path::Path;

use crate::workspace::{RelPath, git, git_with};

/// None of them is a credential.
const KEPT: &str =
    r"^(user\.(name|email)|core\.(autocrlf|eol)|safe\.directory|init\.defaultbranch|filter\.lfs\..*)$";
pub const HOME_FILES: [&str; 2] = [".gitconfig", ".gitignore-global"];

/// The contents of [`HOME_FILES`]. `tmp` is the draft's, as its commands reach it.
pub fn home_files(tree: &Path, tmp: &Path) -> [Vec<u8>; 2] {
    let mut settings = String::new();
    for entry in git(tree, &["config", "-z", "--get-regexp", KEPT]).unwrap_or_default().split('\0') {
        let Some((name, value)) = entry.split_once('\n') else { continue };
        let Some((section, key)) = name.rsplit_once('.') else { continue };
        settings += &format!("[{section}]\n\t{key} = {}\n", quoted(value));
    }
    // Without the user's own excludes, `git status` would list what it does not list for them.
    let excludes = git(tree, &["config", "--global", "--includes", "--path", "core.excludesFile"]);
    let patterns = excludes.ok().and_then(|file| std::fs::read(file.trim_end()).ok());
    if patterns.is_some() {
        settings += "[core]\n\texcludesFile = ~/.gitignore-global\n";
    }
    // Even to compare a file, LFS writes in its store, and the repository's is read-only.
    settings += &format!("[lfs]\n\tstorage = {}\n", quoted(&tmp.join("og-lfs").to_string_lossy()));
    [settings.into_bytes(), patterns.unwrap_or_default()]
}

pub fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// Has a copy of git's index take the tracked secrets to be unchanged, or else `git diff` would show each
/// as replaced by the placeholder. Paths are from `top`, which is the real one.
pub fn assume_unchanged(index: &Path, top: &Path, secrets: &[RelPath]) {
    if secrets.is_empty() {
        return;
    }
    let run = |arguments: &[&str], paths: Vec<&str>| {
        git_with(top, &[arguments, &paths].concat(), |git| _ = git.env("GIT_INDEX_FILE", index))
    };
    let list = ["--literal-pathspecs", "ls-files", "-z", "--"];
    let tracked = run(&list, secrets.iter().map(RelPath::as_str).collect()).unwrap_or_default();
    let mark = ["update-index", "--no-split-index", "--assume-unchanged", "--"];
    // During a merge this can fail, and git then shows the placeholder as a change.
    if !tracked.is_empty()
        && let Err(error) = run(&mark, tracked.split_terminator('\0').collect())
    {
        log::info!("draft: cannot mark the tracked secrets: {error:#}");
    }
}
