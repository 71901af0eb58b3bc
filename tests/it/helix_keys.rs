//! Helix, with the keys that `og setup helix --keys` writes.

use crate::support::*;

/// `None` if Helix or tmux is missing.
fn project(files: &[(&str, &str)]) -> Option<Project> {
    if !has_program("hx") || !has_program("tmux") {
        return None;
    }
    let project = Project::new(files);
    project.write_home(".config/helix/config.toml", "# mine\n[keys.normal]\nA-ret = \"no_op\"\n");
    assert_has(
        &project.og(&["setup", "helix", "--keys"]).exits(0).stdout,
        "stay as you have set them: keys.normal.A-ret.",
    );
    // With no other server, nothing else looks at the project.
    let written = project.read("../home/.config/helix/languages.toml");
    let (first, last) = (written.find("[[language]]").unwrap(), written.rfind("[[language]]").unwrap());
    let markdown = "[[language]]\nname = 'markdown'\nlanguage-servers = ['og']\n";
    project
        .write_home(".config/helix/languages.toml", [&written[..first], markdown, &written[last..]].concat());
    Some(project)
}

/// Gives Helix once og has started in it.
fn start(project: &Project) -> Tmux<'_> {
    let tmux = Tmux::start(project, "hx a.txt");
    tmux.until("og to start", |screen| {
        screen.contains("no pending hunks") || {
            tmux.key("M-h");
            false
        }
    });
    tmux
}

#[test]
fn a_selection_is_asked_about_and_each_hunk_is_decided_with_one_key() {
    let Some(project) = project(&[("a.txt", &numbered(20))]) else { return };
    project.model.then([
        calls([
            edit("a.txt", "line 3\n", "three\n"),
            edit("a.txt", "line 15", "fifteen"),
            check("echo 1 failed; exit 3"),
        ]),
        say("All passed."),
    ]);
    let tmux = start(&project);
    tmux.text("5ggxx");
    tmux.key("M-g");
    tmux.see("@a.txt:5-6");
    tmux.text("A100% \"sure\"");
    tmux.key("M-Enter");
    tmux.see("All passed.");
    assert_has(&project.model.heard(), "@a.txt:5-6 100% \"sure\"");
    assert_has(&tmux.screen(), "1 failed");
    tmux.see("✗ 1 check failed on this text");

    tmux.text(" wh wogg");
    for (line, shown, key) in [("3:", "+ three", "M-y"), ("15:", "+ fifteen", "M-r")] {
        tmux.key("M-h");
        tmux.until(shown, |screen| screen.contains(shown) && screen.contains(&format!("sel  {line}")));
        tmux.key(key);
        tmux.until("the decision", |screen| !screen.contains(shown));
    }
    tmux.line(":wqa");
    tmux.until("Helix to end", str::is_empty);
    assert_eq!(project.read("a.txt"), numbered(20).replace("line 3\n", "three\n"));
}

#[test]
fn a_quick_edit_and_a_completion_have_keys() {
    let Some(project) = project(&[("a.txt", &numbered(3))]) else { return };
    project.model.then([say(" and more"), say("```\nsecond\n```")]);
    let tmux = start(&project);
    tmux.text("A");
    tmux.key("M-l");
    tmux.see("line 1 and more");
    tmux.key("Escape");
    tmux.text("2ggxx");
    tmux.key("M-q");
    tmux.see("/quick @a.txt:2-3");
    tmux.text("Ain words");
    tmux.key("M-Enter");
    tmux.see("I rewrote a.txt:2-3.");
}

#[cfg(unix)]
#[test]
fn a_task_that_is_typed_in_the_repl_is_reviewed_in_helix() {
    let Some(project) = project(&[("a.txt", &numbered(3))]) else { return };
    project.model.then([calls([read("a.txt"), edit("a.txt", "line 2", "two")]), say("Finished.")]);
    project.configure("review = 'turn'");
    let tmux = start(&project);
    tmux.text("iunsaved ");
    tmux.key("Escape");
    tmux.see("unsaved line 1");
    crate::attach::wait_for_socket(&project);
    tmux.open_window("og");
    tmux.see("attached to the editor");
    tmux.line("go");
    tmux.at_prompt("why not:");
    assert_has(&project.model.results()[0], "unsaved line 1");

    tmux.go_to_window(0);
    tmux.key("M-h");
    tmux.see("+ two");
    tmux.key("M-y");
    tmux.see("2  two");
    tmux.go_to_window(1);
    tmux.see("Applied the edit to a.txt:2");
    tmux.at_prompt("og>");
}
