//! `og setup` and `og doctor`.

use crate::support::*;

const LANGUAGES: &str = "../home/.config/helix/languages.toml";

#[test]
fn helix_keeps_its_default_servers_and_the_users_file() {
    if !has_program("hx") {
        return;
    }
    let own = "# My notes\r\n[[language]]\r\nname = \"python\" # the usual\r\nauto-format = true\r\n\r\n[[language]]\r\nname = \"go\"\r\nlanguage-servers = [{ name = \"gopls\", except-features = [\"format\"] }]\r\n";
    let project = Project::new(&[(LANGUAGES, own)]);
    let servers = |language| {
        let report = Run::of(project.command("hx").args(["--health", language]).spawn().unwrap()).stdout;
        report
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with(' '))
            .map(|line| line.split_whitespace().nth(1).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let languages = ["python", "go", "rust", "markdown", "typescript", "git-attributes"];
    let expected = languages.map(|language| [servers(language), vec!["og:".into()]].concat());
    assert_has(&project.og(&["doctor"]).stdout, "Run `og setup helix`");

    assert_has(&project.og(&["setup", "helix"]).exits(0).stdout, "og.accept");
    let written = project.read(LANGUAGES);
    assert_eq!(languages.map(servers), expected);
    own.lines().take(7).for_each(|line| assert_has(&written, &format!("{line}\r\n")));
    assert_has(&written, "except-features");
    assert_has(&project.og(&["setup", "helix"]).exits(0).stdout, "already");
    assert_eq!(project.og(&["setup", "helix", "--print"]).exits(0).stdout, written);
    assert_lacks(&project.og(&["doctor"]).stdout, "og setup helix");

    project.write(LANGUAGES, "[[language");
    assert_has(&project.og(&["setup", "helix"]).exits(1).stderr, "not valid TOML");
}

#[test]
fn neovim_gets_a_file_of_its_own() {
    let (project, path) = (Project::new(&[]), "../home/.config/nvim/plugin/og-lsp.lua");
    let printed = project.og(&["setup", "nvim", "--print"]).exits(0).stdout;
    assert!(!project.has(path));
    project.og(&["setup", "nvim"]).exits(0);
    assert_eq!(project.read(path), printed);
    project.write(path, "-- mine");
    project.og(&["setup", "nvim"]).exits(1);
    assert_eq!(project.read(path), "-- mine");
}

#[test]
fn doctor_says_how_to_mend_each_part_and_sends_no_prompt() {
    let mut project = Project::new(&[]);
    let healthy = project.og(&["doctor"]).exits(0).stdout;
    ["config", "key", "endpoint", "model", "sandbox"].iter().for_each(|topic| assert_has(&healthy, topic));
    assert_has(&project.og(&["doctor", "--model", "typo"]).stdout, "does not list it");
    project.set("OG_BASE_URL", &project.model.url().replace("v1", "v2"));
    assert_has(&project.og(&["doctor"]).exits(1).stdout, "FAIL  endpoint");
    project.configure("max_steps = -1");
    assert_has(&project.og(&["doctor"]).exits(1).stdout, "config.toml:1");
    assert_eq!(project.model.count(), 0);
}
