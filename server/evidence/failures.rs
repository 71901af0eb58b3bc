//! What a failed run's output says has gone wrong.

use std::sync::LazyLock;

use regex::Regex;

use super::CheckResult;
use crate::text::{self, pattern};

const MAX_NAMED: usize = 3;

/// In order: pytest, unittest, Cargo, Go, Node, Vitest, Jest and Mocha.
static FAILED_TEST: LazyLock<[Regex; 8]> = LazyLock::new(|| {
    [
        r"(?m)^(?:FAILED|ERROR) \S+::([^\s:\[]+)",
        r"(?m)^(?:FAIL|ERROR): (\w+) \(",
        r"(?m)^---- (?:\S+::)?(\S+) stdout ----",
        r"(?m)^--- FAIL: (\S+)",
        r"(?m)^ *(?:not ok \d+ - (.+)|✖ (.+) \([\d.]+ms\))$",
        r"(?m)^ FAIL .* > (.+)$",
        r"(?m)^  ● (?:.+ › )?(.+)$",
        r"(?m)^ {2,}\d+\) (.+)$",
    ]
    .map(pattern)
});
static NOT_BUILT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"could not compile|\[(build|setup) failed\]|during collection|while loading conftest|_FailedTest|Test suite failed to run|COMPILATION ERROR|Compilation failed|does not provide an export|Cannot find module|error TS\d+",
    )
});
/// A test may well fail with one of these, so they count only where none is named.
static NOT_LOADED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"ImportError|ModuleNotFoundError|SyntaxError|undefined reference|\.(c|cc|cpp|h|java|swift):\d+(:\d+)?: (fatal )?error",
    )
});
static NO_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)no tests ran|no tests? (files )?found|ERROR: (file or directory )?not found|^=* ?\d+ deselected in|no test target named|Missing script|No rule to make target [`'](test|check)|_FailedTest.*\n-+\nAttributeError|Start directory is not importable",
    )
});

impl CheckResult {
    pub fn failed_tests(&self) -> Vec<&str> {
        let Some(runner) = FAILED_TEST.iter().find(|runner| runner.is_match(&self.output)) else {
            return Vec::new();
        };
        let mut names = Vec::new();
        for name in
            runner.captures_iter(&self.output).filter_map(|found| found.iter().skip(1).flatten().next())
        {
            if names.len() < 1000 && !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// Such a failure proves less than an assertion's.
    pub fn does_not_build(&self) -> bool {
        !self.has_passed()
            && (NOT_BUILT.is_match(&self.output)
                || (NOT_LOADED.is_match(&self.output) && self.failed_tests().is_empty()))
    }

    pub fn found_no_tests(&self) -> bool {
        // unittest reports a test that it cannot find as one that failed.
        let missing = self.output.matches("loader._FailedTest").count();
        !self.has_passed() && NO_TESTS.is_match(&self.output) && self.failed_tests().len() <= missing
    }

    /// The tests that failed, or else the telling line.
    pub fn cause(&self) -> String {
        let names = if self.has_passed() || self.does_not_build() { Vec::new() } else { self.failed_tests() };
        let named: Vec<_> = names.iter().take(MAX_NAMED).map(|name| text::one_line(name, 60)).collect();
        match names.len() {
            0 => self.summary.clone(),
            1..=MAX_NAMED => named.join(", "),
            all => format!("{} and {} more", named.join(", "), all - MAX_NAMED),
        }
    }
}
