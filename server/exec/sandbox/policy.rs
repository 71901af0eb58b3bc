//! What a sandboxed command may touch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::git::Repository;
use crate::config::{Config, dirs};
use crate::exec::credentials;
use crate::exec::toolchains;
use crate::workspace::SourceTree;

pub const TMP: &str = "/tmp";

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
    pub network: Network,
    /// A folder that takes the place of `/tmp`. Only those of `paths` that are there still show.
    pub tmp: Option<PathBuf>,
    /// For Seatbelt, the folders in which a command may use sockets.
    pub sockets: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Network {
    /// Only a loopback of the command's own.
    #[default]
    Own,
    /// The conversation's loopback, which the command has joined before it is confined.
    Joined,
    Host,
}

impl Policy {
    pub fn new(
        config: &Config,
        script: &str,
        temporary: &Path,
        repository: Option<&Repository>,
        network: Network,
    ) -> Self {
        let (root, dirs) = (&config.root, &config.dirs);
        let mut policy = Self { network, ..Self::default() };
        // Git and builds write all over the repository or the workspace, wherever in it they start.
        let top = SourceTree::top_of(root, &dirs.home);
        policy.grant(Access::Write, [top.to_owned(), temporary.to_owned()]);
        policy.grant(Access::Write, repository.map(|repository| repository.folder.clone()));
        if dirs.home.starts_with(root) {
            let entries = fs::read_dir(&dirs.home).into_iter().flatten().flatten();
            let settings = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
            let settings = settings.map(|entry| entry.path()).filter(|path| !path.ends_with(".git"));
            policy.restrict(settings.chain(dirs::program_folders()));
        }
        // In the project, one command could swap such a path for a link, which the next would follow.
        let is_safe = |path: &PathBuf| !path.starts_with(top) || dirs.home.starts_with(root);
        policy.grant(
            Access::Write,
            toolchains::made_caches(config, script)
                .into_iter()
                .chain(config.sandbox.writable.clone())
                .filter(is_safe),
        );

        let own = [&dirs.config, &dirs.state, &dirs.cache, &config.session_dir, &config.plugin_dir];
        let own = own.into_iter().chain(&config.instruction_file).map(|path| root.join(path));
        policy.restrict(own);
        policy
    }

    /// This comes after every grant, since nothing can be mounted below what is hidden.
    pub fn hide_private(&mut self, config: &Config, more: Vec<PathBuf>) {
        // Only what exists can be hidden, and `og login` may put a key there while the command runs.
        if let Err(error) = dirs::make_private_folder(&config.dirs.state) {
            log::info!("cannot make {}: {error}", config.dirs.state.display());
        }
        let private = credentials::private_paths(config).into_iter();
        for path in private.chain(more).chain(host_sockets()).filter_map(|path| path.canonicalize().ok()) {
            if !self.with(Access::Write).any(|writable| writable.starts_with(&path)) {
                self.paths.retain(|other, _| !other.starts_with(&path));
                if self.hidden().all(|hidden| !path.starts_with(hidden)) {
                    self.paths.insert(path, Access::None);
                }
            }
        }
    }

    /// Puts `temporary` at `/tmp`, unless the real one is to be writable. Of the real one's entries,
    /// those stay readable that hold the project, the home folder, a toolchain or a cache.
    pub fn replace_tmp(&mut self, config: &Config, temporary: &Path) {
        let tmp = Path::new(TMP);
        if self.with(Access::Write).any(|folder| tmp.starts_with(folder)) {
            return;
        }
        let mut needed = Vec::from_iter(toolchains::programs(config));
        needed.extend(config.sandbox.readable.iter().chain([&config.dirs.home]).cloned());
        needed.extend(self.with(Access::Write).map(Path::to_owned));
        let mut kept = BTreeSet::new();
        for path in needed.iter().filter_map(|path| path.canonicalize().ok()) {
            kept.extend(
                path.strip_prefix(tmp).ok().and_then(|rest| rest.iter().next()).map(|name| tmp.join(name)),
            );
        }
        self.paths
            .retain(|path, _| !path.starts_with(tmp) || kept.iter().any(|entry| path.starts_with(entry)));
        for entry in kept {
            self.paths.entry(entry).or_insert(Access::Read);
        }
        self.tmp = Some(temporary.to_owned());
    }

    /// The places in `/tmp` where something is to be mounted.
    pub fn mounts_in_tmp(&self) -> impl Iterator<Item = &Path> {
        let paths = self.paths.keys().map(PathBuf::as_path);
        paths.filter(|path| self.tmp.is_some() && path.parent() == Some(Path::new(TMP)))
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

    pub fn grant(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        self.paths.extend(paths.into_iter().filter_map(|path| Some((path.canonicalize().ok()?, access))));
    }

    /// Makes those of `paths` read-only that would be writable.
    pub fn restrict(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let real = paths.into_iter().filter_map(|path| path.canonicalize().ok());
        let exposed: Vec<_> =
            real.filter(|path| self.with(Access::Write).any(|folder| path.starts_with(folder))).collect();
        self.grant(Access::Read, exposed);
    }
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

/// Where rules can only allow, a secret is left out by naming everything beside it.
pub fn all_but(path: &Path, secret: &[&Path]) -> Vec<PathBuf> {
    if secret.contains(&path) || path.is_symlink() {
        Vec::new()
    } else if secret.iter().any(|secret| secret.starts_with(path)) {
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| all_but(&entry.path(), secret))
            .collect()
    } else {
        vec![path.to_owned()]
    }
}
