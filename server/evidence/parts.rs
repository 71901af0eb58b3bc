//! Tells a project's tests, and the files that decide which are run, from its code.

use crate::workspace::{RelPath, is_generated};

const TEST_FOLDERS: &str = "test tests __tests__ spec testdata test_data test-data fixtures __fixtures__ e2e __mocks__ __snapshots__ snapshots testsuite";
const TEST_ENDINGS: [&str; 10] =
    ["_test", "_tests", ".test", ".spec", "_spec", "Test", "Tests", "_unittest", "-test", ".test-d"];
const SNAPSHOTS: &str = "snap snapshot golden ambr approved";
/// Each is a whole name, or what comes before a dot in one.
const RUNNER_SETTINGS: &str = "conftest pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py .coveragerc jest.config jest.setup vitest.config vitest.setup vitest.workspace .mocharc ava.config karma.conf playwright.config cypress.config .taprc .rspec phpunit.xml nextest.toml .busted mypy.ini ruff.toml .ruff.toml .flake8 .eslintrc .eslintignore eslint.config clippy.toml .golangci";
const JUDGING_WORDS: [&str; 4] = ["test", "check", "verify", "lint"];
const PROSE: &str = "md markdown rst adoc org png jpg jpeg gif svg pdf";
const PROSE_NAMES: &str = "readme license licence copying changelog changes history news authors contributors notice .gitignore .mailmap";

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// It may have tests in it too.
    Code,
    Tests,
    /// Docs and generated files, which no check is expected to notice.
    Passive,
}

impl Part {
    /// `commands` are those of the checks, since a script that one names may be a test.
    pub fn of(path: &RelPath, commands: &[String]) -> Self {
        let (folders, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let is_setting = |known: &str| {
            name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let is_named_judge = JUDGING_WORDS.iter().any(|word| stem.contains(word))
            && commands
                .iter()
                .flat_map(|command| command.split_whitespace())
                .any(|word| word.trim_start_matches("./") == path.as_str());
        let is_test = stem.starts_with("test_")
            || stem.starts_with("test-")
            || is_in("test tests", stem)
            || TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
            || is_in(SNAPSHOTS, extension)
            || folders.split('/').any(|folder| is_in(TEST_FOLDERS, folder))
            // Deeper down, a folder of this name holds helpers that the project ships.
            || folders.split('/').next() == Some("testing")
            || RUNNER_SETTINGS.split(' ').any(is_setting)
            || is_named_judge;
        let is_prose = is_in(PROSE, extension)
            || (is_in("txt", extension) && folders.split('/').any(|folder| is_in("doc docs", folder)))
            || is_in(PROSE_NAMES, name.trim_end_matches(".txt"));
        match () {
            () if is_test => Self::Tests,
            () if is_prose || is_generated(path) => Self::Passive,
            () => Self::Code,
        }
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
