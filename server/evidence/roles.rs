//! The part that each statement plays in a script.

use super::programs::Program;
use crate::shell::statements::{Link, Statement};

const SETUP: [&str; 9] = ["cd", "pushd", "popd", "export", "unset", "source", ".", "eval", "ulimit"];
const ACTIVATORS: [&str; 6] = ["conda", "mamba", "micromamba", "nvm", "pyenv", "sdk"];
const READERS: [&str; 31] = [
    "echo", "printf", "true", ":", "set", "exit", "cat", "head", "tail", "ls", "wc", "sort", "uniq", "tr",
    "cut", "awk", "sed", "nl", "tac", "column", "pwd", "which", "date", "sleep", "yes", "seq", "wait",
    "kill", "less", "stat", "file",
];
const GIT_READERS: [&str; 6] = ["status", "diff", "log", "show", "grep", "ls-files"];
const SEARCHERS: [&str; 4] = ["grep", "egrep", "fgrep", "rg"];
const ASSERTIONS: [&str; 6] = ["test", "[", "[[", "diff", "cmp", "false"];
const EDITORS: [&str; 6] = ["tee", "patch", "apply_patch", "touch", "mv", "rmdir"];
const PREPARERS: [&str; 5] = ["mkdir", "cp", "ln", "chmod", "rm"];
const INSTALLERS: [&str; 9] = ["pip", "pip3", "uv", "poetry", "npm", "pnpm", "yarn", "bundle", "composer"];
/// A search for one of these picks lines of a report, and asserts nothing.
const REPORT_WORDS: [&str; 5] = ["fail", "error", "warn", "panic", "pass"];

#[derive(PartialEq)]
pub enum Role {
    /// It changes the folder or the variables of what follows.
    Setup,
    /// It shows something, or picks from what another has shown.
    Reader,
    Assertion,
    Edit,
    /// It handles files, and may be either an edit or a step of a build.
    Preparation,
    Recognised(Program),
    Unknown,
}

pub fn roles(statements: &[Statement]) -> Vec<Role> {
    let mut roles = Vec::new();
    let mut has_program_run = false;
    let mut pipe_has_program = false;
    for statement in statements {
        pipe_has_program &= statement.is_piped_into;
        let mut role = role_alone(statement);
        if let Some((name, arguments)) = statement.words.split_first()
            && SEARCHERS.contains(&name.as_str())
            && !arguments.iter().any(|word| word == "--quiet" || has_letter(word, 'q'))
        {
            let picks_lines = |word: &String| {
                has_letter(word, 'v') || REPORT_WORDS.iter().any(|known| word.to_lowercase().contains(known))
            };
            let is_filter =
                if pipe_has_program { arguments.iter().any(picks_lines) } else { has_program_run };
            if is_filter {
                role = Role::Reader;
            }
        }
        has_program_run |= matches!(role, Role::Recognised(_));
        pipe_has_program |= role == Role::Unknown;
        roles.push(role);
    }
    roles
}

fn role_alone(statement: &Statement) -> Role {
    let words: Vec<_> = statement.words.iter().map(String::as_str).collect();
    let Some((&name, arguments)) = words.split_first() else { return Role::Setup };
    let first = arguments.first().copied().unwrap_or_default();
    let edits_in_place = ["sed", "perl"].contains(&name)
        && arguments.iter().any(|word| has_letter(word, 'i') || word.starts_with("--in-place"));
    let installs = ["install", "add", "sync", "ci", "i"].iter().any(|verb| arguments.contains(verb))
        && words.iter().any(|word| INSTALLERS.contains(word));
    if let Some(program) = Program::of(&statement.words) {
        Role::Recognised(program)
    } else if SETUP.contains(&name)
        || (ACTIVATORS.contains(&name) && ["activate", "use", "shell"].contains(&first))
    {
        Role::Setup
    } else if edits_in_place || installs || EDITORS.contains(&name) {
        Role::Edit
    } else if name == "git"
        && arguments.iter().any(|word| ["--exit-code", "--quiet", "--check"].contains(word))
    {
        Role::Assertion
    } else if READERS.contains(&name) || (name == "git" && GIT_READERS.contains(&first)) {
        if statement.writes_file { Role::Edit } else { Role::Reader }
    } else if SEARCHERS.contains(&name) || ASSERTIONS.contains(&name) {
        Role::Assertion
    } else if PREPARERS.contains(&name) {
        Role::Preparation
    } else {
        Role::Unknown
    }
}

/// Whether it can leave nothing behind but what a recognised program makes.
pub fn is_pure(statement: &Statement, role: &Role) -> bool {
    let runs_a_script = matches!(&statement.words[..], [name, rest @ ..]
        if name == "eval" || name == "awk" || (["source", "."].contains(&name.as_str()) && !rest.iter().all(|word| word.ends_with("activate"))));
    let is_harmless = matches!(role, Role::Setup | Role::Reader | Role::Assertion | Role::Recognised(_));
    is_harmless
        && !runs_a_script
        && (!statement.writes_file || matches!(role, Role::Recognised(_)))
        && statement.next != Link::Background
}

/// Whether this is a group of short options, with that one in it.
fn has_letter(word: &str, letter: char) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.contains(letter)
}
