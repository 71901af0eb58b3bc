//! What og can tell of a script's effects by reading it. A script can hide what it runs, so the
//! sandbox never relies on this.

use super::parse::parse;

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

/// Whether it may change a file that the user has open.
pub fn may_write_sources(source: &str) -> bool {
    const OF_HISTORY: [&str; 7] =
        ["cd", "git add", "git commit", "git push", "git fetch", "git tag", "git branch"];
    let script = parse(source);
    let is_harmless = |words: &Vec<String>| {
        [&INDEPENDENT[..], &READERS, &OF_HISTORY].iter().any(|commands| is_one_of(commands, words))
            || super::rules::is_usual_task(words)
    };
    !script.is_plain || !script.commands.iter().all(is_harmless)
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
