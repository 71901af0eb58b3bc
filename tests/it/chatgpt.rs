//! `og login chatgpt`, against a stand-in that refuses what OpenAI's docs say is refused.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents};

use crate::server::Request;
use crate::support::*;

const FILE: &str = ".local/state/og/logins.json";
const CLIENT: &str = "oaiapp_1";
const RESOURCE: &str = "https://api.openai.com/v1";
const SCOPE: &str = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
const REFUSED_FIELDS: &str = "background conversation max_output_tokens max_tool_calls metadata moderation multi_agent previous_response_id prompt prompt_cache_retention safety_identifier temperature top_logprobs top_p truncation user tools";

#[derive(Default)]
struct OpenAi {
    issuer: String,
    /// The query of the last sign-in page.
    asked: HashMap<String, String>,
    /// Only the tokens with this number work.
    serial: usize,
    is_revoked: bool,
    /// Put over the ID token's claims and the token endpoint's answer.
    faults: Value,
}

fn fields(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("x:?{query}")).unwrap().query_pairs().into_owned().collect()
}

fn signing_key() -> RsaKeyPair {
    RsaKeyPair::from_pkcs8(include_bytes!("../fixtures/stand-in-signing-key.der")).unwrap()
}

impl OpenAi {
    fn answer(&mut self, request: &Request) -> Option<(u16, Value)> {
        assert!(
            request.headers["user-agent"].starts_with("og/") && !request.headers.contains_key("originator")
        );
        let form = fields(&String::from_utf8_lossy(&request.bytes));
        let has = |name: &str, value: &str| form.get(name).is_some_and(|sent| sent == value);
        let refresh_token = format!("refresh-token-number-{}", self.serial);
        let refusal = |status, code: &str| Some((status, json!({"error": {"code": code, "message": code}})));
        match request.path.as_str() {
            "/.well-known/jwks.json" => {
                let key = RsaPublicKeyComponents::<Vec<u8>>::from(signing_key().public());
                let [n, e] = [key.n, key.e].map(|number| URL_SAFE_NO_PAD.encode(number));
                Some((200, json!({"keys": [{"kty": "RSA", "n": n, "e": e}]})))
            }
            "/api/accounts/oauth/revoke" => {
                self.is_revoked |= has("token", &refresh_token) && has("client_id", CLIENT);
                Some((200, json!({})))
            }
            "/api/accounts/oauth/token" => {
                let is_valid = if has("grant_type", "refresh_token") {
                    // Long enough for a second og to want a refresh too.
                    std::thread::sleep(std::time::Duration::from_millis(500));
                    has("refresh_token", &refresh_token) && !self.is_revoked && !form.contains_key("scope")
                } else {
                    let proof = ring::digest::digest(&ring::digest::SHA256, form["code_verifier"].as_bytes());
                    URL_SAFE_NO_PAD.encode(proof) == self.asked["code_challenge"]
                        && has("redirect_uri", &self.asked["redirect_uri"])
                        && has("code", "the-code")
                };
                self.is_revoked = !(is_valid && has("client_id", CLIENT) && has("resource", RESOURCE));
                Some(if self.is_revoked {
                    (400, json!({"error": "invalid_grant"}))
                } else {
                    (200, self.issue())
                })
            }
            _ if request.headers.get("authorization")
                != Some(&format!("Bearer access-token-number-{}", self.serial)) =>
            {
                refusal(401, "subscription_sharing_invalid_user")
            }
            "/v1/models" => {
                let hidden = json!({"slug": "gpt-6.9-sol", "visibility": "hide"});
                Some((200, json!({"models": [hidden, {"slug": "gpt-6.2-sol", "visibility": "list"}]})))
            }
            "/v1/responses" => {
                let body = &request.body;
                let is_refused = body["stream"] != true
                    || REFUSED_FIELDS.split(' ').any(|field| body.get(field).is_some())
                    || body["input"].as_array().unwrap().iter().any(|item| item["role"] == "system");
                refusal(400, "subscription_sharing_unsupported_capability").filter(|_| is_refused)
            }
            _ => refusal(403, "subscription_sharing_route_not_supported"),
        }
    }

    fn issue(&mut self) -> Value {
        self.serial += 1;
        let with_faults = |mut object: Value| {
            let faults = self.faults.as_object().cloned().unwrap_or_default();
            object.as_object_mut().unwrap().extend(faults);
            object
        };
        let claims = with_faults(
            json!({"iss": self.issuer, "aud": [CLIENT], "sub": "user-1", "email": "me@example.com", "exp": 1_u64 << 40, "nonce": self.asked.get("nonce")}),
        );
        let signed =
            [json!({"alg": "RS256"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = [0; 256];
        let random = ring::rand::SystemRandom::new();
        signing_key().sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature).unwrap();
        signature[9] ^= u8::from(self.faults["signature"] == "wrong");
        with_faults(json!({
            "access_token": format!("access-token-number-{}", self.serial),
            "refresh_token": format!("refresh-token-number-{}", self.serial),
            "id_token": format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)),
            "expires_in": 3600,
            "scope": SCOPE,
        }))
    }

    /// The user allows it. Gives the address that their browser is sent to.
    fn allow(&mut self, page: &str) -> String {
        self.asked = fields(page.trim().split_once("/api/accounts/authorize?").unwrap().1);
        let asked = |name: &str| self.asked.get(name).map_or("", String::as_str);
        assert_eq!(
            ["scope", "resource", "response_type", "code_challenge_method"].map(asked),
            [SCOPE, RESOURCE, "code", "S256"]
        );
        let is_new = asked("client_id") != CLIENT;
        let client = if is_new { ["dynamic_agent_client", "og"] } else { [CLIENT, ""] };
        assert_eq!(["client_id", "agent_name_hint"].map(asked), client);
        assert!(
            asked("ext_agent_host_id").starts_with("urn:uuid:") && asked("ext_agent_host_id").len() == 45
        );
        assert!(asked("redirect_uri").starts_with("http://127.0.0.1:"));
        let issued = if is_new { format!("&client_id={CLIENT}") } else { String::new() };
        format!("{}?code=the-code&state={}{issued}", asked("redirect_uri"), asked("state"))
    }
}

fn at_stand_in() -> (Project, Arc<Mutex<OpenAi>>) {
    let mut project = Project::unconfigured(&[("a", "old\n")]);
    let issuer = project.model.url().replace("/v1", "");
    project.set("OG_CHATGPT_URL", &issuer);
    let openai = Arc::new(Mutex::new(OpenAi { issuer, ..OpenAi::default() }));
    let shared = Arc::clone(&openai);
    project.model.state().front = Some(Box::new(move |request| shared.lock().unwrap().answer(request)));
    (project, openai)
}

/// Its access token has expired.
fn signed_in() -> (Project, Arc<Mutex<OpenAi>>) {
    let (project, openai) = at_stand_in();
    let file = include_str!("../fixtures/logins-v2.json");
    project.write_home(FILE, file.replace("http://stand-in.invalid", &openai.lock().unwrap().issuer));
    (project, openai)
}

fn browse(address: &str) {
    let (host, target) = address.trim_start_matches("http://").split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET /{target} HTTP/1.1\r\n\r\n").unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
}

/// `come_back` gets the callback's address, and gives what the user pastes.
fn log_in(project: &Project, openai: &Mutex<OpenAi>, come_back: fn(&str) -> String) -> Run {
    let mut child =
        project.command("og").args(["login", "chatgpt", "-d"]).stdin(Stdio::piped()).spawn().unwrap();
    let page = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let callback = openai.lock().unwrap().allow(&page);
    child.stdin.take().unwrap().write_all(come_back(&callback).as_bytes()).unwrap();
    Run::of(child)
}

fn by_browser(callback: &str) -> String {
    browse(&callback.replace("state=", "state=stale"));
    browse(callback);
    String::new()
}

#[test]
fn from_a_sign_in_to_a_turn_and_a_sign_out() {
    let (project, openai) = at_stand_in();
    let login = log_in(&project, &openai, by_browser).exits(0);
    assert_has(&login.stdout, "plan of me@example.com");
    let host = openai.lock().unwrap().asked["ext_agent_host_id"].clone();

    project.configure("max_output_tokens = 900\n[sandbox]\nenabled = false");
    let thoughtful = Reply { reasoning: "Hmm.".into(), ..calls([bash(&format!("cat ~/{FILE}"))]) };
    project.model.then([thoughtful, say("Done.")]);
    let run = project.og(&["-p", "go", "--approve", "all", "-d"]).exits(0);
    assert_has(&run.stderr, "Using gpt-6.2-sol from your ChatGPT plan");
    assert_lacks(&run.stderr, "$0");
    assert_eq!(project.model.last()["input"][0]["type"], "additional_tools");
    for text in [login.stdout, login.stderr, run.stderr, project.model.last().to_string()] {
        assert_lacks(&text, "token-number");
    }

    let again = log_in(&project, &openai, |callback| format!("nonsense\n{callback}\n")).exits(0);
    assert_has(&again.stdout, "Paste the whole address");
    assert_eq!(openai.lock().unwrap().asked["client_id"], CLIENT);

    project.og(&["logout", "chatgpt"]).exits(0);
    assert!(openai.lock().unwrap().is_revoked);
    assert_lacks(&project.sh(&format!("cat ~/{FILE}")), "token-number");
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "No model is set up");
    log_in(&project, &openai, by_browser).exits(0);
    assert_eq!(openai.lock().unwrap().asked["ext_agent_host_id"], host);
}

#[test]
fn a_sign_in_that_is_declined_or_does_not_check_out_stores_nothing() {
    let (project, openai) = at_stand_in();
    for (faults, words) in [
        (json!({"signature": "wrong"}), "signature"),
        (json!({"iss": "https://other.example"}), "another issuer"),
        (json!({"aud": "oaiapp_2"}), "another client"),
        (json!({"nonce": "old"}), "another sign-in"),
        (json!({"exp": 1}), "expired"),
        (json!({"id_token": "é.é.é"}), "damaged"),
        (json!({"scope": "openid"}), "did not let og use your plan"),
    ] {
        openai.lock().unwrap().faults = faults;
        assert_has(&log_in(&project, &openai, by_browser).exits(1).stderr, words);
    }
    let declined =
        log_in(&project, &openai, |callback| callback.replace("code=the-code", "error=access_denied"));
    assert_has(&declined.exits(1).stderr, "did not allow");
    assert_lacks(&project.sh(&format!("cat ~/{FILE}")), "token");
}

#[test]
fn processes_share_one_refresh_and_a_refused_token_is_renewed() {
    let (project, openai) = signed_in();
    project.model.then(vec![say("ok"); 4]);
    for child in [(); 3].map(|()| project.spawn(&["-p", "go"])) {
        Run::of(child).exits(0);
    }
    assert_eq!(openai.lock().unwrap().serial, 1);

    let spoil_token = || {
        let text = project.sh(&format!("cat ~/{FILE}"));
        project.write_home(FILE, text.replace("access-token", "lapsed-token"));
    };
    spoil_token();
    project.og(&["-p", "go"]).exits(0);
    assert_eq!(openai.lock().unwrap().serial, 2);

    // The stored key for OpenAI must not be billed in its place.
    spoil_token();
    openai.lock().unwrap().is_revoked = true;
    for _ in 0..2 {
        let run = project.og(&["-p", "go", "--json", "--model", "gpt-6.2-sol"]).exits(1);
        assert_has(&run.stderr, "Run `og login chatgpt`");
        assert_eq!(run.events("turnEnded")[0]["remedy"], "login");
    }
}

#[test]
fn a_spent_plan_is_explained_and_not_retried() {
    let (project, _) = signed_in();
    let error = json!({"error": {"code": "subscription_sharing_usage_limit_exceeded", "message": "Limit"}});
    let failed = json!({"type": "response.failed", "response": error});
    project.model.then([raw(429, &error.to_string()), raw(200, &format!("data: {failed}\n\n"))]);
    for requests in [1, 2] {
        assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "https://chatgpt.com/settings/usage");
        assert_eq!(project.model.count(), requests);
    }
}

#[test]
fn the_repl_leads_to_it_and_keeps_the_keys_that_follow() {
    if !has_program("tmux") {
        return;
    }
    for is_pasted in [false, true] {
        let (project, openai) = at_stand_in();
        project.model.then([say("Hello there.")]);
        let tmux = Tmux::start(&project, "og");
        tmux.resize(600, 40);
        tmux.see("Number or name");
        tmux.line("chatgpt");
        tmux.see("address here");
        let screen = tmux.screen();
        let callback =
            openai.lock().unwrap().allow(screen.lines().find(|line| line.contains("/authorize?")).unwrap());
        if is_pasted {
            tmux.line(&callback)
        } else {
            browse(&callback)
        }
        tmux.see("og>");
        tmux.line("hi");
        tmux.see("Hello there.");
    }
}
