//! A rule means what it looks like, or og says at start that it cannot use it.

use crate::support::*;

/// What becomes of a command under one rule, where nobody can be asked.
fn outcome(list: &str, rule: &str, command: &str) -> &'static str {
    let project = Project::new(&[]);
    project.configure(&format!("sandbox.enabled = false\n[permissions]\n{list} = [{rule:?}]"));
    let (results, run) = project.call_with(&[], [bash(command)]);
    assert_lacks(&run.stderr, "cannot be used");
    match &results[0] {
        result if result.contains(&format!("`{rule}`")) || result.contains(&format!("\"{rule}\"")) => {
            "denied"
        }
        result if result.contains("Declined") => "asks",
        _ => "runs",
    }
}

#[test]
fn rules_match_as_they_read() {
    let cases = [
        ("deny", "git clean*", "git clean -fd", "denied"),
        ("deny", "git push:*", "git push origin", "denied"),
        ("deny", "rm *.d*b", "rm x/data.db", "denied"),
        ("deny", "git push --force*", "A=1 git push --force-with-lease origin", "denied"),
        ("deny", "PROD=1 touch *", "A=b PROD=1 touch m", "denied"),
        ("deny", "PROD=1 touch *", "touch m", "asks"),
        ("allow", "LANG=C touch *", "LANG=C touch m", "runs"),
        ("allow", "LANG=C touch *", "touch m", "asks"),
        ("allow", "LANG=C touch *", "LANG=C PATH=. touch m", "asks"),
        ("allow", "touch *", "PATH=. touch m", "asks"),
        ("allow", "touch *", "PATH=.; touch m", "asks"),
        ("allow", "touch*", "touchX=1 rm m", "asks"),
        ("allow", "touch test_*.py", "touch test_a.py", "runs"),
        ("allow", "touch test_*.py", "touch test_a.rs", "asks"),
        ("allow", "git status*", "git status -s", "runs"),
        ("allow", "touch tmp*", "touch tmp1 other", "asks"),
        ("allow", "touch src/*", "touch src/../../m", "asks"),
    ];
    for (list, rule, command, expected) in cases {
        assert_eq!(outcome(list, rule, command), expected, "{list} `{rule}` on `{command}`");
    }
}

#[test]
fn a_rule_that_cannot_be_used_is_named_and_allows_nothing() {
    let rules = [
        "touch a && make *",
        "Bash(touch:*)",
        "touch $HOME",
        "touch ?",
        "^touch .*",
        "fetch:https://a.example/",
        "",
    ];
    let project = Project::new(&[]);
    project.configure(&format!("[permissions]\nallow = {rules:?}\ndeny = ['curl * | sh']"));
    let (results, run) = project.call_with(&[], [bash("touch a")]);
    assert_has(&results[0], "Declined");
    for rule in rules.iter().chain(&["curl * | sh"]) {
        assert_has(&run.stderr, &format!("rule `{rule}` cannot be used"));
    }
}

#[test]
fn a_deny_rule_can_name_a_built_in_tool() {
    let project = Project::new(&[]);
    project.configure("[permissions]\ndeny = ['tool:bash']");
    assert_has(&project.call([bash("touch made")])[0], "not available");
    assert!(!project.has("made"));
}
