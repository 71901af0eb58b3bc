//! What og can tell of a script's effects by reading it. A script can hide what it runs, so the
//! sandbox never relies on this.

use std::path::Path;

use super::parse::parse;
use super::rules::WRAPPERS;
use crate::workspace::real_path;

/// Commands whose result depends little on staged edits, and that change nothing.
const INDEPENDENT: [&str; 10] = [
    "ls",
    "pwd",
    "which",
    "whoami",
    "uname",
    "git log",
    "git show",
    "git blame",
    "git rev-parse",
    "git ls-files",
];
/// Commands that change nothing, and show what is in files.
const READERS: [&str; 13] = [
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "rg",
    "find",
    "sort",
    "diff",
    "echo",
    "git status",
    "git diff",
    "git grep",
];
/// Options of those that write, run a program, follow links, or take paths from elsewhere.
const UNSAFE_OPTIONS: [&str; 15] = [
    "--output",
    "-exec",
    "-ok",
    "-delete",
    "-fprint",
    "-fls",
    "--pre",
    "--hostname-bin",
    "--open-files",
    "--compress",
    "--files0",
    "-files0",
    "--follow",
    "-follow",
    "--dereference",
];

/// Git's commands that write to the repository, whatever their arguments.
const GIT_WRITES: [&str; 25] = [
    "add",
    "am",
    "bisect",
    "checkout",
    "cherry-pick",
    "commit",
    "fetch",
    "filter-branch",
    "gc",
    "init",
    "merge",
    "mv",
    "prune",
    "pull",
    "push",
    "rebase",
    "repack",
    "reset",
    "restore",
    "revert",
    "rm",
    "stage",
    "switch",
    "update-index",
    "update-ref",
];
/// Git's own options that take the next word as their value.
const GIT_VALUE_OPTIONS: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

/// Whether it can run before the staged edits are on disk, and needs no record for undo.
pub fn ignores_edits(source: &str) -> bool {
    let script = parse(source);
    let qualifies = |words: &Vec<String>| {
        is_one_of(&INDEPENDENT, words) && !words.iter().any(|word| word.starts_with("--output"))
    };
    script.is_plain && script.commands.iter().all(qualifies)
}

/// Whether it is made of commands that are only used to look at things.
pub fn is_known_reader(source: &str) -> bool {
    let script = parse(source);
    script.is_plain
        && script.commands.iter().all(|words| is_one_of(&INDEPENDENT, words) || is_one_of(&READERS, words))
}

/// Whether it only reads, and names nothing outside the project at `root`. A link that leaves the
/// project could be reached without being named, so `has_links_out` rules out globs and recursion.
pub fn only_reads_project(source: &str, root: &Path, has_links_out: impl Fn() -> bool) -> bool {
    let script = parse(source);
    let is_safe = |word: &String| {
        let has_glob = word.contains(['*', '?', '[']);
        if word.starts_with('-') {
            let may_follow_links = !word.starts_with("--") && word.contains(['R', 'L']);
            let is_unsafe = word.contains('/')
                || UNSAFE_OPTIONS.iter().any(|option| word.starts_with(option))
                || (may_follow_links && has_links_out());
            return !is_unsafe;
        }
        // Such a glob can match `..`.
        let may_go_up = word.split('/').any(|name| name.starts_with('.') && name.contains(['*', '?', '[']));
        let may_leave = word.starts_with('~') || may_go_up || (has_glob && has_links_out());
        !may_leave && real_path(&root.join(word)).starts_with(root)
    };
    let qualifies = |words: &Vec<String>| {
        let is_known = is_one_of(&INDEPENDENT, words) || is_one_of(&READERS, words);
        is_known && words.iter().skip(1).all(is_safe) && !(words[0] == "diff" && has_links_out())
    };
    script.is_plain
        && !script.has_background
        && !script.commands.is_empty()
        && script.commands.iter().all(qualifies)
}

/// Whether it starts something with `&`, and neither waits for that nor ends it.
pub fn leaves_processes(source: &str) -> bool {
    let script = parse(source);
    script.has_background && !script.commands.iter().any(|words| is_one_of(&["wait", "kill", "pkill"], words))
}

pub fn writes_to_git(source: &str) -> bool {
    parse(source).commands.iter().any(|words| command_writes_to_git(words))
}

fn command_writes_to_git(words: &[String]) -> bool {
    let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let Some((first, rest)) = words.split_first() else { return false };
    if program(first) == "git" {
        return git_writes(rest);
    }
    if !WRAPPERS.contains(&program(first).as_str()) {
        return false;
    }
    match rest.iter().position(|word| program(word) == "git") {
        Some(git) => git_writes(&rest[git + 1..]),
        None => rest.iter().any(|word| word.contains(' ') && writes_to_git(word)),
    }
}

fn git_writes(arguments: &[String]) -> bool {
    let mut words = arguments.iter().map(String::as_str);
    let command = loop {
        match words.next() {
            Some(option) if GIT_VALUE_OPTIONS.contains(&option) => _ = words.next(),
            Some(option) if option.starts_with('-') => {}
            Some(command) => break command,
            None => return false,
        }
    };
    let (options, operands): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
    let has =
        |wanted: &[&str]| options.iter().any(|option| wanted.iter().any(|start| option.starts_with(start)));
    let first_is = |wanted: &[&str]| operands.first().is_some_and(|first| wanted.contains(first));
    let lists = ["-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at"];
    match command {
        _ if has(&["--help", "--dry-run"]) => false,
        "branch" | "tag" => (!operands.is_empty() && !has(&lists)) || has(&["--unset", "--set-upstream"]),
        "stash" => !first_is(&["list", "show"]),
        "apply" => has(&["--index", "--cached", "--3way", "-3"]),
        "config" => {
            let reads = has(&["--get", "--list", "-l", "--global"]) || first_is(&["get", "list"]);
            !reads && (operands.len() > 1 || has(&["--unset", "--remove"]))
        }
        "symbolic-ref" => operands.len() > 1,
        "reflog" => first_is(&["expire", "delete", "drop"]),
        "notes" | "remote" | "sparse-checkout" | "submodule" | "worktree" => {
            !operands.is_empty() && !first_is(&["list", "show", "get-url", "status", "summary", "foreach"])
        }
        _ => GIT_WRITES.contains(&command),
    }
}

fn is_one_of(commands: &[&str], words: &[String]) -> bool {
    commands.iter().any(|command| {
        let start: Vec<_> = command.split(' ').collect();
        words.get(..start.len()).is_some_and(|words| words == start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_writes_are_told_from_reads() {
        let writes = [
            "git commit -m x",
            "make && git -C . -c a=b add -A",
            "env A=1 /usr/bin/git stash",
            "sh -c 'git switch -c x'",
            "git branch -m a b",
            "git tag v1",
            "git config user.name x",
            "git worktree add ../x",
            "if true; then git reset --hard; fi",
        ];
        let reads = [
            "git status",
            "git -C commit log",
            "git stash list",
            "git branch -a",
            "git branch --contains HEAD",
            "git tag -l 'v*'",
            "git config user.name",
            "git remote -v",
            "git apply fix.patch",
            "echo git commit",
            "git log --grep commit",
        ];
        assert_eq!(writes.iter().find(|script| !writes_to_git(script)), None);
        assert_eq!(reads.iter().find(|script| writes_to_git(script)), None);
    }
}
