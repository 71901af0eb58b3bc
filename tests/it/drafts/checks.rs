//! What counts as a check, when og runs it, and what the user and the model hear of it.

use super::*;

const BOTH: &str = "grep -q first a && grep -q last a && echo 2 passed";

fn proposed() -> (Project, Editor) {
    let project = with_recipe(BOTH, &[("a", &numbered(20)), ("other", "other\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.run(
        &project,
        [
            edit("a", "line 2\n", "first\n"),
            bash("ls; cat a"),
            edit("a", "line 19", "last"),
            bash("make | tail -1"),
        ],
    );
    (project, editor)
}

#[test]
fn a_check_is_current_for_exactly_the_text_that_it_ran_on() {
    let (project, mut editor) = proposed();
    let first = &editor.events("approvalOpened")[0]["approval"]["checks"];
    assert_eq!((first[0]["current"].clone(), first[0]["summary"].clone()), (json!(true), json!("2 passed")));
    let until = |editor: &mut Editor, current: bool| {
        editor.until("the checks", |editor| {
            let approval =
                editor.events("approvalChanged").last().map(|event| event["approval"]["checks"].clone());
            let event = editor.events("checks").last().map(|event| event["checks"].clone());
            approval == event
                && event
                    .is_some_and(|checks| checks[0]["current"] == current && checks[0]["running"] == false)
        });
    };
    for round in 0..2 {
        editor.type_at("a", 10, 0, "x");
        until(&mut editor, false);
        editor.change("a", vec![json!({"range": Editor::range((10, 0), (10, 1)), "text": ""})]);
        until(&mut editor, true);
        // Neither an accept nor a save changes what accepting the rest would give.
        if round == 0 {
            decide_hunk(&mut editor, "accept", 0);
            editor.save("a");
        }
    }
    project.write("other", "changed on disk\n");
    until(&mut editor, false);
}

#[test]
fn checks_run_again_after_a_rejection_and_outlast_the_review_and_a_restart() {
    let (project, mut editor) = proposed();
    let requests = project.model.count();
    decide_hunk(&mut editor, "accept", 0);
    editor.save("a");
    assert_eq!(settled_checks(&mut editor), ["make: passes"]);
    decide_hunk(&mut editor, "reject", 0);
    assert_eq!(settled_checks(&mut editor), ["make: fails"]);
    assert_eq!(editor.events("checks").last().unwrap()["report"][0]["text"], "1 check failed on this text");
    assert_eq!(project.model.count(), requests);

    let id = editor.request("og/session", json!({}))["sessionId"].clone();
    drop(editor);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.request("og/session", json!({"sessionId": id}));
    assert_eq!(settled_checks(&mut editor), ["make: unknown"]);
    assert_has(
        editor.request("og/checkOutput", json!({}))["output"].as_str().unwrap(),
        "Exit code 2. That was on other text.",
    );
    assert_eq!(check_again(&mut editor), ["make: fails"]);
    editor.run(&project, [read("a")]);
    assert_has(&project.model.heard(), "The check `make` failed with exit code 2");
}

#[test]
fn the_status_is_the_programs_own_whatever_the_script_does() {
    let failing = [
        "make | tail -1",
        "make; echo done",
        "make || true",
        "(make 2>&1 | head -1) | cat",
        "make >/dev/null 2>&1; true",
        "x=$(make); echo $x",
        "sh -c 'make | cat'",
        "timeout 9 env A=1 make |& grep -v x",
    ];
    let passing = ["make | grep FAILED", "make | head -0", "make > /tmp/log; grep -c error /tmp/log"];
    for (recipe, scripts, state) in
        [("echo 1 failed; false", &failing[..], "fails"), ("seq 99999; echo 3 passed", &passing, "passes")]
    {
        let project = with_recipe(recipe, &[]);
        let mut editor = Editor::start(&project, Kind::Plugin);
        for script in scripts {
            let result = editor.run(&project, [bash(script)]).remove(0);
            assert_eq!(result.contains("Exit code 2."), state == "fails", "{script}: {result}");
            assert_lacks(&result, "og;");
            let checks = settled_checks(&mut editor);
            assert!(checks.last().unwrap().ends_with(&format!("make: {state}")), "{script}: {checks:?}");
            editor.request("og/removeCheck", json!({"name": "make"}));
        }
    }
}

#[test]
fn no_number_of_other_commands_pushes_a_failure_off_the_list() {
    let project = with_recipe("false", &[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let reads = (0..25).map(|number| bash(&format!("ls; echo {number}")));
    editor.run(&project, [write("a", "a\n"), bash("make")].into_iter().chain(reads));
    assert_eq!(settled_checks(&mut editor), ["make: fails"]);
}

#[test]
fn an_edit_before_a_check_is_no_part_of_it() {
    let project = with_recipe("test $$(wc -l < a) = 2", &[("a", "one\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash("cat >> a <<EOF\ntwo\nEOF\nmake | tail -1")]);
    assert_eq!(settled_checks(&mut editor), ["make: passes"]);
    editor.ask("/check grep -c two a");
    editor.until("the new check", |editor| {
        editor.events("checks").last().is_some_and(|event| event["checks"][1].is_object())
    });
    assert_eq!(check_again(&mut editor), ["grep -c two a: passes", "make: passes"]);
    assert_eq!(operations(&mut editor), ["edit a"]);
}

#[test]
fn a_failing_project_check_goes_back_to_the_model_twice_at_most() {
    let config = "[checks]\ntests = 'grep good a'\nold = 'echo 1 error; false'\nempty = ''\n";
    let try_again = |old, new| [calls([edit("a", old, new)]), say("Done.")];
    let script = [try_again("good", "bad"), try_again("bad", "worse"), try_again("worse", "worst")];
    let project =
        Project::new(&[("a", "good\n"), (".og/config.toml", config)]).scripted(script.into_iter().flatten());
    let run = project.og(&["-p", "go", "--approve", "draft", "--diff"]).exits(4);
    assert_eq!(project.model.count(), 6);
    assert_has(&run.stdout, "+worst");
    for part in
        ["✗ 2 checks failed on this text", "✗ old  1 error", "does not pass: tests, old", "checks.empty"]
    {
        assert_has(&run.stderr, part);
    }
    let heard = project.model.heard();
    assert_eq!(heard.matches("It passes without your edits.").count(), 2);
    assert_eq!(heard.matches("It also fails without your edits.").count(), 2);
}

#[test]
fn a_script_learns_from_the_exit_code_whether_its_check_passes() {
    let project = Project::new(&[("a", "bad\n")]).scripted([
        say("Nothing to do."),
        calls([edit("a", "bad", "good")]),
        say("Done."),
    ]);
    let run = project.og(&["-p", "go", "--check", "grep good a | tail -1"]).exits(0);
    assert_has(&run.stderr, "✓ 1 check passed on this text");
    assert_eq!(project.read("a"), "bad\n");

    // A failure that the model leaves as it is goes to it once.
    project.model.then([say("No."), say("Still no.")]);
    project.og(&["-p", "go", "--check", "false"]).exits(4);
    project.model.then([calls([edit("a", "bad", "good")]), say("Done.")]);
    project.og(&["-p", "go", "--check", "grep good a", "--approve", "all"]).exits(0);
    assert_eq!(project.read("a"), "good\n");

    let (_, run) = project.call_with(&[], [bash("make")]);
    assert_has(&run.stderr, "--approve draft");
    // A check that the model chose decides nothing.
    project.call_with(&["--approve", "draft"], [write("b", "b\n"), check("false")]);
}

#[test]
fn the_model_cannot_change_its_judge() {
    for level in ["draft", "all"] {
        let project = Project::new(&[(".og/config.toml", "[checks]\ntests = 'false'\n")]);
        project.model.then([calls([edit(".og/config.toml", "false", "true")]), say("Done."), say("Done.")]);
        project.og(&["-p", "go", "--approve", level]).exits(4);
        assert_has(&project.read(".og/config.toml"), "false");
    }
}

#[test]
fn a_check_that_does_not_end_is_no_pass_and_the_proposal_is_kept() {
    for (config, command, why) in [
        ("bash_timeout = 1", "sleep 30", "timed out after 1 s"),
        ("[permissions]\ndeny = ['make *']", "make x", "deny rule"),
        (
            "[sandbox]\nmax_processes = 20",
            "for i in $(seq 40); do sleep 9 & done; wait",
            "limit on processes",
        ),
    ] {
        let project = Project::new(&[]).scripted([calls([write("a", "a\n")]), say("Done."), say("Done.")]);
        project.configure(config);
        let run = project.og(&["-p", "go", "--diff", "--check", command]).exits(4);
        assert_has(&run.stderr, "! 1 check did not finish");
        assert_has(&run.stderr, why);
        assert_has(&run.stdout, "+a\n");
    }
}

#[test]
fn a_run_of_the_models_stands_only_if_its_draft_was_clean() {
    let project =
        with_recipe("date +%N", &[(".gitignore", "junk\n"), (".og/config.toml", "[checks]\ntests = 'make'")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let mut is_reused = |made: Vec<Call>| {
        let result = editor.run(&project, made).pop().unwrap();
        assert_eq!(settled_checks(&mut editor), ["tests: passes"]);
        editor.request("og/checkOutput", json!({"name": "tests"}))["output"]
            .as_str()
            .unwrap()
            .contains(result.trim())
    };
    assert!(is_reused(vec![write("a", "a\n"), bash("sed -i s/a/b/ a"), bash("make | tail -1")]));
    assert!(!is_reused(vec![write("b", "b\n"), bash("touch junk"), bash("make")]));
}

#[test]
fn the_user_can_skip_the_wait_and_the_check_goes_on() {
    let project = Project::new(&[(".og/config.toml", "[checks]\nslow = 'sleep 2'")])
        .scripted([calls([write("a", "a\n")]), say("Done.")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until("the check", |editor| {
        editor.events("checks").iter().any(|event| event["checks"][0]["running"] == true)
    });
    editor.request("og/cancel", json!({}));
    assert_eq!(editor.approval("edits")["checks"][0]["running"], true);
    editor.until_turns(1);
    assert_eq!(editor.events("turnEnded")[0]["reason"], "done");
    assert_eq!(settled_checks(&mut editor), ["slow: passes"]);
}

#[test]
fn base_runs_a_command_without_the_proposal_in_place_of_a_stash() {
    let project = Project::new(&[("a", "old\n")]);
    project.commit_all();
    let base = |command| bash_with(command, json!({"base": true}));
    let made = [
        edit("a", "old", "new"),
        write("b", "b\n"),
        bash("git stash -q && cat a; git stash pop"),
        base("cat a; ls; echo x > a"),
        base("cat a"),
        bash("cat a"),
    ];
    let results = in_draft(&project, made);
    assert_has(&results[2], "base=true");
    assert_eq!(results[3..], ["old\na", "old", "new"]);
}
