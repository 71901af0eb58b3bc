//! Several conversations in one project.

use crate::support::*;

fn begin(editor: &mut Editor, prompt: &str) -> Value {
    let id = editor.request("og/new", json!({}))["sessionId"].clone();
    editor.request("og/prompt", json!({"sessionId": id, "text": prompt}));
    id
}

fn edits_of(editor: &mut Editor, id: &Value) -> Value {
    editor.request("og/session", json!({"sessionId": id}))["approvals"][0].clone()
}

fn accept(editor: &mut Editor, id: &Value) {
    let edits = edits_of(editor, id);
    let decision = json!({"sessionId": id, "approvalId": edits["id"], "revision": edits["revision"], "verdict": "accept"});
    editor.until_idle_after(|editor| _ = editor.request("og/decide", decision));
}

#[test]
fn accepting_one_moves_the_others_hunks_and_an_overlap_is_redone() {
    let project = Project::new(&[("a", &numbered(20))]).scripted([
        when("apples", calls([edit("a", "line 2\n", "apple\napple\n"), edit("a", "line 18", "apple")])),
        when("apples", held(say("ok"))),
        when("pears", calls([edit("a", "line 10", "pear"), edit("a", "line 18", "pear")])),
        when("pears", say("ok")),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    let apples = begin(&mut editor, "apples");
    let pears = begin(&mut editor, "pears");
    editor.until_turns(1);
    project.model.wait_for(4);
    let sessions = editor.request("og/sessions", json!({}));
    let listed = |id| {
        sessions["sessions"].as_array().unwrap().iter().find(|session| session["id"] == id).unwrap().clone()
    };
    assert_eq!(
        (&listed(apples.clone())["state"], &listed(pears.clone())["pendingHunks"]),
        (&json!("running"), &json!(2))
    );
    project.model.release();
    editor.until_turns(2);
    editor.until("both owners", |editor| {
        let shown = json!(editor.diagnostics[&editor.uri("a")]).to_string();
        shown.contains("\\\"apples\\\"") && shown.contains("\\\"pears\\\"")
    });

    accept(&mut editor, &apples);
    editor.until("the conflict", |editor| {
        json!(editor.events("approvalChanged")).to_string().contains("conflict")
    });
    let hunks = edits_of(&mut editor, &pears)["files"][0]["hunks"].clone();
    assert_eq!((&hunks[0]["line"], &hunks[1]["state"]), (&json!(10), &json!("conflict")));

    project
        .model
        .then([calls([read("a"), edit("a", "line 17\napple", "line 17\napple and pear")]), say("ok")]);
    editor.request("og/prompt", json!({"sessionId": pears, "text": "/rebase"}));
    editor.until_turns(3);
    accept(&mut editor, &pears);
    let expected = numbered(20)
        .replace("line 2\n", "apple\napple\n")
        .replace("line 10", "pear")
        .replace("line 18", "apple and pear");
    editor.until("both changes", |editor| editor.text("a") == expected);
}

#[test]
fn a_new_conversation_stops_no_other_and_closing_one_does() {
    for (kind, closes) in [(Kind::Plain, false), (Kind::Plugin, false), (Kind::Plugin, true)] {
        let project =
            Project::new(&[("a", "one\n")]).scripted([held(calls([edit("a", "one", "two")])), say("ok")]);
        let mut editor = Editor::start(&project, kind);
        editor.open("a");
        editor.ask("go");
        project.model.wait_for(1);
        if closes {
            editor.request("og/close", json!({}));
            editor.until_turns(1);
            assert_eq!(editor.events("turnEnded")[0]["reason"], "cancelled");
        } else {
            editor.execute("og.new", json!([]));
            project.model.release();
            editor.until_marks("a", &[0]);
        }
    }
}

#[test]
fn a_picked_model_holds_for_every_open_conversation() {
    let project = Project::new(&[]).scripted([say("one")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let first = editor.request("og/prompt", json!({"text": "go"}))["sessionId"].clone();
    editor.until_turns(1);
    editor.request("og/new", json!({}));
    project.model.then([say("no tools"), say("no tools"), say("two")]);
    editor.request("og/model", json!({"id": "other"}));
    editor.request("og/prompt", json!({"sessionId": first, "text": "again"}));
    editor.until_turns(2);
    assert_eq!(project.model.last()["model"], "other");
}

#[cfg(unix)]
#[test]
fn the_notify_command_gets_its_text_as_data() {
    let project = Project::new(&[]).scripted([calls([write("a", "new\n")]), say("ok")]);
    project.configure(r#"notify = 'printf %s "$1" > ~/told'"#);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.request("og/prompt", json!({"text": "$(touch ran) '\"; touch ran"}));
    let told = || std::fs::read_to_string(project.home.join("told")).unwrap_or_default();
    editor.until("the notification", |_| told().ends_with("touch ran"));
    assert_eq!(
        (told().as_str(), project.has("ran")),
        ("og: 1 hunk in 1 file to review: $(touch ran) '\"; touch ran", false)
    );
}
