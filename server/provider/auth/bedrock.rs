//! Amazon Bedrock: its settings, and SigV4.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;

use super::aws::Profile;
use super::{Key, PluginSettings};
use crate::config::{Config, Setting};
use crate::provider::http::Request;

const EXPIRY_MARGIN: Duration = Duration::from_secs(60);

pub struct Bedrock {
    pub runtime_url: String,
    /// The host that lists models.
    pub control_url: String,
    pub max_tokens: Option<usize>,
    key: Key,
    region: String,
    profile: Profile,
    credentials: tokio::sync::Mutex<Option<Credentials>>,
}

impl Bedrock {
    pub fn load(config: &Config, key: Key) -> Result<Self> {
        let variable = |name: &str| config.environment.get(name);
        let settings = PluginSettings::load(config, "bedrock")?;
        let choose = |variables: &[&str], key| {
            anyhow::Ok(variables.iter().copied().find_map(variable).or(settings.get(key, Setting::string)?))
        };
        let name = choose(&["OG_BEDROCK_PROFILE", "AWS_PROFILE"], "profile")?;
        let profile = Profile::load(config, name.unwrap_or_else(|| "default".into()));
        let region = choose(&["AWS_DEFAULT_REGION", "OG_BEDROCK_REGION", "AWS_REGION"], "region")?;
        let region = region.or_else(|| profile.get("region")).unwrap_or_else(|| "us-east-1".into());
        let endpoint =
            choose(&["OG_BEDROCK_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], "endpoint_url")?
                .map(|url| url.trim_end_matches('/').to_owned());
        let url =
            |service| endpoint.clone().unwrap_or_else(|| format!("https://{service}.{region}.amazonaws.com"));
        let max_tokens = match variable("OG_BEDROCK_MAX_TOKENS") {
            Some(number) => Some(number.parse().context("OG_BEDROCK_MAX_TOKENS must be a whole number")?),
            None => settings.get("max_tokens", Setting::positive)?,
        };
        Ok(Self {
            runtime_url: url("bedrock-runtime"),
            control_url: url("bedrock"),
            max_tokens,
            key,
            region,
            profile,
            credentials: tokio::sync::Mutex::default(),
        })
    }

    /// How the ids of the inference profiles that this region can call begin.
    pub fn profile_prefix(&self) -> &'static str {
        let areas = [("us-gov-", "us-gov."), ("us-", "us."), ("eu-", "eu.")];
        areas.iter().find(|(area, _)| self.region.starts_with(area)).map_or("global.", |(_, prefix)| prefix)
    }

    pub async fn authorize(&self, request: &mut Request) -> Result<()> {
        if let Some(key) = self.key.value()? {
            request.set_headers([("authorization", format!("Bearer {key}"))]);
            return Ok(());
        }
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder().identity(&identity).region(&self.region).name("bedrock");
        let params = params.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
        let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let body = request.body_text();
        let signable = SignableRequest::new(
            if request.body.is_some() { "POST" } else { "GET" },
            request.url.as_str(),
            headers,
            SignableBody::Bytes(body.as_bytes()),
        )?;
        let (signed, _) = sign(signable, &params)?.into_parts().0.into_parts();
        request.set_headers(signed.iter().map(|header| (header.name(), header.value().to_owned())));
        Ok(())
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut held = self.credentials.lock().await;
        let lasts = |held: &&Credentials| {
            held.expiry().is_none_or(|expiry| expiry > SystemTime::now() + EXPIRY_MARGIN)
        };
        if let Some(credentials) = held.as_ref().filter(lasts) {
            return Ok(credentials.clone());
        }
        Ok(held.insert(self.profile.credentials().await?).clone())
    }
}
