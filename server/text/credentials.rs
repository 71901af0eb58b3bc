//! What credentials look like, in variables and in config files.

use std::sync::LazyLock;

use regex::Regex;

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

/// The user's name and password in a URL, or a token in their place.
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u:(https?://))[^/@\s"']+@|(://)[^/@:\s"']*:[^/@\s"']+@"#).expect("the pattern is valid")
});
/// The forms that well-known services give their keys.
static KEY_FORM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|hf_|npm_|eyJ)[\w.-]{16}|PRIVATE KEY-----")
        .expect("the pattern is valid")
});

static XML_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<(password|passphrase|privateKey|httpHeaders)>.*?</(?:password|passphrase|privateKey|httpHeaders)>").expect("the pattern is valid")
});

pub fn is_credential(name: &str, value: &str) -> bool {
    is_credential_name(name)
        || name.ends_with("_PWD")
        || (value.contains('@') && URL_LOGIN.is_match(value))
        || (value.len() > 16 && KEY_FORM.is_match(value))
}

/// A config file of `name = value` lines, YAML or XML, without its credentials.
pub fn redact(config: &str) -> String {
    let mut kept = String::new();
    let mut is_in_secret_section = false;
    let mut is_continued = false;
    for line in XML_SECRET.replace_all(config, "<$1></$1>").split_inclusive('\n') {
        let mut setting = line.trim_start();
        if let Some((section, rest)) = setting.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_in_secret_section = section.to_lowercase().starts_with("credential");
            setting = rest;
        }
        let is_secret = is_in_secret_section
            || is_continued
            || setting
                .split_once('=')
                .or_else(|| setting.split_once(": "))
                .filter(|_| !setting.starts_with('<'))
                .is_some_and(|(name, value)| {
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
