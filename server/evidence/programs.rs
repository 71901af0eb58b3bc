//! Tells a test, a build, a linter or a type checker by the words of its command. `programs.txt` lists them.

const TABLE: &str = include_str!("programs.txt");

/// These run the script or the module that follows them.
const INTERPRETERS: [&str; 5] = ["python", "pypy", "py", "php", "node"];
/// With one of these, a program edits, waits or judges nothing.
const NOT_JUDGING: [&str; 18] = [
    "--help",
    "-h",
    "--version",
    "--fix",
    "--write",
    "--watch",
    "--watchAll",
    "--list",
    "--listTests",
    "--collect-only",
    "--co",
    "--dry-run",
    "--exit-zero",
    "--snapshot-update",
    "--updateSnapshot",
    "--update",
    "--autocorrect",
    "--init",
];
const CHECKING_TASKS: [&str; 19] = [
    "test",
    "tests",
    "t",
    "spec",
    "check",
    "lint",
    "build",
    "all",
    "compile",
    "types",
    "typecheck",
    "tsc",
    "verify",
    "vet",
    "clippy",
    "mypy",
    "assemble",
    "package",
    "unittest",
];
const OTHER_TASKS: [&str; 13] = [
    "fix",
    "watch",
    "dev",
    "update",
    "add",
    "install",
    "i",
    "remove",
    "uninstall",
    "view",
    "info",
    "ls",
    "why",
];
/// Options whose value is the next word.
const WITH_VALUE: [&str; 26] = [
    "-C",
    "-f",
    "-k",
    "-m",
    "-n",
    "-p",
    "-s",
    "-t",
    "-u",
    "-W",
    "-X",
    "-j",
    "-run",
    "--with",
    "--python",
    "--extra",
    "--group",
    "--project",
    "--directory",
    "--prefix",
    "--filter",
    "--package",
    "--cwd",
    "--test",
    "--tb",
    "--test-name-pattern",
];
/// Options that only pick some of the tests, or say how to print.
const NARROWING: [&str; 7] = ["-k", "-t", "-run", "--test", "--lib", "--filter", "--test-name-pattern"];
const PRINTING: [&str; 16] = [
    "-q",
    "-qq",
    "-v",
    "-vv",
    "-x",
    "-xq",
    "-xvs",
    "-s",
    "--",
    "--quiet",
    "--verbose",
    "--silent",
    "--tb",
    "--no-header",
    "--color",
    "--nocapture",
];

/// A command that judges the text.
#[derive(Debug, PartialEq)]
pub struct Program {
    name: String,
    selects: bool,
    /// Those that pick tests, and those that change what is judged.
    narrowing: Vec<String>,
    other: Vec<String>,
}

impl Program {
    pub fn of(mut words: &[String]) -> Option<Self> {
        if words.iter().any(|word| NOT_JUDGING.contains(&word.as_str())) {
            return None;
        }
        'unwrap: loop {
            let (first, arguments) = words.split_first()?;
            let name = plain_name(first);
            let operands = operands(arguments);
            for row in TABLE.lines() {
                let mut row = row.split(' ');
                let kind = row.next().unwrap_or_default();
                let Some(taken) = row
                    .next()
                    .filter(|program| *program == name)
                    .and_then(|_| fit(row, arguments, &operands))
                else {
                    continue;
                };
                let rest = &operands[taken..];
                let tasks: Vec<_> = rest
                    .iter()
                    .map(|&index| arguments[index].as_str())
                    .filter(|task| !task.contains('='))
                    .collect();
                match kind {
                    "wrap" => {
                        words = after_wrapper(arguments, taken)?;
                        continue 'unwrap;
                    }
                    "make" if arguments.iter().any(|word| word == "-n") => return None,
                    "make" if tasks.is_empty() => {}
                    "make" | "tasks" if !has_checking_task(&tasks) => continue,
                    _ => {}
                }
                return Some(Self::new(name, kind == "select", arguments, &operands[..taken]));
            }
            // As in `python -m pytest`, and `yarn jest`.
            if !INTERPRETERS.contains(&name) && !["yarn", "pnpm", "bun"].contains(&name) {
                return None;
            }
            words = after_wrapper(arguments, 0)?;
        }
    }

    fn new(name: &str, selects: bool, arguments: &[String], naming: &[usize]) -> Self {
        let mut program = Self { name: name.to_owned(), selects, narrowing: Vec::new(), other: Vec::new() };
        let operands = operands(arguments);
        let mut option = "";
        for (index, word) in arguments.iter().enumerate() {
            if word.starts_with('-') {
                option = word.split('=').next().unwrap_or_default();
            }
            if naming.contains(&index) {
                program.name += &format!(" {word}");
            } else if operands.contains(&index) || NARROWING.contains(&option) {
                program.narrowing.push(word.clone());
            } else if !PRINTING.contains(&option) {
                program.other.push(word.clone());
            }
        }
        program
    }

    /// Whether it judges all that `earlier` does.
    pub fn covers(&self, earlier: &Self) -> bool {
        let is_whole = (self.selects && self.narrowing.is_empty()) || self.narrowing == ["./..."];
        self.name == earlier.name
            && self.other == earlier.other
            && (is_whole || self.narrowing == earlier.narrowing)
    }
}

/// `/usr/bin/python3.12` is `python`.
fn plain_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word).trim_end_matches(".exe");
    let name = name.split('@').next().unwrap_or(name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if INTERPRETERS.contains(&unversioned) { unversioned } else { name }
}

/// Where the words are that are neither an option nor an option's value.
fn operands(arguments: &[String]) -> Vec<usize> {
    let mut operands = Vec::new();
    let mut is_value = false;
    for (index, word) in arguments.iter().enumerate() {
        let is_option = word.starts_with(['-', '+']);
        if !is_option && !is_value {
            operands.push(index);
        }
        // In most runners, `-s` only silences.
        is_value = WITH_VALUE.contains(&word.as_str()) && word != "-s";
    }
    operands
}

/// How many operands a row's words take, if the command has them all.
fn fit<'a>(row: impl Iterator<Item = &'a str>, arguments: &[String], operands: &[usize]) -> Option<usize> {
    let mut taken = 0;
    for wanted in row {
        if wanted.starts_with('-') {
            arguments.iter().find(|word| *word == wanted)?;
        } else if wanted == "?" || arguments[*operands.get(taken)?] == wanted {
            operands.get(taken)?;
            taken += 1;
        } else {
            return None;
        }
    }
    Some(taken)
}

/// The command that follows a wrapper's options, variables and own operands.
fn after_wrapper(arguments: &[String], mut own_operands: usize) -> Option<&[String]> {
    let mut index = 0;
    loop {
        match arguments.get(index)?.as_str() {
            "-m" => return arguments.get(index + 1..),
            // That is code, or a question about a program.
            "-c" | "-e" | "-v" => return None,
            "-u" if own_operands == 0
                && !arguments.get(index + 1)?.chars().all(|c| c.is_ascii_uppercase() || c == '_') => {}
            option if WITH_VALUE.contains(&option) => index += 1,
            word if word.starts_with('-') || word.contains('=') => {}
            _ if own_operands > 0 => own_operands -= 1,
            _ => return arguments.get(index..),
        }
        index += 1;
    }
}

fn has_checking_task(tasks: &[&str]) -> bool {
    let has = |task: &str, known: &[&str]| task.split([':', '-', '_', '.']).any(|part| known.contains(&part));
    // Gradle's are in camel case.
    let is_checking =
        |task: &&str| has(task, &CHECKING_TASKS) || task.contains("Test") || task.ends_with("Check");
    tasks.iter().any(is_checking) && !tasks.iter().any(|task| has(task, &OTHER_TASKS))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(command: &str) -> Option<Program> {
        Program::of(&command.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn checks_are_known_behind_wrappers_and_other_commands_are_not() {
        for command in [
            ".venv/bin/python3.12 -u -m pytest -q",
            "timeout -k 5 60 env -u A B=1 uv run --with x pytest",
            "npx -y tsc@5 --noEmit",
            "npm run test:unit",
            "npm --prefix web t",
            "yarn jest",
            "pnpm -r lint",
            "make",
            "make -j 4 -C src CC=gcc",
            "make -s clean check",
            "cargo +nightly clippy",
            "go test ./...",
            "./gradlew :app:testDebugUnitTest",
            "mvn -q clean verify",
            "node --test",
            "bundle exec rspec",
            "python manage.py test",
            "vendor/bin/phpunit",
            "cargo fmt --check",
            "bun test",
            "cmake --build build",
        ] {
            assert!(program(command).is_some(), "{command}");
        }
        for command in [
            "ls",
            "make clean",
            "make -n",
            "npm install test",
            "npm run dev",
            "npm run lint:fix",
            "ruff check --fix",
            "ruff format",
            "cargo fmt",
            "cargo run",
            "go run test",
            "python -c pytest",
            "python -m pip install pytest",
            "which pytest",
            "command -v pytest",
            "pytest --version",
            "node app.js",
            "env",
        ] {
            assert_eq!(program(command), None, "{command}");
        }
    }

    #[test]
    fn a_wider_run_covers_a_narrower_one() {
        let covers = |new: &str, old: &str| program(new).unwrap().covers(&program(old).unwrap());
        assert!(covers("python -m pytest -q", "pytest -x tests/a.py -k one"));
        assert!(covers("cargo test", "cargo test parser") && covers("go test ./...", "go test -run A ./a"));
        assert!(!covers("pytest tests/a.py", "pytest") && !covers("pytest a.py", "pytest b.py"));
        assert!(
            !covers("cargo test", "cargo test --release")
                && !covers("make", "make test")
                && !covers("go test", "go test ./a")
        );
    }
}
