//! What a sandboxed command may touch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::git::Repository;
use crate::config::{Config, dirs};

/// Where a cache is when its tool's variable is unset.
enum Base {
    Home,
    Cache,
}

/// A tool, the variable that moves its folder, that folder's usual place, and the cache in it.
const CACHES: [(&str, &str, Base, &str, &str); 17] = [
    ("cargo", "CARGO_HOME", Base::Home, ".cargo", "registry"),
    ("cargo", "CARGO_HOME", Base::Home, ".cargo", "git"),
    ("cargo", "CARGO_HOME", Base::Home, ".cargo", ".package-cache"),
    ("cargo", "CARGO_HOME", Base::Home, ".cargo", ".package-cache-mutate"),
    ("cargo", "CARGO_TARGET_DIR", Base::Home, "", ""),
    ("go", "GOCACHE", Base::Cache, "go-build", ""),
    ("go", "GOMODCACHE", Base::Home, "", ""),
    ("go", "GOPATH", Base::Home, "go", "pkg/mod"),
    ("npm", "npm_config_cache", Base::Home, ".npm", "_cacache"),
    ("npm", "npm_config_cache", Base::Home, ".npm", "_logs"),
    ("yarn", "YARN_CACHE_FOLDER", Base::Cache, "yarn", ""),
    ("pip", "PIP_CACHE_DIR", Base::Cache, "pip", ""),
    ("uv", "UV_CACHE_DIR", Base::Cache, "uv", ""),
    ("ccache", "CCACHE_DIR", Base::Cache, "ccache", ""),
    ("zig", "ZIG_GLOBAL_CACHE_DIR", Base::Cache, "zig", ""),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "caches"),
    ("mvn", "MAVEN_USER_HOME", Base::Home, ".m2", "repository"),
];
/// These stop if they cannot make their cache, so og makes it for them.
const NEEDY_TOOLS: [&str; 4] = ["go", "uv", "ccache", "zig"];

const CREDENTIALS_AT_HOME: [&str; 19] = [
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
    ".codex/auth.json",
    ".claude/.credentials.json",
    ".local/share/keyrings",
    "Library/Keychains",
];
const CREDENTIALS_IN_CONFIG: [&str; 6] =
    ["gh", "glab-cli", "gcloud", "github-copilot", "git/credentials", "op"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Write,
    Read,
    None,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    /// Real paths that exist, each before those below it. The deepest one counts, and whatever is
    /// under none can only be read.
    pub paths: BTreeMap<PathBuf, Access>,
    pub network: bool,
}

impl Policy {
    pub fn new(config: &Config, temporary: &Path, repository: Option<&Repository>) -> Self {
        let (root, dirs) = (&config.root, &config.dirs);
        let mut policy = Self { network: config.sandbox.network, ..Self::default() };
        policy.grant(Access::Write, [root.clone(), temporary.to_owned()]);
        policy.grant(Access::Write, repository.map(|repository| repository.folder.clone()));
        if dirs.home.starts_with(root) {
            let entries = fs::read_dir(&dirs.home).into_iter().flatten().flatten();
            let settings = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
            let settings = settings.map(|entry| entry.path()).filter(|path| !path.ends_with(".git"));
            policy.restrict(settings.chain(dirs::program_folders()));
        }
        // In the project, one command could swap such a path for a link, which the next would follow.
        let is_safe = |path: &PathBuf| !path.starts_with(root) || dirs.home.starts_with(root);
        policy.grant(Access::Write, caches(config).chain(config.sandbox.writable.clone()).filter(is_safe));

        let own = [&dirs.config, &dirs.state, &dirs.cache, &config.session_dir, &config.plugin_dir];
        let own = own.into_iter().chain(&config.instruction_file).map(|path| root.join(path));
        policy.restrict(own.chain([root.join(".og"), root.join(".mcp.json")]));
        policy.restrict(repository.iter().flat_map(|repository| repository.settings()));

        let at_home = CREDENTIALS_AT_HOME.iter().map(|name| dirs.home.join(name));
        let in_config = CREDENTIALS_IN_CONFIG.iter().map(|name| dirs.config_home.join(name));
        let private = at_home.chain(in_config).chain([root.join(&config.session_dir)]);
        for path in private.chain(host_sockets()).filter_map(|path| path.canonicalize().ok()) {
            if !policy
                .paths
                .keys()
                .any(|other| other.starts_with(&path) && policy.paths[other] == Access::Write)
            {
                policy.paths.retain(|other, _| !other.starts_with(&path));
                if policy.hidden().all(|hidden| !path.starts_with(hidden)) {
                    policy.paths.insert(path, Access::None);
                }
            }
        }
        policy
    }

    /// It needs of a backend all that a real one does.
    pub fn for_trial() -> Self {
        let mut policy = Self::default();
        policy.grant(Access::Read, ["/etc/passwd".into()]);
        policy.grant(Access::None, ["/etc/group".into()]);
        policy
    }

    pub fn hidden(&self) -> impl Iterator<Item = &Path> {
        self.with(Access::None)
    }

    pub fn with(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.paths.iter().filter(move |(_, access)| **access == wanted).map(|(path, _)| path.as_path())
    }

    fn grant(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        self.paths.extend(paths.into_iter().filter_map(|path| Some((path.canonicalize().ok()?, access))));
    }

    /// Makes those of `paths` read-only that would be writable.
    fn restrict(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let real = paths.into_iter().filter_map(|path| path.canonicalize().ok());
        let exposed: Vec<_> =
            real.filter(|path| self.with(Access::Write).any(|folder| path.starts_with(folder))).collect();
        self.grant(Access::Read, exposed);
    }
}

/// One that holds a folder on PATH, or the home folder, is no mere cache.
fn caches(config: &Config) -> impl Iterator<Item = PathBuf> {
    let dirs = &config.dirs;
    let precious: Vec<_> = dirs::program_folders().chain([dirs.home.clone()]).collect();
    CACHES.iter().filter_map(move |(tool, variable, base, usual, cache)| {
        let base = match base {
            Base::Home => dirs.home.clone(),
            Base::Cache if cfg!(target_os = "macos") => dirs.home.join("Library/Caches"),
            Base::Cache => dirs.cache.parent()?.to_owned(),
        };
        let moved = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
        let path = moved.or_else(|| (!usual.is_empty()).then(|| base.join(usual)))?.join(cache);
        let is_needed = *variable == "CARGO_TARGET_DIR" || (NEEDY_TOOLS.contains(tool) && cache.is_empty());
        if is_needed && !path.exists() && dirs::on_path(tool).is_some() {
            let _ = fs::create_dir_all(&path);
        }
        Some(path).filter(|path| !precious.iter().any(|folder| folder.starts_with(path)))
    })
}

/// A socket is a way out that a read-only mount leaves open: Docker, D-Bus and the editor itself
/// will all run a command for whoever asks.
fn host_sockets() -> impl Iterator<Item = PathBuf> {
    const LISTENING: &str = "00010000";
    let table = fs::read_to_string("/proc/net/unix").unwrap_or_default();
    let listening = table.lines().filter(|row| row.split(' ').nth(3) == Some(LISTENING));
    let listening: Vec<PathBuf> =
        listening.filter_map(|row| Some(row[row.find(" /")? + 1..].into())).collect();
    // The table lacks those that were mounted in from another network namespace.
    let named = ["SSH_AUTH_SOCK", "NVIM", "VSCODE_IPC_HOOK_CLI"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    listening
        .into_iter()
        .chain(named)
        .chain(["/var/run/docker.sock".into()])
        .filter(|path| !path.is_dir() && !path.is_file())
}
