//! `og -p`, its flags, and the config.

use crate::support::*;

#[test]
fn the_answer_goes_to_stdout_and_activity_to_stderr() {
    let project =
        Project::new(&[("a.txt", "hi\n")]).scripted([calls([read("a.txt")]), say("It says \u{1b}[2Jhi.")]);
    let run = project.og(&["-p", "what?"]).exits(0);
    assert_eq!(run.stdout, "It says \\u{1b}[2Jhi.\n");
    assert_has(&run.stderr, "read a.txt");
    assert!(run.stderr.lines().last().unwrap().starts_with("session: "));
}

#[test]
fn stdin_is_read_only_when_asked_for() {
    let project = Project::new(&[]);
    for (arguments, prompt) in [
        (&["-p"][..], "piped"),
        (&["-p", "-"], "piped"),
        (&["-p", ""], "piped"),
        (&["--prompt"], "piped"),
        (&["-p", "sum", "-"], "sum\n\npiped"),
        (&["-p=sum"], "sum"),
    ] {
        project.model.then([say("ok")]);
        let run = project.pipe("og", arguments, "\u{feff}piped\r\n").exits(0);
        assert_eq!(project.model.messages("user"), [prompt]);
        assert_eq!(run.stderr.contains("stdin was not read"), prompt == "sum");
    }
}

#[test]
fn exit_codes() {
    let project = Project::new(&[]).scripted([raw(401, r#"{"error":{"message":"bad key"}}"#)]);
    for arguments in [&["--help"], &["--version"]] {
        assert_has(&project.og(arguments).exits(0).stdout, "og");
    }
    for arguments in [
        &["--nope"][..],
        &["-p"],
        &["--diff"],
        &["-p", "x", "--approve", "some"],
        &["-p", "x", "--tools", "nope"],
    ] {
        project.og(arguments).exits(3);
    }
    assert_has(&project.og(&["-p", "x"]).exits(1).stderr, "bad key");
    assert_has(&project.pipe("og", &["-p"], &"x".repeat(5 << 20)).exits(1).stderr, "4 MiB limit");
}

#[test]
fn approve_decides_what_goes_ahead() {
    for (level, text, ran) in [("none", "old\n", false), ("edits", "new\n", false), ("all", "new\n", true)] {
        let project = Project::new(&[("a.txt", "old\n")])
            .scripted([calls([edit("a.txt", "old", "new"), bash("touch ran")]), say("ok")]);
        let run = project.og(&["-p", "go", "--approve", level]).exits(0);
        assert_eq!((project.read("a.txt").as_str(), project.has("ran")), (text, ran));
        assert_eq!(run.stderr.contains("--approve"), !ran);
        assert_eq!(project.model.heard().contains("declined the edit"), level == "none");
    }
}

#[test]
fn diff_prints_a_patch_that_git_applies() {
    let files = [
        ("a b.txt", "\u{feff}p\r\nq\r\nr"),
        ("gone.txt", "x\n"),
        ("old.txt", "1\n2\n"),
        ("long.txt", &numbered(30)),
    ];
    let made = || {
        [
            edit("a b.txt", "r", "s"),
            delete("gone.txt"),
            rename("old.txt", "sub/new.txt"),
            edit("sub/new.txt", "2", "3"),
            write("é.txt", "made"),
            write("empty.txt", ""),
            edit("long.txt", "line 3\n", ""),
            edit("long.txt", "line 8\n", "eight\n8\n"),
            edit("long.txt", "line 25\n", "x\n"),
        ]
    };
    let (patched, direct) = (Project::new(&files), Project::new(&files));
    patched.model.then([calls(made()), calls([bash("touch ran")]), say("Here.")]);
    let run = patched.og(&["-p", "go", "--diff", "--approve", "all"]).exits(0);
    assert_has(&run.stderr, "Not run, because --diff runs no command.\nHere.");
    assert!(patched.has("gone.txt") && !patched.has("ran") && !patched.has("é.txt"));

    patched.pipe("git", &["apply"], &run.stdout).exits(0);
    direct.call(made());
    patched.pipe("diff", &["-r", ".", direct.root.to_str().unwrap()], "").exits(0);
    assert_eq!(patched.read("sub/new.txt"), "1\n3\n");
}

#[test]
fn json_is_one_event_a_line() {
    let project = Project::new(&[("a.txt", "old\n")])
        .scripted([calls([edit("a.txt", "old", "new")]), Reply { reasoning: "hm".into(), ..say("ok") }]);
    let run = project.og(&["-p", "go", "--json"]).exits(0);
    for kind in
        ["text", "reasoning", "toolStarted", "toolFinished", "approvalOpened", "approvalClosed", "turnEnded"]
    {
        assert_eq!(run.events(kind).len(), 1, "{kind}");
    }
    assert_eq!(run.events("usage")[0]["cached"], 3);
    assert_eq!(
        run.events("approvalOpened")[0]["approval"]["files"][0]["hunks"][0]["diff"],
        "@@ -1,1 +1,1 @@\n-old\n+new\n"
    );
}

#[test]
fn logs_tell_much_but_never_the_key() {
    let mut project = Project::new(&[("AGENTS.md", "Be brief.")])
        .scripted([say("ok"), raw(200, "error: no such key as sk-secret-1")]);
    project.set("OPENCODE_API_KEY", "sk-secret-1\n");
    let verbose = project.og(&["-v", "-p", "go"]).exits(0).stderr;
    ["config: model from OG_MODEL", "instructions: AGENTS.md", "turn: ended", "tokens:"]
        .iter()
        .for_each(|part| assert_has(&verbose, part));
    assert_lacks(&verbose, "chunk:");
    assert_eq!(project.model.state().requests[0].headers["authorization"], "Bearer sk-secret-1");

    project.set("OG_DEBUG", "Yes");
    let debug = project.og(&["-p", "go"]).exits(1).stderr;
    ["http: POST", "chunk:", "max_steps: 100"].iter().for_each(|part| assert_has(&debug, part));
    assert_lacks(&debug, "sk-secret-1");
}

#[test]
fn config_is_read_as_people_save_it() {
    let mut project = Project::new(&[]).scripted([say("ok"), say("ok"), say("ok")]);
    project.configure("\u{feff}\r\nModel = \"from-file\"\r\ncolour = 1\r\n\r\n[Tools]\r\nBASH = false\r\nmove = false\r\nmax_steps = 3\r\n");
    let run = project.og(&["-p", "go"]).exits(0);
    assert_has(&run.stderr, "config.toml:3: `colour` is not a setting");
    assert_has(&run.stderr, "move `max_steps` above every [table]");
    assert_eq!(project.model.last()["model"], "scripted");
    assert_lacks(&project.model.last()["tools"].to_string(), "\"bash\"");

    project.set("OG_MODEL", "");
    project.og(&["-p", "go"]).exits(0);
    assert_eq!(project.model.last()["model"], "from-file");
    project.og(&["-p", "go", "--model", "from-flag"]).exits(0);
    assert_eq!(project.model.last()["model"], "from-flag");

    for (toml, message) in [
        ("\nbash_timeout = 0", "config.toml:2: `bash_timeout` must be a whole number"),
        ("model = ", "config.toml:1: not valid TOML at `model`"),
        ("wire = 'x'", "must be one of openai"),
    ] {
        project.configure(toml);
        assert_has(&project.og(&["-p", "go"]).exits(1).stderr, message);
    }
}

#[test]
fn a_project_cannot_grant_itself_anything() {
    let config = "approve = 'all'\nmax_steps = 1\n[permissions]\nallow = ['touch *']\n";
    let project = Project::new(&[(".og/config.toml", config)]).scripted([calls([bash("touch ran")])]);
    let run = project.og(&["-p", "go"]).exits(1);
    assert!(!project.has("ran"));
    assert_has(&run.stderr, "`approve` cannot be set by a project");
    assert_has(&run.stderr, "limit of 1 step");
}

#[test]
fn the_map_is_in_the_system_prompt() {
    let files = [
        ("src/lib.rs", "pub fn parse_all(text: &str) -> u8 {\n    0\n}\n"),
        ("main.go", "package main\nfunc Serve(port int) {}\n"),
    ];
    let project = Project::new(&files).scripted([say("ok")]);
    let map = project.og(&["map"]).exits(0).stdout;
    assert_has(&map, "pub fn parse_all(text: &str) -> u8");
    assert_has(&map, "func Serve(port int)");
    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.model.messages("system")[0], &map);
}

#[test]
fn edits_staged_by_diff_land_when_the_conversation_goes_on_approved() {
    let project =
        Project::new(&[("a", "1\n")]).scripted([calls([edit("a", "1", "2")]), say("ok"), say("ok")]);
    project.og(&["-p", "go", "--diff"]).exits(0);
    project.og(&["-c", "-p", "apply it", "--approve", "edits"]).exits(0);
    assert_eq!(project.read("a"), "2\n");
}

#[test]
fn trust_lasts_until_a_dangerous_setting_changes() {
    let project = Project::new(&[(".og/config.toml", "approve = 'all'\n")]);
    let runs = || {
        project.model.then([calls([bash("echo ran")]), say("ok")]);
        project.og(&["-p", "go"]).exits(0);
        project.model.results() == ["ran"]
    };
    assert!(!runs());
    assert_has(&project.og(&["trust"]).exits(0).stdout, "approve = \"all\"");
    project.write(".og/config.toml", "max_steps = 9\r\napprove  = 'all' # mine\r\n");
    assert!(runs());
    project.write(".og/config.toml", "approve = 'all'\nbash_timeout = 5\n");
    assert!(!runs());
}

#[test]
fn completions_and_the_manual_cover_flags_and_subcommands() {
    let project = Project::new(&[]);
    let script = project.og(&["completions", "Bash"]).exits(0).stdout;
    let complete = "COMP_WORDS=(og \"$0\"); COMP_CWORD=1; _og og \"$0\" og; echo \"${COMPREPLY[@]}\"";
    for (typed, completed) in [("doc", "doctor\n"), ("--app", "--approve\n")] {
        let run = project.pipe("bash", &["-c", &format!("{script}\n{complete}"), typed], "");
        assert_eq!(run.exits(0).stdout, completed);
    }
    let manual = project.og(&["man"]).exits(0).stdout;
    for part in [".TH og 1", "og doctor", r"\-\-approve", r"\-\-query", "3 usage"] {
        assert_has(&manual, part);
    }
}

#[test]
fn patches_made_in_a_subfolder_apply_there() {
    let project = Project::new(&[("shop/a.txt", "one\n")]);
    project.model.then([calls([edit("a.txt", "one", "two")]), say("ok")]);
    project.model.then([calls([rename("a.txt", "b.txt")]), say("ok")]);
    let script = r#"git init -q && cd shop && "$0" -p go --diff | git apply &&
        "$0" -p go --approve edits && "$0" changes && "$0" changes 0 | git apply --reverse"#;
    let run = project.pipe("sh", &["-c", script, env!("CARGO_BIN_EXE_og")], "").exits(0);
    assert_has(&run.stdout, "a.txt → b.txt");
    assert_eq!(project.read("shop/a.txt"), "two\n");
}

#[test]
fn everyday_slips_name_their_cause() {
    let mut project = Project::new(&[]).scripted([calls([bash("git push")]), say("ok")]);
    assert_has(&project.og(&["-p", "fix", "the", "typo"]).exits(3).stderr, "put it in quotes");
    assert_has(&project.og(&["-p", "/undo"]).exits(1).stderr, "nothing to undo");

    project.configure("api_key = 'k'\npermissions.deny = ['git push *']\nsandbox.writable = ['~/nope']");
    let stderr = project.og(&["-p", "go"]).exits(0).stderr;
    for words in ["name that in `api_key_env`", "nope, which does not exist", "because of the deny rule"] {
        assert_has(&stderr, words);
    }
    project.configure("instruction_file = '~/nope.md'");
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "nope.md: it does not exist");

    project.configure(&format!("providers.work.base_url = '{}'", project.model.url()));
    project.set("OG_BASE_URL", "");
    assert_has(&project.og(&["-p", "go", "--model", "wrok/m"]).exits(1).stderr, "your providers: work");
}

#[test]
fn a_prompt_may_start_with_a_dash() {
    let cases: [&[&str]; 5] = [
        &["-p", "- first item"],
        &["-cp", "--verbose is broken"],
        &["-p", "--", "-x"],
        &["--prompt", "-1"],
        &["-p", "---\na"],
    ];
    let project = Project::new(&[]);
    for arguments in cases {
        project.model.then([say("ok")]);
        project.og(arguments).exits(0);
        assert!(project.model.messages("user").last().unwrap().ends_with(arguments.last().unwrap()));
    }
    project.model.then([say("ok")]);
    assert_eq!(project.pipe("og", &["-p", "--json"], "piped").exits(0).events("turnEnded").len(), 1);
}

#[test]
fn json_output_cannot_steer_a_terminal() {
    let reply = "a\u{9b}31m\u{202e}b\u{7f}\u{2028}";
    let run = Project::new(&[]).scripted([say(reply)]).og(&["-p", "go", "--json"]).exits(0);
    assert!(run.stdout.is_ascii() && !run.stdout.contains('\u{7f}'));
    let text: String = run.events("text").iter().map(|event| event["text"].as_str().unwrap()).collect();
    assert_eq!(text, reply);
}
