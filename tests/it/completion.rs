//! Completion at the cursor.

use crate::support::*;

const METHOD: &str = "textDocument/inlineCompletion";
const FILES: [(&str, &str); 3] = [
    ("main.py", "total = add_prices(\nprint(total)\n"),
    ("prices.py", "def add_prices(basket, tax):\n    pass\n"),
    (".env", "KEY=1\n"),
];

fn at_cursor(editor: &Editor, name: &str, trigger: u8) -> Value {
    json!({"textDocument": {"uri": editor.uri(name)}, "position": {"line": 0, "character": 19}, "context": {"triggerKind": trigger}})
}

fn start(project: &Project, kind: Kind) -> Editor {
    let mut editor = Editor::start(project, kind);
    editor.open("main.py");
    editor.request("og/map", json!({}));
    editor
}

#[test]
fn a_chat_model_gets_both_sides_and_the_related_definitions() {
    let project =
        Project::new(&FILES).scripted([say("```\ntotal = add_prices(basket, 0)\nprint(total)\n```")]);
    project.configure("completion_model = 'other'");
    let mut editor = start(&project, Kind::Plugin);
    let result = editor.request(METHOD, at_cursor(&editor, "main.py", 2));
    assert_eq!(result["items"][0]["insertText"], "basket, 0)");
    assert_eq!(project.model.last()["model"], "other");
    assert_has(&project.model.heard(), "def add_prices(basket, tax)");
    assert_has(&project.model.heard(), "add_prices(<CURSOR>\nprint(total)");
}

#[test]
fn ollama_fills_in_the_middle() {
    let project = Project::new(&FILES);
    project.model.pose_as_ollama();
    project.model.page("/api/generate", json!({"response": "basket)"}));
    let mut editor = start(&project, Kind::Plugin);
    assert_eq!(editor.request(METHOD, at_cursor(&editor, "main.py", 1))["items"][0]["insertText"], "basket)");
    let state = project.model.state();
    let asked = &state.lookups.iter().find(|request| request.path == "/api/generate").unwrap().body;
    assert_eq!(asked["suffix"], "\nprint(total)\n");
}

#[test]
fn nothing_is_sent_unasked_or_from_a_secret_file() {
    let project = Project::new(&FILES);
    let mut editor = start(&project, Kind::Plugin);
    assert_eq!(editor.request(METHOD, at_cursor(&editor, "main.py", 2))["items"], json!([]));
    editor.open(".env");
    assert_has(&editor.try_request(METHOD, at_cursor(&editor, ".env", 1)).to_string(), "holds secrets");
    assert_eq!(project.model.count(), 0);
}

#[test]
fn typing_cancels_it() {
    let project = Project::new(&FILES).scripted([held(say("basket)"))]);
    let mut editor = start(&project, Kind::Plugin);
    editor.send(json!({"id": "slow", "method": METHOD, "params": at_cursor(&editor, "main.py", 1)}));
    project.model.wait_for(1);
    editor.type_at("main.py", 0, 19, "x");
    editor.until("the answer", |editor| editor.received.iter().any(|message| message["id"] == "slow"));
    assert_lacks(&json!(editor.received).to_string(), "basket)");
}

#[test]
fn a_code_action_inserts_it() {
    let project = Project::new(&FILES).scripted([say("basket)")]);
    let mut editor = start(&project, Kind::Plain);
    let actions = editor.actions("main.py", Editor::range((0, 19), (1, 0)), json!([]));
    editor.pick(&actions, "og: Complete at the cursor");
    editor.until("the text", |editor| editor.text("main.py") == "total = add_prices(basket)\nprint(total)\n");
}

#[test]
fn a_bracket_that_is_there_is_not_closed_again() {
    for (answer, inserted) in [("basket)", "basket"), ("len(basket)", "len(basket)")] {
        let project = Project::new(&[("main.py", "total = add_prices()\n")]).scripted([say(answer)]);
        let mut editor = start(&project, Kind::Plugin);
        assert_eq!(
            editor.request(METHOD, at_cursor(&editor, "main.py", 1))["items"][0]["insertText"],
            inserted
        );
    }
}
