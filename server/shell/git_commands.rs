//! What the git commands in a script would write, as far as og can tell by reading it.

use super::parse::parse;
use super::pattern::{WRAPPERS, matches_wildcard};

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
const GIT_VALUE_OPTIONS: [&str; 4] = ["-C", "--git-dir", "--work-tree", "--namespace"];

/// The settings that make git run no program. `*` is a name of the user's.
const HARMLESS_SETTINGS: [&str; 28] = [
    "branch.*.remote",
    "branch.*.pushremote",
    "branch.*.merge",
    "branch.*.rebase",
    "branch.*.description",
    "remote.*.url",
    "remote.*.pushurl",
    "remote.*.fetch",
    "remote.*.tagopt",
    "remote.pushdefault",
    "submodule.*.url",
    "submodule.*active",
    "user.name",
    "user.email",
    "pull.rebase",
    "pull.ff",
    "push.default",
    "push.autosetupremote",
    "fetch.prune",
    "init.defaultbranch",
    "advice.*",
    "color.*",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.sparsecheckout*",
    "index.sparse",
    "extensions.worktreeconfig",
];

/// What a script needs of git's config, which the sandbox usually keeps read-only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConfigUse {
    None,
    /// It is only git commands, and may write the config.
    Writes,
    /// It would write the config beside other commands, and so fail half done.
    WritesAmongOthers,
    /// It sets something that can make git run a program.
    Dangerous,
}

/// One run of git.
struct GitCommand<'a> {
    name: &'a str,
    options: Vec<&'a str>,
    operands: Vec<&'a str>,
    /// What `-c` sets for this run.
    settings: Vec<&'a str>,
}

pub fn writes_to_git(source: &str) -> bool {
    any_git_command(source, &|command| command.writes())
}

pub fn stashes(source: &str) -> bool {
    any_git_command(source, &|command| command.name == "stash" && command.writes())
}

pub fn config_use(source: &str) -> ConfigUse {
    if any_git_command(source, &|command| command.sets_danger()) {
        return ConfigUse::Dangerous;
    }
    let script = parse(source);
    let is_git_alone = |words: &Vec<String>| match words.split_first() {
        Some((program, arguments)) if program == "git" => {
            GitCommand::parse(arguments).is_some_and(|command| command.runs_nothing())
        }
        Some((program, _)) => program == "cd",
        None => false,
    };
    if script.is_plain && script.commands.iter().all(is_git_alone) {
        if any_git_command(source, &|command| command.may_write_config()) {
            ConfigUse::Writes
        } else {
            ConfigUse::None
        }
    } else if any_git_command(source, &|command| command.must_write_config()) {
        ConfigUse::WritesAmongOthers
    } else {
        ConfigUse::None
    }
}

pub fn is_harmless_setting(key: &str, value: &str) -> bool {
    // An address such as `ext::COMMAND` names a program.
    let key = key.to_lowercase();
    HARMLESS_SETTINGS.iter().any(|known| matches_wildcard(known, &key))
        && !value.contains("::")
        && !value.starts_with('-')
}

fn any_git_command(source: &str, holds: &dyn Fn(&GitCommand) -> bool) -> bool {
    let is = |program: &str, word: &String| word.rsplit('/').next() == Some(program);
    parse(source).commands.iter().any(|words| {
        let is_wrapped = words.first().is_some_and(|first| WRAPPERS.iter().any(|wrapper| is(wrapper, first)));
        match words.iter().position(|word| is("git", word)) {
            Some(git) if git == 0 || is_wrapped => {
                GitCommand::parse(&words[git + 1..]).is_some_and(|command| holds(&command))
            }
            _ => {
                is_wrapped && words[1..].iter().any(|word| word.contains(' ') && any_git_command(word, holds))
            }
        }
    })
}

impl<'a> GitCommand<'a> {
    fn parse(arguments: &'a [String]) -> Option<Self> {
        let mut words = arguments.iter().map(String::as_str);
        let mut settings = Vec::new();
        let name = loop {
            match words.next()? {
                "-c" => settings.extend(words.next()),
                option if GIT_VALUE_OPTIONS.contains(&option) => _ = words.next(),
                option if option.starts_with("--config-env") || option.starts_with("--exec-path") => {
                    settings.push(option)
                }
                option if option.starts_with('-') => {}
                name => break name,
            }
        };
        let (options, operands) = words.partition(|word| word.starts_with('-'));
        Some(Self { name, options, operands, settings })
    }

    fn has(&self, wanted: &[&str]) -> bool {
        self.options.iter().any(|option| wanted.iter().any(|start| option.starts_with(start)))
    }

    fn first_is(&self, wanted: &[&str]) -> bool {
        self.operands.first().is_some_and(|first| wanted.contains(first))
    }

    fn writes(&self) -> bool {
        let lists = ["-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at"];
        let operands = &self.operands;
        match self.name {
            _ if self.has(&["--help", "--dry-run"]) => false,
            "branch" | "tag" => {
                (!operands.is_empty() && !self.has(&lists)) || self.has(&["--unset", "--set-upstream"])
            }
            "stash" => !self.first_is(&["list", "show"]),
            "apply" => self.has(&["--index", "--cached", "--3way", "-3"]),
            "config" => {
                let reads =
                    self.has(&["--get", "--list", "-l", "--global"]) || self.first_is(&["get", "list"]);
                !reads && (operands.len() > 1 || self.has(&["--unset", "--remove"]))
            }
            "symbolic-ref" => operands.len() > 1,
            "reflog" => self.first_is(&["expire", "delete", "drop"]),
            "notes" | "remote" | "sparse-checkout" | "submodule" | "worktree" => {
                !operands.is_empty()
                    && !self.first_is(&["list", "show", "get-url", "status", "summary", "foreach"])
            }
            name => GIT_WRITES.contains(&name),
        }
    }

    fn must_write_config(&self) -> bool {
        self.writes()
            && match self.name {
                "branch" => self.has(&[
                    "-m", "-M", "-c", "-C", "-u", "-t", "--move", "--copy", "--track", "--set-up", "--unset",
                    "-d", "-D", "--delete",
                ]),
                "checkout" | "switch" => self.has(&["-t", "--track"]),
                "push" | "pull" | "fetch" => {
                    self.has(&["--set-upstream"]) || (self.name == "push" && self.has(&["-u"]))
                }
                "remote" => !self.first_is(&["update", "prune", "set-head"]),
                "submodule" => !self.first_is(&["update"]) || self.has(&["--init"]),
                "config" | "sparse-checkout" => true,
                _ => false,
            }
    }

    /// A new branch may get an upstream, and a deleted one loses it.
    fn may_write_config(&self) -> bool {
        self.must_write_config()
            || (self.writes()
                && ["branch", "checkout", "switch", "worktree", "init", "push"].contains(&self.name))
    }

    fn sets_danger(&self) -> bool {
        let operands =
            if self.first_is(&["set", "unset"]) { &self.operands[1..] } else { &self.operands[..] };
        let Some((key, values)) = operands.split_first() else { return false };
        let is_of_repository = !self.has(&["-f", "--file"]);
        self.name == "config"
            && self.writes()
            && is_of_repository
            && !is_harmless_setting(key, &values.concat())
    }

    /// Whether its own words name no other program for git to run.
    fn runs_nothing(&self) -> bool {
        let is_harmless = |setting: &&str| {
            setting.split_once('=').is_some_and(|(key, value)| is_harmless_setting(key, value))
        };
        let names_program =
            self.has(&["--exec", "--upload-pack", "--receive-pack", "--output", "--open-files", "--extcmd"])
                || (self.name == "rebase" && self.has(&["-x"]))
                || self.first_is(&["foreach", "run"])
                || self.name == "filter-branch";
        !names_program && self.settings.iter().all(is_harmless)
    }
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
