//! `og login`, custom headers, and where keys may and may not go.

use crate::support::*;

const KEY: &str = "k-0123456789abcdef";
const FILE: &str = ".local/state/og/logins.json";

fn at_openai() -> Project {
    let mut project = Project::unconfigured(&[]);
    project.set("OPENAI_BASE_URL", &project.model.url());
    project
}

fn header_sent(project: &Project, name: &str) -> Option<String> {
    project.model.then([say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    project.model.state().requests.last().unwrap().headers.get(name).cloned()
}

#[test]
fn a_stored_key_is_used_until_a_variable_or_a_logout_replaces_it() {
    let mut project = at_openai();
    let run = project.pipe("og", &["login", "OpenAI"], &format!("\u{feff}\"{KEY}\"\r\n")).exits(0);
    assert_lacks(&(run.stdout + &run.stderr), KEY);
    #[cfg(unix)]
    assert_has(&project.sh(&format!("ls -l ~/{FILE}")), "-rw-------");
    assert_eq!(header_sent(&project, "authorization").unwrap(), format!("Bearer {KEY}"));
    project.set("OPENAI_API_KEY", "other");
    assert_eq!(header_sent(&project, "authorization").unwrap(), "Bearer other");
    project.set("OPENAI_API_KEY", "");
    project.og(&["logout", "openai"]).exits(0);
    assert_eq!(project.og(&["-p", "go", "--json"]).exits(1).events("turnEnded")[0]["remedy"], "login");
    assert_has(&project.og(&["login", "nobody"]).exits(1).stderr, "Choose from anthropic, openai");
    assert_has(&project.og(&["login", "openai"]).exits(1).stderr, "no key was given");
}

#[test]
fn a_file_of_version_1_opens_and_a_key_stays_with_its_address() {
    let project = at_openai();
    project.write_home(FILE, include_str!("../fixtures/logins-v1.json"));
    assert_eq!(header_sent(&project, "authorization").unwrap(), "Bearer not-a-real-key");
    project.configure(&format!("model = 'work/m'\n[providers.work]\nbase_url = '{}'", project.model.url()));
    assert_eq!(header_sent(&project, "authorization"), None);
    project.pipe("og", &["login", "work"], KEY).exits(0);
    assert_eq!(header_sent(&project, "authorization").unwrap(), format!("Bearer {KEY}"));
}

#[test]
fn no_tool_command_error_or_log_gives_a_key_away() {
    let mut project = at_openai();
    project.pipe("og", &["login", "openai"], KEY).exits(0);
    project.set("TEAM", "t-0123456789abcdef");
    project.configure("headers = { X-Team = '${TEAM}', x-none = '${UNSET:-}' }\n[sandbox]\nenabled = false");
    let file = project.home.join(FILE).display().to_string();
    let refusal =
        format!(r#"{{"error":{{"message":"Incorrect API key provided: {KEY} for t-0123456789abcdef"}}}}"#);
    project.model.then([calls([read(&file), bash(&format!("env; cat {file}"))]), raw(401, &refusal)]);
    let run = project.og(&["-p", &format!("read {file}"), "--approve", "all", "--json", "-d"]).exits(1);
    assert_has(&run.stderr, "run `og login openai`");
    assert_lacks(&run.stdout, "TEAM=");
    let sent = project.model.state().requests[1].clone();
    assert_eq!((sent.headers["x-team"].as_str(), sent.headers.get("x-none")), ("t-0123456789abcdef", None));
    for text in
        [run.stdout, run.stderr, sent.body.to_string(), std::fs::read_to_string(&project.logs()[0]).unwrap()]
    {
        assert_lacks(&text, "0123456789abcdef");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandboxed_command_cannot_read_the_logins() {
    let project = Project::new(&[]);
    project.pipe("og", &["login", "openai"], KEY).exits(0);
    for approve in ["all", "draft"] {
        let (results, _) = project.call_with(&["--approve", approve], [bash(&format!("wc -c < ~/{FILE}"))]);
        assert_has(&results[0], "Exit code");
    }
}

#[test]
fn copilot_signs_in_by_the_device_flow() {
    let mut project = Project::unconfigured(&[]);
    let root = project.model.url().replace("/v1", "");
    project.write_home(
        ".config/og/plugins/copilot/config.toml",
        format!("api_url = '{root}'\nlogin_url = '{root}'"),
    );
    assert_has(&project.og(&["login", "copilot"]).exits(1).stderr, "OG_COPILOT_CLIENT_ID");
    project.set("OG_COPILOT_CLIENT_ID", "Iv1.test");
    let code = json!({"device_code": "device", "user_code": "ABCD-1234", "verification_uri": root, "interval": 1, "expires_in": 900});
    project.model.page("/login/device/code", code);
    project
        .model
        .state()
        .first_pages
        .insert("/login/oauth/access_token".into(), [json!({"error": "authorization_pending"})].into());
    project.model.page("/login/oauth/access_token", json!({"access_token": KEY}));
    let run = project.og(&["login", "copilot", "-d"]).exits(0);
    assert_has(&run.stdout, "enter the code ABCD-1234");
    assert_lacks(&run.stderr, KEY);
    assert_has(
        &String::from_utf8_lossy(&project.model.state().lookups[2].bytes),
        "client_id=Iv1.test&device_code=device&grant_type=urn",
    );

    project.model.page(
        "/copilot_internal/v2/token",
        json!({"token": "short-lived", "endpoints": {"api": project.model.url()}}),
    );
    assert_eq!(header_sent(&project, "authorization").unwrap(), "Bearer short-lived");
    assert_eq!(project.model.state().lookups[3].headers["authorization"], format!("token {KEY}"));
}

#[test]
fn with_no_model_the_repl_leads_to_one_and_remembers_it() {
    if !has_program("tmux") {
        return;
    }
    let project = at_openai().scripted([say("Hello there.")]);
    let tmux = Tmux::start(&project, "og");
    tmux.see("Number or name");
    tmux.line("2");
    tmux.see("Key for OpenAI");
    tmux.line(KEY);
    tmux.see("og>");
    tmux.line("hi");
    tmux.see("Hello there.");
    assert_lacks(&tmux.screen(), KEY);
    assert_eq!(header_sent(&project, "authorization").unwrap(), format!("Bearer {KEY}"));
}
