//! The REPL, on a real pseudo-terminal and on a pipe.

use crate::support::*;

fn start(project: &Project) -> Tmux<'_> {
    let tmux = Tmux::start(project, "og --approve none; echo ended with $?; sleep 60");
    at_prompt(&tmux, "og>");
    tmux
}

#[track_caller]
fn at_prompt(tmux: &Tmux, end: &str) {
    tmux.until(end, |screen| screen.trim_end().ends_with(end));
}

#[test]
fn edits_and_commands_are_answered_in_every_way() {
    let both = |from: &str, to: &str| {
        calls([edit("a", &format!("{from} 2\n"), &format!("{to} 2\n")), edit("a", "line 18", "last")])
    };
    let project = Project::new(&[("a", &numbered(20))]);
    project.model.then([
        both("line", "first"),
        calls([bash("touch no")]),
        calls([bash("touch yes")]),
        calls([write("b", "b\n")]),
        calls([write("c", "c\n")]),
        say("Finished."),
    ]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("+first 2");
    for (question, answer) in [
        ("by [h]unk", "h"),
        ("-line 18", "y"),
        ("@@ -15", "keep the end"),
        ("$ touch no", ""),
        ("$ touch no", "n"),
        ("$ touch yes", "Yes"),
        ("new file b", "a"),
    ] {
        tmux.see(question);
        at_prompt(&tmux, "why not:");
        tmux.line(answer);
        tmux.see(format!("why not: {answer}").trim_end());
    }
    tmux.see("Finished.");
    assert_eq!(project.read("a"), numbered(20).replace("line 2\n", "first 2\n"));
    assert_eq!(["no", "yes", "b", "c"].map(|name| project.has(name)), [false, true, true, true]);
    assert_has(&project.model.heard(), "Their reason: keep the end");

    at_prompt(&tmux, "og>");
    tmux.line("/undo");
    tmux.see("while a command ran: yes.");
    at_prompt(&tmux, "why not:");
    tmux.line("y");
    tmux.see("Undid the changes to a, b, c");
    assert_eq!((project.read("a"), project.has("b")), (numbered(20), false));
}

#[test]
fn answers_given_before_a_cancel_stand() {
    let project = Project::new(&[("a", "one\n"), ("b", "one\n")]);
    project.model.then([calls([edit("a", "one", "two"), edit("b", "one", "three")])]);
    let tmux = start(&project);
    tmux.line("go");
    for (question, answer) in [("by [h]unk", "h"), ("Apply this hunk?", "y")] {
        tmux.see(question);
        at_prompt(&tmux, "why not:");
        tmux.line(answer);
        tmux.see(&format!("why not: {answer}"));
    }
    at_prompt(&tmux, "why not:");
    tmux.line("/quit");
    tmux.see("Cancelled.");
    assert_eq!([project.read("a"), project.read("b")], ["two\n", "one\n"]);
}

#[test]
fn keys_typed_ahead_are_kept_and_approve_nothing() {
    let project = Project::new(&[]).scripted([held(calls([bash("touch ran")])), say("Skipped.")]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("thinking 1 s");
    tmux.line("y");
    tmux.text("and more");
    project.model.release();
    at_prompt(&tmux, "why not:");
    tmux.line("n");
    tmux.see("Skipped.");
    at_prompt(&tmux, "og> y\nand more");
    assert!(!project.has("ran"));
}

#[test]
fn ctrl_c_cancels_a_turn_and_then_leaves() {
    let project = Project::new(&[]).scripted([held(say("Half \u{1b}]0;title\u{7}done"))]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("Half \\u{1b}]0;title");
    tmux.key("C-c");
    tmux.see("Cancelled.");
    at_prompt(&tmux, "og>");
    tmux.key("C-c");
    tmux.see("ended with 0");
}

#[test]
fn lines_continue_complete_paste_and_come_back() {
    let project = Project::new(&[("src/parser.rs", "")]).scripted(vec![say("ok"); 2]);
    let tmux = start(&project);
    for (typed, completed) in
        [("/chan", "/changes"), ("/model ot", "/model other"), ("see @pars", "see @src/parser.rs")]
    {
        tmux.key("C-u");
        tmux.text(typed);
        tmux.key("Tab");
        at_prompt(&tmux, completed);
    }
    tmux.line("\\");
    tmux.text("\u{1b}[200~pasted \\\rlines\u{1b}[201~");
    at_prompt(&tmux, "lines");
    tmux.key("Enter");
    project.model.wait_for(1);
    assert!(project.model.heard().ends_with("see @src/parser.rs\npasted \\\nlines"));
    drop(tmux);

    let tmux = start(&project);
    tmux.key("Up");
    at_prompt(&tmux, "lines");
}

#[test]
fn markdown_is_styled_unless_colour_is_off() {
    let answer = "# Title\nSome **bold** and `code`.\n```rust\nlet x = a ** b;\n```\nEnd *";
    let mut project = Project::new(&[]).scripted([say(answer), say(answer)]);
    for (no_colour, shown) in [("", "Some bold and code."), ("1", "Some **bold** and `code`.")] {
        project.set("NO_COLOR", no_colour);
        let tmux = start(&project);
        tmux.line("go");
        tmux.see(&format!("# Title\n{shown}\n```rust\nlet x = a ** b;\n```\nEnd *\n"));
        assert_eq!(tmux.has_styles(), no_colour.is_empty());
    }
}

#[test]
fn piped_lines_are_turns_and_commands() {
    let project = Project::new(&[("a.rs", "fn one() {}\n")]);
    let long = "Many words. ".repeat(300);
    project.model.then([
        calls([edit("a.rs", "one", "two"), bash("touch ran")]),
        say(&long),
        say("Short."),
        say("THE SUMMARY"),
        calls([tool("get_time", json!({}))]),
        say("Last."),
    ]);
    let input = "/HELP\r\nfirst\n\n/changes\n/changes 0\nsecond\n/compact\n/map\n/nope\n/model\n/model typo\n/model other\nthird\n/new\n/resume\n/quit\nunread\n";
    let run = project.pipe("og", &["--approve", "edits"], input).exits(0);
    let expected = [
        "/review",
        "Many words.",
        "000  20",
        "-fn one() {}\n+fn two() {}",
        "1: fn two()",
        "no command /nope",
        "* scripted",
        "Tools: supported",
        "Last.",
        "  first\n",
    ];
    expected.iter().fold(run.stdout.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("{part} in {rest}")).1
    });
    ["Declined the command", "Compacted", "there is no model typo"]
        .iter()
        .for_each(|part| assert_has(&run.stderr, part));
    assert_eq!(
        (run.stderr.matches("session: ").count(), project.model.last()["model"].clone(), project.has("ran")),
        (2, json!("other"), false)
    );
    assert_has(&project.model.heard(), "THE SUMMARY");
}

#[test]
fn changes_and_undo_work_from_outside() {
    let project = Project::new(&[("a", "1\n"), ("b", "1\n")]);
    project.call([edit("a", "1", "2"), edit("b", "1", "2"), write("c", "new\n")]);
    let patch = project.og(&["changes", "0"]).exits(0).stdout;
    project.pipe("git", &["apply", "--reverse", "--check"], &patch).exits(0);
    project.write("b", "mine\n");
    assert_has(&project.og(&["undo"]).exits(1).stdout, "In conflict: lines of b");
    assert_eq!((project.read("a") + &project.read("b"), project.has("c")), ("1\nmine\n".into(), false));
    assert_has(&project.og(&["changes"]).exits(0).stdout, "+3 -2  a, b, c  (undone)");
}

#[test]
fn lines_typed_during_a_turn_are_the_next_prompts() {
    let project = Project::new(&[]).scripted([held(say("ok")), say("ok"), say("ok")]);
    let tmux = start(&project);
    tmux.line("go");
    project.model.wait_for(1);
    tmux.text("first\rsecond\rthird");
    tmux.see("second");
    project.model.release();
    at_prompt(&tmux, "og> third");
    assert_eq!(project.model.messages("user"), ["go", "first", "second"]);
}

#[test]
fn pasted_lines_stay_one_prompt_during_a_turn_and_editing_keys_are_not_sent() {
    let project = Project::new(&[]).scripted([held(say("ok")), held(say("ok"))]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("thinking");
    tmux.paste("one\ntwo");
    tmux.text(" wrod\u{17}word\r");
    tmux.see("word");
    project.model.release();
    project.model.wait_for(2);
    assert_eq!(project.model.messages("user"), ["go", "one\ntwo word"]);

    tmux.text("ac\u{1b}[Db\r");
    tmux.see("acb");
    project.model.release();
    at_prompt(&tmux, "og> acb");
    assert_eq!(project.model.count(), 2);
}

#[test]
fn a_long_paste_during_a_turn_arrives_whole() {
    let waits = bash("until [ -e ../go ]; do sleep 0.02; done");
    let project = Project::new(&[]).scripted([calls([waits]), say("ok"), say("Got it.")]);
    let tmux = Tmux::start(&project, "og --approve all");
    at_prompt(&tmux, "og>");
    tmux.line("go");
    tmux.see("Sandbox");
    let pasted = "é word ".repeat(900);
    tmux.text(&format!("{pasted}endé"));
    tmux.key("BSpace");
    tmux.key("Enter");
    project.write("../go", "");
    tmux.see("Got it.");
    assert!(project.model.messages("user").last().unwrap().ends_with(&format!("{pasted}end")));
}
