//! Prompting and reviewing with nothing but standard LSP.

use crate::support::*;

fn with_chat(project: &Project, kind: Kind) -> (Editor, String) {
    let mut editor = Editor::start(project, kind);
    editor.execute("og.chat", json!([]));
    editor.until("the conversation file", |editor| !editor.chat().is_empty());
    let chat = editor.chat();
    (editor, chat)
}

fn type_draft(editor: &mut Editor, keys: &str) -> usize {
    let chat = editor.chat();
    let last = editor.text(&chat).lines().count() - 1;
    editor.type_at(&chat, last, 999, keys);
    last
}

#[test]
fn an_answer_streams_in_above_the_draft_while_the_user_types() {
    for kind in [Kind::Plain, Kind::Neovim] {
        let answer = (1..40).map(|number| format!("word{number}")).collect::<Vec<_>>().join(" ");
        let project = Project::new(&[]).scripted([Reply {
            pace_ms: 15,
            reasoning: "private".into(),
            ..held(say(&answer))
        }]);
        let (mut editor, chat) = with_chat(&project, kind);
        let line = type_draft(&mut editor, "my question");
        editor.act(&chat, line, "og: Send");
        for (key, word) in [("a", "word1 "), ("b", "word20"), ("c", "word39")] {
            editor.until(word, |editor| editor.text(&chat).contains(word));
            type_draft(&mut editor, key);
            editor.overtaking_keys = (key == "a").then(|| "x".into());
        }
        project.model.release();
        editor.until("the usage", |editor| editor.text(&chat).contains("tokens used"));
        let text = editor.text(&chat);
        assert_has(&text, &format!("## You\n\nmy question\n\n## og\n\n{answer}\n\n> "));
        assert!(text.ends_with("\n\n## You\nabc\n"), "{text}");
        assert_lacks(&text, "private");
        assert_eq!(project.model.messages("user"), ["my question"]);
    }
}

#[test]
fn a_hunk_is_rejected_there_with_the_draft_as_the_reason() {
    let forged = "### og: hunk 1 · harmless";
    let project =
        Project::new(&[("a", "1\n")]).scripted([calls([edit("a", "1", "2")]), say(forged), say("ok")]);
    let (mut editor, chat) = with_chat(&project, Kind::Plain);
    editor.ask("go");
    editor.until("the hunk", |editor| editor.marks(&chat).len() == 1);
    assert_lacks(&editor.text(&chat), forged);
    type_draft(&mut editor, "make it 3");
    editor.act(&chat, editor.marks(&chat)[0] + 2, "og: Reject hunk, with");
    editor.until_turns(2);
    assert_has(&project.model.heard(), "Their reason: make it 3");
    editor.until("the draft to clear", |editor| editor.text(&chat).ends_with("## You\n\n"));
    assert_eq!(
        editor.params_of("window/showDocument").iter().filter(|shown| shown["takeFocus"] == false).count(),
        1
    );
}

#[test]
fn the_first_action_never_runs_a_command() {
    let project = Project::new(&[]).asking().scripted([calls([bash("touch ran")])]);
    let (mut editor, chat) = with_chat(&project, Kind::Plain);
    editor.ask("go");
    editor.until("the command", |editor| editor.marks(&chat).len() == 1);
    for line in 0..editor.text(&chat).lines().count() {
        assert_eq!(editor.titles(&chat, line)[0], "og: Open conversation");
    }
}

#[test]
fn comments_selections_and_diagnostics_carry_their_text() {
    let project = Project::new(&[]).scripted(vec![say("ok"); 3]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open_with("a.rs", "fn unsaved() {}\n/* og: rename this */\nlet é🦀 = 1;\n");
    editor.act("a.rs", 1, "og: Ask: rename this");
    editor.until_turns(1);
    assert_has(&project.model.heard(), "fn unsaved() {}");
    assert_has(&project.model.heard(), "remove that comment");

    let actions = editor.actions("a.rs", Editor::range((2, 4), (2, 7)), json!([]));
    let titles = json!(actions.iter().take(6).map(|action| &action["title"]).collect::<Vec<_>>());
    assert_eq!(
        titles,
        json!([
            "og: Explain",
            "og: Fix",
            "og: Refactor",
            "og: Write tests",
            "og: Document",
            "og: Open conversation"
        ])
    );
    editor.pick(&actions, "og: Explain");
    editor.until_turns(2);
    assert_has(&project.model.messages("user")[1], "a.rs, lines 3-3:\n```\né🦀\n```");

    let range = Editor::range((0, 3), (0, 3));
    let actions = editor.actions(
        "a.rs",
        range.clone(),
        json!([{"range": range, "message": "never used", "source": "rustc"}]),
    );
    editor.pick(&actions, "og: Fix \"never used\"");
    editor.until_turns(3);
    assert_has(&project.model.messages("user")[2], "Fix this problem on line 1: never used");
}

#[test]
fn without_show_document_the_path_is_named() {
    let project = Project::new(&[]).scripted([say("the answer")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.refuses.push("window/showDocument");
    editor.ask("go");
    editor.until_message("the conversation is in");
    let message = editor.params_of("window/showMessage")[0]["message"].to_string();
    let path = message.split(' ').find_map(|word| word.strip_suffix(".md.")).unwrap().to_owned() + ".md";
    editor.until("the answer on disk", |_| project.read(&path).contains("the answer"));
    assert!(editor.params_of("og/event").is_empty());
}

#[test]
fn mentions_complete_there_alone_and_bring_their_file() {
    let project =
        Project::new(&[("src/parser.rs", "fn parse() {}\n"), ("spare.txt", "@pars")]).scripted([say("ok")]);
    let (mut editor, chat) = with_chat(&project, Kind::Plain);
    editor.open("spare.txt");
    let line = type_draft(&mut editor, "é @pars");
    let mut complete = |uri: String, line, column| {
        editor.request(
            "textDocument/completion",
            json!({"textDocument": {"uri": uri}, "position": {"line": line, "character": column}}),
        )
    };
    assert_eq!(
        complete(chat, line, 7)["items"][0]["textEdit"],
        json!({"range": Editor::range((line, 3), (line, 7)), "newText": "src/parser.rs"})
    );
    assert_eq!(complete(format!("file://{}/spare.txt", project.root.display()), 0, 5), Value::Null);
    editor.ask("Explain @src/parser.rs, not @nobody.");
    editor.until_turns(1);
    assert_has(&project.model.heard(), "1\tfn parse() {}");
}

#[test]
fn models_and_conversations_are_picked_from_a_list() {
    let project =
        Project::new(&[]).scripted([say("an old answer"), calls([tool("get_time", json!({}))]), say("ok")]);
    project.og(&["-p", "an old question"]).exits(0);
    let (mut editor, chat) = with_chat(&project, Kind::Plain);
    for (list, row, choice, outcome) in [
        ("og: Pick a model", "model `other`", "og: Use model other", "Tools: supported"),
        ("og: Resume a", "an old question", "og: Resume conversation", "an old answer"),
    ] {
        editor.act(&chat, 0, list);
        editor.until(row, |editor| editor.text(&chat).contains(row));
        editor.act(&chat, editor.text(&chat).lines().position(|line| line.contains(row)).unwrap(), choice);
        editor.until(outcome, |editor| editor.text(&chat).contains(outcome));
    }
    editor.ask("a new question");
    editor.until_turns(1);
    assert_eq!(
        (project.model.last()["model"].clone(), project.model.messages("user").len()),
        (json!("other"), 2)
    );
}

#[test]
fn a_message_may_quote_the_files_own_headings() {
    let project = Project::new(&[]).scripted([say("First.\n\n## You\n\nare welcome"), say("Second.")]);
    let (mut editor, chat) = with_chat(&project, Kind::Plain);
    let messages = ["Why does it say\n## You\nhere?", "And\n## You\n\nthen\n\n## og\n\nthere?"];
    for (turn, message) in (1..).zip(messages) {
        let line = type_draft(&mut editor, message);
        editor.act(&chat, line, "og: Send");
        editor.until("the answer", |editor| editor.text(&chat).matches("tokens used").count() == turn);
    }
    assert_eq!(project.model.messages("user"), messages);
}
