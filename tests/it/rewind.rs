//! Rewind, redo and fork. Each step is a new process, so all of it survives a restart.

use crate::support::*;

/// Turn 1 changes line 2, and turn 2 changes line 10 and makes a file.
fn two_turns() -> Project {
    let project = Project::new(&[("a", &numbered(20))]);
    project.model.then([
        calls([edit("a", "line 2\n", "two\n")]),
        say("Did one."),
        calls([edit("a", "line 10", "ten"), write("b", "b\n")]),
        say("Did two."),
    ]);
    project.og(&["-p", "first", "--approve", "edits"]).exits(0);
    go_on(&project, "second");
    project
}

#[track_caller]
fn go_on(project: &Project, prompt: &str) -> Run {
    project.og(&["-c", "-p", prompt, "--approve", "edits"]).exits(0)
}

fn history(project: &Project) -> String {
    project.model.then([say("ok")]);
    go_on(project, "next");
    project.model.last()["messages"].to_string()
}

#[test]
fn a_rewind_takes_back_history_and_files_but_not_the_users_work() {
    let project = two_turns();
    project.write("a", project.read("a").replace("line 18", "mine"));
    let before = project.read("a");
    let logged = std::fs::read(&project.logs()[0]).unwrap();
    assert_has(&go_on(&project, "/rewind 2").stderr, "The prompt of that turn was: second");
    assert_eq!((project.read("a"), project.has("b")), (before.replace("ten", "line 10"), false));
    assert!(std::fs::read(&project.logs()[0]).unwrap().starts_with(&logged));

    go_on(&project, "/redo");
    assert_eq!((project.read("a"), project.has("b")), (before, true));
    assert_has(&history(&project), "Did two.");

    go_on(&project, "/rewind 1");
    assert_eq!(project.read("a"), numbered(20).replace("line 18", "mine"));
    assert_lacks(&history(&project), "Did ");
}

#[test]
fn a_rewind_can_leave_the_files() {
    let project = two_turns();
    let before = project.read("a");
    go_on(&project, "/rewind 2 keep");
    assert_eq!((project.read("a"), project.has("b")), (before, true));
    let history = history(&project);
    assert_has(&history, "Did one.");
    assert_lacks(&history, "Did two.");
}

#[test]
fn a_turn_that_is_not_there_is_refused() {
    let project = two_turns();
    for prompt in ["/rewind 3", "/rewind 0", "/rewind two", "/fork 9"] {
        assert_has(&project.og(&["-c", "-p", prompt]).exits(1).stderr, "/turns");
    }
    assert!(project.has("b"));
}

#[test]
fn a_rewind_takes_the_proposal_back_and_a_fork_has_its_own() {
    let project = Project::new(&[("a", &numbered(20))]);
    project.model.then([
        calls([edit("a", "line 2\n", "two\n")]),
        say("ok"),
        calls([edit("a", "line 10", "ten")]),
        say("ok"),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    for turn in 1..=2 {
        editor.ask(&format!("turn {turn}"));
        editor.until_turns(turn);
    }
    let pending =
        |session: &Value| session["approvals"][0]["files"][0]["hunks"].as_array().map_or(0, Vec::len);
    let parent = editor.request("og/session", json!({}));
    let fork = editor.request("og/fork", json!({"turn": 2}));
    assert_eq!((pending(&parent), pending(&fork), &fork["prompt"]), (2, 1, &json!("turn 2")));

    let rewound = editor.request("og/rewind", json!({"sessionId": parent["sessionId"], "turn": 1}));
    assert_eq!((pending(&rewound), &rewound["prompt"]), (0, &json!("turn 1")));
    editor
        .until_idle_after(|editor| _ = editor.request("og/redo", json!({"sessionId": parent["sessionId"]})));
    let now = [&parent, &fork]
        .map(|session| pending(&editor.request("og/session", json!({"sessionId": session["sessionId"]}))));
    assert_eq!((now, editor.text("a")), ([2, 1], numbered(20)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_rewind_drops_what_the_turns_jobs_have_changed() {
    let job = tool(
        "bash",
        json!({"command": "until [ -e /tmp/go ]; do sleep 0.1; done; touch late", "background": true}),
    );
    let project = Project::new(&[("a", "a\n")]).scripted([calls([job]), say("ok")]);
    project.model.then([calls([bash("touch /tmp/go; sleep 1; ls")]), say("ok")]);
    project.configure("approve = 'draft'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("first");
    editor.until_turns(1);
    let id = editor.request("og/session", json!({}))["sessionId"].clone();
    editor.request("og/rewind", json!({"sessionId": id}));
    editor.ask("second");
    editor.until_turns(2);
    assert_has(&project.model.results()[0], "a");
    assert_lacks(&project.model.results()[0], "late");
}
