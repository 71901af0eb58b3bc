//! How the REPL looks.

use crate::repl::start;
use crate::support::*;

fn has_keyword_colour(tmux: &Tmux) -> bool {
    tmux.styled_screen().contains("\u{1b}[35m")
}

#[test]
fn markdown_is_styled_unless_colour_is_off() {
    let answer = "# Title\n- Some **bold** and `code`, __init__ 2*3*4 a/*/*.o C:\\_x\\\\y.\n```rust\nlet x = a ** b;\n```\n| a | 日本 |\n|---|---|\n| long | b |\n\nEnd";
    let styled = "Title\n• Some bold and code, __init__ 2*3*4 a/*/*.o C:\\_x\\\\y.\n─── rust\nlet x = a ** b;\n───\na     日本\n────  ────\nlong  b\n\nEnd\n";
    let mut project = Project::new(&[]).scripted([say(answer), say(answer)]);
    for (no_colour, shown) in [("", styled), ("1", answer)] {
        project.set("NO_COLOR", no_colour);
        let tmux = start(&project);
        tmux.line("go");
        tmux.see(shown);
        assert_eq!(has_keyword_colour(&tmux), no_colour.is_empty());
        assert_eq!(tmux.styled_screen().contains('\u{1b}'), no_colour.is_empty());
    }
}

#[test]
fn a_diff_has_syntax_colours() {
    let project =
        Project::new(&[("a.py", "x = 1\n")]).scripted([calls([edit("a.py", "x = 1", "import os")])]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("-x = 1\n+import os");
    assert!(has_keyword_colour(&tmux));
}

#[test]
fn the_status_line_has_the_model_the_mode_the_context_and_the_cost() {
    let project = Project::new(&[]).scripted([Reply { input_tokens: Some(64_000), ..say("ok") }]);
    project.configure("prices.scripted = { input = 10, output = 0, cached = 10 }");
    let tmux = start(&project);
    tmux.see("scripted · work mode");
    tmux.key("BTab");
    tmux.line("go");
    tmux.see("scripted · plan mode (/go goes ahead) · 49% context left · $0.64");
}

#[test]
fn output_is_shown_as_it_comes_and_then_folds_and_expands() {
    let command = "seq 101 140; until [ -e ../go ]; do sleep 0.02; done";
    let project = Project::new(&[]).scripted([calls([bash(command)]), say("Finished.")]);
    let tmux = Tmux::start(&project, "og --approve all");
    tmux.at_prompt("og>");
    tmux.line("go");
    tmux.see("   139\n   140\n");
    project.write("../go", "");
    tmux.see("Finished.");
    assert_has(&tmux.screen(), "… 34 more lines (Ctrl+O shows all)");
    assert_lacks(&tmux.scrollback(), "   120\n");
    tmux.key("C-o");
    tmux.see("   119\n   120\n");
}

#[test]
fn a_resize_leaves_each_line_in_the_scrollback_once() {
    let answer = format!("{}{}", numbered(80), "日本語 ".repeat(20));
    let project = Project::new(&[]).scripted([held(say(&answer))]);
    let tmux = start(&project);
    tmux.line("go");
    tmux.see("日本語 日本語");
    tmux.text(&"typed ".repeat(20));
    tmux.at_prompt("typed ".repeat(20).trim_end());
    tmux.key("C-u");
    tmux.at_prompt("og>");
    project.model.release();
    tmux.see("tokens used");
    tmux.text(&"wide語 ".repeat(20));
    tmux.at_prompt("wide語 ".repeat(20).trim_end());
    tmux.resize(50, 20);
    tmux.until("the narrow prompt", |screen| {
        screen.lines().any(|line| line.starts_with("og> wide語") && line.ends_with("wid"))
    });
    let all = tmux.scrollback();
    assert_has(&all, &numbered(80));
    assert_eq!(
        ["日本語", "work mode", "og> wide"].map(|part| all.matches(part).count()),
        [20, 1, 1],
        "{all}"
    );
}

#[test]
fn a_dumb_terminal_gets_no_escape_codes() {
    let project = Project::new(&[]).scripted([calls([write("a", "new\n")]), say("**Finished.**")]);
    let tmux = Tmux::start(&project, "TERM=dumb og --approve none");
    tmux.at_prompt("og>");
    tmux.line("go");
    tmux.at_prompt("why not:");
    tmux.line("y");
    tmux.see("\n**Finished.**\n");
    assert_lacks(&tmux.styled_screen(), "\u{1b}");
}

#[test]
fn the_bell_rings_when_og_needs_the_user() {
    let project = Project::new(&[]).scripted([held(calls([bash("touch a")]))]);
    let tmux = start(&project);
    tmux.line("go");
    project.model.wait_for(1);
    tmux.open_window("sleep 60");
    assert!(!tmux.has_rung());
    project.model.release();
    eventually("the bell", || tmux.has_rung());
}
