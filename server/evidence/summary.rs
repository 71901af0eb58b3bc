//! The line of a check's output that tells how it went.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{self, pattern};

const MAX_BYTES: usize = 120;

/// Runners that count on several lines. Each pattern names what it counts, or counts one for each match.
static TALLIES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"(?m)^test result: \w+\. (?<passed>\d+) passed; (?<failed>\d+) failed",
        r"(?m)^[#ℹ] (?:pass (?<passed>\d+)|fail (?<failed>\d+))$",
        r"(?m)^ +(?:(?<passed>\d+) passing|(?<failed>\d+) failing)",
        r"(?m)^(?:--- (?<passed>PASS)|--- (?<failed>FAIL)): ",
    ]
    .map(pattern)
});
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)\b\d+ (passed|failed|failures?|errors?|problems?|examples?|tests?|offenses?)\b|^FAILED \(|tests run: \d|^BUILD SUCCESSFUL",
    )
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u)\b[1-9]\d* (fail|error|problem|offense)|^FAILED \(|(failures|errors): [1-9]")
});
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)error\b|\bfail|undefined|not found|no such|no rule"));
static TIMING: LazyLock<Regex> = LazyLock::new(|| pattern(r" in [\d.]+ ?m?s( \(.*\))?$"));

pub fn summary(output: &str, has_passed: bool) -> String {
    if let Some(tally) = tally(output, has_passed) {
        return tally;
    }
    let lines =
        || output.lines().map(|line| line.trim_matches(['=', ' ', '!', '-'])).filter(|line| !line.is_empty());
    let line = if has_passed {
        lines().rfind(|line| COUNT.is_match(line))
    } else {
        lines().rfind(|line| FAILURE.is_match(line)).or_else(|| lines().find(|line| ERROR.is_match(line)))
    };
    text::one_line(&TIMING.replace(line.or_else(|| lines().next_back()).unwrap_or_default(), ""), MAX_BYTES)
}

fn tally(output: &str, has_passed: bool) -> Option<String> {
    let tally = TALLIES.iter().find(|tally| tally.is_match(output))?;
    let sum = |name| {
        let counts = tally
            .captures_iter(output)
            .filter_map(|found| Some(found.name(name)?.as_str().parse().unwrap_or(1)));
        counts.fold(0, u64::saturating_add)
    };
    match (sum("failed"), sum("passed")) {
        // Something else than a test has failed.
        (0, _) if !has_passed => None,
        (0, passed) => Some(format!("{passed} passed")),
        (failed, 0) => Some(format!("{failed} failed")),
        (failed, passed) => Some(format!("{failed} failed, {passed} passed")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_line_is_found_among_the_others() {
        for (output, has_passed, line) in [
            ("..\n==== 297 passed in 1.20s ====\nwrote coverage.xml", true, "297 passed"),
            (
                "E  ImportError\n!!! Interrupted: 1 error during collection !!!\n1 error in 0.1s",
                false,
                "1 error",
            ),
            ("test result: ok. 3 passed; 0 failed;\ntest result: ok. 0 passed; 0 failed;", true, "3 passed"),
            ("# pass 4\n# fail 1\n# duration_ms 9", false, "1 failed, 4 passed"),
            ("Ran 2 tests in 0.001s\n\nFAILED (failures=1)", false, "FAILED (failures=1)"),
            ("cc a.c\na.c:1:2: error: no\nmake: *** [a] Error 1", false, "a.c:1:2: error: no"),
            ("", true, ""),
        ] {
            assert_eq!(summary(output, has_passed), line);
        }
    }
}
