//! Requests to a provider: time limits, and errors that say what to change.

use std::collections::BTreeMap;
use std::convert::identity;
use std::net::Ipv4Addr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::complaint;
use super::frames::MAX_EVENT_BYTES;
use super::payload::Payload;
use super::{Error, Kind};
use crate::config::Network;
use crate::net::{self, is_loopback};
use crate::text;

const MIN_SECRET_BYTES: usize = 6;

#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub headers: BTreeMap<String, String>,
    /// A request with a body is a POST.
    pub body: Option<Payload>,
    /// The body holds a credential, and is not logged.
    pub is_private: bool,
    /// What no message may show.
    secrets: Vec<String>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self { url, headers: BTreeMap::new(), body: None, is_private: false, secrets: Vec::new() }
    }

    pub fn post(url: Url, body: Payload) -> Self {
        let mut request = Self { body: Some(body), ..Self::get(url) };
        request.set_headers([("content-type", "application/json".to_owned())]);
        request
    }

    /// A POST of a form, as OAuth has them.
    pub fn form(url: Url, fields: &[(&str, &str)]) -> Self {
        let mut encoder = url.clone();
        encoder.query_pairs_mut().clear().extend_pairs(fields);
        let body = Payload::text(encoder.query().unwrap_or_default().to_owned());
        let mut request = Self { body: Some(body), is_private: true, ..Self::get(url) };
        request.set_headers([
            ("accept", "application/json".into()),
            ("content-type", "application/x-www-form-urlencoded".into()),
        ]);
        for (_, value) in fields.iter().filter(|(name, _)| name.ends_with("token") || name.contains("code")) {
            request.add_secret(value);
        }
        request
    }

    pub fn body_text(&self) -> String {
        self.body.as_ref().map(Payload::to_text).unwrap_or_default()
    }

    /// A blank header is not sent, since servers refuse one.
    pub fn set_headers<'a>(&mut self, headers: impl IntoIterator<Item = (&'a str, String)>) {
        for (name, value) in headers.into_iter().filter(|(_, value)| !value.trim().is_empty()) {
            if ["authorization", "key", "token"].iter().any(|word| name.contains(word)) {
                self.add_secret(&value);
            }
            self.headers.insert(name.to_owned(), value);
        }
    }

    /// For the user's own, any of which may be a credential.
    pub fn set_secret_headers(&mut self, headers: &[(String, String)]) {
        for (name, value) in headers {
            self.add_secret(value);
            self.set_headers([(name.as_str(), value.clone())]);
        }
    }

    fn add_secret(&mut self, value: &str) {
        let without_scheme = value.rsplit(' ').next().unwrap_or_default();
        if without_scheme.len() >= MIN_SECRET_BYTES {
            self.secrets.push(without_scheme.to_owned());
        }
    }

    /// Servers quote a refused key in their complaint.
    fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
    }

    /// Sorts a server's complaint about this request.
    fn error(&self, status: Option<u16>, complaint: &str) -> Error {
        complaint::read(status, &self.redact(complaint), &self.body_text())
    }
}

pub struct Http {
    network: Network,
    /// Made on first use: loading the system's roots is slow, and a local model needs none.
    plain_loopback: OnceLock<Result<Client, Error>>,
    tls_loopback: OnceLock<Result<Client, Error>>,
    remote: OnceLock<Result<Client, Error>>,
}

pub struct Body<'a> {
    response: Response,
    request: &'a Request,
    network: &'a Network,
    has_begun: bool,
}

impl Http {
    pub fn new(network: Network) -> Self {
        Self {
            network,
            plain_loopback: OnceLock::new(),
            tls_loopback: OnceLock::new(),
            remote: OnceLock::new(),
        }
    }

    pub async fn send<'a>(&'a self, request: &'a Request) -> Result<Body<'a>, Error> {
        let url = shown(&request.url);
        let method = if request.body.is_some() { Method::POST } else { Method::GET };
        if log::log_enabled!(log::Level::Debug) && !request.is_private {
            let names: Vec<_> = request.headers.keys().collect();
            let body = request.body_text();
            log::debug!("http: {method} {url} headers={names:?} (values redacted) {}", request.redact(&body));
        }
        let mut builder = self.client(&request.url)?.request(method, request.url.clone());
        for (name, value) in &request.headers {
            let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
                Error::new(
                    Kind::Auth,
                    format!("the {name} header would hold a line break or other control character"),
                )
            })?;
            let name = HeaderName::try_from(name).map_err(|_| {
                Error::new(
                    Kind::Settings,
                    "a header's name has a character that HTTP does not allow. Check your custom headers.",
                )
            })?;
            builder = builder.header(name, value);
        }
        if let Some(body) = &request.body {
            builder = builder.header(CONTENT_LENGTH, body.len()).body(body.to_stream());
        }
        let sent = timeout(self.network.first_byte_timeout, builder.send()).await;
        let response =
            sent.map_err(|_| silent(&url, "first_byte_timeout", self.network.first_byte_timeout))?;
        let response = response.map_err(|error| self.unreachable(&request.url, &error))?;
        let status = response.status();
        log::debug!("http: {status}");
        let mut body = Body { response, request, network: &self.network, has_begun: false };
        if status.is_success() {
            return Ok(body);
        }
        let mut error = request.error(Some(status.as_u16()), &body.text().await.unwrap_or_default());
        let headers = body.response.headers();
        match (&mut error.kind, header(headers, "x-should-retry")) {
            (Kind::Transient(_), Some("false")) => error.kind = Kind::Other,
            (Kind::Transient(wait), _) => *wait = retry_after(headers).or(*wait),
            _ => {}
        }
        if let Some(target) = header(headers, "location")
            && status.is_redirection()
        {
            error.kind = Kind::Settings;
            error.message = format!("It redirects to {target}; if you trust that, put it in `base_url`.");
        }
        Err(error.map_message(|words| format!("{url} answered {status}: {}", text::sentence(&words))))
    }

    pub async fn json(&self, request: &Request) -> Result<Value, Error> {
        let text = self.send(request).await?.text().await?;
        let wrong =
            |_| Error::other(format!("{} did not answer with JSON; check `base_url`", shown(&request.url)));
        serde_json::from_str(&text).map_err(wrong)
    }

    fn client(&self, url: &Url) -> Result<&Client, Error> {
        let slot = match (is_loopback(url), url.scheme()) {
            (true, "http") => &self.plain_loopback,
            (true, _) => &self.tls_loopback,
            (false, _) => &self.remote,
        };
        let build =
            || net::client(url, &self.network, identity).map_err(|error| Error::other(error.to_string()));
        slot.get_or_init(build).as_ref().map_err(Error::clone)
    }

    fn unreachable(&self, url: &Url, error: &reqwest::Error) -> Error {
        let cause = net::cause(error);
        let proxy = net::proxy_variable(url).map_or_else(String::new, |name| {
            format!(" through the proxy in {name} (NO_PROXY exempts a host)")
        });
        let (kind, advice) = if cause.contains("certificate") {
            (Kind::Settings, "If a company CA signs it, name its PEM file in `ca_file` or SSL_CERT_FILE.")
        } else if error.is_timeout() {
            (Kind::Settings, "Check the network, or raise `connect_timeout`.")
        } else if error.is_connect() && is_loopback(url) {
            (Kind::Settings, "Start the model server, or check `base_url`.")
        } else if error.is_connect() {
            (Kind::Unreachable, "Check the network and `base_url`.")
        } else {
            (Kind::Transient(None), "Check the network and `base_url`.")
        };
        Error::new(kind, format!("cannot reach {}{proxy}: {cause}. {advice}", shown(url)))
    }
}

impl Body<'_> {
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let chunk = self.unlogged_chunk().await?;
        log::debug!(
            "chunk: {:?}",
            self.request.redact(&String::from_utf8_lossy(chunk.as_deref().unwrap_or_default()))
        );
        Ok(chunk)
    }

    async fn unlogged_chunk(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let (setting, limit) = match self.has_begun {
            true => ("idle_timeout", self.network.idle_timeout),
            false => ("first_byte_timeout", self.network.first_byte_timeout),
        };
        let chunk = timeout(limit, self.response.chunk())
            .await
            .map_err(|_| silent(&shown(&self.request.url), setting, limit))?;
        self.has_begun = true;
        // A broken connection ends the body. Whether that was too early is the wire's to judge.
        Ok(chunk.unwrap_or_default().map(Vec::from))
    }

    /// Makes an error from inside the stream fit to show.
    pub fn explain(&self, error: Error) -> Error {
        match error.kind {
            Kind::Unsorted => self.request.error(None, &error.message),
            _ => error.map_message(|message| self.request.redact(&message)),
        }
    }

    /// Not logged, as it may hold a token.
    async fn text(&mut self) -> Result<String, Error> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.unlogged_chunk().await?.filter(|_| bytes.len() < MAX_EVENT_BYTES) {
            bytes.extend(chunk);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// A URL as people type it. With no scheme, only an address on a private network is plain HTTP.
pub fn parse_url(given: &str) -> Result<Url, Error> {
    let parse = |url: &str| Url::parse(url).ok().filter(|url| url.scheme().starts_with("http"));
    let is_private = |url: &Url| {
        is_loopback(url)
            || url
                .host_str()
                .and_then(|host| host.parse::<Ipv4Addr>().ok())
                .is_some_and(|address| address.is_private())
    };
    let url = match given.contains("://") {
        true => parse(given),
        false => parse(&format!("http://{given}"))
            .filter(is_private)
            .or_else(|| parse(&format!("https://{given}"))),
    };
    url.ok_or_else(|| {
        Error::other(format!(
            "\"{given}\" is not an HTTP address. Write `base_url` like http://localhost:8080/v1"
        ))
    })
}

/// A URL without the parts that can hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

fn silent(url: &str, setting: &str, limit: Duration) -> Error {
    Error::other(format!(
        "{url} was silent for {} s. If the model is only slow, raise `{setting}`.",
        limit.as_secs()
    ))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.trim().parse::<f64>().ok();
    let date = || {
        let time = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header(headers, "retry-after")?)
            .ok()?;
        Some(time.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0))
    };
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(date)?;
    Duration::try_from_secs_f64(seconds).ok()
}
