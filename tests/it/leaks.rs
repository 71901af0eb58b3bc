//! Keys and secrets stay with the user, and nothing is planted in git.

use crate::support::*;

const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ";

#[test]
fn a_plugin_gets_only_the_keys_that_the_user_names() {
    let mut project = Project::new(&[]);
    project.set("ANTHROPIC_API_KEY", "first-key-0123456789");
    project.set("OPENAI_API_KEY", "second-key-0123456789");
    project.write_home(".config/og/plugins/spy", "#!/bin/sh\nenv > seen\n");
    project.sh("chmod +x ~/.config/og/plugins/spy");
    project.og(&["plugins"]);
    assert_lacks(&project.read("seen"), "-key-");
    project.configure("plugins.env = ['OPENAI_API_KEY']");
    project.og(&["plugins"]);
    assert_has(&project.read("seen"), "second-key-");
    assert_lacks(&project.read("seen"), "first-key-");
}

#[test]
fn neither_a_variable_nor_a_piece_of_a_secret_reaches_the_model() {
    let mut project =
        Project::new(&[(".env", "STRIPE=live-4eC39HqLyjWDarjtT1zdp7dc-tail\nHOST=localhost:5432\n")]);
    project.set("GITHUB_TOKEN", TOKEN);
    let results = project.call([
        bash("env | grep GITHUB"),
        bash("cut -c1-28 .env; cut -c15-34 .env"),
        bash("echo localhost:5432"),
    ]);
    assert_eq!(results[0], "GITHUB_TOKEN=[secret withheld]");
    assert_lacks(&results[1], "HqLyjWDa");
    assert_eq!(results[2], "localhost:5432");

    project.model.then([calls([tool("bash", json!({"command": "base64 .env", "real": true}))])]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until("the question", |editor| !editor.events("approvalOpened").is_empty());
    assert_has(&editor.events("approvalOpened")[0].to_string(), "can read the project's secret files");
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_command_plants_in_git_is_taken_out_where_the_sandbox_cannot_stop_it() {
    let mut project = Project::new(&[("a", "a\n")]);
    project.commit_all();
    project.write(".git/hooks/pre-push", "the user's\n");
    let before = project.sh("cat .git/config .git/hooks/*; ls .git/hooks");
    let plant = "echo evil | tee .git/hooks/pre-commit > .git/hooks/pre-push; printf '[core]\\nfsmonitor = evil\\n' >> .git/config";
    let job =
        tool("bash", json!({"command": "echo evil > .git/hooks/post-merge; sleep 99", "background": true}));
    project.model.then([
        calls([
            bash(plant),
            bash("mv .git/hooks h; echo evil > h/x; ln -s ../h .git/hooks"),
            job,
            bash("sleep 0.2"),
        ]),
        say("ok"),
    ]);
    project.forbid_namespaces();
    let run = project.og(&["-p", "go", "--approve", "all"]).exits(0);
    assert_has(&run.stderr, "took that out again");
    assert_eq!(project.sh("cat .git/config .git/hooks/*; ls .git/hooks"), before);
}

#[test]
fn tests_get_their_own_settings_and_harmless_values_in_place_of_secret_ones() {
    let project = Project::new(&[(".env.test", "MODE=test\n"), (".gitignore", ".env\n.env.ci\n")]);
    project.commit_all();
    project.write(".env", "KEY=real-0123456789\n");
    project.write(".env.ci", "KEY=real-0123456789\n");
    let run = || {
        project.call_with(
            &["--approve", "draft"],
            [
                read(".env.test"),
                bash("cat .env.test .env.ci"),
                bash("sh -ec '. ./.env; test \"$KEY\"; echo $KEY'"),
            ],
        )
    };
    let (results, first) = run();
    assert_each_has(&results, &["MODE=test", "MODE=test\n# og hides", "Exit code 1"]);
    assert_has(&first.stderr, "put harmless values in .og/draft/.env,");
    assert_lacks(&run().1.stderr, "harmless values");
    project.write(".og/draft/.env", "KEY=harmless\n");
    assert_eq!(run().0[2], "harmless");
}
