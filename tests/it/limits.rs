//! Input past a limit gets a refusal that names it.

use crate::plugins::{install, tool_plugin};
use crate::support::*;

#[test]
fn a_file_a_line_and_deep_arguments() {
    let project = Project::new(&[("big", &"x\n".repeat(9 << 20)), ("wide", &"x".repeat(1 << 20))]);
    let results =
        project.call([edit("big", "x", "y"), read("wide"), bash(&format!("echo {}", "x".repeat(200_000)))]);
    assert_has(&results[0], "16 MiB limit");
    assert!(results[1].len() < 2100 && results[1].contains("column="));
    assert_has(&results[2], "over the limit");

    let call = json!({"tool_calls": [{"function": {"name": "read", "arguments": format!("{{\"path\":{}", "[".repeat(100_000))}}]});
    let event = json!({"choices": [{"delta": call, "finish_reason": "tool_calls"}]});
    project.model.then([raw(200, &format!("data: {event}\n\n")), say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.model.results()[0], "recursion limit");
}

#[test]
fn a_stream_event_and_a_plugin_message() {
    let project = Project::new(&[]).scripted([raw(200, &format!("data: {}", "x".repeat(17 << 20)))]);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "16 MiB");
    install(&project, "flood", &tool_plugin("flood", "read -r _; exec cat /dev/zero"));
    assert_has(&project.call([tool("flood", json!({}))])[0], "16 MiB limit");
}

#[test]
fn a_projects_settings() {
    let project = Project::new(&[]);
    for (text, cause) in
        [("#".repeat(2 << 20), "1 MiB limit"), (format!("a = {}", "[".repeat(100_000)), "recurs")]
    {
        project.write(".og/config.toml", text);
        assert_has(&project.og(&["-p", "go"]).exits(1).stderr, cause);
    }
    project.pipe("ln", &["-sf", "/dev/zero", ".og/config.toml"], "").exits(0);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "not a regular file");
}
