//! Checks an OpenID Connect ID token.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use serde_json::Value;

use crate::provider::wire::{items, string};

const CLOCK_SKEW_SECONDS: i64 = 60;

pub struct Expected<'a> {
    pub issuer: &'a str,
    pub client_id: &'a str,
    pub nonce: &'a str,
}

/// Gives its claims. `key_set` is the issuer's JWKS.
pub fn validate(token: &str, key_set: &Value, expected: &Expected) -> Result<Value> {
    let (signed, signature) = token.rsplit_once('.').context("it is missing or damaged")?;
    let json = |part: &str| serde_json::from_slice::<Value>(&decode(part)).ok();
    let parts = signed.split_once('.').and_then(|(header, claims)| json(header).zip(json(claims)));
    let (header, claims) = parts.context("it is damaged")?;
    // Only RS256 is ever tried, whatever the header asks for.
    let has_signed = |key: &Value| {
        let key = RsaPublicKeyComponents { n: decode(string(&key["n"])), e: decode(string(&key["e"])) };
        key.verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &decode(signature)).is_ok()
    };
    ensure!(
        header["alg"] == "RS256" && items(&key_set["keys"]).iter().any(has_signed),
        "its signature is not OpenAI's"
    );
    ensure!(claims["iss"] == expected.issuer, "it has another issuer");
    let is_for_og = |audience: &Value| audience == expected.client_id;
    ensure!(
        is_for_og(&claims["aud"]) || items(&claims["aud"]).iter().any(is_for_og),
        "it is for another client"
    );
    ensure!(claims["nonce"] == expected.nonce, "it is from another sign-in");
    ensure!(
        claims["exp"].as_i64() > Some(super::now() - CLOCK_SKEW_SECONDS),
        "it has expired, or this machine's clock is wrong"
    );
    ensure!(!string(&claims["sub"]).is_empty(), "it names no account");
    Ok(claims)
}

/// What is not base64 gives nothing, which fails the check that follows.
fn decode(text: &str) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(text).unwrap_or_default()
}
