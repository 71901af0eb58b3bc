//! Where build tools keep their programs and their caches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::config::{Config, dirs};
use crate::workspace::real_path;

/// Where a cache is when its tool's variable is unset.
enum Base {
    Home,
    Cache,
}

/// A tool, the variable that moves its folder, that folder's usual place, and the cache in it.
const CACHES: [(&str, &str, Base, &str, &str); 25] = [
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
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", ".tmp"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "daemon"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "jdks"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "native"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "notifications"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "workers"),
    ("gradle", "GRADLE_USER_HOME", Base::Home, ".gradle", "wrapper"),
    ("mvn", "MAVEN_USER_HOME", Base::Home, ".m2", "repository"),
    ("mvn", "MAVEN_USER_HOME", Base::Home, ".m2", "wrapper"),
];
/// These stop if they cannot make their cache, so og makes it for them.
const NEEDY_TOOLS: [&str; 4] = ["go", "uv", "ccache", "zig"];
/// So do these, which a project may bring along. It uses one if it has one of these files.
const JAVA_TOOLS: [(&str, &[&str]); 2] = [
    ("gradle", &["gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]),
    ("mvn", &["pom.xml"]),
];

/// Toolchains in the home folder that PATH does not lead to, or not to all of.
const AT_HOME: [&str; 34] = [
    ".asdf",
    ".bun",
    ".cabal",
    ".cache/ms-playwright",
    ".cache/node",
    ".cache/pypoetry",
    ".config/git/ignore",
    ".config/mise",
    ".conda/envs",
    ".deno",
    ".dotnet",
    ".gem",
    ".ghcup",
    ".local/lib",
    ".local/share/fnm",
    ".local/share/gem",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".nuget/packages",
    ".nvm",
    ".opam",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".sdkman",
    ".stack",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    "sdk",
];
/// Variables that name a toolchain or the certificates to trust.
const VARIABLES: [&str; 18] = [
    "ANDROID_HOME",
    "ASDF_DATA_DIR",
    "CARGO_HTTP_CAINFO",
    "CONDA_PREFIX",
    "CURL_CA_BUNDLE",
    "DOTNET_ROOT",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "NVM_DIR",
    "PIP_CERT",
    "PYENV_ROOT",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "VIRTUAL_ENV",
];
/// A folder with one of these in it is a toolchain as a whole.
const TOOLCHAIN_MARKERS: [&str; 5] = ["conda-meta", "pyvenv.cfg", "go.env", "jmods", "Cellar"];
/// What the programs in any other `bin` need from beside it.
const BESIDE_PROGRAMS: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "conf"];
/// The system's own, whose links stay within the system.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// The caches of build tools, whether or not they exist.
pub fn caches(config: &Config) -> Vec<PathBuf> {
    caches_by_tool(config).map(|cache| cache.path).collect()
}

/// Those that hold nothing of one text that a tool could take for another's.
pub fn safe_caches(config: &Config) -> Vec<PathBuf> {
    // `mvn install` puts the project's own build there.
    let is_safe = |cache: &PathBuf| !cache.ends_with("repository") && !output_folders().contains(cache);
    caches(config).into_iter().filter(is_safe).collect()
}

/// The caches, once those are made that a sandboxed tool could not make itself.
pub fn made_caches(config: &Config) -> Vec<PathBuf> {
    for cache in caches_by_tool(config) {
        let is_used = |(tool, files): &(&str, &[&str])| {
            *tool == cache.tool && files.iter().any(|file| config.root.join(file).exists())
        };
        if !cache.path.exists()
            && (JAVA_TOOLS.iter().any(is_used) || (cache.must_exist && dirs::on_path(cache.tool).is_some()))
        {
            // If this fails, the tool will say so.
            fs::create_dir_all(&cache.path).ok();
        }
    }
    caches(config)
}

struct Cache {
    tool: &'static str,
    path: PathBuf,
    must_exist: bool,
}

/// One that holds a folder on PATH, or the home folder, is no mere cache.
fn caches_by_tool(config: &Config) -> impl Iterator<Item = Cache> {
    let dirs = &config.dirs;
    let precious: Vec<_> = dirs::program_folders()
        .chain(config.environment.program_folders())
        .chain([dirs.home.clone()])
        .collect();
    CACHES.iter().filter_map(move |(tool, variable, base, usual, cache)| {
        let base = match base {
            Base::Home => dirs.home.clone(),
            Base::Cache if cfg!(target_os = "macos") => dirs.home.join("Library/Caches"),
            Base::Cache => dirs.cache.parent()?.to_owned(),
        };
        let folder = match named_by(variable) {
            Some(moved) => moved,
            None if usual.is_empty() => return None,
            None => base.join(usual),
        };
        let path = folder.join(cache);
        if precious.iter().any(|folder| folder.starts_with(&path)) {
            return None;
        }
        let must_exist = *variable == "CARGO_TARGET_DIR" || (NEEDY_TOOLS.contains(tool) && cache.is_empty());
        Some(Cache { tool, path, must_exist })
    })
}

/// The build folders outside the project whose tools tell what is fresh by times.
pub fn output_folders() -> Vec<PathBuf> {
    Vec::from_iter(named_by("CARGO_TARGET_DIR"))
}

/// Where Python's packages are installed outside a project. Each folder changes with an install.
pub fn package_folders(home: &Path) -> Vec<PathBuf> {
    let mut prefixes: BTreeSet<_> = dirs::program_folders()
        .filter(|folder| folder.join("python3").exists())
        .map(|folder| folder.with_file_name("lib"))
        .collect();
    prefixes.extend([home.join(".local/lib"), "/usr/local/lib".into()]);
    let mut folders = Vec::new();
    for entry in prefixes.iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"python3") {
            folders.extend(["site-packages", "dist-packages"].map(|name| entry.path().join(name)));
        }
    }
    folders
}

/// The settings of build tools. They may hold credentials too.
pub fn settings_files(config: &Config) -> Vec<PathBuf> {
    let dirs = &config.dirs;
    let cargo = named_by("CARGO_HOME").unwrap_or_else(|| dirs.home.join(".cargo"));
    let mut files = vec![cargo.join("config.toml"), cargo.join("config"), dirs.home.join(".npmrc")];
    files.extend(["go/env", "pip/pip.conf", "uv/uv.toml"].map(|name| dirs.config_home.join(name)));
    files
}

/// What the programs on PATH need, and the known toolchains. Not all of it exists.
pub fn programs(config: &Config) -> BTreeSet<PathBuf> {
    let home = real_path(&config.dirs.home);
    let mut found: BTreeSet<_> = AT_HOME.iter().map(|name| config.dirs.home.join(name)).collect();
    for value in VARIABLES.iter().filter_map(|name| config.environment.get(name)) {
        found.extend(env::split_paths(&value).filter(|path| path.is_absolute()));
    }
    for folder in config
        .environment
        .program_folders()
        .into_iter()
        .filter(|folder| !SYSTEM_PROGRAMS.iter().any(|own| folder == Path::new(own)))
    {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                add_linked_program(entry.path(), &home, &mut found);
            }
        }
        add_program_folder(&real_path(&folder), &home, &mut found);
        found.insert(folder);
    }
    // A virtual environment links to the Python that it was made from.
    for name in [".venv", "venv"] {
        let python = config.root.join(name).join("bin/python");
        if real_path(&python).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")) {
            add_linked_program(python, &home, &mut found);
        }
    }
    found.retain(|path| !home.starts_with(real_path(path)));
    found
}

fn add_linked_program(link: PathBuf, home: &Path, found: &mut BTreeSet<PathBuf>) {
    let Ok(program) = link.canonicalize() else { return };
    if !program.is_file() || program.parent() == link.parent() {
        return;
    }
    if let Some(folder) = program.parent()
        && folder.ends_with("bin")
    {
        add_program_folder(folder, home, found);
    }
    found.insert(link);
}

fn add_program_folder(folder: &Path, home: &Path, found: &mut BTreeSet<PathBuf>) {
    if !found.insert(folder.to_owned()) || !(folder.ends_with("bin") || folder.ends_with("shims")) {
        return;
    }
    let Some(prefix) = folder.parent() else { return };
    if prefix == home || prefix == home.join(".local") {
        return;
    }
    if folder.ends_with("shims") || TOOLCHAIN_MARKERS.iter().any(|marker| prefix.join(marker).exists()) {
        found.insert(prefix.to_owned());
    } else {
        found.extend(BESIDE_PROGRAMS.map(|name| prefix.join(name)));
    }
}

fn named_by(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable)?);
    if path.is_absolute() { Some(path) } else { None }
}
