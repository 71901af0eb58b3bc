//! Cancels, failures, and leaving and reopening a conversation.

use crate::support::*;

fn notices(editor: &Editor) -> String {
    editor.events("notice").iter().map(|notice| format!("{}\n", notice["text"].as_str().unwrap())).collect()
}

#[test]
fn a_turn_is_framed_by_events_and_ends_idle() {
    let project =
        Project::new(&[("a", "old\n")]).scripted([say("one"), calls([edit("a", "old", "new")]), say("two")]);
    project.og(&["-p", "first"]).exits(0);
    let run = project.og(&["-c", "-p", "second", "--json", "--approve", "edits"]).exits(0);
    let events: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(types[..2], ["notice", "turnStarted"]);
    assert_eq!(types[types.len() - 2..], ["turnEnded", "idle"]);
    assert_eq!((run.events("turnStarted").len(), run.events("idle").len()), (1, 1));
    assert_eq!(events[1]["turn"], 2);
}

#[test]
fn a_cancelled_prompt_does_not_run_into_the_next() {
    let project = Project::new(&[]).scripted([held(say("")), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("delete the tests");
    project.model.wait_for(1);
    editor.ask("and the docs");
    editor.request("og/cancel", json!({}));
    editor.ask("explain main");
    editor.until_turns(2);
    let heard = project.model.heard();
    let (before, after) = heard.split_once("[og: The user cancelled the request above.").unwrap();
    assert_has(before, "delete the tests");
    assert_has(after, "explain main");
    assert_lacks(&heard, "and the docs");
    assert_has(&notices(&editor), "Cancelled before the model heard it: and the docs");
}

#[test]
fn a_failed_prompt_does_not_run_into_the_next() {
    let project = Project::new(&[]).scripted([raw(400, "no"), say("ok")]);
    project.og(&["-p", "delete the tests"]).exits(1);
    project.og(&["-c", "-p", "explain main"]).exits(0);
    let heard = project.model.heard();
    let (before, after) = heard.split_once("[og: The request above ended in an error").unwrap();
    assert_has(before, "delete the tests");
    assert_has(after, "explain main");
}

#[test]
fn a_cancel_does_not_wait_for_a_silent_editor() {
    let project = Project::new(&[("a", "old\n")]).scripted([calls([edit("a", "old", "new")]), say("ok")]);
    project.configure("approve = 'edits'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ignores.push("workspace/applyEdit");
    editor.ask("go");
    editor.until("the edit", |editor| !editor.params_of("workspace/applyEdit").is_empty());
    editor.request("og/cancel", json!({}));
    editor.until_turns(1);
    assert_eq!(editor.events("turnEnded")[0]["reason"], "cancelled");
    // og has not given up on the editor yet, which it would say.
    assert_lacks(&notices(&editor), "did not apply");
}

#[test]
fn a_reopened_conversation_shows_all_that_happened() {
    let edits = [edit("a", "line 1\n", "one\n"), edit("a", "line 20\n", "twenty\n")];
    let project = Project::new(&[("a", &numbered(2000))]).scripted([
        calls([[read("a")].as_slice(), &edits].concat()),
        say("Edited."),
        say("Noted."),
        raw(400, "the server says no"),
        held(say("A cut answer")),
        say("A summary."),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("first prompt");
    let hunks = editor.approval("edits")["files"][0]["hunks"].clone();
    editor.until_turns(1);
    editor.decide("edits", "accept", json!({"hunks": [hunks[0]["id"]]}));
    editor.until("the edit", |editor| notices(editor).contains("Applied"));
    editor.decide("edits", "reject", json!({"reason": "too wordy"}));
    editor.until_turns(2);
    editor.request("og/undo", json!({}));
    editor.ask("fails");
    editor.until_turns(3);
    editor.ask("is cut");
    editor.until("the answer", |editor| json!(editor.events("text")).to_string().contains("cut"));
    editor.request("og/cancel", json!({}));
    editor.until_turns(4);
    editor.ask("/compact");
    editor.until_turns(5);
    let id = editor.events("turnEnded")[0]["sessionId"].clone();
    drop(editor);

    let session = Editor::start(&project, Kind::Plugin).request("og/session", json!({"sessionId": id}));
    let mut rest = session["events"].to_string();
    for part in [
        "first prompt",
        "Edited.",
        "Applied the edit to a:1.",
        "Rejected the edit to a:20.",
        "too wordy",
        "Noted.",
        "Undid the changes to a.",
        "the server says no",
        "A cut",
        r#""reason":"cancelled""#,
        "Compacted",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {rest}")).1.to_owned();
    }
}

#[test]
fn a_pending_review_comes_back_after_runs_in_a_terminal() {
    let project = Project::new(&[("a", "old\n"), ("b", "old\n")])
        .scripted([calls([edit("a", "old", "new")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.ask("go");
    editor.until_marks("a", &[0]);
    editor.until_turns(1);
    drop(editor);
    project.model.then([say("hello"), calls([edit("b", "old", "new")]), say("ok")]);
    project.og(&["-p", "hello"]).exits(0);
    project.og(&["-p", "more", "--diff"]).exits(0);
    Editor::start(&project, Kind::Plain).until_marks("a", &[0]);
}

#[test]
fn a_compaction_that_cannot_start_is_not_kept_for_later() {
    let mut project =
        Project::new(&[("a", &numbered(2000))]).scripted([calls([read("a")]), say("one"), say("two")]);
    project.set("OG_BASE_URL", "");
    let working = format!("base_url = '{}'", project.model.url());
    project.configure(&working);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("first");
    editor.until_turns(1);
    project.configure("");
    editor.ask("/compact");
    editor.until_turns(2);
    assert_eq!(editor.events("turnEnded")[1]["reason"], "failed");
    project.configure(&working);
    editor.ask("second");
    editor.until_turns(3);
    assert_lacks(&notices(&editor), "Compacted");
    assert_has(&project.model.heard(), "line 2000");
}

#[test]
fn a_conversation_can_be_left_during_a_command_and_taken_up_at_once() {
    let project = Project::new(&[]).scripted([calls([bash("trap '' TERM; touch begun; sleep 30")])]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    let first = editor.request("og/prompt", json!({"text": "go"}))["sessionId"].clone();
    editor.until("the command", |_| project.has("begun"));
    editor.request("og/new", json!({}));
    assert_eq!(editor.request("og/session", json!({"sessionId": first}))["sessionId"], first);
}
