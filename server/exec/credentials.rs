//! Where credentials are kept, so that commands can be kept from them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::toolchains;
use crate::config::{Config, Environment};
use crate::text::credentials::is_credential;
pub use crate::text::credentials::redact;

const AT_HOME: [&str; 16] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".pgpass",
    ".vault-token",
    ".password-store",
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".local/share/keyrings",
    "Library/Keychains",
];
const IN_CONFIG: [&str; 6] = ["gh", "glab-cli", "gcloud", "github-copilot", "git/credentials", "op"];

/// They lead to programs outside, or carry git's settings.
const HOST_VARIABLES: [&str; 8] =
    ["DBUS_", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_", "NVIM", "VSCODE_", "TMUX", "GIT_CONFIG"];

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
    let with_credentials =
        toolchains::settings_files(config).into_iter().filter(|file| redact_file(file).is_some());
    let is_outside = |path: &Path| !path.starts_with(&config.root) && !config.root.starts_with(path);
    let denied =
        config.paths.unreadable.iter().filter(|rule| rule.rest.is_empty() && is_outside(&rule.start));
    at_home
        .chain(in_config)
        .chain(own)
        .chain(toolchains::credentials(config))
        .chain(with_credentials)
        .chain(denied.map(|rule| rule.start.clone()))
        .collect()
}

/// The variables, of this process and of the client, that a command must not have if it runs unasked.
pub fn private_variables(environment: &Environment) -> Vec<OsString> {
    let mut names = Vec::new();
    let clients = environment.iter().map(|(name, value)| (name.into(), value.into()));
    for (name, value) in std::env::vars_os().chain(clients) {
        let (text, value) = (name.to_string_lossy(), value.to_string_lossy());
        if is_credential(&text, &value) || HOST_VARIABLES.iter().any(|start| text.starts_with(start)) {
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
