//! What a command finds around the copied tree: a home folder of its own, and links to the toolchains.
//!
//! The copy has a *root* that stands for the machine's. Each path below it stands for the same real one,
//! so a relative path that leaves the tree still leads where it did.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::Result;
use cap_std::fs::Dir;

use super::{mend, write};
use crate::config::Config;
use crate::exec::draft::{PathMap, git_settings};
use crate::exec::sandbox::{TMP, all_but};
use crate::exec::{credentials, system, toolchains};
use crate::prompts::skills::Skills;
use crate::workspace::real_path;

/// Tools look for these in each folder above the project, and fail on one that they cannot read.
const FOUND_FROM_BELOW: [&str; 14] = [
    ".clang-format",
    ".editorconfig",
    ".node-version",
    ".nvmrc",
    ".prettierrc",
    ".python-version",
    ".rustfmt.toml",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "rust-toolchain.toml",
    "rustfmt.toml",
    "setup.cfg",
    "tsconfig.json",
];
/// These must keep their real paths, which builds record. Each has its usual folder in the home folder.
const REAL_HOMES: [(&str, &str); 3] =
    [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("GOPATH", "go")];
const OWN_HOMES: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
/// A cache with more entries starts empty.
const MAX_SEEDED: usize = 50_000;
/// Of a cache, a larger file is only linked, unless it is of a kind that its tool writes to.
const MAX_SEEDED_BYTES: u64 = 4096;
const WRITTEN_IN_PLACE: [&str; 4] = ["bin", "db", "lock", "properties"];

pub struct Surroundings {
    pub config: Config,
    pub root: PathBuf,
    handle: Dir,
    pub paths: PathMap,
    /// Real paths, without the project and without any credential.
    pub readable: Vec<PathBuf>,
    /// The user's download caches, which are readable too.
    pub downloads: Vec<PathBuf>,
    /// From the root, what og keeps there.
    pub fixtures: BTreeMap<PathBuf, Fixture>,
    /// The real folders that the copy has its own of.
    own_caches: Vec<PathBuf>,
    variables: Vec<(String, OsString)>,
    pub last_seeded: SystemTime,
}

pub enum Fixture {
    Link(PathBuf),
    File(Vec<u8>),
}

/// Where a real path is, from the root of a copy.
pub fn below_root(real: &Path) -> PathBuf {
    real.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

impl Surroundings {
    pub fn new(config: &Config, tree: &Path, root: &Path, tmp: &Path) -> Result<Self> {
        let home = real_path(&config.dirs.home);
        let mut own_caches = toolchains::scratch_caches(config);
        own_caches.extend(config.sandbox.writable.iter().cloned());
        own_caches.retain(|cache| !real_path(cache).starts_with(tree));
        let mut downloads = toolchains::caches(config);
        downloads.retain(|cache| !own_caches.contains(cache));

        let mut shown = toolchains::programs(config);
        shown.extend(downloads.iter().chain(&config.sandbox.readable).cloned());
        shown.extend(Skills::find(config).folders());
        for folder in tree.ancestors().skip(1).chain(root.ancestors()) {
            shown.extend(FOUND_FROM_BELOW.map(|name| folder.join(name)));
        }
        let mut fixtures = BTreeMap::new();
        for file in toolchains::settings_files(config) {
            let Ok(settings) = fs::read_to_string(&file) else { continue };
            match credentials::redact(&settings) {
                redacted if redacted == settings => _ = shown.insert(file),
                redacted => _ = fixtures.insert(below_root(&file), Fixture::File(redacted.into())),
            }
        }
        for (name, bytes) in git_settings::HOME_FILES.iter().zip(git_settings::home_files(tree, tmp)) {
            fixtures.insert(below_root(&home.join(name)), Fixture::File(bytes));
        }
        shown.retain(|path| path.exists() && !real_path(path).starts_with(tree));

        let mut hidden = system::private_paths(config);
        hidden.push(tree.to_owned());
        let hidden: Vec<_> = hidden.iter().map(PathBuf::as_path).collect();
        let without_hidden = |path: &PathBuf| {
            let real = real_path(path);
            let is_hidden = hidden.iter().any(|hidden| real.starts_with(hidden) && !tree.starts_with(hidden));
            if is_hidden && !real.starts_with(real_path(&config.dirs.config).join("skills")) {
                Vec::new()
            } else {
                all_but(&real, &hidden)
            }
        };
        let system: Vec<_> = system::FOLDERS.iter().chain(&system::EXTRAS).map(PathBuf::from).collect();
        let all = system.iter().chain(&shown).chain(&own_caches);
        let readable: BTreeSet<_> = all.flat_map(without_hidden).filter(|path| path.exists()).collect();

        // Only what a command could reach from its home folder or from the tree needs a link.
        let as_own = |path: &Path| {
            path.strip_prefix(&config.dirs.home).map_or(path.to_owned(), |rest| home.join(rest))
        };
        for path in shown.iter().filter(|path| !system.iter().any(|folder| path.starts_with(folder))) {
            let entries = if tree.starts_with(path) || own_caches.iter().any(|cache| cache.starts_with(path))
            {
                let mut kept = Vec::from_iter(own_caches.iter().map(PathBuf::as_path));
                kept.push(tree);
                all_but(path, &kept)
            } else {
                vec![path.clone()]
            };
            for entry in entries {
                let link = below_root(&as_own(&entry));
                if !link.ancestors().any(|folder| fixtures.contains_key(folder)) {
                    fixtures.retain(|other, _| !other.starts_with(&link));
                    fixtures.insert(link, Fixture::Link(entry));
                }
            }
        }

        let mut paths = PathMap::default();
        paths.add(TMP.as_ref(), tmp);
        for kept in readable.iter().filter(|path| path.starts_with(TMP) && !path.starts_with(&home)) {
            paths.add(kept, kept);
        }
        paths.add(&home, &root.join(below_root(&home)));
        paths.add(tree, &root.join(below_root(tree)));
        // On macOS, `/tmp` and `/var` are links into `/private`.
        if let Ok(short) = tree.strip_prefix("/private") {
            paths.add(&Path::new("/").join(short), &root.join(below_root(tree)));
        }
        let mut surroundings = Self {
            config: config.clone(),
            root: root.to_owned(),
            handle: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            paths,
            readable: readable.into_iter().collect(),
            downloads,
            fixtures,
            own_caches: own_caches.iter().map(|cache| as_own(cache)).collect(),
            variables: Vec::new(),
            last_seeded: SystemTime::UNIX_EPOCH,
        };
        surroundings.variables = surroundings.find_variables(&home, tree, tmp);
        Ok(surroundings)
    }

    fn own(&self, real: &Path) -> PathBuf {
        self.root.join(below_root(real))
    }

    fn find_variables(&self, home: &Path, tree: &Path, tmp: &Path) -> Vec<(String, OsString)> {
        let environment = &self.config.environment;
        let mut in_tree = PathMap::default();
        in_tree.add(tree, &self.own(tree));
        let mut variables = BTreeMap::<String, OsString>::new();
        for (name, value) in environment.iter() {
            let path = Path::new(value);
            let holds_own_cache =
                path.is_absolute() && self.own_caches.iter().any(|cache| cache.starts_with(path));
            let names_cache = name.contains("CACHE") || name.ends_with("_HOME") || name.ends_with("_DIR");
            if OWN_HOMES.contains(&name) || (holds_own_cache && names_cache) {
                variables.insert(name.into(), self.own(path).into());
            } else if in_tree.to_draft(value) != value {
                variables.insert(name.into(), in_tree.to_draft(value).into_owned().into());
            }
        }
        for (name, usual) in REAL_HOMES {
            let real = environment.get(name).map_or(home.join(usual), PathBuf::from);
            if real.exists() {
                variables.insert(name.into(), real.into());
            }
        }
        // Windows has few links, and no sandbox for which a home folder of its own would matter.
        if cfg!(unix) {
            variables.insert("HOME".into(), self.own(home).into());
        }
        for name in ["TMPDIR", "TMP", "TEMP"] {
            variables.insert(name.into(), tmp.into());
        }
        variables.insert("MISE_TRUSTED_CONFIG_PATHS".into(), self.own(tree).into());

        let mut editable = Vec::new();
        for packages in toolchains::package_folders(home).iter().filter(|folder| !folder.starts_with(tree)) {
            editable.extend(mend::editable_folders(packages, tree).iter().map(|folder| self.own(folder)));
        }
        // Poetry finds a project's environment by the project's path.
        for (environment, packages) in toolchains::poetry_environments(&self.config) {
            let folders = mend::editable_folders(&packages, tree);
            if !folders.is_empty() && self.config.environment.get("VIRTUAL_ENV").is_none() {
                variables.insert("VIRTUAL_ENV".into(), environment.into());
                editable.extend(folders.iter().map(|folder| self.own(folder)));
            }
        }
        if !editable.is_empty() {
            let own =
                variables.remove("PYTHONPATH").or_else(|| environment.get("PYTHONPATH").map(OsString::from));
            let all = own.iter().flat_map(env::split_paths).chain(editable);
            variables.extend(env::join_paths(all).ok().map(|path| ("PYTHONPATH".into(), path)));
        }
        variables.into_iter().collect()
    }

    pub fn variables(&self, script: &str, has_network: bool, tmp: &Path) -> Vec<(String, OsString)> {
        let mut variables = self.variables.clone();
        if !has_network {
            // uv would take the moved project for a new one, and fail to build it.
            variables.push(("UV_NO_SYNC".into(), "1".into()));
        }
        // Java heeds neither HOME nor TMPDIR.
        if toolchains::uses_java(&self.config, script) {
            let options = self.config.environment.get("JAVA_TOOL_OPTIONS").unwrap_or_default();
            let home = self.own(&real_path(&self.config.dirs.home));
            let (home, tmp) = (home.display(), tmp.display());
            let own =
                format!(r#""-Duser.home={home}" "-Djava.io.tmpdir={tmp}" -Djava.net.preferIPv4Stack=true"#);
            variables.push(("JAVA_TOOL_OPTIONS".into(), format!("{options} {own}").into()));
        }
        variables
    }

    /// The folders, from the root, whose tools tell what in them is valid.
    pub fn caches(&self) -> Vec<PathBuf> {
        let safe = toolchains::safe_caches(&self.config);
        let home = real_path(&self.config.dirs.home);
        let as_own = |path: &PathBuf| {
            path.strip_prefix(&self.config.dirs.home).map_or(path.clone(), |rest| home.join(rest))
        };
        safe.iter().map(|cache| below_root(&as_own(cache))).collect()
    }

    pub fn is_in_place(&self, path: &Path) -> bool {
        match self.fixtures.get(path) {
            Some(Fixture::Link(target)) => {
                self.handle.read_link_contents(path).is_ok_and(|now| now == *target)
            }
            Some(Fixture::File(bytes)) => {
                self.handle.symlink_metadata(path).is_ok_and(|found| found.is_file())
                    && self.handle.read(path).is_ok_and(|now| now == *bytes)
            }
            None => false,
        }
    }

    /// Puts in place what is missing, and the caches that this script may need.
    pub fn furnish(&mut self, script: &str) -> Result<()> {
        if cfg!(not(unix)) {
            return Ok(());
        }
        for (path, fixture) in &self.fixtures {
            let is_taken = self.handle.symlink_metadata(path).is_ok_and(|found| found.is_dir());
            match fixture {
                _ if is_taken || self.is_in_place(path) => {}
                Fixture::Link(target) => write::write_link(&self.handle, path, target, target)?,
                Fixture::File(bytes) => write::write_file(&self.handle, path, bytes, None)?,
            }
        }
        let unused = toolchains::unused_caches(&self.config, script);
        for cache in self.own_caches.iter().filter(|cache| !unused.contains(cache)) {
            if cache.is_dir() && !self.handle.exists(below_root(cache)) {
                self.seed(cache)?;
                self.last_seeded = SystemTime::now();
            }
        }
        Ok(())
    }

    /// Makes the copy's own cache, with what the real one has now.
    fn seed(&self, cache: &Path) -> Result<()> {
        write::make_folders(&self.handle, &below_root(cache))?;
        let walk = ignore::WalkBuilder::new(cache).standard_filters(false).build().flatten();
        let entries: Vec<_> = walk.skip(1).take(MAX_SEEDED + 1).collect();
        let is_whole_copy = self.config.sandbox.writable.iter().any(|folder| folder == cache);
        if entries.len() > MAX_SEEDED || toolchains::output_folders().iter().any(|folder| folder == cache) {
            return Ok(());
        }
        let private = credentials::private_paths(&self.config);
        for entry in entries.iter().filter(|entry| !private.iter().any(|path| entry.path().starts_with(path)))
        {
            let (real, path) = (entry.path(), below_root(entry.path()));
            let Ok(found) = entry.metadata() else { continue };
            let is_written =
                real.extension().is_some_and(|kind| WRITTEN_IN_PLACE.iter().any(|known| kind == *known));
            let made = if found.is_dir() {
                self.handle.create_dir(&path)
            } else if found.is_file() && (found.len() <= MAX_SEEDED_BYTES || is_written || is_whole_copy) {
                write::copy_file(real, &self.handle, &path)
            } else {
                write::write_link(&self.handle, &path, real, real)
            };
            // The tool makes again what it lacks.
            made.ok();
        }
        Ok(())
    }
}
