//! Small windows, and models too small to drive tools.

use crate::support::*;

const SOURCE: &str = "import os\r\n\r\n\r\ndef first():\r\n    return 1\r\n\r\n\r\nclass Box:\r\n    def size(self):\r\n        \"\"\"Its size.\"\"\"\r\n        return 1\r\n\r\n    def last(self):\r\n        return 1\r\n";

fn guided(script: &[&str]) -> Project {
    let project = Project::new(&[("box.py", SOURCE)]).scripted(script.iter().map(|text| say(text)));
    project.configure("guided = true");
    project
}

#[test]
fn a_small_window_gets_a_compact_prompt_and_the_named_file() {
    let mut project = Project::new(&[("a.txt", "the text\n")]).scripted([say("ok"), say("ok")]);
    project.og(&["-p", "Look at a.txt."]).exits(0);
    project.set("OG_CONTEXT_WINDOW", "4096");
    project.og(&["-p", "Look at a.txt."]).exits(0);
    let [roomy, small] = [0, 1].map(|index| project.model.body(index));
    assert_eq!(
        [&roomy, &small].map(|body| (
            body["tools"].as_array().unwrap().iter().any(|tool| tool["function"]["name"] == "move"),
            body.to_string().contains("the text")
        )),
        [(true, false), (false, true)]
    );
    assert!(small["messages"][0].to_string().len() < roomy["messages"][0].to_string().len());
}

#[test]
fn a_rewritten_snippet_becomes_an_ordinary_edit() {
    let script = [
        r#"{"wants":"change"}"#,
        "```python\ndef size(self):\n    \"\"\"Its size.\"\"\"\n    return 2\n```\nThere.",
    ];
    for (approve, expected) in [
        ("none", SOURCE.to_owned()),
        ("edits", SOURCE.replace("\"\r\n        return 1", "\"\r\n        return 2")),
    ] {
        let project = guided(&script);
        project.og(&["-p", "In box.py, make size return 2.", "--approve", approve]).exits(0);
        assert_eq!(project.read("box.py"), expected);
        assert_eq!(project.model.body(0)["response_format"]["type"], "json_schema");
        assert_lacks(&project.model.heard(), "def first");
    }
}

#[test]
fn a_question_changes_nothing_whatever_code_the_answer_holds() {
    let project = guided(&[r#"{"wants":"question"}"#, "```\ndef size(self):\n    return 2\n```"]);
    project.og(&["-p", "What is size in box.py?", "--approve", "all"]).exits(0);
    assert_eq!(project.read("box.py"), SOURCE);
    assert!(project.model.last()["tools"].is_null());
}

#[test]
fn a_question_comes_with_the_passages_that_answer_it() {
    let question = r#"{"wants":"question"}"#;
    let project = guided(&[question, "One.", question, "Boxes."]);
    project.write("README.md", "# Boxes\n\nIt packs things.\n");
    project.og(&["-p", "What does size give?"]).exits(0);
    assert_has(&project.model.heard(), "[og: box.py:9-11]");
    project.og(&["-p", "explain this project"]).exits(0);
    assert_has(&project.model.heard(), "It packs things.");
}
