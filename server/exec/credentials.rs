//! Where credentials are kept and what they look like, so that commands can be kept from them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::config::{Config, Environment};

const AT_HOME: [&str; 21] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".vault-token",
    ".password-store",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".local/share/gem/credentials",
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".local/share/keyrings",
    "Library/Keychains",
];
const IN_CONFIG: [&str; 6] = ["gh", "glab-cli", "gcloud", "github-copilot", "git/credentials", "op"];

/// A name that has one of these in it is a credential's.
const NAME_PARTS: [&str; 11] = [
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
    "authorization",
    "cookie",
    "extraheader",
];
/// These count only as the end of a word, since `author` and `tokenizer` are harmless.
const WORD_ENDS: [&str; 4] = ["token", "tokens", "auth", "webhook"];
const WORDS: [&str; 9] = ["key", "keys", "pass", "pw", "pat", "dsn", "jwt", "bearer", "session"];
/// They lead to programs outside, or carry git's settings.
const HOST_VARIABLES: [&str; 8] =
    ["DBUS_", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_", "NVIM", "VSCODE_", "TMUX", "GIT_CONFIG"];

/// The user's name and password in a URL, or a token in their place.
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u:(https?://))[^/@\s"']+@|(://)[^/@:\s"']*:[^/@\s"']+@"#).expect("the pattern is valid")
});
/// The forms that well-known services give their keys.
static KEY_FORM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|hf_|npm_|eyJ)[\w.-]{16}|PRIVATE KEY-----")
        .expect("the pattern is valid")
});

/// The files and folders that hold the user's credentials, and what og keeps of conversations and projects.
pub fn private_paths(config: &Config) -> Vec<PathBuf> {
    let at_home = AT_HOME.iter().map(|name| config.dirs.home.join(name));
    let in_config = IN_CONFIG.iter().map(|name| config.dirs.config_home.join(name));
    let cache = &config.dirs.cache;
    let own = [
        config.root.join(&config.session_dir),
        config.dirs.state.clone(),
        cache.join("backups"),
        cache.join("map"),
    ];
    at_home.chain(in_config).chain(own).collect()
}

/// The variables, of this process and of the client, that a command must not have if it runs unasked.
pub fn private_variables(environment: &Environment) -> Vec<OsString> {
    let mut names = Vec::new();
    let clients = environment.iter().map(|(name, value)| (name.into(), value.into()));
    for (name, value) in std::env::vars_os().chain(clients) {
        let (text, value) = (name.to_string_lossy(), value.to_string_lossy());
        if is_credential_name(&text)
            || text.ends_with("_PWD")
            || HOST_VARIABLES.iter().any(|start| text.starts_with(start))
            || (value.contains('@') && URL_LOGIN.is_match(&value))
            || (value.len() > 16 && KEY_FORM.is_match(&value))
        {
            names.push(name);
        }
    }
    names
}

/// The text of a config file without its credentials. `None` if it has none.
pub fn redact_file(file: &Path) -> Option<String> {
    let bytes = std::fs::read(file).ok()?;
    let settings = String::from_utf8_lossy(&bytes);
    let redacted = redact(&settings);
    if redacted == settings { None } else { Some(redacted) }
}

/// A config file of `name = value` lines, such as git's, without its credentials.
pub fn redact(config: &str) -> String {
    let mut kept = String::new();
    let mut is_in_secret_section = false;
    let mut is_continued = false;
    for line in config.split_inclusive('\n') {
        let mut setting = line.trim_start();
        if let Some((section, rest)) = setting.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_in_secret_section = section.to_lowercase().starts_with("credential");
            setting = rest;
        }
        let is_secret = is_in_secret_section
            || is_continued
            || setting.split_once('=').is_some_and(|(name, value)| {
                is_credential_name(name) || KEY_FORM.is_match(value.trim().trim_start_matches('"'))
            });
        is_continued = is_secret && line.trim_end().ends_with('\\');
        if !is_secret && line.contains('@') {
            kept += &URL_LOGIN.replace_all(line, "$1$2");
        } else if !is_secret {
            kept += line;
        }
    }
    kept
}

fn is_credential_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    NAME_PARTS.iter().any(|part| name.contains(part))
        || words.any(|word| WORDS.contains(&word) || WORD_ENDS.iter().any(|end| word.ends_with(end)))
}
