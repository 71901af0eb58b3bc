//! The model reads and discusses, and changes nothing.

use crate::support::*;

#[test]
fn nothing_changes_whatever_is_approved() {
    let project = Project::new(&[("a", "one\n")]);
    let real = tool("bash", json!({"command": "touch real", "real": true}));
    let made = [read("a"), edit("a", "one", "two"), write("b", "b"), delete("a"), bash("touch c"), real];
    let (results, run) = project.call_with(&["--plan", "--approve", "all"], made);
    assert_has(&results[0], "one");
    for refused in [1, 2, 3, 5] {
        assert_has(&results[refused].to_lowercase(), "plan mode");
    }
    assert_eq!(project.sh("ls; cat a"), "a\none\n");
    assert_lacks(&run.stderr, "Pending");
}

#[test]
fn going_ahead_keeps_the_cached_prefix_and_the_mode_survives_a_restart() {
    let project = Project::new(&[("a", "one\n")]);
    let change = || calls([edit("a", "one", "two")]);
    project.model.then([say("The plan."), change(), say("Still the plan."), change(), say("Done.")]);
    project.og(&["-p", "think", "--plan"]).exits(0);
    project.og(&["-c", "-p", "more", "--approve", "edits"]).exits(0);
    assert_eq!(project.read("a"), "one\n");
    project.og(&["-c", "-p", "/go", "--approve", "edits"]).exits(0);
    assert_eq!(project.read("a"), "two\n");
    let (first, last) = (project.model.body(0), project.model.last());
    assert_eq!(first["tools"], last["tools"]);
    assert!(last["messages"].as_array().unwrap().starts_with(first["messages"].as_array().unwrap()));
}
