//! One request with no tools rewrites a selection or a definition.

use crate::support::*;

const SOURCE: &str = "def foo():\n    return \",\"\n\n\nclass Cart:\n    @cached\n    def total(self):\n        result = 0\n        for item in self.items:\n            result += item\n        return result\n\n    def last(self):\n        return 1\n";
const TOTAL: &str = "    def total(self):\n        result = 0\n        for item in self.items:\n            result += item\n        return result\n";

fn answering(code: &str) -> Project {
    Project::new(&[("cart.py", SOURCE), ("other.py", "def unrelated():\n    pass\n")])
        .scripted([say(&format!("```python\n{code}\n```\nThere."))])
}

#[test]
fn the_answer_replaces_the_best_definition_as_it_stands() {
    for (request, answer, old, new) in [
        (
            "rewrite total with sum",
            "@cached\ndef total(self):\n    return sum(self.items)",
            TOTAL,
            "    def total(self):\n        return sum(self.items)\n",
        ),
        ("rename foo to bar in cart.py", "def bar():\n    return \",\"", "foo", "bar"),
        ("foo should give a comma and a space", "def foo():\n    return \", \"", "\",\"", "\", \""),
    ] {
        for ending in ["\n", "\r\n"] {
            let project = answering(answer);
            project.write("cart.py", SOURCE.replace('\n', ending));
            project.og(&["-p", request, "--quick", "--approve", "edits"]).exits(0);
            assert_eq!(project.read("cart.py"), SOURCE.replace(old, new).replace('\n', ending), "{request}");
            assert_eq!((project.model.count(), project.model.last()["tools"].is_null()), (1, true));
        }
    }
}

#[test]
fn a_selection_or_the_definition_at_the_cursor_becomes_a_hunk() {
    for (range, answer, expected) in [
        (Editor::range((14, 0), (14, 16)), "return 2", "        return 2\n"),
        (Editor::range((14, 9), (14, 9)), "def last(self):\n    return 3", "        return 3\n"),
    ] {
        let project = answering(answer);
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.open("cart.py");
        editor.type_at("cart.py", 0, 0, "# unsaved\n");
        editor.request(
            "og/prompt",
            json!({"text": "change it", "quick": true, "uri": editor.uri("cart.py"), "range": range}),
        );
        editor.until_turns(1);
        let hunks = &editor.approval("edits")["files"][0]["hunks"];
        assert_eq!(
            (&hunks[0]["line"], &hunks[0]["newText"], &hunks[1]),
            (&json!(14), &json!(expected), &Value::Null)
        );
        assert_eq!(project.read("cart.py"), SOURCE);
    }
}

#[test]
fn an_answer_that_is_cut_off_or_changes_nothing_is_an_error() {
    for (answer, cause) in [
        ("```\ndef foo():", "did not finish"),
        ("Use ```bar``` here.", "did not finish"),
        ("I am sorry, which value?", "no code: I am sorry"),
        ("```\ndef foo():\n    return \",\"\n```", "as it was"),
    ] {
        let project = Project::new(&[("cart.py", SOURCE)]).scripted([say(answer)]);
        assert_has(
            &project.og(&["-p", "change foo", "--quick", "--approve", "edits"]).exits(1).stderr,
            cause,
        );
        assert_eq!(project.read("cart.py"), SOURCE);
    }
}

#[test]
fn a_secret_file_is_not_sent() {
    let project = Project::new(&[(".env", "KEY=1\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open(".env");
    editor.request("og/prompt", json!({"text": "add one", "quick": true, "uri": editor.uri(".env"), "range": Editor::range((0, 0), (1, 0))}));
    editor.until_turns(1);
    assert_eq!((project.model.count(), &editor.events("turnEnded")[0]["reason"]), (0, &json!("failed")));
}

#[test]
fn a_selection_is_found_among_pending_hunks() {
    let project = answering("def foo():\n    a = 1\n    b = 2\n    c = 3\n    return \",\"");
    project.model.then([say("```\ndef last(self):\n    return 2\n```")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("cart.py");
    for (turn, first) in [(1, 0), (2, 12)] {
        let range = Editor::range((first, 0), (first + 2, 0));
        editor.request(
            "og/prompt",
            json!({"text": "go", "quick": true, "uri": editor.uri("cart.py"), "range": range}),
        );
        editor.until_turns(turn);
    }
    assert_has(&project.model.messages("user")[0], "```py\ndef last(self):\n    return 1\n```");
    editor.execute("og.acceptAll", json!([]));
    let expected = SOURCE
        .replace("foo():\n", "foo():\n    a = 1\n    b = 2\n    c = 3\n")
        .replace("return 1", "return 2");
    editor.until("both edits", |editor| editor.text("cart.py") == expected);
}

#[test]
fn a_passage_keeps_its_own_code_blocks() {
    let (old, new) = ("Biuld it:\n```sh\nmake\n```\nDone.\n", "Build it:\n```sh\nmake\n```\nDone.\n");
    for answer in [new.to_owned(), format!("```md\n{new}```"), format!("Here:\n````md\n{new}````\nThere.")] {
        let project = Project::new(&[("d.md", old)]).scripted([say(&answer)]);
        project.og(&["-p", "fix the typo in @d.md", "--quick", "--approve", "edits"]).exits(0);
        assert_eq!(project.read("d.md"), new, "{answer}");
    }
}

#[test]
fn it_is_refused_during_a_turn() {
    let project = Project::new(&[("cart.py", SOURCE)]).scripted([held(say("Done."))]);
    let tmux = crate::repl::start(&project);
    tmux.line("go");
    project.model.wait_for(1);
    tmux.line("/quick rename foo");
    tmux.see("a turn is running");
}
