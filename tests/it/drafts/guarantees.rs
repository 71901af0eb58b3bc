//! Why a command in the draft needs no approval, and what does need one.

use std::os::unix::net::UnixListener;

use super::*;

/// As root where the tests run so, and as an ordinary user who has no bubblewrap.
pub(super) fn as_each_user(prepare: impl Fn() -> Project, check: impl Fn(&mut Project)) {
    check(&mut prepare());
    let mut project = prepare();
    project.as_ordinary_user();
    check(&mut project);
}

#[test]
fn nothing_outside_the_draft_changes() {
    let prepare = || {
        let project = Project::new(&[("a", "a\n"), ("target/old", "old\n"), (".gitignore", "target\n")]);
        project.commit_all();
        for path in [".cargo/registry/crate", ".npm/_cacache/entry", "shared/file", ".rustup/toolchain"] {
            project.write_home(path, "real\n");
        }
        project.configure("sandbox.writable = ['~/shared']");
        project
    };
    as_each_user(prepare, |project| {
        let watched = [".cargo", ".npm", "shared", ".rustup"].map(|name| project.home.join(name));
        let look = || {
            [&project.root]
                .into_iter()
                .chain(&watched)
                .map(|folder| project.fingerprint(folder))
                .collect::<String>()
        };
        let before = look();
        let files =
            "a target/old ~/.cargo/registry/crate ~/.npm/_cacache/entry ~/shared/file ~/.rustup/toolchain";
        let results = in_draft(
            project,
            [
                bash(&format!(
                    "for file in {files}; do echo draft >> $file; chmod 700 $file; done; echo x > ~/new; echo x > ../beside"
                )),
                bash(&format!("cat {files} | xargs; git status --short")),
                bash("touch /usr/lib/og-test"),
            ],
        );
        // A copy refuses to write a toolchain, where an overlay takes the change.
        let toolchains = if uses_copies() { "" } else { " real draft real draft real draft real draft" };
        assert_has(&results[1], &format!("a draft old draft{toolchains}"));
        assert_has(&results[1], "\n M a");
        assert_has(&results[2], "`sandbox.writable`");
        assert_eq!(look(), before);
        assert!(!project.has("../beside") && !project.has("../home/new"));
    });
}

#[test]
fn the_network_other_processes_and_sockets_are_out_of_reach() {
    let prepare = || {
        let project = Project::new(&[]);
        project.write_home("tools/readme", "");
        project.configure("sandbox.readable = ['~/tools']");
        project
    };
    as_each_user(prepare, |project| {
        let mut editor = Editor::start(project, Kind::Plugin);
        editor.run(project, [bash("true")]);
        // These are made after the draft, and in folders that it shows.
        let sockets = ["own.sock", "../home/tools/own.sock", "../own.sock"].map(|name| {
            let listener = UnixListener::bind(project.root.join(name)).unwrap();
            listener.set_nonblocking(true).unwrap();
            std::fs::set_permissions(
                project.root.join(name),
                std::os::unix::fs::PermissionsExt::from_mode(0o777),
            )
            .unwrap();
            (name, listener)
        });
        let connect = |name| bash(&format!("curl -sS -m 5 --unix-socket {name} http://x/"));
        let mut made = vec![
            bash(&format!("curl -sS {}/models", project.model.url())),
            bash(&format!("kill -0 {}; cat /proc/[0-9]*/comm; ls -A /run", editor.child.id())),
        ];
        made.extend(sockets.iter().map(|(name, _)| connect(name)));
        let results = editor.run(project, made);
        assert_has(&results[0], "network=true");
        assert_has(&results[1], "No such process");
        assert!(uses_copies() || results[1].ends_with("\nbash\nog"), "{results:?}");
        for (result, (_, listener)) in results[2..].iter().zip(&sockets) {
            assert_has(result, "[Exit code 7.]");
            assert!(listener.accept().is_err());
        }
    });
}

#[test]
fn the_home_folder_shows_only_toolchains() {
    let prepare = || {
        let project = Project::new(&[]);
        project.write_home(".gitconfig", "[user]\nname = Some One\n[github]\ntoken = hunter2\n");
        project.write_home(".cargo/config.toml", "[net]\nretry = 7\n[registry]\ntoken = 'hunter2'\n");
        for path in ["notes/diary", ".ssh/id", ".bash_history", ".cargo/credentials.toml", "kit/notes"] {
            project.write_home(path, "hunter2");
        }
        project.write_home("kit/bin/tool", "#!/bin/sh\ncat \"$(dirname \"$0\")/../lib/data\"\n");
        project.write_home("kit/lib/data", "from the toolchain");
        project.write_home("data/set", "from the data");
        project.sh("chmod +x ~/kit/bin/tool");
        project.configure("sandbox.readable = ['~/data']");
        project
    };
    as_each_user(prepare, |project| {
        project.prepend_path(&project.home.join("kit/bin"));
        let results = in_draft(
            project,
            [
                bash(
                    "tool; echo; cat ~/data/set; echo; git config user.name; grep retry ~/.cargo/config.toml",
                ),
                bash("grep -rs hunter2 ~ /run /tmp; echo searched"),
                bash("cat ~/notes/diary"),
            ],
        );
        assert_eq!(results[..2], ["from the toolchain\nfrom the data\nSome One\nretry = 7", "searched"]);
        assert_has(&results[2], "`sandbox.readable`");
    });
}

#[test]
fn secrets_and_credentials_cannot_be_read() {
    let key = format!("-----BEGIN PRIVATE KEY-----\nhunter2{}\n-----END PRIVATE KEY-----\n", "A".repeat(60));
    let prepare = || {
        let mut project = Project::new(&[
            (".gitignore", ".env\nlocal\n"),
            (".env", "A=hunter2\n"),
            ("local/deep/.env.test", "A=hunter2\n"),
            ("tracked.env", "A=committed\n"),
            ("certs/server.pem", &key),
            ("vault.txt", "hunter2"),
            (".env.example", "A=sample\n"),
        ]);
        project.commit_all();
        project.write("tracked.env", "A=hunter2\n");
        project.sh("git remote add origin https://me:hunter2@example.com/r.git; git config http.extraHeader 'Authorization: hunter2'");
        project.configure("secrets = ['vault.*']");
        for name in ["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "db_password", "STRIPE_KEY", "NPM_CONFIG__AUTH"]
        {
            project.set(name, "hunter2");
        }
        project.set("DATABASE_URL", "postgres://me:hunter2@db/x");
        project.set("GIT_AUTHOR_NAME", "kept");
        project
    };
    as_each_user(prepare, |project| {
        let mut editor = Editor::start(project, Kind::Plugin);
        let search = "grep -rs hunter2 . /proc/[0-9]*/environ; env | grep hunter2; git config -l | grep hunter2; git diff; echo searched";
        let results = editor.run(
            project,
            [
                bash(search),
                bash("git remote get-url origin; echo $GIT_AUTHOR_NAME; cat .env.example; git show HEAD:tracked.env; git status -s"),
                bash(". ./.env; test -n \"$A\""),
                bash("mv .env moved; cp certs/server.pem /tmp/copy; ln .env linked; cat moved linked /tmp/copy | grep hunter2"),
            ],
        );
        assert_eq!(results[..2], ["searched", "https://example.com/r.git\nkept\nA=sample\nA=committed"]);
        assert_has(&results[2], "real=true");
        assert_lacks(&results[3], "hunter2");

        // A secret that is saved later, and one that is only in the editor.
        project.write("later/.env", "A=hunter2\n");
        editor.open(".env");
        editor.type_at(".env", 0, 0, "B=hunter2\n");
        editor.open_with("unsaved.env", "");
        editor.type_at("unsaved.env", 0, 0, "C=hunter2\n");
        assert_eq!(editor.run(project, [bash(search)]), ["searched"]);
    });
}

#[test]
fn a_command_is_stopped_at_each_limit() {
    let prepare = || {
        let project = Project::new(&[("a", "a\n")]);
        project.configure("[sandbox]\nmax_processes = 40\nmax_memory_mb = 60");
        project
    };
    as_each_user(prepare, |project| {
        let (results, run) = project.call_with(
            &["--approve", "draft", "--diff"],
            [
                edit("a", "a", "staged"),
                bash("touch made; for n in $(seq 100); do sleep 30 & done; wait"),
                bash("perl -e '$x = q(x) x 100_000_000; sleep 30'"),
                bash("ls; cat a"),
            ],
        );
        assert_each_has(&results[1..], &["`sandbox.max_processes`", "`sandbox.max_memory_mb`", "a\nstaged"]);
        assert_has(&run.stderr, "Warning: The command was stopped at the limit on memory");
        assert_lacks(&run.stdout, "made");

        // Other programs free space on the same disk, so this writes until it is stopped.
        project.configure("sandbox.max_disk_mb = 30");
        let fill = "for n in $(seq 400); do head -c 5M /dev/zero > /tmp/$n; sleep 0.02; done";
        assert_has(&in_draft(project, [bash(fill)])[0], "`sandbox.max_disk_mb`");
    });
}

#[test]
fn deny_rules_hold_in_a_draft() {
    let project = Project::new(&[("a", "")]);
    project.configure("permissions.deny = ['rm *']");
    assert_has(&in_draft(&project, [bash("true; rm a")])[0], "deny rule");
}

#[test]
fn the_network_needs_a_yes_or_a_rule_of_its_own() {
    let project = Project::new(&[(".gitignore", "deps\n")]);
    project.model.page("/v1/package", json!("downloaded"));
    let download = format!("curl -sS {}/package", project.model.url());
    let with_network = || bash_with(&download, json!({"network": true}));
    project.configure("permissions.allow = ['curl *']");
    for approve in ["draft", "all"] {
        assert_has(&project.call_with(&["--approve", approve], [with_network()]).0[0], "Declined");
    }

    project
        .model
        .then([calls([bash("mkdir deps; touch deps/x"), with_network(), with_network()]), say("Done.")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    let approval = editor.approval("command");
    assert_has(
        approval["warning"].as_str().unwrap(),
        "can use the network. Only the draft has the changes to: deps/",
    );
    assert_eq!(approval["rules"], json!([format!("network:{download}")]));
    editor.decide("command", "always", json!({}));
    editor.until_turns(1);
    assert_eq!(project.model.results()[1..], ["\"downloaded\""; 2]);
    assert_eq!(project.call([with_network()]), ["\"downloaded\""]);
}

#[test]
fn with_the_network_in_the_config_commands_ask() {
    let project =
        Project::new(&[("a", "a\n")]).scripted([calls([edit("a", "a", "b"), bash("cat a")]), say("ok")]);
    project.configure("sandbox.network = true");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    assert_eq!(editor.approval("command")["acceptsHunks"], 0);
    editor.decide("command", "accept", json!({}));
    editor.until_turns(1);
    assert_eq!((project.model.results()[1].as_str(), project.read("a").as_str()), ("b", "a\n"));
}

#[test]
fn git_reads_the_draft_and_writes_only_for_real() {
    let project = Project::new(&[("a", "a\n"), ("release.sh", "git commit -qam hidden\n")]);
    project.commit_all();
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(
        &project,
        [
            edit("a", "a", "b"),
            bash("git diff"),
            bash("sh release.sh"),
            bash("G=git; $G stash"),
            bash("G=git; $G init -q inner"),
        ],
    );
    assert_each_has(
        &results[1..],
        &["-a\n+b", "real=true", "real=true", "inner/.git exists only in the draft"],
    );
    assert_eq!(editor.notices().matches("Commands run unasked in a draft").count(), 1);

    project
        .model
        .then([calls([bash("git commit -qam seen"), bash("git log --format=%s; git status -s")]), say("ok")]);
    editor.ask("commit");
    assert_eq!(editor.approval("command")["acceptsHunks"], 1);
    assert_eq!(project.sh("git log --format=%s"), "first\n");
    editor.decide("command", "accept", json!({}));
    editor.until_turns(2);
    assert_has(project.model.results().last().unwrap(), "seen\nfirst\n?? inner/\n");
    assert_eq!(project.sh("git show HEAD:a"), "b\n");
}

#[test]
fn a_kill_loses_no_staged_change_and_leaves_nothing_behind() {
    let marker = format!("sleep 300.{}", fastrand::u32(..));
    let project = Project::new(&[("a", "a\n")]).scripted([calls([
        bash("echo b > a; printf '\\0' > binary"),
        background(&format!("setsid {marker} & {marker}")),
        waiting(""),
    ])]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    until_begun(&mut editor, 1);
    assert!(is_running(&marker));
    drop(editor);
    eventually("the job to end", || !is_running(&marker));
    assert_lacks(&std::fs::read_to_string("/proc/self/mountinfo").unwrap(), project.root.to_str().unwrap());
    assert_eq!(scratch_folders(&project), 1);

    project.model.then([calls([bash("cat a; wc -c < binary")]), say("ok")]);
    project.og(&["-c", "-p", "go on", "--approve", "draft"]).exits(0);
    assert_eq!(project.model.results().last().unwrap(), "b\n1");
    assert_eq!((scratch_folders(&project), project.read("a").as_str()), (0, "a\n"));
}

#[test]
fn a_full_disk_loses_no_staged_change() {
    if !has_program("bwrap") {
        return;
    }
    let project = Project::new(&[("a", "a\n"), (".gitignore", "out\n")]).scripted([
        calls([
            bash("echo staged > a"),
            bash("cat /dev/zero > out"),
            write("b", &numbered(20_000)),
            bash("cat a; wc -l < b"),
        ]),
        say("ok"),
    ]);
    let cache = project.home.join(".cache");
    std::fs::create_dir(&cache).unwrap();
    let small_disk = ["--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", cache.to_str().unwrap()];
    let og = ["og", "-p", "go", "--approve", "draft", "--diff"];
    let run = project.pipe("bwrap", &[&small_disk[..], &og].concat(), "").exits(0);
    assert_eq!(project.model.results()[3], "staged\n20000");
    assert_has(&run.stdout, "-a\n+staged\n");
    assert_eq!(project.sh("ls; cat a"), "a\na\n");
}
