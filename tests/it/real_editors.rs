//! The main job in stock Helix and stock Neovim, by keyboard.

use crate::support::*;

const A: &str = "// og: rename both\nfn first() {}\n";
const B: &str = "fn second() {}\n";

fn two_file_job() -> Project {
    let proposal =
        [edit("a.rs", "first", "alpha"), edit("b.rs", "second", "beta"), bash("cat a.rs b.rs > seen")];
    Project::new(&[("a.rs", A), ("b.rs", B), (".git/HEAD", "")])
        .asking()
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

pub fn pick_in_neovim(tmux: &Tmux, title: &str) {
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

/// With the config that `og setup helix` writes, and the keys that it suggests.
#[test]
fn helix_through_unsaved_text_crlf_a_conflict_a_restart_and_a_formatter() {
    if !has_program("hx") || !has_program("tmux") {
        return;
    }
    let project =
        Project::new(&[("a.toml", "a = 1\r\nb = 2\r\n"), ("c.toml", "c = 3\n"), (".git/HEAD", "")]).asking();
    let first = [
        read("a.toml"),
        edit("a.toml", "b = 2", "b = 20\nbb = 21"),
        write("new/d.toml", "d = 4\n"),
        edit("c.toml", "3", "30"),
    ];
    let format = bash("sed 's/ = /=/' a.toml > formatted && cat formatted > a.toml");
    project.model.then([
        calls(first),
        say("Proposed."),
        calls([format]),
        calls([edit("a.toml", "a=1", "a=10")]),
        say("Formatted."),
    ]);
    project.og(&["setup", "helix"]).exits(0);
    let keys = include_str!("../../editors/helix/config.toml").replace("enable = true", "enable = false");
    project.write_home(".config/helix/config.toml", keys);
    let tmux = Tmux::start(&project, "hx c.toml a.toml");
    let insert = |keys: &str| {
        tmux.text(keys);
        tmux.key("Escape");
    };
    tmux.see("c = 3");
    tmux.line(":open a.toml");
    insert("Oz = 0");
    pick_in_helix(&tmux, "og: Open conversation");
    tmux.see("## You");
    insert("iChange them");
    tmux.text(" os");
    tmux.see("tokens used");
    assert_has(&project.model.results()[0], "1\tz = 0");

    tmux.text(" ww");
    tmux.line(":open c.toml");
    insert("A3");
    tmux.see("Conflict in c.toml");
    tmux.line(":lsp-restart og");
    tmux.see("3 hunks in 3 files");
    pick_in_helix(&tmux, "og: Accept all");
    tmux.until("the new file", |_| project.has("new/d.toml"));

    tmux.line(":lsp-workspace-command og.ask \"Format it\"");
    pick_in_helix(&tmux, "og: Allow and run");
    tmux.see("save to continue");
    tmux.line(":wa");
    tmux.until("the second proposal", |_| project.model.count() == 5);
    pick_in_helix(&tmux, "og: Accept all");
    tmux.see("Reload it");
    tmux.line(":open a.toml");
    tmux.line(":reload");
    pick_in_helix(&tmux, "og: Accept all");
    tmux.until("the edit", |screen| {
        screen.lines().any(|line| line.split('│').next().unwrap().contains("a=10"))
    });
    tmux.line(":wqa");
    tmux.until("Helix to end", str::is_empty);
    assert_eq!(
        ["a.toml", "c.toml", "new/d.toml"].map(|name| project.read(name)),
        ["z=0\r\na=10\r\nb=20\r\nbb=21\r\n", "c = 33\n", "d = 4\n"]
    );
    assert_has(&project.model.heard(), "In conflict and dropped");
}
