//! Calls in the words of other agents, and arguments that og does not know.

use crate::support::*;

#[test]
fn the_names_of_other_agents_are_understood() {
    let project = Project::new(&[("sub/a", "old\n")]);
    let results = project.call([
        tool("Read", json!({"file_path": "sub/a"})),
        tool("edit", json!({"file_path": "sub/a", "old_string": "old", "new_string": "new"})),
        tool("bash", json!({"cmd": "cat a", "cwd": "sub", "timeout": 120000, "description": "Show it"})),
    ]);
    assert_each_has(&results, &["1\told", "Applied", "new"]);
    assert_lacks(&results.concat(), "Unknown");
}

#[test]
fn an_unknown_argument_is_named_and_stops_a_call_that_has_effects() {
    let project = Project::new(&[("a", "old\n")]);
    let results = project.call([
        tool("read", json!({"path": "a", "colour": true})),
        tool("bash", json!({"command": "touch made", "dry_run": true})),
        tool("write", json!({"path": "made", "content": "x", "append": true})),
    ]);
    assert_each_has(
        &results,
        &[
            "1\told\n[Ignored. Unknown argument \"colour\"",
            "Not run. Unknown argument \"dry_run\"",
            "Not run. Unknown argument \"append\"",
        ],
    );
    assert!(!project.has("made"));
}
