//! Saved conversations.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::*;

#[test]
fn a_log_is_private_versioned_and_outside_the_project() {
    let project = Project::new(&[]).scripted([say("one"), say("two")]);
    project.og(&["-p", "first"]).exits(0);
    let log = &project.logs()[0];
    let before = fs::read_to_string(log).unwrap();
    assert_has(before.lines().next().unwrap(), r#""version":2"#);
    assert_eq!(fs::metadata(log).unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0);

    let listed = project.og(&["sessions"]).exits(0).stdout;
    project.og(&["--resume", listed.strip_suffix("  first\n").unwrap(), "-p", "second"]).exits(0);
    assert_eq!(project.model.messages("user"), ["first", "second"]);
    assert!(fs::read_to_string(log).unwrap().starts_with(&before));
}

#[test]
fn continue_takes_this_projects_conversation() {
    let project = Project::new(&[("sub/a", "")]).scripted(vec![say("ok"); 3]);
    assert_has(&project.og(&["-c", "-p", "x"]).exits(1).stderr, "no saved conversation");
    project.og(&["-p", "here"]).exits(0);
    Run::of(
        project.command("og").current_dir(project.root.join("sub")).args(["-p", "there"]).spawn().unwrap(),
    )
    .exits(0);
    project.og(&["-c", "-p", "again"]).exits(0);
    assert_eq!(project.model.messages("user"), ["here", "again"]);
}

#[test]
fn kill_loses_nothing_finished_and_reruns_nothing() {
    let project = Project::new(&[]).scripted([
        calls([bash("echo one"), bash("echo x >> runs; sleep 30"), bash("touch third")]),
        say("ok"),
    ]);
    let mut og = project.spawn(&["-p", "go", "--approve", "all"]);
    eventually("the second call", || project.has("runs"));
    assert_has(&project.og(&["-c", "-p", "meanwhile"]).exits(1).stderr, "open in another og");
    og.kill().unwrap();
    og.wait().unwrap();

    project.og(&["-c", "-p", "again", "--approve", "all"]).exits(0);
    assert_eq!(project.model.results()[0], "one");
    assert_has(&project.model.results()[1], "may have partly run");
    assert!(project.read("runs").len() <= 2 && !project.has("third"));
}

#[test]
fn a_log_cut_at_any_line_resumes() {
    let project = Project::new(&[("a", "1\n")]);
    project.call([read("a"), edit("a", "1", "2"), bash("true")]);
    let log = &project.logs()[0];
    let whole = fs::read_to_string(log).unwrap();
    for (end, _) in whole.match_indices('\n').skip(1) {
        fs::write(log, &whole[..(end + 9).min(whole.len())]).unwrap();
        project.model.then([say("ok")]);
        project.og(&["-c", "-p", "again"]).exits(0);
        assert!(project.model.messages("user")[0].starts_with("go"));
    }
}

#[test]
fn damaged_lines_hide_nothing_else() {
    let project = Project::new(&[]).scripted([say("one"), say("two"), say("three")]);
    project.og(&["-p", "first"]).exits(0);
    let log = &project.logs()[0];
    let text = fs::read_to_string(log).unwrap().replacen('\n', &format!("\n{}\n", "\0".repeat(300)), 1);
    fs::write(log, text + r#"{"type":"mess"#).unwrap();
    fs::write(log.with_file_name("junk.jsonl"), b"\xff\0").unwrap();

    assert_has(&project.og(&["-c", "-p", "second"]).exits(0).stderr, "Skipped 2 damaged lines");
    project.og(&["-c", "-p", "third"]).exits(0);
    assert_eq!(project.model.messages("user"), ["first", "second", "third"]);
    assert_eq!(project.model.messages("assistant"), ["one", "two"]);
}

#[test]
fn version_1_opens_whole_and_a_newer_one_is_left_alone() {
    let project = Project::new(&[("a.txt", "new\n"), ("b.txt", "old\n")]).scripted([say("ok")]);
    let fixture =
        include_str!("../fixtures/session-v1.jsonl").replace("/project", project.root.to_str().unwrap());
    project.write_home(".config/og/sessions/v1.jsonl", &fixture);
    project.write_home(".config/og/sessions/v9.jsonl", fixture.replace(r#""version":1"#, r#""version":9"#));
    assert_has(&project.og(&["--resume", "v9", "-p", "x"]).exits(1).stderr, "newer og");

    let run = project.og(&["--resume", "v1", "-p", "more", "--diff"]).exits(0);
    assert_lacks(&run.stderr, "damaged");
    assert_has(&run.stdout, "+++ b/b.txt\n@@ -1,1 +1,1 @@\n-old\n+new\n");
    assert_has(&project.model.heard(), "Applied: the edit to a.txt:1");
    assert_eq!(project.model.messages("user").len(), 3);
}

#[test]
fn seeded_kills_and_cut_streams_all_resume() {
    use std::io::{BufRead, BufReader};

    let (old, new) = (numbered(300), numbered(300).replace("line 150\n", "changed\n"));
    for seed in 0..200 {
        let (mut random, project) = (fastrand::Rng::with_seed(seed), Project::new(&[("a", &old)]));
        let mut script = vec![
            calls([read("a"), edit("a", "line 150\n", "changed\n")]),
            calls([write("b", &new)]),
            say("Done."),
        ];
        let cuts_stream = seed % 2 == 0;
        if cuts_stream {
            let call = json!({"tool_calls": [{"function": {"name": "write", "arguments": json!({"path": "b", "content": new}).to_string()}}]});
            let body = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "So"}}]}))
                + &format!("data: {}\n\n", json!({"choices": [{"delta": call}]}));
            script[1] = raw(200, &body[..random.usize(60..=body.len())]);
        }
        project.model.then(script);
        let mut og = project.spawn(&["-p", "go", "--approve", "edits", "--json"]);
        let mut events = BufReader::new(og.stdout.take().unwrap()).lines().map(Result::unwrap);
        let heard: Vec<_> =
            events.by_ref().take(if cuts_stream { usize::MAX } else { random.usize(1..14) }).collect();
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..2000)));
        og.kill().unwrap();
        og.wait().unwrap();
        assert!(
            [&old, &new].contains(&&project.read("a")) && (!project.has("b") || project.read("b") == new),
            "seed {seed}"
        );

        // A model of its own, since a request of the killed og may still be on its way.
        let model = Model::start([say("ok")]);
        let mut resume = project.command("og");
        Run::of(
            resume
                .env("OG_BASE_URL", model.url())
                .args(["-c", "-p", "again", "--approve", "edits"])
                .spawn()
                .unwrap(),
        )
        .exits(0);
        let finished = heard.iter().filter(|event| event.contains("toolFinished")).count();
        assert!(
            model.results().iter().filter(|result| !result.starts_with("Interrupted")).count() >= finished,
            "seed {seed}"
        );
        assert!(finished < 2 || project.read("a") == new, "seed {seed}");
    }
}
