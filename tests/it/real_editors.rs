//! The main job in stock Helix and stock Neovim, by keyboard.

use crate::support::*;

const A: &str = "// og: rename both\nfn first() {}\n";
const B: &str = "fn second() {}\n";

fn two_file_job() -> Project {
    let proposal =
        [edit("a.rs", "first", "alpha"), edit("b.rs", "second", "beta"), bash("cat a.rs b.rs > seen")];
    Project::new(&[("a.rs", A), ("b.rs", B), (".git/HEAD", "")])
        .scripted([Reply { text: "Renaming.".into(), ..calls(proposal) }, say("All finished.")])
}

fn assert_job_done(project: &Project) {
    let a = format!("// typed\n{}", A.replace("first", "alpha"));
    assert_eq!(
        [project.read("a.rs"), project.read("b.rs"), project.read("seen")],
        [a.clone(), B.into(), a + B]
    );
    ["rename both", "Applied: the edit to a.rs:3", "declined the edit to b.rs:1"]
        .iter()
        .for_each(|part| assert_has(&project.model.heard(), part));
}

/// Opens the code action menu until the server offers `title`, and gives the menu's rows.
fn open_menu(tmux: &Tmux, keys: &str, title: &str) -> Vec<String> {
    let is_row = |line: &&str| {
        line.match_indices("og: ")
            .any(|(at, _)| !["// ", "### ", "`"].iter().any(|mark| line[..at].ends_with(mark)))
    };
    tmux.until(title, |screen| {
        screen.contains(title) || {
            tmux.key("Escape");
            tmux.text(keys);
            std::thread::sleep(std::time::Duration::from_millis(400));
            false
        }
    });
    tmux.screen().lines().filter(is_row).map(String::from).collect()
}

pub fn pick_in_helix(tmux: &Tmux, title: &str) {
    let rows = open_menu(tmux, " a", title);
    (0..rows.iter().position(|row| row.contains(title)).unwrap()).for_each(|_| tmux.key("Down"));
    tmux.key("Enter");
    tmux.until("the menu to close", |screen| !screen.contains(title));
}

fn pick_in_neovim(tmux: &Tmux, title: &str) {
    let rows = open_menu(tmux, "gra", title);
    tmux.line(rows.iter().find(|row| row.contains(title)).unwrap().split(':').next().unwrap());
    tmux.key("Escape");
}

#[test]
fn helix() {
    if !has_program("hx") || !has_program("tmux") {
        return;
    }
    let project = two_file_job();
    let languages = ["rust", "markdown"]
        .map(|name| format!("[[language]]\nname = '{name}'\nlanguage-servers = ['og']\n"))
        .concat();
    project.write_home(
        ".config/helix/languages.toml",
        format!("[language-server.og]\ncommand = 'og'\nargs = ['lsp']\n{languages}"),
    );
    let tmux = Tmux::start(&project, "hx a.rs");
    tmux.see("fn first");
    pick_in_helix(&tmux, "og: Ask: rename both");
    tmux.see("run this command?");

    tmux.text(" wwggO");
    tmux.key("C-u");
    tmux.text("// typed");
    tmux.key("Escape");
    tmux.text("3gg");
    pick_in_helix(&tmux, "og: Accept hunk");
    tmux.see("Applied the edit to a.rs:3");
    tmux.line(":open b.rs");
    pick_in_helix(&tmux, "og: Reject hunk");
    tmux.see("Rejected the edit to b.rs:1");
    pick_in_helix(&tmux, "og: Allow and run");
    tmux.see("save to continue");
    assert_eq!((project.read("a.rs").as_str(), project.has("seen")), (A, false));
    tmux.line(":wa");
    tmux.see("All finished.");
    tmux.line(":wqa");
    tmux.until("Helix to end", str::is_empty);
    assert_job_done(&project);
}

#[test]
fn neovim() {
    if !has_program("nvim") || !has_program("tmux") {
        return;
    }
    let project = two_file_job();
    project.og(&["setup", "nvim"]).exits(0);
    let tmux = Tmux::start(&project, "nvim a.rs");
    tmux.see("fn first");
    pick_in_neovim(&tmux, "og: Ask: rename both");
    tmux.until("the proposal", |_| project.model.count() == 1);
    tmux.line(":only");
    tmux.text("ggO");
    tmux.key("C-u");
    tmux.text("// typed");
    tmux.key("Escape");
    tmux.text("3G");
    pick_in_neovim(&tmux, "og: Accept hunk");
    tmux.see("fn alpha");
    tmux.line(":edit b.rs");
    pick_in_neovim(&tmux, "og: Reject hunk");
    pick_in_neovim(&tmux, "og: Allow and run");
    tmux.line(":sbuffer .md");
    tmux.text("G");
    tmux.see("save to continue");
    assert_eq!((project.read("a.rs").as_str(), project.has("seen")), (A, false));
    tmux.line(":silent wall");
    tmux.until("the answer", |screen| {
        tmux.text("G");
        screen.contains("All finished.")
    });
    tmux.line(":wqall");
    tmux.until("Neovim to end", str::is_empty);
    assert_job_done(&project);
}
