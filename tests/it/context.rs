//! Keeping a conversation inside the window.

use crate::support::*;

/// About 15,000 tokens of prose, which only a summary can shorten.
fn long_conversation() -> Project {
    let project = Project::new(&[("a", "x")]);
    for turn in 0..5 {
        project
            .model
            .then([Reply { text: format!("answer{turn} ").repeat(1200), ..calls([read("a")]) }, say("ok")]);
        project.og(&[&["-c"][..turn.min(1)], &["-p", &format!("question{turn}")]].concat()).exits(0);
    }
    project
}

/// Answers every request with a summary, since how many pieces there are is og's affair.
fn continue_with(project: &Project, first: Vec<Reply>) -> (Run, Vec<Value>) {
    let before = project.model.count();
    project.model.state().script = first.into_iter().chain(vec![say("THE SUMMARY"); 30]).collect();
    let run = project.og(&["-c", "-p", "latest"]);
    (run, (before..project.model.count()).map(|index| project.model.body(index)).collect())
}

#[test]
fn a_summary_is_made_from_real_results_and_the_work_is_carried_over() {
    let mut project = Project::new(&[("big", &numbered(2000)), ("a", "old\n"), ("notes", "n\n")]);
    project.set("OG_CONTEXT_WINDOW", "20000");
    project.model.then([say("Noted.")]);
    project.og(&["-p", "Never touch the vendor folder."]).exits(0);
    let plan = tool("plan", json!({"steps": [{"text": "Mend the parser", "state": "doing"}]}));
    let job = tool("bash", json!({"command": "sleep 600", "background": true}));
    let page = |offset| calls([tool("read", json!({"path": "big", "offset": offset}))]);
    project.model.then(vec![when("You keep notes", say("THE SUMMARY")); 9]);
    project.model.then([calls([
        plan,
        read("notes"),
        edit("a", "old", "new"),
        job,
        bash("seq 3000; echo FAILED; exit 3"),
    ])]);
    project.model.then((1..=9).map(page).chain([say("ok")]));
    let run = project.og(&["-c", "-p", "go on", "--approve", "all"]).exits(0);
    assert!(run.stderr.matches("Compacted").count() >= 2, "{}", run.stderr);

    let requests: Vec<_> =
        (0..project.model.count()).map(|index| project.model.body(index).to_string()).collect();
    assert!(requests.iter().all(|request| request.len() < 20_000 * 4));
    let summarised = requests.iter().find(|request| request.contains("You keep notes")).unwrap();
    for part in ["FAILED", "Exit code 3", "line 30"] {
        assert_has(summarised, part);
    }
    let heard = project.model.heard();
    for part in [
        "THE SUMMARY",
        "Never touch the vendor folder.",
        "go on",
        "[>] Mend the parser",
        "Files changed: a",
        "Files read: big, notes",
        "Job 1 is running",
    ] {
        assert_eq!(heard.matches(part).count(), 1, "{part} in {heard}");
    }
    assert_lacks(project.model.results().last().unwrap(), "Cut here");
}

#[test]
fn a_long_history_is_summarised_in_pieces_that_fit_and_then_again() {
    let mut project = long_conversation();
    for window in [8000, 1200] {
        project.set("OG_CONTEXT_WINDOW", &window.to_string());
        let (run, requests) = continue_with(&project, Vec::new());
        run.exits(0);
        assert!(requests.iter().all(|request| request.to_string().len() < window * 4), "{window}");
        assert_has(&project.model.heard(), "THE SUMMARY");
        assert_has(&project.model.heard(), "latest");
        assert_lacks(&project.model.last().to_string(), "answer0");
        project.model.state().script = [say(&"filler ".repeat(900))].into();
        project.set("OG_CONTEXT_WINDOW", "8000");
        project.og(&["-c", "-p", "more"]).exits(0);
    }
}

#[test]
fn a_failed_summary_leaves_the_history_whole() {
    let mut project = long_conversation();
    project.set("OG_CONTEXT_WINDOW", "8000");
    let (run, requests) = continue_with(&project, vec![raw(400, "no summary today")]);
    assert_has(&run.stderr, "stays as it is");
    (0..5).for_each(|turn| assert_has(&requests[1].to_string(), &format!("answer{turn}")));
}

#[test]
fn an_overflow_compacts_once() {
    let overflow = || raw(400, r#"{"error":{"message":"prompt is too long: 15000 tokens > 9000 maximum"}}"#);
    let project = long_conversation();
    let (run, _) = continue_with(&project, vec![overflow()]);
    assert_has(&run.exits(0).stderr, "Compacted");
    assert!(project.model.last().to_string().len() < 9000 * 4);

    for name in
        ["llama-chat-context-overflow.http400.json", "ollama-native-overflow-truncate-false.http400.json"]
    {
        let project = Project::new(&[]).scripted([raw(400, &recording(name))]);
        assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "too long for this model");
    }
}
