//! AWS profiles and credentials. No instance metadata address is ever asked.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use aws_credential_types::Credentials;
use serde_json::Value;

use crate::config::{Config, Environment};
use crate::text;

/// A credential helper may wait for a browser or a hardware key.
const PROCESS_LIMIT: Duration = Duration::from_secs(120);

pub struct Profile {
    name: String,
    environment: Environment,
    settings: HashMap<String, String>,
}

impl Profile {
    pub fn load(config: &Config, name: String) -> Self {
        let environment = config.environment.clone();
        let files = [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")];
        let files = files.map(|(name, usual)| {
            environment.get(name).map_or_else(|| config.dirs.home.join(usual), PathBuf::from)
        });
        let settings = files
            .iter()
            .flat_map(|file| section(&std::fs::read_to_string(file).unwrap_or_default(), &name))
            .collect();
        Self { name, environment, settings }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).cloned()
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        let keys = |get: &dyn Fn(&str) -> Option<String>| {
            Some(Credentials::new(
                get("aws_access_key_id")?,
                get("aws_secret_access_key")?,
                get("aws_session_token"),
                None,
                "og",
            ))
        };
        if let Some(credentials) =
            keys(&|name| self.environment.get(&name.to_uppercase())).or_else(|| keys(&|name| self.get(name)))
        {
            return Ok(credentials);
        }
        let command = self.get("credential_process").with_context(|| {
            format!(
                "no AWS credentials are in the environment or in the profile \"{}\". Set AWS_BEARER_TOKEN_BEDROCK or the AWS_* keys. \
                 For SSO or a role, set the profile's credential_process to `aws configure export-credentials --profile OTHER`.",
                self.name
            )
        })?;
        run_helper(&command)
            .await
            .with_context(|| format!("the credential_process of the profile \"{}\" failed", self.name))
    }
}

async fn run_helper(command: &str) -> Result<Credentials> {
    let mut helper = tokio::process::Command::new("sh");
    helper.args(["-c", command]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(PROCESS_LIMIT, helper.output()).await.context("it took too long")??;
    ensure!(output.status.success(), "{}", text::one_line(&String::from_utf8_lossy(&output.stderr), 300));
    let json: Value = serde_json::from_slice(&output.stdout).context("it did not print JSON")?;
    let field =
        |name: &str| json[name].as_str().map(String::from).with_context(|| format!("it gave no {name}"));
    let expiry = field("Expiration").ok().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let expiry =
        expiry.map(|time| SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_second().unsigned_abs()));
    Ok(Credentials::new(
        field("AccessKeyId")?,
        field("SecretAccessKey")?,
        field("SessionToken").ok(),
        expiry,
        "og",
    ))
}

/// The keys under `[NAME]` or `[profile NAME]`.
fn section(ini: &str, name: &str) -> Vec<(String, String)> {
    let (mut is_inside, mut found) = (false, Vec::new());
    for line in text::without_bom(ini).lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = heading.trim().trim_start_matches("profile ").trim() == name;
        } else if let (true, Some((key, value))) = (is_inside, line.split_once('=')) {
            found.push((key.trim().to_lowercase(), value.trim().to_owned()));
        }
    }
    found
}
