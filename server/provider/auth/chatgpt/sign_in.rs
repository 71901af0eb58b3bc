//! Signing in to ChatGPT with a browser (OAuth with PKCE), and signing out.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};

use super::id_token::{self, Expected};
use super::{ISSUER, RESOURCE, TOKEN_PATH, at_issuer, in_time, tokens};
use crate::config::{ChatGptAccount, Config, Logins};
use crate::net::Redirect;
use crate::provider::http::{Http, Request};
use crate::provider::wire::string;
use crate::text;

/// Names a server that stands in for OpenAI. The account records it, so no other gets its tokens.
const SERVER_VARIABLE: &str = "OG_CHATGPT_URL";
/// Asks OpenAI to register og for this user, and to give it a client id of its own.
const NEW_CLIENT: &str = "dynamic_agent_client";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const BROWSER_LIMIT: Duration = Duration::from_secs(15 * 60);
const TRY_AGAIN: &str = "Run `og login chatgpt` to try again.";
const START_OVER: &str = "Run `og logout chatgpt`, and then `og login chatgpt`.";

pub struct ChatGptSignIn {
    /// Where the user signs in.
    pub page: String,
    server: Option<String>,
    /// Its client id is used again, so that ChatGPT's settings list og once.
    earlier: Option<ChatGptAccount>,
    state: String,
    nonce: String,
    verifier: String,
    redirect: Redirect,
    http: Http,
}

/// The address to which OpenAI sent the browser, known to belong to this sign-in.
pub struct Callback(Url);

impl ChatGptSignIn {
    pub async fn begin(config: &Config) -> Result<Self> {
        let server = config.environment.get(SERVER_VARIABLE).map(|url| url.trim_end_matches('/').to_owned());
        let earlier = config.logins.chatgpt.clone().filter(|account| account.server == server);
        let secret = || anyhow::Ok(URL_SAFE_NO_PAD.encode(random::<32>()?));
        let (state, nonce, verifier) = (secret()?, secret()?, secret()?);
        let redirect = Redirect::listen("127.0.0.1", 0, "/auth/callback").await?;
        let mut page = at_issuer(server.as_deref(), "/api/accounts/authorize")?;
        let client = match &earlier {
            Some(account) => vec![("client_id", account.client_id.as_str())],
            None => vec![("client_id", NEW_CLIENT), ("agent_name_hint", "og")],
        };
        page.query_pairs_mut().extend_pairs(client).extend_pairs([
            ("ext_agent_host_id", host_id(config)?.as_str()),
            ("response_type", "code"),
            ("redirect_uri", redirect.address.as_str()),
            ("scope", &format!("openid profile email offline_access resource.invoke {PLAN_SCOPE}")),
            ("resource", RESOURCE),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge_method", "S256"),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()))),
        ]);
        let http = Http::new(config.network.clone());
        Ok(Self { page: page.into(), server, earlier, state, nonce, verifier, redirect, http })
    }

    /// Any page can send a browser to this port, so what belongs to no sign-in is passed over.
    pub async fn wait_for_browser(&self) -> Result<Callback> {
        let wait = async {
            loop {
                if let Some(callback) = self.callback(self.redirect.next().await?.as_str()) {
                    return Ok(callback);
                }
            }
        };
        let waited = tokio::time::timeout(BROWSER_LIMIT, wait).await;
        waited.map_err(|_| anyhow!("the browser did not come back. {TRY_AGAIN}"))?
    }

    pub fn callback(&self, address: &str) -> Option<Callback> {
        let callback = Callback(Url::parse(address.trim().trim_matches(['"', '\''])).ok()?);
        (callback.get("state")? == self.state).then_some(callback)
    }

    /// Gives the account, and its email address to show.
    pub async fn finish(self, callback: Callback) -> Result<(ChatGptAccount, String)> {
        if let Some(error) = callback.get("error") {
            let why = text::one_line(&callback.get("error_description").unwrap_or(error), 300);
            bail!("ChatGPT did not allow the sign-in: {} {TRY_AGAIN}", text::sentence(&why));
        }
        let known_id = self.earlier.as_ref().map(|account| account.client_id.clone());
        let client_id = callback.get("client_id").or(known_id).filter(|id| id != NEW_CLIENT);
        let Some((client_id, code)) = client_id.zip(callback.get("code")) else {
            bail!("ChatGPT's answer lacks a code or a client id. {TRY_AGAIN}");
        };
        ensure!(
            self.earlier.as_ref().is_none_or(|earlier| earlier.client_id == client_id),
            "ChatGPT answered for another client than the stored one. {START_OVER}"
        );
        let form = [
            ("grant_type", "authorization_code"),
            ("client_id", &client_id),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", self.redirect.address.as_str()),
            ("resource", RESOURCE),
        ];
        let server = self.server.as_deref();
        let ask = async |request| {
            let answer = in_time(self.http.json(&request)).await;
            answer.map_err(|error| anyhow!("{} {TRY_AGAIN}", text::sentence(&error.message)))
        };
        let answer = ask(Request::form(at_issuer(server, TOKEN_PATH)?, &form)).await?;
        let key_set = ask(Request::get(at_issuer(server, "/.well-known/jwks.json")?)).await?;
        let expected =
            Expected { issuer: server.unwrap_or(ISSUER), client_id: &client_id, nonce: &self.nonce };
        let claims = id_token::validate(string(&answer["id_token"]), &key_set, &expected)
            .map_err(|why| anyhow!("the ID token is not valid: {why}. {TRY_AGAIN}"))?;
        let subject = string(&claims["sub"]).to_owned();
        ensure!(
            self.earlier.as_ref().is_none_or(|earlier| earlier.subject == subject),
            "that is another account than the stored one. {START_OVER}"
        );
        ensure!(
            string(&answer["scope"]).split(' ').any(|scope| scope == PLAN_SCOPE),
            "ChatGPT did not let og use your plan, which you must allow on its page. {}",
            if self.earlier.is_some() { START_OVER } else { TRY_AGAIN }
        );
        let email = text::one_line(claims["email"].as_str().unwrap_or("your account"), 200);
        let tokens = Some(tokens(&answer)?);
        Ok((ChatGptAccount { client_id, subject, server: self.server.clone(), tokens }, email))
    }
}

impl Callback {
    fn get(&self, name: &str) -> Option<String> {
        self.0.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

/// Tells OpenAI that the account's tokens are to work no more.
pub async fn sign_out_of_chatgpt(account: &ChatGptAccount, config: &Config) -> Result<()> {
    let Some(tokens) = &account.tokens else { return Ok(()) };
    let form = [
        ("token", tokens.refresh.as_str()),
        ("token_type_hint", "refresh_token"),
        ("client_id", &account.client_id),
    ];
    let request = Request::form(at_issuer(account.server.as_deref(), "/api/accounts/oauth/revoke")?, &form);
    in_time(Http::new(config.network.clone()).send(&request)).await?;
    Ok(())
}

/// OpenAI wants one id for each machine, kept from before its first sign-in.
fn host_id(config: &Config) -> Result<String> {
    let mut logins = Logins::lock(&config.dirs)?;
    let mut bytes = random::<16>()?;
    // The marks of a UUID of version 4.
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    let uuid = [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| text::hex(&bytes[part])).join("-");
    let id = logins.host_id.get_or_insert(format!("urn:uuid:{uuid}")).clone();
    logins.save()?;
    Ok(id)
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).ok().context("the system gave no random numbers. Try again.")?;
    Ok(bytes)
}
