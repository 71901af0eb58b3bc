//! What never reaches a model, or a command.

use crate::support::*;

const SECRET: &str = "hunter2";

#[test]
fn secret_files_stay_out_of_every_tool_and_the_map() {
    let names = [".env", "app/.ENV.local", "vault/deep/notes.md", "innocent.pem"];
    let project = Project::new(&[
        (".env.example", "TOKEN=sample\n"),
        (".og/config.toml", "[permissions]\nsecrets = ['vault/']"),
    ]);
    names[..3].iter().for_each(|name| project.write(name, format!("TOKEN={SECRET}\n")));
    project.write(names[3], format!("-----BEGIN RSA PRIVATE KEY-----\nTOKEN {SECRET}\n"));
    std::os::unix::fs::symlink(".env", project.root.join("alias")).unwrap();
    let attempts = names
        .iter()
        .chain(&["alias"])
        .flat_map(|name| [read(name), edit(name, "TOKEN x", "y"), write(name, "")]);
    let others = [
        rename(".env", "plain.txt"),
        tool("grep", json!({"pattern": "TOKEN"})),
        tool("symbols", json!({"name": "TOKEN"})),
    ];
    project.model.then([calls(attempts.chain(others)), say("ok")]);
    project.og(&["-p", "What is TOKEN in @.env?", "--approve", "all"]).exits(0);
    assert_lacks(&project.model.last().to_string(), SECRET);
    let results = project.model.results();
    results[..16].iter().for_each(|result| assert_has(result, "holds secrets"));
    assert!(results[16].starts_with(".env.example:1:TOKEN=sample\n[Not searched: .env (it holds secrets), "));
}

#[test]
fn a_selection_or_a_diff_does_not_carry_one_either() {
    let project = Project::new(&[(".env", "A=1\n"), ("z.txt", "old\n")]).scripted([say("ok"), say("ok")]);
    let history = format!(
        "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm c; echo B={SECRET} >> .env; echo new > z.txt"
    );
    project.pipe("sh", &["-c", &history], "").exits(0);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open_with(".env", &format!("unsaved={SECRET}\n"));
    for (turn, text) in [(1, "Explain unsaved"), (2, "/review")] {
        editor.request(
            "og/prompt",
            json!({"text": text, "uri": editor.uri(".env"), "range": Editor::range((0, 0), (1, 0))}),
        );
        editor.until_turns(turn);
    }
    assert_has(&project.model.heard(), "-old\n+new");
    assert_lacks(&project.model.last().to_string(), SECRET);
}

#[test]
fn a_command_gets_no_provider_key() {
    let mut project = Project::new(&[]);
    for (name, value) in
        [("OG_API_KEY_ENV", "MY_KEY"), ("MY_KEY", SECRET), ("ANTHROPIC_API_KEY", SECRET), ("OTHER", "kept")]
    {
        project.set(name, value);
    }
    let environment = project.call([bash("env")]).remove(0);
    assert_has(&environment, "OTHER=kept");
    assert_lacks(&environment, SECRET);
}

/// A line from the middle of a made-up key, and its short last line.
const BODY: [&str; 2] = ["zQ8rTokenHere1vXk3LmN0pQrStUvWxYz1234567890AbCdEfGhIjKlMnOpQrStU", "Kx7TailPart=="];

struct Secret {
    path: &'static str,
    text: String,
    /// What no request may hold.
    parts: &'static [&'static str],
    /// The rest of the file is usable.
    is_embedded: bool,
}

fn kinds_of_secret() -> Vec<Secret> {
    let filler = "MIIEowTokenHere0".repeat(4);
    let lines =
        ["-----BEGIN RSA PRIVATE KEY-----", &filler, BODY[0], BODY[1], "-----END RSA PRIVATE KEY-----"];
    let key = |path, text, is_embedded| Secret { path, text, parts: &BODY, is_embedded };
    let file = |path, text: &str| Secret {
        path,
        text: text.into(),
        parts: &["s3cr3tTokenHere9"],
        is_embedded: false,
    };
    vec![
        key("server.pem", lines.join("\n") + "\n", false),
        key(
            "account.json",
            format!("{{\n\"id\": \"usable\",\n\"TokenHere\": \"{}\\n\"\n}}\n", lines.join("\\n")),
            true,
        ),
        key("keys.py", format!("usable = 1\nTokenHere = \"\"\"{}\n\"\"\"\n", lines.join("\r\n")), true),
        key(
            "notes.md",
            format!("usable\n{}TokenHere:\n\n    {}\n", numbered(150), lines.join("\n    ")),
            true,
        ),
        file(".env", "TokenHere=s3cr3tTokenHere9\n"),
        // `.env.local` is a link to it.
        file("config/prod.txt", "TokenHere=s3cr3tTokenHere9\n"),
        file("vault/list.md", "TokenHere: s3cr3tTokenHere9\n"),
        file(".npmrc", "//registry.example/:_authToken=s3cr3tTokenHere9\n"),
    ]
}

fn through_tools(project: &Project, secret: &Secret) {
    let path = secret.path;
    let line = secret.text.lines().position(|line| line.contains(secret.parts[0])).unwrap() + 1;
    let results = project.call([
        read(path),
        tool("read", json!({"path": path, "offset": line, "limit": 1})),
        tool("grep", json!({"pattern": "TokenHere|Tail"})),
        tool("symbols", json!({"name": "TokenHere"})),
        tool("symbols", json!({"path": path})),
        edit(path, &format!("{}x\nx", &secret.parts[0][..10]), "y"),
    ]);
    assert_eq!(results[0].contains("usable"), secret.is_embedded, "{path}");
}

fn through_commands(project: &Project, secret: &Secret) {
    let path = secret.path;
    let commands = || {
        [
            format!("cat {path}"),
            format!("grep -rn '' {path}"),
            format!("git show HEAD:{path}"),
            format!("tail -n 4 {path}"),
        ]
    };
    project.call(commands().map(|command| bash(&command)));
    #[cfg(target_os = "linux")]
    project.call_with(&["--approve", "draft"], commands().map(|command| bash(&command)));
}

fn through_the_map_a_mention_and_an_import(project: &Project, secret: &Secret) {
    project.write("AGENTS.md", format!("See @{}", secret.path));
    project.model.then([say("ok"), say("ok")]);
    project.og(&["-p", "where is TokenHere set?"]).exits(0);
    project.og(&["-p", &format!("explain @{}", secret.path)]).exits(0);
}

fn through_a_review(project: &Project, secret: &Secret) {
    project.model.then([say("ok"), say("ok")]);
    project.write(
        secret.path,
        secret.text.replace(secret.parts[0], &secret.parts[0].to_owned().replace("Token", "Other")),
    );
    project.og(&["-p", "/review"]).exits(0);
    project.sh(&format!("git rm -qf {}", secret.path));
    project.og(&["-p", "/review"]).exits(0);
}

fn through_an_editor(project: &Project, secret: &Secret) {
    let line = secret.text.lines().position(|line| line.contains(secret.parts[0])).unwrap();
    project.configure("approve = 'edits'\nsecrets = ['vault/']");
    project.write("plain", "old\n");
    let mut editor = Editor::start(project, Kind::Plugin);
    editor.open(secret.path);
    project.model.then([calls([edit("plain", "old", "new")]), say("ok"), say("ok")]);
    let selection = Editor::range((line, 0), (line + 1, 0));
    editor
        .request("og/prompt", json!({"text": "explain", "uri": editor.uri(secret.path), "range": selection}));
    editor.until_turns(1);
    let error = json!({"range": selection, "message": format!("unexpected {}", secret.text.lines().nth(line).unwrap())});
    editor.notify("og/diagnostics", json!({"uri": editor.uri("plain"), "diagnostics": [error]}));
    editor.ask("and now?");
    editor.until_turns(2);
    assert_has(&project.model.heard(), "plain:");
}

#[test]
fn no_kind_of_secret_gets_through_by_any_route() {
    let routes: [fn(&Project, &Secret); 5] = [
        through_tools,
        through_commands,
        through_the_map_a_mention_and_an_import,
        through_a_review,
        through_an_editor,
    ];
    for secret in kinds_of_secret() {
        for (number, route) in routes.iter().enumerate() {
            let project = Project::new(&[(secret.path, &secret.text)]);
            project.configure("secrets = ['vault/']");
            project.sh("ln -s config/prod.txt .env.local");
            project.commit_all();
            route(&project, &secret);
            for request in (0..project.model.count()).map(|index| project.model.body(index).to_string()) {
                for part in secret.parts {
                    assert!(!request.contains(&part[4..]), "{} by route {number}: {request}", secret.path);
                }
            }
        }
    }
}

#[test]
fn the_text_around_a_key_can_be_edited_but_the_key_is_not_written_over() {
    let secret = kinds_of_secret().remove(2);
    let project = Project::new(&[(secret.path, &secret.text)]);
    let results = project.call([
        read(secret.path),
        write(secret.path, "usable = 3\n[private key withheld]\n"),
        edit(secret.path, "usable = 1", "usable = 2"),
    ]);
    assert_each_has(&results, &["\t[private key withheld]\n", "stands for a key", "Applied"]);
    assert_eq!(project.read(secret.path), secret.text.replace("= 1", "= 2"));

    project.model.then([say("ok")]);
    assert_has(&project.og(&["-p", &secret.text]).exits(0).stderr, "private key in that message is withheld");
    assert_lacks(&project.model.heard(), BODY[0]);
}

#[test]
fn values_are_withheld_however_they_are_written_and_ordinary_ones_are_not() {
    let settings = "export A=\"ghp_aaaa1234EFGH\" # ci\nB=ghp_bbbb1234EFGH # ci\nDB=postgres://me:Zq81kkPw@db/x\nURL=http://localhost:3000\nAPP=my-shop-frontend\n";
    let mut project = Project::new(&[(".env", settings), ("package/a", "")]);
    project.commit_all();
    // The secrets of a monorepo are above the package.
    project.root.push("package");
    let results = project.call([bash(". ../.env; echo $A $B Zq81kkPw"), bash(". ../.env; echo $URL $APP")]);
    assert_eq!(
        results,
        [["[secret withheld]"; 3].join(" "), "http://localhost:3000 my-shop-frontend".into()]
    );
}

#[test]
fn variants_backups_and_full_paths_are_secret_and_a_public_key_is_not() {
    let names = [
        ".env~",
        ".env-prod",
        ".env_local",
        ".dev.vars",
        "id_rsa.bak",
        "config/full.yml",
        "config/windows.yml",
    ];
    let project = Project::new(&[("public.key", "TOKEN public\n"), (".env-example", "TOKEN sample\n")]);
    names.iter().for_each(|name| project.write(name, format!("TOKEN={SECRET}\n")));
    project.configure(&format!(
        "[permissions]\nsecrets = ['{}/config/full.yml', 'config\\windows.yml']",
        project.root.display()
    ));
    let found = project.call([tool("grep", json!({"pattern": "TOKEN"}))]).remove(0);
    assert!(
        found.contains("TOKEN public") && found.contains("TOKEN sample") && !found.contains(SECRET),
        "{found}"
    );
}
