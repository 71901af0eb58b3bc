//! The loop: repeats, limits, steering, cancelling, and a stable prefix.

use crate::support::*;

#[test]
fn the_second_identical_failure_warns_and_the_third_ends_the_turn() {
    let project = Project::new(&[]).scripted([
        calls([read("no")]),
        calls([read("no")]),
        calls([read("no"), write("late", "x")]),
    ]);
    assert_has(&project.og(&["-p", "go", "--approve", "all"]).exits(1).stderr, "kept repeating");
    let warned: Vec<_> =
        project.model.results().iter().map(|result| result.contains("Change your approach")).collect();
    assert_eq!(warned, [false, true]);
    assert!(!project.has("late"));
}

#[test]
fn declined_calls_and_reruns_after_a_change_are_not_repeats() {
    let project = Project::new(&[("a", "x\n")])
        .scripted(vec![calls([bash("true"), write("a", "y\n")]); 4])
        .scripted([say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    project
        .model
        .then((0..4).map(|step| calls([bash("false"), write("a", &format!("{step}\n"))])).chain([say("ok")]));
    project.og(&["-p", "go", "--approve", "all"]).exits(0);
    assert_eq!(project.read("a"), "3\n");
}

#[test]
fn each_request_extends_the_last() {
    let project = Project::new(&[("a.rs", "fn a() {}\n")]);
    project.model.then([
        calls([write("b.rs", "fn b() {}\n")]),
        calls([read("b.rs"), read("a.rs")]),
        say("one"),
        say("two"),
    ]);
    project.og(&["-p", "first", "--approve", "edits"]).exits(0);
    project.write("AGENTS.md", "New rules.");
    project.og(&["-c", "-p", "second"]).exits(0);
    for index in 1..4 {
        let [earlier, later] = [index - 1, index].map(|index| project.model.body(index).to_string());
        assert!(later.starts_with(earlier.strip_suffix("]}").unwrap()), "{earlier}\n{later}");
    }
}

#[test]
fn text_during_a_turn_steers_it() {
    let project =
        Project::new(&[("a", "x")]).scripted([held(calls([read("a")])), held(say("one")), say("two")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    for (requests, text) in [(0, "start"), (1, "go left"), (2, "and then right")] {
        project.model.wait_for(requests);
        editor.request("og/prompt", json!({"text": text}));
        (requests > 0).then(|| project.model.release());
    }
    editor.until_turns(1);
    assert_eq!(project.model.messages("user"), ["start", "go left", "and then right"]);
    assert_eq!(project.model.count(), 3);
}

#[test]
fn an_interrupt_keeps_finished_work_and_marks_the_rest() {
    let made = [write("kept", "x"), bash("echo begun; touch begun; sleep 30"), write("never", "x")];
    let project = Project::new(&[]).scripted([calls(made), say("ok")]);
    let og = project.spawn(&["-p", "go", "--approve", "all"]);
    eventually("the command", || project.has("begun"));
    project.pipe("kill", &["-INT", &og.id().to_string()], "").exits(0);
    Run::of(og).exits(2);
    assert!(project.has("kept") && !project.has("never"));

    project.og(&["-c", "-p", "again"]).exits(0);
    let results = project.model.results();
    assert_has(&results[1], "begun\n[Cancelled: it was interrupted");
    assert_has(&results[2], "Cancelled before it ran");
}

#[test]
fn a_cancelled_reply_keeps_its_text_unless_that_is_blank() {
    for (text, kept) in [("\n\n", 0), ("Half an answer", 1)] {
        let project = Project::new(&[]).scripted([held(say(text)), say("ok")]);
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.ask("one");
        editor.until("the text", |editor| project.model.count() == 1 && editor.events("text").len() >= kept);
        editor.request("og/cancel", Value::Null);
        editor.ask("two");
        editor.until_turns(2);
        let reasons: Vec<_> =
            editor.events("turnEnded").iter().map(|event| event["reason"].clone()).collect();
        assert_eq!(reasons, ["cancelled", "done"]);
        assert_eq!(project.model.messages("assistant").len(), kept);
    }
}

#[test]
fn bad_arguments_are_mended_or_named() {
    let project = Project::new(&[("a", &numbered(9)), ("b", "x\n")]);
    let results = project.call([
        tool("read", json!({"path": "a", "offset": "7", "limit": 1.0})),
        tool("read", json!({"path": "a", "offset": "seven"})),
        tool("read", json!({})),
        tool("teleport", json!({})),
        tool("move", json!({"path": "a", "where": "c"})),
        tool("edit", json!({"path": "b", "old_string": "x", "new_string": "7", "replace_all": "true"})),
    ]);
    assert_each_has(
        &results,
        &[
            "7\tline 7\n[",
            "\"offset\" must be",
            "\"path\" is missing",
            "Use one of: read",
            "Unknown argument",
            "edited b",
        ],
    );
    assert!(project.has("a"));
    assert_eq!(project.read("b"), "7\n");
}

#[test]
fn argument_names_and_values_are_read_loosely() {
    let project = Project::new(&[("a", "x\ny\n"), ("b", "")]);
    let results = project.call([
        tool("read", json!({"File_Path": "a", "OFFSET": " 2 ", "limit": null, "why": "unknown"})),
        tool("read", json!({"path": "a", "limit": 1e30})),
        tool("grep", json!({"pattern": "Y", "ignoreCase": "True"})),
        tool("read", json!({"path": null})),
        tool("read", json!({"filePath": 7})),
        tool("read", json!({"path": "a", "offset": -1})),
        tool("grep", json!({"pattern": "y", "ignore_case": 1})),
        tool("move", json!({"path": "a", "new_path": "c", "force": true})),
        tool("move", json!({"path": "a", "to": ""})),
        tool("move", json!({"path": "b", "to": null, "force": null})),
    ]);
    assert_eq!(
        results[..9],
        [
            "2\ty\n[Ignored. Unknown argument \"why\": read takes only path, offset, limit, column.]",
            "1\tx\n2\ty",
            "a:2:y",
            "Error: The required argument \"path\" is missing. Send the call again with it.",
            "Error: \"path\" must be of type string. Send the call again.",
            "Error: \"offset\" must be of type integer, and not negative. Send the call again.",
            "Error: \"ignore_case\" must be of type boolean. Send the call again.",
            "Error: Not run. Unknown argument \"force\": move takes only path, to.",
            "Error: \"to\" is empty. Give a path, or leave it out to delete the file.",
        ]
    );
    assert!(project.has("a") && !project.has("b"));
}

/// Any change to them, even of order, makes a resumed conversation miss the provider's cache.
#[cfg(feature = "web")]
#[test]
fn tool_schemas_stay_the_same() {
    let project = Project::new(&[]).scripted([say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    let sent = project.model.state().requests[0].body["tools"].clone();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tool-schemas.json");
    if std::env::var_os("OG_UPDATE_SCHEMA").is_some() {
        std::fs::write(fixture, format!("{sent:#}\n")).unwrap();
    }
    assert_eq!(format!("{sent:#}\n"), std::fs::read_to_string(fixture).unwrap());
}
