//! What `$DIFF` stands for.

use anyhow::{Result, anyhow};

use crate::text::{self, keys};
use crate::workspace::{ReadingGit, Snapshot, Workspace};

/// The working changes or, given one, a range of commits.
pub fn changes(range: &str, workspace: &Snapshot, bytes: usize) -> Result<String> {
    let reading = ReadingGit::new(workspace.root());
    let git = |arguments: &[&str]| reading.run(arguments).map_err(|why| why.to_string());
    let plain = ["diff", "--no-ext-diff", "--no-textconv", "--ignore-submodules", "--no-color"];
    let diff = |of: &[&str]| {
        git(&[&plain[..], &["--no-prefix", "--no-renames", "--relative"], of, &["--"]].concat())
    };
    let diff = match git(&["rev-parse", "--verify", "--quiet", "HEAD"]) {
        Ok(_) => diff(&["--end-of-options", if range.is_empty() { "HEAD" } else { range }]),
        // There is no commit yet.
        Err(why) if why.is_empty() => diff(&["--cached"]),
        Err(why) => Err(why),
    };
    let diff = diff.map_err(|why| {
        let why = text::one_line(why.lines().next().unwrap_or_default(), 300);
        anyhow!("git could not give the changes ({why}). In a repository, name a range such as main..HEAD, or none.")
    })?;
    let unsaved = if range.is_empty() { unsaved_changes(workspace) } else { String::new() };
    let diff = without_secrets(&(diff + &unsaved), workspace);
    let untracked = git(&["ls-files", "--others", "--exclude-standard"])
        .ok()
        .filter(|names| range.is_empty() && !names.is_empty());
    let untracked = untracked.map_or_else(String::new, |names| {
        format!("New files, not in the diff:\n{}", text::clip(&names, 2000))
    });
    let cut = if diff.len() > bytes { "(The diff is cut here. Say so in your answer.)\n" } else { "" };
    Ok(format!("{}{cut}{untracked}", text::fenced("diff", text::head(&diff, bytes))))
}

/// What the editor's buffers add to the disk, in git's form.
fn unsaved_changes(snapshot: &Snapshot) -> String {
    let mut changes = String::new();
    for (path, text) in snapshot.unsaved() {
        let (saved, _) = snapshot.disk.read(&path).ok().flatten().unwrap_or_default();
        let hunks = text::diff::unified(&saved, &text.unwrap_or_default());
        changes += &format!(
            "diff --git {path} {path}\nnot yet saved in the editor\n--- {path}\n+++ {path}\n{hunks}"
        );
    }
    changes
}

/// A secret file is only named. A change in the middle of a key has no sign of a key around it, so
/// the file is looked at too.
fn without_secrets(diff: &str, workspace: &Workspace) -> String {
    let mut sections = Vec::new();
    for section in diff.split("\ndiff --git ") {
        let (header, hunks) = section.split_at(section.find("\n@@").unwrap_or(section.len()));
        let names = header.lines().filter_map(|line| line.strip_prefix("--- ").or(line.strip_prefix("+++ ")));
        let mut is_secret = false;
        let mut has_key = false;
        for name in names.map(|name| name.trim_end().trim_matches('"')) {
            let Ok(path) = workspace.resolve(name) else { continue };
            let (now, _) = workspace.disk.read(&path).ok().flatten().unwrap_or_default();
            is_secret |= workspace.is_secret(&path, &now) || workspace.is_secret(&path, hunks);
            has_key |= keys::has_key(&now);
        }
        sections.push(if is_secret {
            format!("{header}\n(withheld: this file holds secrets)")
        } else if has_key {
            format!("{header}{}", keys::withhold_long_runs(&keys::withhold(hunks)))
        } else {
            keys::withhold(section).into_owned()
        });
    }
    sections.join("\ndiff --git ")
}
