//! GitHub's device flow (RFC 8628), in which the user types a code into a browser on any machine.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::Value;

use super::{PluginSettings, copilot};
use crate::config::{Config, Setting};
use crate::provider::http::{self, Http, Request};
use crate::provider::wire::string;
use crate::text;

const CLIENT_ID_VARIABLE: &str = "OG_COPILOT_CLIENT_ID";
/// A packager may build one in.
const BUILT_IN_CLIENT_ID: Option<&str> = option_env!("OG_COPILOT_CLIENT_ID");
const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:device_code";
const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const USUAL_LIFE: Duration = Duration::from_secs(900);

pub struct DeviceFlow {
    pub user_code: String,
    /// Where the user types the code.
    pub page: String,
    device_code: String,
    client_id: String,
    site: String,
    interval: Duration,
    expiry: Instant,
    http: Http,
}

impl DeviceFlow {
    /// There is none without the client id of a GitHub app that allows it.
    pub async fn begin(config: &Config) -> Result<Option<Self>> {
        let settings = PluginSettings::load(config, "copilot")?;
        let given =
            config.environment.get(CLIENT_ID_VARIABLE).or(settings.get("client_id", Setting::string)?);
        let Some(client_id) = given.or(BUILT_IN_CLIENT_ID.map(String::from)) else { return Ok(None) };
        let site = match settings.get("login_url", Setting::string)? {
            Some(url) => url.trim_end_matches('/').to_owned(),
            None => format!("https://{}", copilot::domain(&settings)?),
        };
        let http = Http::new(config.network.clone());
        let form = [("client_id", client_id.as_str()), ("scope", "read:user")];
        let answer = post(&http, &format!("{site}/login/device/code"), &form).await?;
        let Some(device_code) = answer["device_code"].as_str() else {
            bail!("GitHub would not begin the sign-in: {} Check the client id.", complaint(&answer));
        };
        Ok(Some(Self {
            user_code: text::one_line(string(&answer["user_code"]), 50),
            page: text::one_line(string(&answer["verification_uri"]), 300),
            device_code: device_code.to_owned(),
            client_id,
            site,
            interval: seconds(&answer["interval"]).unwrap_or(USUAL_INTERVAL),
            expiry: Instant::now() + seconds(&answer["expires_in"]).unwrap_or(USUAL_LIFE),
            http,
        }))
    }

    /// Waits for the user, and gives their OAuth token.
    pub async fn finish(mut self) -> Result<String> {
        let form = [
            ("client_id", self.client_id.as_str()),
            ("device_code", &self.device_code),
            ("grant_type", GRANT_TYPE),
        ];
        while Instant::now() < self.expiry {
            tokio::time::sleep(self.interval).await;
            let answer = post(&self.http, &format!("{}/login/oauth/access_token", self.site), &form).await?;
            if let Some(token) = answer["access_token"].as_str() {
                return Ok(token.to_owned());
            }
            match string(&answer["error"]) {
                "authorization_pending" => {}
                "slow_down" => {
                    self.interval = seconds(&answer["interval"]).unwrap_or(self.interval + USUAL_INTERVAL)
                }
                "expired_token" => break,
                _ => bail!(
                    "GitHub refused the sign-in: {} Run `og login copilot` to try again.",
                    complaint(&answer)
                ),
            }
        }
        bail!("the code has expired. Run `og login copilot` for a new one.")
    }
}

async fn post(http: &Http, url: &str, form: &[(&str, &str)]) -> Result<Value> {
    Ok(http.json(&Request::form(http::parse_url(url)?, form)).await?)
}

fn seconds(value: &Value) -> Option<Duration> {
    Some(Duration::from_secs(value.as_u64()?.clamp(1, 86_400)))
}

fn complaint(answer: &Value) -> String {
    let words = answer["error_description"].as_str().unwrap_or(string(&answer["error"]));
    text::sentence(&text::one_line(words, 300))
}
