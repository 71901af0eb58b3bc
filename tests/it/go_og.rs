//! A user of the Go og changes nothing, and it all works.

use crate::plugins::{install, tool_plugin};
use crate::support::*;

const HEADLESS: &str = "20261225-171618-131e512f";

fn with_old_conversations() -> Project {
    let project = Project::new(&[("a", "1\n")]);
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/go-og"))
        .unwrap()
        .map(Result::unwrap)
    {
        project.write_home(
            &format!(".config/og/sessions/{}", entry.file_name().display()),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    project
}

#[test]
fn its_conversations_list_and_resume() {
    let project = with_old_conversations().scripted([calls([edit("a", "1", "2")]), say("ok"), say("ok")]);
    let listed = project.og(&["sessions"]).exits(0).stdout;
    assert_eq!(listed.lines().count(), 3);
    assert_has(&listed, &format!("{HEADLESS}  Tidy the notes  (from the Go og"));
    project.og(&["-c", "-p", "whose?"]).exits(1);

    let path = format!("../home/.config/og/sessions/{HEADLESS}.jsonl");
    let before = project.read(&path);
    assert_lacks(
        &project.og(&["--resume", HEADLESS, "-p", "more", "--approve", "edits"]).exits(0).stderr,
        "damaged",
    );
    project.og(&["-c", "-p", "again"]).exits(0);
    assert_eq!(project.model.messages("assistant")[..2], ["Looking.", "Done."]);
    ["Tidy the notes", "beta <b> & c", "more", "again"]
        .iter()
        .for_each(|part| assert_has(&project.model.heard(), part));
    assert!(project.read(&path).starts_with(&before));
    assert_eq!(
        project.og(&["changes"]).exits(0).stdout.lines().map(|line| &line[..3]).collect::<Vec<_>>(),
        ["001", "000"]
    );
}

#[test]
fn its_ledgers_are_shown() {
    let project = with_old_conversations();
    assert_has(
        &project.og(&["changes", "--resume", HEADLESS]).exits(0).stdout,
        "000  2026-12-25T17:16:18Z  +4 -3  /project/notes.txt, ",
    );
    assert_has(&project.og(&["changes", "0", "--resume", HEADLESS]).exits(0).stdout, "-gamma\n+delta\n");
    assert_has(
        &project.og(&["changes", "0", "--resume", "20261225-171618-518d5f93"]).exits(0).stdout,
        "[truncated",
    );
    assert_has(&project.og(&["undo", "--resume", HEADLESS]).exits(1).stderr, "nothing to undo");
}

/// Each key with its variable, a value, and the effect to look for in stderr or in the request.
#[test]
fn every_key_and_variable_has_its_effect() {
    let settings = [
        ("model", "OG_MODEL", "chosen", r#""model":"chosen""#),
        ("base_url", "OG_BASE_URL", "ROOT/based/v1/", "/based/v1/chat/completions"),
        ("gateway", "OG_GATEWAY", "ROOT/gate/v1", "/gate/v1/chat/completions"),
        ("api_key_env", "OG_API_KEY_ENV", "OTHER_KEY", "Bearer other"),
        ("wire", "OG_WIRE", "responses", "/v1/responses"),
        ("provider", "OG_PROVIDER", "absent", "the provider \"absent\""),
        ("instruction_file", "OG_INSTRUCTION_FILE", "rules.txt", "Extra rules"),
        ("instruction_file", "OG_INSTRUCTION_FILE", "absent.txt", "cannot read the `instruction_file`"),
        ("session_dir", "OG_SESSION_DIR", "rules.txt/in", "check `session_dir`"),
        ("bash_timeout", "OG_BASH_TIMEOUT", "1", "Timed out after 1 s"),
        ("plugins.dir", "OG_PLUGIN_DIR", "~/.config/og/plugins/elsewhere", "from_elsewhere"),
        ("plugins.dir", "OG_PLUGIN_DIR", "~/og/plugins/elsewhere", "from_elsewhere"),
    ];
    for ((key, variable, value, effect), by_variable) in
        settings.into_iter().flat_map(|setting| [(setting, false), (setting, true)])
    {
        let mut project = Project::new(&[("rules.txt", "Extra rules")]);
        project
            .model
            .then((key == "bash_timeout").then(|| calls([bash("sleep 20")])).into_iter().chain([say("ok")]));
        install(&project, "elsewhere/p", &tool_plugin("from_elsewhere", "exec cat"));
        let value = value.replace("ROOT", &project.model.url().replace("/v1", ""));
        project.set("OTHER_KEY", "other");
        project.set(variable, if by_variable { &value } else { "" });
        if !by_variable {
            project.configure(&format!(
                "{key} = {}",
                if key == "bash_timeout" { value } else { format!("'{value}'") }
            ));
        }
        let stderr = project.og(&["-p", "go", "--approve", "all"]).stderr;
        let request = project
            .model
            .state()
            .requests
            .last()
            .map(|request| format!("{} {:?} {}", request.path, request.headers, request.body));
        assert_has(&(stderr + &request.unwrap_or_default()), effect);
    }
}

#[test]
fn each_of_its_tools_can_be_turned_off() {
    for call in [read("a"), write("a", "2"), edit("a", "1", "2"), bash("echo 2 > a")] {
        let project = Project::new(&[("a", "1")]);
        project.configure(&format!("[tools]\n{} = false", call.0));
        assert_has(&project.call([call.clone()])[0], "is not available");
        assert_lacks(&project.model.last()["tools"].to_string(), &format!(r#""name":"{}""#, call.0));
        assert_eq!(project.read("a"), "1");
    }
}
