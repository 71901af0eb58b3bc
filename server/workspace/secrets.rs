//! Files whose text must never reach a model.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::RelPath;

const USUAL: [&str; 13] = [
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".netrc",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.ppk",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];

#[derive(Clone, Default)]
pub struct Secrets(GlobSet);

impl Secrets {
    /// As in `.gitignore`, a glob with no `/` matches at any depth, and a folder covers its files.
    pub fn new(own: &[String]) -> Result<Self> {
        compile(own).map(Self)
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        let name = path.as_str().rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_usual = USUAL.iter().any(|usual| match usual.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *usual,
        });
        (is_usual && !name.split('.').any(|part| SAMPLES.contains(&part)))
            || path.as_path().ancestors().any(|part| self.0.is_match(part))
    }
}

/// A private key, whatever its file is called.
pub fn is_private_key(text: &str) -> bool {
    let mut lines = text.lines().take(100).zip(text.lines().skip(1));
    lines.any(|(line, next)| {
        line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY") && !next.starts_with("-----")
    })
}

fn compile(globs: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for glob in globs.iter().map(|glob| glob.trim_end_matches('/')) {
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{glob}")
        };
        let built = GlobBuilder::new(&anchored).case_insensitive(true).literal_separator(true).build();
        set.add(built.with_context(|| format!("`secrets` has a glob that is not valid: {glob}"))?);
    }
    Ok(set.build()?)
}
