//! What og can tell of a script's effects by reading it. A script can hide what it runs, so the
//! sandbox never relies on this.

use std::path::Path;

use super::parse::parse;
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

fn is_one_of(commands: &[&str], words: &[String]) -> bool {
    commands.iter().any(|command| {
        let start: Vec<_> = command.split(' ').collect();
        words.get(..start.len()).is_some_and(|words| words == start)
    })
}
