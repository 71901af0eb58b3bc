//! HTTP clients that follow the user's proxy and certificates, and never follow a redirect.

mod redirect;

use std::net::IpAddr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Client, ClientBuilder, Url};

pub use self::redirect::Redirect;
use crate::config::Network;

const SYSTEM_ROOTS: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// A client for addresses like `url`, once `adjust` has had its say.
pub fn client(
    url: &Url,
    network: &Network,
    adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no extra tools")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("og/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(network.connect_timeout)
        // A redirect would carry a key to a host that the user never named.
        .redirect(reqwest::redirect::Policy::none());
    let builder = match (is_loopback(url), url.scheme()) {
        // Loading the system's roots is slow.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy().tls_certs_merge(extra_roots(network)?),
        (false, _) => builder.tls_certs_merge(extra_roots(network)?),
    };
    adjust(builder)
        .build()
        .map_err(|error| anyhow!("cannot set up TLS: {}. Check `ca_file` and SSL_CERT_FILE.", cause(&error)))
}

fn extra_roots(network: &Network) -> Result<Vec<Certificate>> {
    let read = |path: &Path| Certificate::from_pem_bundle(&std::fs::read(path).ok()?).ok();
    let mut roots = Vec::new();
    // SSL_CERT_FILE makes the TLS library drop the system's roots, so add those back.
    if let Some(file) = std::env::var_os("SSL_CERT_FILE") {
        let system = SYSTEM_ROOTS.into_iter().map(Path::new).find(|path| path.exists() && *path != file);
        roots.extend([file.as_ref()].into_iter().chain(system).filter_map(read).flatten());
    }
    if let Some(path) = &network.ca_file {
        let listed = read(path).filter(|listed| !listed.is_empty());
        roots.extend(listed.with_context(|| {
            format!("`ca_file`: {} is not a readable PEM file of certificates", path.display())
        })?);
    }
    Ok(roots)
}

/// The host, if it is written as an address.
pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost")
        || address(url).is_some_and(|address| address.is_loopback() || address.is_unspecified())
}

/// What names the proxy through which `url` goes: a variable, or the settings of macOS or Windows.
pub fn proxy_variable(url: &Url) -> Option<String> {
    if is_loopback(url) {
        return None;
    }
    // This is the matcher that reqwest asks, so the two agree on what NO_PROXY exempts.
    Matcher::from_system().intercept(&url.as_str().parse().ok()?)?;
    let for_scheme = format!("{}_proxy", url.scheme());
    let names = [for_scheme.to_uppercase(), for_scheme, "ALL_PROXY".into(), "all_proxy".into()];
    let variable =
        names.into_iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    Some(variable.unwrap_or_else(|| "the system's settings".into()))
}

/// The innermost cause, since the outer ones only repeat the URL.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
