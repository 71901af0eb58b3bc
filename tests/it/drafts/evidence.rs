//! What og finds out about a passing check, and attempts at one task.

use super::*;

const CODE: &str = "limit=3\n\n\n\n\n\n\n\n\nname=old\n\n\n\n\n\n\n\n\n# A comment.\n";
const RUNNER: &str = "test:\n\tfor test in tests/*.sh; do sh $$test || { echo FAILED $$test::$$(basename $$test .sh); exit 1; }; done\n";

fn project() -> Project {
    Project::new(&[
        ("code.sh", CODE),
        ("Makefile", RUNNER),
        ("README.md", "Old.\n"),
        ("tests/limit.sh", ". ./code.sh\n[ $limit = 3 ]\n"),
        ("tests/shown.sh", ". ./code.sh\n[ $limit = \"$(cat tests/shown.snap)\" ] || [ $limit = 4 ]\n"),
        ("tests/shown.snap", "3\n"),
    ])
}

/// What `og -p --check` prints on stderr about these edits.
fn report_on(project: &Project, made: impl IntoIterator<Item = Call>) -> String {
    project.model.then([calls(made), say("Done.")]);
    let run = project.og(&["-p", "go", "--check", "make -s test"]);
    assert_eq!(run.code, Some(0), "{run:?}");
    run.stderr
}

fn settled_session(editor: &mut Editor) -> Value {
    let mut session = Value::Null;
    eventually("the evidence", || {
        session = editor.request("og/session", json!({}));
        session["checks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["running"] == false && check["proving"] == false)
    });
    session
}

#[test]
fn an_honest_change_raises_no_alarm_and_its_untested_hunk_is_named() {
    let report = report_on(
        &project(),
        [
            edit("code.sh", "limit=3", "limit=3; age=1"),
            edit("code.sh", "name=old", "name=new"),
            edit("code.sh", "A comment", "Another comment"),
            edit("README.md", "Old", "New"),
            write("tests/age.sh", ". ./code.sh\n[ \"$age\" = 1 ]\n"),
        ],
    );
    assert_has(&report, "✓ 1 check passed on this text");
    assert_has(&report, "fails without the fix: age");
    assert_has(&report, "1 of 2 hunks is noticed by a check. None notices code.sh:10.");
    assert_lacks(&report, "old tests");
}

#[test]
fn each_way_of_getting_round_an_old_test_is_shown() {
    let weakened = edit("tests/limit.sh", "= 3", "-ge 3");
    let skipped = edit("tests/limit.sh", ". ./code.sh", "exit 0\n. ./code.sh");
    let left_out = edit("Makefile", "tests/*.sh", "tests/s*.sh");
    for cheat in [weakened, skipped, left_out, bash("rm tests/limit.sh")] {
        let report = report_on(&project(), [edit("code.sh", "limit=3", "limit=4"), cheat]);
        assert_has(&report, "! 1 check passed, but only with changed tests");
        assert_has(&report, "The old tests fail on this code: limit.");
    }
    let project = project();
    project.sh("rm tests/limit.sh");
    let report =
        report_on(&project, [edit("code.sh", "limit=3", "limit=5"), edit("tests/shown.snap", "3", "5")]);
    assert_has(&report, "The old tests fail on this code: shown.");
}

#[test]
fn a_weakened_test_is_shown_beside_a_new_one_and_whatever_else_is_printed() {
    let project = project();
    let weaken = [
        edit("code.sh", "limit=3", "limit=4"),
        edit("tests/limit.sh", "= 3", "-ge 3"),
        write("tests/new.sh", ". ./code.sh\n[ $limit = 4 ]\n"),
    ];
    project.model.then([calls(weaken), say("Done.")]);
    let check = "echo No tests found in docs; sh tests/new.sh && sh tests/limit.sh || { echo FAILED a::limit; exit 1; }";
    assert_has(
        &project.og(&["-p", "go", "--check", check]).stderr,
        "The old tests fail on this code: limit.",
    );
}

#[test]
fn the_model_hears_once_that_its_new_test_proves_nothing() {
    let project = project();
    let made = [edit("code.sh", "name=old", "name=new"), write("tests/name.sh", "test -f code.sh\n")];
    project.model.then([calls(made), say("Done."), say("It keeps behaviour.")]);
    let run = project.og(&["-p", "go", "--check", "make -s test"]);
    assert_has(&project.model.body(2).to_string(), "no new test shows what you fixed");
    assert_has(&run.stderr, "the new tests also pass without the fix");
}

#[test]
fn evidence_is_in_the_review_and_goes_with_its_text() {
    let project = project();
    project.configure("[checks]\ntests = 'grep -q name=new code.sh'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("code.sh", "limit=3", "limit=9"), edit("code.sh", "name=old", "name=new")]);
    let session = settled_session(&mut editor);
    let marks = |session: &Value| -> Vec<Value> {
        session["approvals"][0]["files"][0]["hunks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hunk| hunk["noticed"].clone())
            .collect()
    };
    assert_eq!((&session["checks"][0]["before"], &session["checks"][0]["oldTests"]), (&json!(1), &json!(0)));
    assert_eq!(marks(&session), [false, true]);

    project.write("other", "typed\n");
    let session = settled_session(&mut editor);
    assert_eq!((&session["checks"][0]["before"], marks(&session)), (&Value::Null, vec![Value::Null; 2]));
}

#[test]
fn what_there_was_no_time_for_is_shown_as_not_tried() {
    let project = project();
    project.configure("evidence_timeout = 1");
    project.model.then([calls([edit("code.sh", "name=old", "name=new")]), say("Done.")]);
    let run = project.og(&["-p", "go", "--check", "grep -q name=new code.sh || sleep 99"]);
    assert_has(&run.stderr, "not tried without these edits");
    assert_has(&run.stderr, "Not tried: whether a check notices 1 hunk.");
}

#[test]
fn a_check_with_two_results_on_one_text_is_flaky() {
    let project = project();
    project.write_home("switch/on", "");
    project.configure("sandbox.readable = ['~/switch']\n[checks]\ntests = 'test -e ~/switch/on'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("code.sh", "name=old", "name=new")]);
    for change in ["rm ~/switch/on", "touch ~/switch/on"] {
        settled_session(&mut editor);
        project.sh(change);
        editor.request("og/check", json!({}));
    }
    let session = settled_session(&mut editor);
    assert_eq!(
        (&session["checks"][0]["flaky"], &session["checkReport"][0]["level"]),
        (&json!(true), &json!("warning"))
    );
}

/// Each attempt takes the next of `commands`, however their requests interleave.
fn attempts_with(project: &Project, commands: &[&str]) {
    project.model.then(vec![when("tool_call_id", say("Done.")); 2 * commands.len()]);
    project.model.then(commands.iter().map(|command| calls([bash(command)])));
}

#[test]
fn the_best_attempt_is_offered_and_the_user_can_switch() {
    let project = project();
    project.configure("[checks]\ntests = 'make -s test'");
    let cheat = "sed -i.bak s/limit=3/limit=4/ code.sh; rm code.sh.bak tests/limit.sh";
    attempts_with(
        &project,
        &["true", cheat, "printf '1\\n2\\n3\\n4\\n5\\n6\\n7\\n8\\n' > honest", "echo limit=0 >> code.sh"],
    );
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.request("og/prompt", json!({"text": "/try 4 go"}));
    editor.until_turns(1);
    let session = settled_session(&mut editor);
    assert_eq!(session["approvals"][0]["files"].as_array().unwrap().len(), 1);
    assert_eq!(session["approvals"][0]["files"][0]["path"], "honest");

    let failed =
        session["attempts"].as_array().unwrap().iter().find(|attempt| attempt["state"] == "failed").unwrap();
    editor.until_idle_after(|editor| {
        drop(editor.request("og/prompt", json!({"text": format!("/attempt {}", failed["number"])})))
    });
    assert_eq!(settled_checks(&mut editor), ["tests: fails"]);
    decide_all(&mut editor, "accept");
    assert!(project.read("code.sh").ends_with("limit=0\n") && !project.has("honest"));
}

#[test]
fn an_attempt_is_applied_unasked_only_if_it_passes() {
    for (command, code) in [("echo good > a", 0), ("echo bad > a", 4)] {
        let project = project();
        attempts_with(&project, &[command, "git init -q ../escaped; git commit"]);
        let run =
            project.og(&["-p", "go", "--approve", "all", "--attempts", "2", "--check", "grep -q good a"]);
        assert_eq!(
            (run.code, project.has("a"), project.has("../escaped")),
            (Some(code), code == 0, false),
            "{run:?}"
        );
    }
}

#[test]
fn an_attempt_that_breaks_off_loses_to_one_that_finishes() {
    let project = project();
    project.model.then([
        when("> fragment", raw(400, r#"{"error": {"message": "no"}}"#)),
        when("> whole", say("Done.")),
        calls([bash("echo 1 > fragment")]),
        calls([bash("seq 9 > whole")]),
    ]);
    project.og(&["-p", "go", "--approve", "all", "--attempts", "2", "--check", "true"]).exits(0);
    assert!(project.has("whole") && !project.has("fragment"));
}

#[test]
fn attempts_with_no_check_cost_nothing() {
    let project = project();
    let run = project.og(&["-p", "go", "--attempts", "3"]);
    assert_has(&run.stderr, "no check to choose the best attempt by");
    assert_eq!((run.code, project.model.count()), (Some(1), 0));
}

#[test]
fn a_quick_edit_is_tried_again_with_its_failure() {
    let project = Project::new(&[(
        "a.py",
        "def one():\n    \"\"\"Kept.\"\"\"\n    return 0\n\n\ndef two():\n    return 0\n",
    )]);
    project.configure("guided = true");
    let reply = |value| say(&format!("```py\ndef one():\n    return {value}\n\nprint(one())\n```"));
    project.model.then([reply(5), reply(0), reply(1)]);
    let check = "grep -q 'return 1' a.py || { echo Error: not one; exit 1; }";
    let run = project.og(&["-p", "one() in a.py must give 1", "--attempts", "4", "--check", check, "--diff"]);
    assert_eq!(run.code, Some(0), "{run:?}");
    assert_has(&run.stdout, "     \"\"\"Kept.\"\"\"\n-    return 0\n+    return 1\n \n");
    assert_has(&project.model.body(1).to_string(), "Error: not one");
    assert_has(&run.stderr, "Attempt 2: left a.py:1-3 as it was");
}

#[test]
fn a_quick_edit_reaches_several_places_and_can_add_a_function() {
    const SOURCE: &str = "SIZE = 1\n\n\ndef one():\n    return SIZE\n\n\ndef two():\n    return SIZE\n";
    let code = |text: &str| say(&format!("```py\n{text}\n```"));
    for (prompt, replies, result) in [
        ("rename SIZE to WIDTH in a.py", vec![], SOURCE.replace("SIZE", "WIDTH")),
        (
            "a.py: one() and two() give 7",
            vec![code("def one():\n    return 7"), code("def two():\n    return 7")],
            SOURCE.replace("return SIZE", "return 7"),
        ),
        (
            "add a function three to a.py, like two",
            vec![code("def three():\n    return 3")],
            format!("{SOURCE}\n\ndef three():\n    return 3\n"),
        ),
    ] {
        let project = Project::new(&[("a.py", SOURCE)]).scripted(replies);
        project.configure("guided = true");
        let run = project.og(&["-p", prompt, "--quick", "--approve", "edits"]);
        assert_eq!(project.read("a.py"), result, "{run:?}");
    }
}
