//! The REPL, on a real pseudo-terminal and on a pipe.

use crate::support::*;

pub fn start(project: &Project) -> Tmux<'_> {
    let tmux = Tmux::start(project, "og --approve none; echo ended with $?; sleep 60");
    tmux.at_prompt("og>");
    tmux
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
        ("$ touch yes", "OK"),
        ("new file b", "a"),
    ] {
        tmux.see(question);
        tmux.at_prompt("why not:");
        tmux.line(answer);
        tmux.see(format!("why not: {answer}").trim_end());
    }
    tmux.see("Finished.");
    assert_eq!(project.read("a"), numbered(20).replace("line 2\n", "first 2\n"));
    assert_eq!(["no", "yes", "b", "c"].map(|name| project.has(name)), [false, true, true, true]);
    assert_has(&project.model.heard(), "Their reason: keep the end");

    tmux.at_prompt("og>");
    tmux.line("/undo");
    tmux.see("while a command ran: yes.");
    tmux.at_prompt("why not:");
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
        tmux.at_prompt("why not:");
        tmux.line(answer);
        tmux.see(&format!("why not: {answer}"));
    }
    tmux.at_prompt("why not:");
    tmux.line("/quit");
    eventually("the accepted edit", || project.read("a") == "two\n");
    assert_eq!(project.read("b"), "one\n");
}

#[test]
fn keys_typed_ahead_are_kept_and_approve_nothing() {
    let project = Project::new(&[]).scripted([held(calls([bash("touch ran")])), say("Skipped.")]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("thinking · 1 s");
    tmux.line("y");
    tmux.text("and more");
    tmux.see("queued: y");
    tmux.at_prompt("og> and more");
    project.model.release();
    tmux.see("og has a question");
    tmux.text(" yet");
    tmux.at_prompt("og> and more yet");
    tmux.key("C-t");
    tmux.at_prompt("why not:");
    tmux.line("n");
    tmux.see("Skipped.");
    tmux.at_prompt("og> and more yet");
    assert_eq!(project.model.messages("user"), ["go", "y"]);
    assert!(!project.has("ran"));
}

#[test]
fn keys_typed_during_a_shell_command_approve_nothing() {
    let project = Project::new(&[]).scripted([calls([bash("touch ran")])]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.at_prompt("why not:");
    tmux.line("!echo be''gun; until [ -e done ]; do sleep 0.1; done");
    tmux.see("begun");
    tmux.line("y");
    tmux.see("begun\ny");
    project.write("done", "");
    tmux.see("queued: y");
    tmux.at_prompt("why not:");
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
    tmux.at_prompt("og>");
    tmux.text("half a line");
    tmux.at_prompt("half a line");
    tmux.key("C-c");
    tmux.at_prompt("og>");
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
        tmux.at_prompt(completed);
    }
    tmux.line("\\");
    tmux.text("\u{1b}[200~pasted \\\rlines\u{1b}[201~");
    tmux.at_prompt("lines");
    tmux.key("Enter");
    project.model.wait_for(1);
    assert!(project.model.heard().ends_with("see @src/parser.rs\npasted \\\nlines"));
    drop(tmux);

    let tmux = start(&project);
    tmux.key("Up");
    tmux.at_prompt("lines");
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
    project.write("b", "2\n");
    project.og(&["undo"]).exits(0);
    assert_has(&project.og(&["changes"]).exits(0).stdout, "+3 -2  a, b, c  (undone)");
}

#[test]
fn lines_typed_during_a_turn_steer_it_and_come_back_after_a_cancel() {
    let project = Project::new(&[("a", "")]).scripted([held(calls([read("a")])), held(say("ok"))]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("thinking");
    tmux.paste("one\ntwo");
    tmux.text(" wrod\u{17}wrd\u{1b}[D\u{1b}[Do\r");
    tmux.see("queued: one ⏎ two word");
    project.model.release();
    project.model.wait_for(2);
    assert_eq!(project.model.messages("user"), ["go", "one\ntwo word"]);
    tmux.until("the steering to be heard", |screen| !screen.contains("queued"));

    tmux.line("unheard");
    tmux.see("queued: unheard");
    tmux.key("Escape");
    tmux.see("Cancelled.");
    tmux.at_prompt("og> unheard");
}

#[test]
fn the_rest_of_the_hunks_are_accepted_at_once() {
    let project = Project::new(&[])
        .scripted([calls(["a", "b", "c"].map(|name| write(name, "new\n"))), say("Finished.")]);
    let tmux = start(&project);
    tmux.line("go");
    for (asked, answer) in ["h", "n", "a"].into_iter().enumerate() {
        tmux.until("the next question", |screen| screen.matches("why not:").count() == asked + 1);
        tmux.line(answer);
    }
    tmux.see("Finished.");
    assert_eq!(["a", "b", "c"].map(|name| project.has(name)), [false, true, true]);
}

#[test]
fn the_prompt_is_edited_in_the_users_editor() {
    let mut project = Project::new(&[]).scripted([say("Got it.")]);
    project.write_home("editor", "printf ' and more\\r\\nlines\\n' >> \"$1\"");
    project.set("EDITOR", "sh ~/editor");
    let tmux = start(&project);
    tmux.text("start");
    tmux.key("C-g");
    tmux.at_prompt("og> start and more\n    lines");
    tmux.key("Enter");
    tmux.see("Got it.");
    assert_eq!(project.model.messages("user"), ["start and more\nlines"]);
}

#[test]
fn a_shell_command_runs_for_real_and_only_harmless_output_reaches_the_model() {
    let project = Project::new(&[(".env", "KEY=from-the-secret\n")]).scripted([say("Got it.")]);
    let tmux = start(&project);
    for (command, shown) in [
        ("!echo $((6 * 7)) | tee made", "42\n"),
        ("!cat .env", "KEY=from-the-secret\n["),
        ("!while [ -e made ]; do sleep 0.1; done & printf 'no ''end\\n'", "no end\n["),
        ("!!echo $((8 * 111))", "888\n"),
    ] {
        tmux.line(command);
        tmux.see(shown);
        tmux.at_prompt("og>");
    }
    tmux.line("/plan go");
    tmux.see("Got it.");
    assert_eq!(project.read("made"), "42\n");
    assert_has(&project.model.heard(), "tee made\n42\n");
    assert_lacks(&project.model.heard(), "from-the-secret");
    assert_lacks(&project.model.heard(), "111");
}

#[test]
fn a_conversation_goes_on_out_of_sight_and_is_picked_again() {
    let project = Project::new(&[]).scripted([
        held(calls([write("a", "new\n")])),
        say("Second answer."),
        say("Finished."),
    ]);
    let tmux = start(&project);
    tmux.line("the first task");
    project.model.wait_for(1);
    tmux.line("/new");
    tmux.see("\"the first task\" stays open.");
    tmux.line("another");
    tmux.see("Second answer.");
    project.model.release();
    tmux.see("\"the first task\": 1 hunk in 1 file to review.");
    tmux.line("/resume");
    tmux.see("the first task · waiting for you · 1 hunk pending");
    tmux.text("first");
    tmux.until("the list to narrow", |screen| !screen.contains("this one"));
    tmux.key("Enter");
    tmux.at_prompt("why not:");
    tmux.line("y");
    tmux.see("Finished.");
    assert!(project.has("a"));
}

#[test]
fn a_rewind_offers_its_prompt_and_earlier_prompts_are_found() {
    let project = Project::new(&[]).scripted([say("One."), say("Two.")]);
    let tmux = start(&project);
    for (prompt, answer) in [("apples", "One."), ("pears", "Two.")] {
        tmux.line(prompt);
        tmux.until(answer, |screen| screen.contains(answer) && !screen.contains("Esc cancels"));
    }
    tmux.line("/rewind 2");
    tmux.at_prompt("og> pears");
    tmux.key("C-u");
    tmux.key("C-r");
    tmux.line("appl");
    tmux.at_prompt("og> apples");
}

#[test]
fn a_long_paste_during_a_turn_arrives_whole() {
    let waits = bash("until [ -e ../go ]; do sleep 0.02; done");
    let project = Project::new(&[]).scripted([calls([waits]), say("Got it.")]);
    let tmux = Tmux::start(&project, "og --approve all");
    tmux.at_prompt("og>");
    tmux.line("go");
    tmux.see("Sandbox");
    let pasted = "é word ".repeat(900);
    tmux.text(&format!("{pasted}endé"));
    tmux.key("BSpace");
    tmux.key("Enter");
    tmux.see("queued: é word");
    project.write("../go", "");
    tmux.see("Got it.");
    assert!(project.model.messages("user").last().unwrap().ends_with(&format!("{pasted}end")));
}

#[test]
fn ctrl_j_and_shift_enter_add_a_line_and_ctrl_u_cuts_only_one() {
    let project = Project::new(&[]).scripted([say("Heard.")]);
    let tmux = start(&project);
    tmux.at_prompt("og>");
    tmux.text("apples");
    tmux.key("C-j");
    tmux.text("pears\x1b[13;2uplums");
    tmux.key("C-u");
    tmux.line("figs");
    tmux.see("Heard.");
    assert_has(&project.model.heard(), "apples\npears\nfigs");
}
