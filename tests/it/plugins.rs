//! Tool and wire plugins: the documented examples, and plugins as the Go og knew them.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const SHOUT: &str = include_str!("../../docs/examples/shout");
const PARROT: &str = include_str!("../../docs/examples/parrot");

pub fn install(project: &Project, path: &str, source: &str) {
    let python = std::env::var("OG_TEST_PYTHON").unwrap_or("/usr/bin/env python3".into());
    let path = format!(".config/og/plugins/{path}");
    project.write_home(&path, source.replace("/usr/bin/env python3", &python));
    std::fs::set_permissions(project.home.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Answers with these results in turn, always under the wrong id, and then runs `finally`.
fn old_plugin(results: &[Value], finally: &str) -> String {
    let answer = |result| {
        format!(
            "read -r line; printf '%s\\n' \"$line\" >> \"$HOME/heard\"; echo '{}'\n",
            json!({"id": 0, "result": result})
        )
    };
    format!(
        "#!/bin/sh\n[ \"$OG_PLUGIN\" = 1 ] || exit\n{}{finally}\n",
        results.iter().map(answer).collect::<String>()
    )
}

pub fn tool_plugin(name: &str, finally: &str) -> String {
    old_plugin(
        &[json!({"tools": true, "version": 1}), json!({"tools": [{"name": name}, {"name": "bash"}]})],
        finally,
    )
}

fn shout(text: &str) -> Call {
    tool("shout", json!({"text": text}))
}

#[test]
fn a_tool_needs_approval_or_a_rule() {
    let project = Project::new(&[]).scripted([
        calls([shout("hi")]),
        say("ok"),
        calls([shout("hi"), shout(""), tool("shout", json!({})), shout("on")]),
        say("ok"),
    ]);
    install(&project, "shout/shout", SHOUT);
    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.model.results()[0], "Declined");
    project.configure("[permissions]\nallow = ['tool:shout']");
    project.og(&["-p", "go", "--tools", "shout"]).exits(0);
    assert_each_has(&project.model.results(), &["HI", "Error: text is empty", "\"text\" is missing", "ON"]);
}

#[test]
fn a_wire_plugin_streams_and_is_chosen_by_its_model_or_by_provider() {
    let mut project = Project::new(&[]);
    install(&project, "parrot", PARROT);
    let run = project.og(&["-p", "one\ntwo", "--model", "parrot-1", "--json"]).exits(0);
    assert_eq!(run.events("text").iter().map(|event| &event["text"]).collect::<Vec<_>>(), ["one\n", "two"]);
    assert_eq!(project.og(&["models"]).exits(0).stdout, "* scripted\n  other\n  parrot-1\n");
    project.set("OG_PROVIDER", "parrot");
    assert_eq!(project.og(&["-p", "hello"]).exits(0).stdout, "hello\n");
    assert_eq!(project.og(&["models"]).exits(0).stdout, "  parrot-1\n");
    project.set("OG_PROVIDER", "absent");
    assert_has(&project.og(&["-p", "hello"]).exits(1).stderr, "not a wire plugin");
}

#[test]
fn an_old_wire_plugin_gets_the_messages_that_it_knows() {
    let project = Project::new(&[("a", "text")]);
    let call =
        json!({"tool_calls": [{"id": "p1", "function": {"name": "read", "arguments": r#"{"path":"a"}"#}}]});
    let results = [
        json!({"wires": true, "version": 1}),
        json!({"ok": true}),
        json!({"models": [{"id": "old"}]}),
        call,
        json!({"text": "Done."}),
    ];
    install(&project, "old.sh", &old_plugin(&results, "exec sleep 30"));
    assert_eq!(project.og(&["-p", "go", "--model", "old"]).exits(0).stdout, "Done.\n");

    let heard: Vec<Value> =
        project.read("../home/heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&heard[0], &heard[1]["params"]),
        (&json!({"jsonrpc": "2.0", "method": "capabilities/list", "id": 1}), &json!({"config": {}}))
    );
    let params = &heard[4]["params"];
    assert_eq!(
        (params.as_object().unwrap().len(), &params["request"]["Tools"][0]["Name"]),
        (1, &json!("read"))
    );
    let expected = [
        json!({"Role": "user", "Content": "go", "ToolCalls": null, "ToolCallID": ""}),
        json!({"Role": "assistant", "Content": "", "ToolCalls": [{"ID": "p1", "Name": "read", "Arguments": r#"{"path":"a"}"#}], "ToolCallID": ""}),
        json!({"Role": "tool", "Content": "1\ttext", "ToolCalls": null, "ToolCallID": "p1"}),
    ];
    assert_eq!(params["request"]["Messages"].as_array().unwrap()[1..], expected);
}

#[test]
fn one_that_crashes_hangs_or_babbles_is_marked_inactive() {
    for (fault, why) in [
        ("read -r _; exit 1", "it exited"),
        ("exec sleep 30", "did not answer tools/call within 1 s"),
        ("read -r _; echo oops; exec sleep 30", "other than JSON: oops"),
    ] {
        let project = Project::new(&[])
            .scripted([calls([tool("odd", json!({})), tool("odd", json!({"again": 1}))]), say("ok")]);
        install(&project, "odd", &tool_plugin("odd", fault));
        project.configure("[plugins]\ntool_timeout = 1");
        let stderr = project.og(&["-p", "go", "--approve", "all"]).exits(0).stderr;
        assert_eq!(stderr.matches("Warning: plugin odd is inactive").count(), 1);
        project.model.results().iter().for_each(|result| assert_has(result, why));
        assert_eq!(project.model.last()["tools"].to_string().matches(r#""name":"bash""#).count(), 1);
    }
}

#[test]
fn discovery_follows_the_layouts_the_lists_and_the_limit() {
    let project = Project::new(&[]);
    for path in ["a/a", "b.sh", "c", ".hidden", "d.go", "bedrock/bedrock"] {
        install(&project, path, &tool_plugin("t", "exec cat"));
    }
    install(&project, "new", &old_plugin(&[json!({"tools": true, "version": 2})], ""));
    project.configure("[plugins]\nenable = ['a', 'b.sh', 'c', 'new']\ndisable = ['c']");
    let listed = project.og(&["plugins"]).exits(0).stdout;
    let lines: Vec<_> = listed.lines().collect();
    assert_each_has(&lines, &["a  active  tool t", "b.sh  active", "c  disabled", "speaks version 2"]);
    project.configure("");
    project.write_home(".config/og/plugins/plain/plain", "#!/bin/sh");
    assert_has(&project.og(&["doctor"]).stdout, "plugin plain is not executable");
    (10..25).for_each(|number| install(&project, &format!("p{number}"), &tool_plugin("t", "exec cat")));
    assert_has(&project.og(&["plugins"]).stdout, "p22 is not loaded: the limit is 16");
}
