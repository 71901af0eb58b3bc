//! Background jobs and the conversation's `/tmp`, in the draft and in place.

use super::*;

/// Serves the text of `page` to each connection.
const SERVER: &str = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:8123), Listen => 5) or die; \
    $| = 1; print qq(listening\\n); while ($c = $s->accept) { print $c `cat page`; close $c; print qq(served\\n) }'";
const GET: &str = "until cat 2>/dev/null < /dev/tcp/127.0.0.1/8123; do sleep 0.02; done 2>/dev/null";

fn job(id: u32, mut arguments: Value) -> Call {
    arguments["id"] = id.into();
    tool("job", arguments)
}

/// In the draft, in place under bubblewrap, and in place under Landlock as an ordinary user.
fn in_each_place(check: impl Fn(&Project, &str)) {
    for (approve, is_ordinary) in [("draft", false), ("all", false), ("all", true)] {
        // Without namespaces, commands on the real files share neither a network nor a `/tmp`.
        if approve == "all" && uses_copies() {
            continue;
        }
        let mut project = Project::new(&[("page", "old\n")]);
        if is_ordinary {
            project.as_ordinary_user();
        }
        check(&project, approve);
    }
}

#[test]
fn commands_reach_a_job_that_sees_new_edits() {
    in_each_place(|project, approve| {
        let made = [
            background(SERVER),
            bash(GET),
            edit("page", "old", "new"),
            bash(GET),
            job(1, json!({})),
            job(1, json!({"kill": true})),
            job(2, json!({})),
        ];
        let (results, _) = project.call_with(&["--approve", approve], made);
        assert_eq!([&results[0], &results[1], &results[3]], ["Started job 1.", "old", "new"]);
        assert!(
            results[4].starts_with("listening\nserved\n") && results[4].ends_with("[Job 1 is running.]"),
            "{results:?}"
        );
        assert_lacks(&results[5], "listening");
        assert_each_has(&results[5..], &["[Job 1 was stopped.]", "there is no job 2"]);
    });
}

#[test]
fn a_job_takes_input_and_tmp_lasts_for_the_conversation() {
    in_each_place(|project, approve| {
        let name = format!("/tmp/og-test-{}", fastrand::u32(..));
        let made = [
            background(&format!("read line; echo $line > {name}; echo got $line; exit 3")),
            job(1, json!({"input": "hello", "wait": 30})),
            bash(&format!("cat {name}")),
            read(&name),
        ];
        let (results, _) = project.call_with(&["--approve", approve], made);
        assert_eq!(results[1..], ["got hello\n[Job 1 exited with code 3.]", "hello", "1\thello"]);
        assert!(!std::path::Path::new(&name).exists());
        assert_eq!(scratch_folders(project), 0);
    });
}

#[test]
fn a_file_watcher_in_a_job_hears_of_edits_and_its_output_is_staged() {
    if !has_program("node") {
        return;
    }
    let watcher = "const fs = require('fs');
        fs.watch('src', () => { const text = fs.readFileSync('src/page', 'utf8');
            if (text.includes('new')) { fs.writeFileSync('built', text); process.exit() } });
        fs.writeFileSync(require('os').tmpdir() + '/ready', '')";
    let project = Project::new(&[("src/page", "old\n"), ("watch.js", watcher)]);
    let made = [
        background("node watch.js"),
        bash("until [ -e /tmp/ready ]; do sleep 0.02; done"),
        edit("src/page", "old", "new"),
        job(1, json!({"wait": 30})),
    ];
    let (results, run) = project.call_with(&["--approve", "draft", "--diff"], made);
    assert_has(&results[3], "Job 1 exited with code 0");
    assert_has(&run.stdout, "+++ b/built\n@@ -0,0 +1,1 @@\n+new");
}

#[test]
fn the_user_lists_and_stops_jobs_and_none_outlives_its_conversation() {
    let markers = [1, 2].map(|_| format!("sleep 300.{}", fastrand::u32(..)));
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, markers.iter().map(|marker| background(marker)));
    editor.until_idle_after(|editor| editor.ask("/jobs stop 1"));
    editor.until_idle_after(|editor| editor.ask("/jobs"));
    assert_has(
        &editor.notices(),
        &format!("Job 1 was stopped, in the draft: {}\nJob 2 is running", markers[0]),
    );
    assert!(!is_running(&markers[0]) && is_running(&markers[1]));
    editor.request("og/close", json!({}));
    eventually("the job and its files to go", || !is_running(&markers[1]) && scratch_folders(&project) == 0);
}

#[test]
fn input_for_a_job_on_the_real_files_needs_a_yes() {
    let project = Project::new(&[]);
    project.configure("permissions.allow = ['sh']");
    let (results, _) = project.call_with(&[], [background("sh"), job(1, json!({"input": "touch made"}))]);
    assert_each_has(&results, &["Started job 1.", "Declined"]);
    assert!(!project.has("made"));
}

#[test]
fn the_users_own_command_of_the_same_name_wins() {
    let project = Project::new(&[(".og/commands/jobs.md", "List the open positions.")]).scripted([say("ok")]);
    project.og(&["-p", "/jobs"]).exits(0);
    assert_has(&project.model.heard(), "List the open positions.");
}
