//! Results and replies that are too long, and calls that fail again and again.

use crate::support::*;

#[test]
fn cut_output_keeps_its_verdict_and_is_saved_whole_without_secrets() {
    let mut project = Project::new(&[(".env", "TOKEN=q8Zr71xxLm0A\n")]);
    project.set("OG_CONTEXT_WINDOW", "16000");
    let command = bash("seq 10000; cat .env; seq 10001 30000; echo FAILED; exit 3");
    project.model.then([calls([command]), held(calls([bash("true")]))]);
    let child = project.spawn(&["-p", "go", "--approve", "all"]);
    project.model.wait_for(2);
    let result = project.model.results().remove(0);
    assert!(result.len() < 12_000 && result.starts_with("1\n2\n"), "{result}");
    assert!(result.ends_with("30000\nFAILED\n[Exit code 3.]"), "{result}");

    let file = result.split_once("The whole output is in ").unwrap().1.split_once(',').unwrap().0;
    let page = tool("read", json!({"path": file, "offset": 10000, "limit": 3}));
    project.model.then([calls([page, bash(&format!("wc -l < {file}"))]), say("ok")]);
    project.model.release();
    Run::of(child).exits(0);
    assert_each_has(
        &project.model.results()[2..],
        &["10000\t10000\n10001\tTOKEN=[secret withheld]\n10002\t10001", "30001"],
    );
}

#[test]
fn the_results_of_one_reply_share_the_window() {
    let mut project = Project::new(&[("big", &numbered(5000))]);
    project.set("OG_CONTEXT_WINDOW", "16000");
    let results = project.call(vec![read("big"); 11]);
    assert!(results.concat().len() < 16_000 * 2);
    assert_each_has(&results, &["Read on with offset="; 11]);

    // A long one gets the room that the short ones leave.
    project.write("medium", numbered(600));
    let results =
        project.call([read("medium")].into_iter().chain(vec![read("missing"); 2]).chain(vec![read("."); 5]));
    assert!(results[0].ends_with("line 600"), "{}", results[0]);
}

#[test]
fn a_reply_that_is_cut_at_the_output_limit_is_continued_but_not_for_ever() {
    let cut = |text: &str| {
        let event = json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "length"}]});
        raw(200, &format!("data: {event}\n\ndata: [DONE]\n\n"))
    };
    let project = Project::new(&[]).scripted([cut("One, t"), cut("wo, th"), say("ree.")]);
    assert_eq!(project.og(&["-p", "count"]).exits(0).stdout, "One, two, three.\n");
    project.model.then(vec![cut("on "); 4]);
    assert_has(&project.og(&["-p", "count"]).exits(1).stderr, "cut at the output limit");
}

#[test]
fn waiting_for_something_is_not_taken_for_being_stuck() {
    let poll = calls([bash("sleep 0.01; test -f ready")]);
    let project = Project::new(&[]).scripted(vec![poll; 5]).scripted([say("It never came.")]);
    project.og(&["-p", "go", "--approve", "all"]).exits(0);
}

#[test]
fn an_edit_that_policy_applies_is_reported_once() {
    let project = Project::new(&[("a", "old\n")]);
    project.call([edit("a", "old", "new"), bash("cat a")]);
    let heard = project.model.heard();
    assert_eq!((heard.matches("Applied").count(), heard.matches("Staged").count()), (1, 0), "{heard}");
}

#[test]
fn a_plan_is_shown_and_logged() {
    let project = Project::new(&[]);
    let steps = json!([{"content": "Find it", "status": "completed"}, {"text": "Mend \u{1b}[2J it", "state": "doing"}]);
    let (_, run) = project.call_with(&[], [tool("plan", json!({"steps": steps}))]);
    assert_has(&run.stderr, "[x] Find it");
    assert_lacks(&run.stderr, "\u{1b}");
    assert_has(
        &std::fs::read_to_string(project.logs().iter().find(|log| log.is_file()).unwrap()).unwrap(),
        "Find it",
    );
    let (_, run) = project.call_with(&["--json"], [tool("plan", json!({"steps": steps}))]);
    assert_eq!(run.events("plan")[0]["steps"][0], json!({"text": "Find it", "state": "done"}));
}
