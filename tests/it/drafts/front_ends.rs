//! Three rounds of edit and test with no question, and then one review, by keyboard.

use super::*;
use crate::real_editors::{pick_in_helix, pick_in_neovim};

const SOURCE: &str = "// og: fix it\nconst N: u8 = 0;\n";
const TEST: &str = "grep -q '= 3' a.rs";

/// The model waits before its last round, so that the user can type in the middle of the turn.
fn three_rounds() -> Project {
    let round = |number: u32| {
        calls([edit("a.rs", &format!("= {}", number - 1), &format!("= {number}")), check(TEST)])
    };
    let last = calls([edit("a.rs", "= 2", "= 3"), check(TEST), bash("head -1 a.rs")]);
    let project =
        Project::new(&[("a.rs", SOURCE)]).scripted([round(1), round(2), held(last), say("All finished.")]);
    project.commit_all();
    project
}

fn assert_rounds(project: &Project, first_line: &str) {
    let results = project.model.results();
    assert_eq!(
        [&results[1], &results[3], &results[5], &results[6]],
        ["[Exit code 1.]", "[Exit code 1.]", "(no output)", first_line]
    );
}

fn type_at_top(tmux: &Tmux, project: &Project) {
    project.model.wait_for(3);
    tmux.text("ggO");
    tmux.key("C-u");
    tmux.text("// typed");
    tmux.key("Escape");
    tmux.see("// typed");
    project.model.release();
}

#[test]
fn helix() {
    if !has_program("hx") || !has_program("tmux") {
        return;
    }
    let project = three_rounds();
    project.og(&["setup", "helix"]).exits(0);
    // With no other server, nothing else looks at the project.
    let written = project.read("../home/.config/helix/languages.toml");
    let server = &written[..written.find("[[language]]").unwrap()];
    let languages = ["rust", "markdown"]
        .map(|name| format!("[[language]]\nname = '{name}'\nlanguage-servers = ['og']\n"));
    project.write_home(".config/helix/languages.toml", format!("{server}{}", languages.concat()));
    let before = project.fingerprint(&project.root);
    let tmux = Tmux::start(&project, "hx a.rs");
    tmux.see("const N");
    pick_in_helix(&tmux, "og: Ask: fix it");
    tmux.see("## og");
    tmux.text(" ww");
    type_at_top(&tmux, &project);
    tmux.see("✓ 1 check passed on this text");
    assert_rounds(&project, "// typed");
    assert_eq!(project.fingerprint(&project.root), before);
    pick_in_helix(&tmux, "og: Run the checks again");
    pick_in_helix(&tmux, "og: Accept all");
    tmux.see("Applied the edit to a.rs:3");
    tmux.line(":wqa");
    tmux.until("Helix to end", str::is_empty);
    assert_eq!(project.read("a.rs"), format!("// typed\n{}", SOURCE.replace('0', "3")));
}

#[test]
fn neovim_without_the_plugin() {
    if !has_program("nvim") || !has_program("tmux") {
        return;
    }
    let project = three_rounds();
    project.og(&["setup", "nvim"]).exits(0);
    let before = project.fingerprint(&project.root);
    let tmux = Tmux::start(&project, "nvim a.rs");
    tmux.see("const N");
    pick_in_neovim(&tmux, "og: Ask: fix it");
    tmux.see("## You");
    type_at_top(&tmux, &project);
    tmux.see("✓ 1 check passed on this text");
    assert_rounds(&project, "// typed");
    assert_eq!(project.fingerprint(&project.root), before);
    tmux.line(":only");
    pick_in_neovim(&tmux, "og: Accept all");
    tmux.see("u8 = 3");
    tmux.line(":wqa");
    tmux.until("Neovim to end", str::is_empty);
    assert_eq!(project.read("a.rs"), format!("// typed\n{}", SOURCE.replace('0', "3")));
}

#[test]
fn repl() {
    if !has_program("tmux") {
        return;
    }
    let project = three_rounds();
    let before = project.fingerprint(&project.root);
    let tmux = Tmux::start(&project, "og");
    tmux.see("og>");
    tmux.line("fix it");
    project.model.wait_for(3);
    project.model.release();
    tmux.see("Apply? [y]es, [n]o, [c]heck again");
    assert_has(&tmux.screen(), "✓ 1 check passed on this text");
    assert_eq!(tmux.screen().matches("[y]es").count(), 1);
    assert_rounds(&project, "// og: fix it");
    tmux.line("c");
    tmux.until("the second verdict", |screen| screen.matches("1 check passed").count() == 2);
    tmux.line("o");
    tmux.see("[Exit code 0.]");
    assert_eq!(project.fingerprint(&project.root), before);
    tmux.line("y");
    tmux.see("Applied the edit to a.rs:2");
    assert_eq!(project.read("a.rs"), SOURCE.replace('0', "3"));
}

#[test]
fn a_plain_client_reverts_a_hunk_from_the_conversation_file() {
    let project =
        Project::new(&[("a", "a\n")]).scripted([calls([bash("echo b > b; echo c > c")]), say("Both exist.")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("a");
    editor.ask("go");
    editor.until("the answer", |editor| editor.text(&editor.chat()).contains("Both exist."));
    editor.ask("/changes");
    editor.until("the list", |editor| editor.text(&editor.chat()).contains("Batch 0 has 2 hunks"));
    let line = editor.text(&editor.chat()).lines().position(|line| line == "+c").unwrap();
    editor.act(&editor.chat(), line, "og: Revert hunk");
    editor.until("the revert", |_| !project.has("c"));
    assert!(project.has("b"));
}
